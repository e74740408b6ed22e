import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from gntk_bench import compare
from gntk_bench.errors import InputError
from gntk_bench.reporting.contest import contests
from gntk_bench.reporting.report import write_report
from gntk_bench.reporting.summary import closing_tables, describe
from gntk_bench.reporting.verdict import verdicts
from gntk_bench.results import CacheUse, result_from
from tests.reporting.made import LABELS, folds_of, guesses, made

SPLIT = [np.arange(100)]
RARE = (np.arange(200) % 5 == 0).astype(int)
SMILES = ["C" * n + end for n in range(1, 9) for end in ("O", "N")]


def verdict(*results):
    (text,) = verdicts(results).values()
    return text


def interval(text):
    return tuple(map(float, re.search(r"95% interval (\S+) to (\S+),", text).groups()))


def test_a_clear_lead_has_its_gap_nadeau_and_bengios_interval_and_the_speed():
    kernel, network = made("gntk", 0.9, seconds=2), made("gnn", 0.65, seconds=14)
    gaps = [
        100 * (a.metrics["accuracy"] - b.metrics["accuracy"])
        for a, b in zip(kernel.folds, network.folds, strict=True)
    ]
    margin = stats.t(9).ppf(0.975) * np.std(gaps, ddof=1) * np.sqrt(1 / 10 + 1 / 9)
    assert verdict(network, kernel) == (
        "gntk gin leads. It scores 90.0% accuracy against 65.0% for gnn gin, a gap of 25.0 points "
        f"(95% interval {25 - margin:.1f} to {25 + margin:.1f}, from 10 folds). "
        "gntk gin is 7.0 times as fast (2.0 s against 14.0 s)."
    )


def test_a_small_gap_is_no_clear_difference():
    text = verdict(made("gntk", 0.8), made("gnn", 0.82))
    assert text.startswith("There is no clear difference between gnn gin and gntk gin.")
    assert interval(text)[0] < 0
    assert text.endswith("They take about as long (1.0 s).")


def test_the_lower_error_leads():
    random = np.random.default_rng(0)
    values = random.normal(size=200)
    near, far = (values[:, None] + noise * random.normal(size=(200, 1)) for noise in (0.2, 0.6))
    text = verdict(made("gntk", far, values), made("gnn", near, values))
    assert text.startswith("gnn gin leads.")
    assert 0 < interval(text)[0] < 0.4 < interval(text)[1]
    assert "constant" not in text
    assert "no better than a constant: always predicting the mean" in verdict(
        made("gntk", 5 * far, values)
    )


def test_among_many_the_network_is_still_set_against_its_kernel():
    scores = {"blend": 0.95, "wl_oa": 0.94, "wl": 0.93, "gntk": 0.8, "gnn": 0.55}
    text = verdict(*(made(method, score) for method, score in scores.items()))
    assert text.startswith("There is no clear difference between blend and wl_oa.")
    assert "wl is not clearly behind either." in text
    assert "gntk gin is ahead of gnn gin: 80.0% against 55.0%" in text


def test_a_method_that_is_clearly_behind_a_tied_one_is_not_tied():
    network = guesses(LABELS, 0.85, 0)
    kernel = np.where(np.arange(200)[:, None] < 20, np.eye(2)[1 - LABELS], network)
    (contest,) = contests([made("blend", 0.86), made("gnn", network), made("gntk", kernel)])
    assert not any(map(contest.is_clear, contest.challenges))
    assert [run.method for run in contest.tied] == ["gnn"]


def test_one_split_gets_a_paired_bootstrap():
    first, second = guesses(LABELS, 0.9, 0), guesses(LABELS, 0.7, 1)
    text = verdict(made("gntk", first, tests=SPLIT), made("gnn", second, tests=SPLIT))
    gaps = 100 * (first - second)[np.arange(200), LABELS][:100]
    margin = stats.t(99).ppf(0.975) * stats.sem(gaps) * np.sqrt(1 + 100 / 100)
    assert interval(text) == pytest.approx((gaps.mean() - margin, gaps.mean() + margin), abs=1)
    assert "from one split" in text

    # Unpaired, the two scores' own spreads would hide this gap.
    worse = np.where(np.arange(200)[:, None] < 16, np.eye(2)[1 - LABELS], second)
    assert "leads" in verdict(made("gntk", second, tests=SPLIT), made("gnn", worse, tests=SPLIT))


def test_a_ranking_metric_on_one_split_needs_the_scores_that_the_release_did_not_keep():
    noise = np.random.default_rng(0).normal(size=(200, 2))
    pair = [
        made(method, signal * np.eye(2)[LABELS] + noise, tests=SPLIT, metric="roc_auc")
        for method, signal in (("gntk", 3), ("gnn", 0.5))
    ]
    assert "gntk gin leads." in verdict(*pair)
    records = [result.to_dict() for result in pair]
    for record in records:
        del record["folds"][0]["scores"]
    text = closing_tables(list(map(result_from, records)), [])
    assert "interval, run them again with force=true" in text
    assert "leads" not in text
    assert "constant" not in text
    assert not re.search(r"± \d", text)


@pytest.mark.parametrize("tests", [SPLIT, None])
@pytest.mark.parametrize("score", [0.8, 1.0])
def test_no_deviation_is_shown_as_zero(tests, score):
    result = made("gntk", score, tests=tests)
    for text in (describe(result), closing_tables([result], [])):
        assert "± 0.0" not in text
        assert bool(re.search(r"± \d", text)) == (score < 1)


def test_folds_that_all_say_the_same_fall_back_on_their_graphs():
    tests = np.array_split(np.arange(200), 10)
    text = verdict(made("gntk", 1.0, tests=tests), made("gnn", np.eye(2)[0 * LABELS], tests=tests))
    assert text.startswith("gntk gin leads.")
    assert "constant" not in text
    same = verdict(made("gntk", 1.0), made("gnn", 1.0))
    assert "no clear difference" in same
    assert "no interval" in same


def test_an_interval_stays_within_the_metrics_range():
    tests, some = (
        np.array_split(np.arange(200), 2),
        np.where(np.arange(200) < 50, LABELS, 1 - LABELS),
    )
    text = verdict(made("gntk", 1.0, tests=tests), made("gnn", np.eye(2)[some], tests=tests))
    assert interval(text) == (-100, 100)


def test_seeds_make_one_row_and_copies_of_a_seed_add_no_certainty():
    tests, scores = (
        folds_of(200, 10),
        {"gntk": guesses(LABELS, 0.8, 0), "gnn": guesses(LABELS, 0.7, 1)},
    )
    results = [made(m, s, tests=tests, seed=seed) for seed in range(9) for m, s in scores.items()]
    assert interval(verdict(*results)) == interval(verdict(*results[:2]))
    assert "10 folds and 9 seeds" in verdict(*results)
    assert len(re.findall("^motifs", closing_tables(results, []), re.MULTILINE)) == 1


def test_seeds_that_draw_their_own_folds_are_paired_seed_by_seed():
    kernels = [made("gntk", guesses(LABELS, 0.8, seed), seed=seed) for seed in (0, 1)]
    networks = [made("gnn", guesses(LABELS, 0.8, seed), seed=seed) for seed in (1, 0, 2)]
    found = verdicts([*kernels, *networks])
    assert list(found) == ["motifs (seeds 0/1)", "motifs (seed 2)"]
    assert "no interval" in found["motifs (seeds 0/1)"]  # since they agree on every graph
    assert found["motifs (seed 2)"].startswith("Only gnn gin ran")


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        (
            {"converged": False, "budget_key": "recipe.epochs"},
            "gnn gin had not converged, and may do better: raise recipe.epochs.",
        ),
        ({"converged": False}, "gnn gin diverged"),
        (
            {"families": [{"blocks": k, "score": None, "dropped": True} for k in range(6)]},
            "unequal: gnn gin tried 6 configurations, and gntk gin 1.",
        ),
        (
            {"provenance": {"device": "cpu", "hardware": "another", "threads": 1}},
            "but on different hardware",
        ),
    ],
)
def test_what_undermines_a_verdict_is_in_it(fields, words):
    kernel = made("gntk", 0.9, families=[{"scaling": k, "score": 1, "folds": k} for k in (3, 7)])
    assert verdict(kernel, made("gnn", 0.6)).endswith("They take about as long (1.0 s).")
    assert words in verdict(kernel, made("gnn", 0.6, **fields))


def test_selection_on_the_test_folds_has_a_verdict_of_its_own():
    found = verdicts([made("gntk", 0.9, params={"protocol": name}) for name in ("paper", "nested")])
    assert {name: "selected on the test folds" in text for name, text in found.items()} == {
        "motifs under protocol paper": True,
        "motifs under protocol nested": False,
    }


def test_landmarks_show_only_for_a_method_that_read_them():
    kernel, network = (
        replace(result, config=result.config | {"landmarks": 50})
        for result in (made("gntk", 0.9), made("gnn", 0.6))
    )
    text = verdict(replace(kernel, reads=[*kernel.reads, "landmarks"]), network)
    assert "The score of gntk gin (50 landmarks) is an approximation's" in text
    assert "gnn gin (" not in text


@pytest.mark.parametrize("ran", [False, True])
def test_a_score_no_better_than_a_constant_says_so_whether_or_not_that_ran(ran):
    constant = [made("constant", np.eye(2)[0 * RARE], RARE)] * ran
    close = verdict(made("gntk", 0.82, RARE), *constant)
    assert "not clearly better than a constant: always predicting the commonest class" in close
    assert "scores 80.0%" in close
    assert "only one class" not in close
    assert "a constant" not in verdict(made("gntk", 0.99, RARE), *constant)
    words = "No method does better than constant" if ran else "is no better than a constant"
    assert words in verdict(made("gntk", 0.7, RARE), *constant)


def test_unbalanced_classes_show_their_ranking_metrics_and_one_class_says_so():
    results = [made("gntk", 1.0, RARE), made("gnn", np.eye(2)[0 * RARE], RARE)]
    table, *_, text = closing_tables(results, []).split("\n\n")
    assert re.search("accuracy +ROC-AUC +average precision", table)
    assert re.search(r"gnn gin +80.0 ± \S+! +50.0 +20.0 ", table)
    assert text.startswith("Verdict on motifs: gntk gin leads.")
    assert "gnn gin predicts only one class." in text
    assert "ROC-AUC 100.0% against 50.0% and average precision 100.0% against 20.0%" in text
    assert "ROC-AUC" not in closing_tables([made("gntk", 0.9)], [])


def test_speed_counts_a_cached_kernel_but_not_loading_or_compiling():
    kernel = made("gntk", 0.9, cache=CacheUse(used=True, original_seconds=4.0, entries=[]))
    kernel.seconds.update(load=3.0, compile=30.0, total=34.0)
    assert "gntk gin is 4.0 times as fast (5.0 s" in verdict(kernel, made("gnn", 0.6, seconds=20))


def test_a_reused_job_counts_once():
    first = made("wl", 0.9, fits_at_iteration_limit=7)
    reused = replace(first, params=first.params | {"arch": "gcn"}, reused=True)
    saved = replace(first, job="another", config=first.config | {"save_model": True})
    (contest,) = contests([first, reused, saved])
    assert [run.results for run in contest.runs] == [[first]]
    assert "\n7 SVM fits" in closing_tables([first, reused, saved], [])


def test_compare_shows_its_verdict_and_keeps_the_scores_that_one_split_needs(tmp_path):
    (tmp_path / "parts").write_text("train\n" * 10 + "test\n" * 6)
    settings = {"protocol.file": str(tmp_path / "parts"), "task.metric": "roc_auc"}
    options = {"classifier": "ridge", "settings": settings}
    found = compare(SMILES, ["wl", "bag_of_nodes"], labels=[0, 1] * 8, **options)
    assert "100.0% ROC-AUC" in found.verdict
    assert repr(found).endswith(found.verdict)
    assert found._repr_html_().startswith(f"<p>{found.verdict[:40]}")
    assert np.shape(found.results["wl"].folds[0].scores) == (6, 2)
    assert [name for name in found.table if name.endswith("_std")] == ["roc_auc_std"]
    with pytest.raises(InputError, match="roc_auc is undefined"):
        compare(SMILES, ["wl"], labels=[0, 1] * 5 + [0] * 6, **options)


def test_a_real_blend_and_constant_reach_the_verdict_and_the_report(tmp_path):
    methods, options = ["blend", "gntk", "constant"], {"folds": 2, "settings": {"landmarks": 6}}
    found = compare(SMILES, methods, labels=[len(smiles) + 0.5 for smiles in SMILES], **options)
    assert "gntk gin (6 landmarks)" in found.verdict
    assert "constant (" not in found.verdict
    assert "unequal" not in found.verdict
    write_report(list(found.results.values()), tmp_path)
    assert "blend (6 landmarks)" in (tmp_path / "tables/blends.csv").read_text()


def test_the_verdict_needs_no_heavy_library():
    heavy = "{'hydra', 'mlflow', 'matplotlib', 'torch'}"
    script = f"import sys, gntk_bench.reporting.summary; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script]) == b"set()\n"

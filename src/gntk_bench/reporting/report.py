"""One self-contained page, with each of its tables and figures also as files."""

import base64
import json
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import jinja2

from gntk_bench.reporting import details, figures, scores, verdict
from gntk_bench.reporting.contest import Contest, contests
from gntk_bench.reporting.figures import Plot
from gntk_bench.reporting.grouping import distinct_jobs
from gntk_bench.reporting.names import dataset_name, model_name
from gntk_bench.reporting.study_figures import study_plots
from gntk_bench.reporting.table import Table
from gntk_bench.reporting.targets import target_tables
from gntk_bench.results import Finished, Result, StudyResult

_MANIFEST = ".files.json"

Part = Table | Plot


def write_report(results: Sequence[Finished], folder: Path, remarks: Sequence[str] = ()) -> Path:
    """Of results that are the same job, the first counts. Returns the page's path."""
    found = contests([result for result in results if isinstance(result, Result)])
    found.sort(key=lambda contest: (contest.name.data, contest.name.protocol))
    studies = distinct_jobs([result for result in results if isinstance(result, StudyResult)])
    studies.sort(key=lambda result: (dataset_name(result), model_name(result)))
    main, further = _filled(_main_parts(found, studies)), _filled(_further_parts(found))
    pictures = _write_files([*main, *further], folder)

    compared_first = sorted(found, key=lambda contest: len(contest.runs) == 1)
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), autoescape=True)
    page = templates.get_template("page.html").render(
        verdicts=[(c.name.title, verdict.findings(c), verdict.doubts(c)) for c in compared_first],
        main=main,
        further=further,
        pictures=pictures,
        remarks=remarks,
        count=len(studies) + sum(len(run.results) for contest in found for run in contest.runs),
    )
    (folder / "index.html").write_text(page, encoding="utf-8")
    return folder / "index.html"


def _main_parts(found: list[Contest], studies: list[StudyResult]) -> list[Part]:
    return [
        *scores.score_tables(found),
        *figures.score_and_time(found),
        scores.matched_table(found),
        scores.leader_table(found),
        *target_tables(found),
        scores.unbalanced_table(found),
        scores.gap_table(found),
        *details.study_tables(studies),
        *study_plots(studies),
    ]


def _further_parts(found: list[Contest]) -> list[Part]:
    """The page shows these on a click."""
    if not (runs := [run for contest in found for run in contest.runs]):
        return []
    return [
        scores.baseline_table(found),
        details.budget_table(runs),
        details.blend_table(runs),
        details.time_table(runs),
        *figures.time_by_stage(runs),
        *figures.ablations(runs),
        details.bound_table(runs),
        details.run_table(runs),
    ]


def _filled(parts: list[Part]) -> list[Part]:
    """Without the tables and columns that have nothing in them."""
    kept = (part for part in parts if isinstance(part, Plot) or part.rows)
    return [part.without_empty_columns() if isinstance(part, Table) else part for part in kept]


def _write_files(parts: list[Part], folder: Path) -> dict[str, str]:
    """Returns each figure's PNG in base 64, by its name."""
    _remove_earlier(folder)
    written: list[Path] = []
    pictures = {}
    for part in parts:
        kind = "tables" if isinstance(part, Table) else "figures"
        stem = folder / kind / part.name
        stem.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(part, Table):
            for suffix, text in {
                ".md": part.markdown(),
                ".tex": part.latex(),
                ".csv": part.csv(),
            }.items():
                written.append(stem.with_suffix(suffix))
                written[-1].write_text(text, encoding="utf-8", newline="")
        else:
            for suffix in (".pdf", ".png"):
                written.append(stem.with_suffix(suffix))
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "Glyph .* missing")
                    part.figure.savefig(written[-1], dpi=150)
            pictures[part.name] = base64.b64encode(written[-1].read_bytes()).decode()
    (folder / _MANIFEST).write_text(json.dumps([path.name for path in written]))
    return pictures


def _remove_earlier(folder: Path) -> None:
    """Only what the last report wrote, so that no stale table stays and no user's file goes."""
    with suppress(FileNotFoundError, ValueError):
        names = json.loads((folder / _MANIFEST).read_text())
        for path in (*folder.glob("tables/*"), *folder.glob("figures/*")):
            if path.name in names:
                path.unlink()

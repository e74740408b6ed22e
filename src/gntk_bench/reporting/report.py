"""One self-contained page, with each of its tables and figures also as files."""

import base64
import json
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import jinja2

from gntk_bench.reporting import details, figures, scores
from gntk_bench.reporting.figures import Plot
from gntk_bench.reporting.runs import name_runs
from gntk_bench.reporting.study_figures import study_plots
from gntk_bench.reporting.summary import dataset_name, distinct_jobs, model_name
from gntk_bench.reporting.table import Table
from gntk_bench.results import Finished, Result, StudyResult

_MANIFEST = ".files.json"


def write_report(results: Sequence[Finished], folder: Path, remarks: Sequence[str] = ()) -> Path:
    """Of results that are the same job, the first counts. Returns the page's path."""
    distinct = distinct_jobs(results)[::-1]
    distinct.sort(key=lambda r: (dataset_name(r), r.params["protocol"], model_name(r)))
    if repeats := len(results) - len(distinct):
        remarks = [*remarks, f"Repeats of a job that is shown, left out: {repeats}."]
    parts = [part for part in _parts(distinct) if not isinstance(part, Table) or part.rows]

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
                    part.figure.savefig(written[-1], dpi=130)
            pictures[part.name] = base64.b64encode(written[-1].read_bytes()).decode()
    (folder / _MANIFEST).write_text(json.dumps([path.name for path in written]))

    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), autoescape=True)
    page = templates.get_template("page.html").render(
        parts=parts, pictures=pictures, remarks=remarks, count=len(distinct)
    )
    (folder / "index.html").write_text(page, encoding="utf-8")
    return folder / "index.html"


def _parts(results: list[Finished]) -> list[Table | Plot]:
    studies = [result for result in results if isinstance(result, StudyResult)]
    about_studies: list[Table | Plot] = [*details.study_tables(studies), *study_plots(studies)]
    if not (runs := name_runs([result for result in results if isinstance(result, Result)])):
        return about_studies
    return [
        *scores.score_tables(runs),
        scores.gap_table(runs),
        *scores.paired_tables(runs),
        figures.score_against_time(runs),
        details.budget_table(runs),
        details.time_table(runs),
        *figures.time_by_stage(runs),
        *figures.ablations(runs),
        details.bound_table(runs),
        *about_studies,
        details.run_table(runs),
    ]


def _remove_earlier(folder: Path) -> None:
    """Only what the last report wrote, so that no stale table stays and no user's file goes."""
    with suppress(FileNotFoundError, ValueError):
        names = json.loads((folder / _MANIFEST).read_text())
        for path in (*folder.glob("tables/*"), *folder.glob("figures/*")):
            if path.name in names:
                path.unlink()

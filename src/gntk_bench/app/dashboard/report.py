"""The report as a run's artifact, where MLflow shows it."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from gntk_bench.app.tracking.store import Store
from gntk_bench.fingerprints import fingerprint
from gntk_bench.results import Finished

# MLflow shows a page in a sealed frame, which refuses even a link to a part of the page itself.
_FOLLOW_LINKS = """<script>
addEventListener("click", (event) => {
  const address = event.target.closest("a")?.getAttribute("href");
  if (!address?.startsWith("#")) return;
  event.preventDefault();
  document.getElementById(address.slice(1))?.scrollIntoView();
});
</script>
"""


def coverage(results: Sequence[Finished]) -> str:
    """The `report` tag of a run whose report shows these results."""
    return fingerprint(sorted({(result.job, result.seconds["total"]) for result in results}))[:16]


def attach_report(store: Store, run_id: str, folder: Path, results: Sequence[Finished]) -> None:
    with TemporaryDirectory() as scratch:
        page = shutil.copytree(folder, Path(scratch, "report")) / "index.html"
        text = page.read_text(encoding="utf-8").replace("</body>", f"{_FOLLOW_LINKS}</body>")
        page.write_text(text, encoding="utf-8")
        store.client.log_artifacts(run_id, str(page.parent), "report")
    store.client.set_tag(run_id, "report", coverage(results))


def log_report(store: Store, results: Sequence[Finished]) -> str:
    """In a run of its own, which replaces the last such. Returns its id."""
    from gntk_bench.reporting.report import write_report

    earlier = store.runs("tags.kind = 'report'")
    with TemporaryDirectory() as folder:
        write_report(results, Path(folder))
        run_id = store.start("report", {}, {"kind": "report"})
        store.client.set_terminated(run_id)  # at once, so that Ctrl-C leaves no run open
        attach_report(store, run_id, Path(folder), results)
    for run in earlier:
        store.client.delete_run(run.info.run_id)
    return run_id

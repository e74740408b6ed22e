"""The table's columns and the charts, in the form that MLflow's pages keep them.

That form is MLflow's own affair and may change, so tests/app/test_ui.py checks it in a browser.
"""

import base64
import json
import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from gntk_bench.app.dashboard.labels import CHOSEN_EPOCH

if TYPE_CHECKING:
    from mlflow.entities import Run

_MOST_CHARACTERS = 5000  # of an experiment's tag, under PostgreSQL and MySQL
_RUNS_PAGE = 'MLflowLocalStorage-1.1-ExperimentPage-["{}"]-ReactComponentState'
_RUN_PAGE = "MLflowLocalStorage-1.1-RunPage-{}-model-chartUIState"
_MOST_NETWORKS = 100  # the newest; a browser's storage is small
_ICON_WIDTH = 44
_NAME, _CREATED, _DURATION = "attributes.`Run Name`", "runDateAndNestInfo", "duration"
# With their widths, which fill a window of 1280 pixels.
_COLUMNS = {
    "metrics.`score`": 75,
    "metrics.`deviation`": 95,
    "metrics.`seconds`": 90,
    "tags.`metric`": 110,
    "tags.`warning`": 420,
}


def view_of(runs: Sequence["Run"]) -> dict[str, Any]:
    sections, charts = _charts(runs)
    longest = max((len(run.info.run_name) for run in runs if "job" in run.data.tags), default=0)
    name_width = min(max(55 + 13 * longest // 2, 200), 560)
    # Where names are long, Created shrinks to its icon, so that the scores stay in view.
    widths = {_NAME: name_width, _CREATED: 145 if name_width <= 340 else _ICON_WIDTH, **_COLUMNS}
    return {
        "searchFilter": "params.method != ''",  # jobs, and not their sweeps
        "orderByKey": "tags.`order`",
        "orderByAsc": True,
        "selectedColumns": list(_COLUMNS),
        "columnOrder": [_NAME, _CREATED, *_COLUMNS, _DURATION],
        "columnWidths": widths,
        "runsHiddenMode": "SHOW_ALL",
        "compareRunSections": sections,
        "compareRunCharts": charts,
        "isAccordionReordered": True,  # or MLflow sorts the sections itself
    }


def browser_storage(experiment_id: str, runs: Sequence["Run"]) -> dict[str, Any]:
    """What a browser holds if its user has set the view up by hand."""
    networks = [run for run in runs if CHOSEN_EPOCH in run.data.metrics][:_MOST_NETWORKS]
    return {
        _RUNS_PAGE.format(experiment_id): view_of(runs),
        "mlflow.workflowType_v1": "machine_learning",
        "mlflow.assistant.fab.autoOpenedOnFirstLoad_v1": True,  # or its panel covers the table
        **{_RUN_PAGE.format(run.info.run_id): _curves_first(run) for run in networks},
    }


def shared_view(runs: Sequence["Run"]) -> str:
    """The value of the experiment's tag. If the charts do not fit in it, the columns do."""
    view = view_of(runs)
    view["columnWidths"][_CREATED] = _ICON_WIDTH  # the assistant's panel may take a quarter
    packed = "deflate;" + base64.b64encode(zlib.compress(json.dumps(view).encode())).decode()
    if len(packed) <= _MOST_CHARACTERS:
        return packed
    return json.dumps({k: value for k, value in view.items() if not k.startswith("compareRun")})


def _charts(runs: Sequence["Run"]) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """A chart shows every run that has its metric, so each set of folds has metrics of its own."""
    labelled = [run.data.tags for run in runs if "chart" in run.data.tags]
    by_key = {tags["chart"]: tags for tags in sorted(labelled, key=lambda tags: tags["order"])}
    sections, charts = [], []
    for key, tags in by_key.items():
        sections.append({"uuid": key, "name": tags["data"], "display": True, "columns": 2})
        for metric, title in (("score", tags["metric"]), ("seconds", "seconds")):
            name = f"chart.{key}.{metric}"
            charts.append(_chart(name, key) | {"metricKey": title, "dataAccessKey": name})
    # MLflow adds a chart for each metric that has none, unless that chart has been deleted.
    metrics = sorted({name for run in runs for name in run.data.metrics})
    charts += [_chart(name, "none") | {"deleted": True} for name in metrics]
    return sections, charts


def _curves_first(run: "Run") -> dict[str, Any]:
    """For a run's own charts. MLflow adds those of its other metrics, in the second section."""
    curves = sorted(name for name in run.data.metrics if name.startswith("curve."))
    names = "By epoch, averaged over the folds", "Model metrics"
    unsmoothed = {"type": "LINE", "xAxisKey": "step", "lineSmoothness": 0}
    return {
        "compareRunSections": [{"uuid": name, "name": name, "display": True} for name in names],
        "compareRunCharts": [
            _chart(metric, names[0]) | unsmoothed for metric in (CHOSEN_EPOCH, *curves[::-1])
        ],
        "isAccordionReordered": True,
    }


def _chart(metric: str, section: str) -> dict[str, Any]:
    uuid = f"{section}/{metric}"
    return {"uuid": uuid, "type": "BAR", "metricKey": metric, "metricSectionId": section}

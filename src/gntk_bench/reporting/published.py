"""Accuracies in percent from Du et al. (2019): Table 1, and Appendix B's fixed settings."""

from gntk_bench.reporting.settings import architectures_tried, epochs, landmarks
from gntk_bench.results import Result

_SETS = ("COLLAB", "IMDBBINARY", "IMDBMULTI", "PTC", "NCI1", "MUTAG", "PROTEINS")
_ROWS = {
    "gcn": "79.0±1.8 74.0±3.4 51.9±3.8 64.2±4.3 80.2±2.0 85.6±5.8 76.0±3.2",
    "sage_max": "- 72.3±5.3 50.9±2.2 63.9±7.7 77.7±1.5 85.1±7.6 75.9±3.2",
    "patchy_san": "72.6±2.2 71.0±2.2 45.2±2.8 60.0±4.8 78.6±1.9 92.6±4.2 75.9±2.8",
    "dgcnn": "73.7 70.0 47.8 58.6 74.4 85.8 75.5",
    "gin": "80.2±1.9 75.1±5.1 52.3±2.8 64.6±7.0 82.7±1.7 89.4±5.6 76.2±2.8",
    "wl": "78.9±1.9 73.8±3.9 50.9±3.8 59.9±4.3 86.0±1.8 90.4±5.7 75.0±3.1",
    "awl": "73.9±1.9 74.5±5.9 51.5±3.6 - - 87.9±9.8 -",
    "retgk": "81.0±0.3 71.9±1.0 47.7±0.3 62.5±1.6 84.5±0.2 90.3±1.1 75.8±0.6",
    "gntk": "83.6±1.0 76.9±3.6 52.8±4.6 67.9±6.9 84.2±1.5 90.0±8.5 75.6±4.2",
    "appendix_b": "83.3 76.7 52.8 67.9 83.6 - 75.3",
}

# What each row measured.
_PLAIN = {"self_weight": 1, "bias_std": 0, "negative_slope": 0, "pool": "sum"}
_GIN = _PLAIN | {"blocks": 4, "mlp_layers": 2, "aggregate": "sum", "jumping_knowledge": True}
_GCN = _PLAIN | {"blocks": 4, "mlp_layers": 1, "aggregate": "mean", "jumping_knowledge": False}
_SOCIAL = ("COLLAB", "IMDBBINARY", "IMDBMULTI")
_SEARCH = {
    "aggregate": ["sum", "mean"],
    "mlp_layers": [1, 2, 3],
    "blocks": list(range(1, 15)),
    "jumping_knowledge": [False, True],
}
_STEPS = 17_500


def published(result: Result) -> str:
    """The figure as printed, if it is for this model, on these folds, selected in this way."""
    config = result.config
    source = config["dataset"]
    is_theirs = source["_target_"].endswith(".PaperSource") and source["features"] == "auto"
    as_theirs = result.selected_on_test and result.data.splits == "published"
    same_task = result.metric == "accuracy" and not config["task"]["class_weight"]
    if not (is_theirs and as_theirs and same_task and _has_their_means(result)):
        return ""
    cells = dict(zip(_SETS, _ROWS.get(_row(result), "").split(), strict=False))
    return cells.get(source["name"], "").strip("-").replace("±", " ± ")


def _has_their_means(result: Result) -> bool:
    """A network had the whole budget, and a kernel is exact and under an SVM."""
    config = result.config
    if "recipe" in result.reads:
        steps = (epochs(result) or 0) * (config["recipe"]["steps_per_epoch"] or 0)
        return steps >= _STEPS and not {"max_steps", "max_time"} & config["trainer"].keys()
    return config["classifier"]["_target_"].endswith(".SVM") and not landmarks(result)


def _row(result: Result) -> str:
    """By what ran, whatever it was called."""
    config, method = result.config, result.params["method"]
    if method not in ("gnn", "gntk"):
        changed = any(typed.lstrip("+").startswith("method.") for typed in result.overrides)
        return "" if changed else method
    is_social = config["dataset"]["name"] in _SOCIAL
    if method == "gnn":
        rows = {"gcn": _GCN, "gin": _GIN | {"pool": "mean" if is_social else "sum"}}
    else:
        fixed = _GIN | {"blocks": 1} if is_social else _GCN | {"blocks": 9}
        rows = {"gntk": _PLAIN | _SEARCH, "appendix_b": fixed | {"jumping_knowledge": True}}
    tried = architectures_tried(config)
    return next((row for row, arch in rows.items() if arch.items() <= tried.items()), "")

"""Accuracies in percent from Du et al. (2019): Table 1, and Appendix B's fixed settings."""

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


def published(row: str, dataset: str) -> str:
    """As printed, or empty. `row` is an entry's name, and `dataset` a `PaperSource`'s."""
    cells = dict(zip(_SETS, _ROWS.get(row, "").split(), strict=False))
    return cells.get(dataset, "").strip("-").replace("±", " ± ")

"""Where the packaged configs are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds conf/ inside the package; a checkout has it at the top.
CONFIG_FOLDER = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"

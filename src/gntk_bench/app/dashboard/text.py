"""Descriptions, which MLflow shows as Markdown and lets a user edit."""

import re
from collections.abc import Sequence

DESCRIPTION = "mlflow.note.content"
VIEW = "gntk-bench"

_OPEN, _CLOSE = "<!-- gntk-bench rewrites this part -->", "<!-- end of gntk-bench's part -->"
_OURS = re.compile(f"{re.escape(_OPEN)}.*?{re.escape(_CLOSE)}", re.DOTALL)
_MOST_CHARACTERS = 4500  # MLflow's tables hold 5,000 under PostgreSQL and MySQL


def escaped(text: str) -> str:
    """Names and errors hold a user's words, which must show as they are."""
    return re.sub(r"[\\`*\[\]<>&|~#!]|\b_|_\b|:(?=//)", lambda found: f"&#{ord(found[0])};", text)


def described(existing: str, paragraphs: Sequence[str]) -> str:
    """`existing`, with our part replaced by as many paragraphs as fit. A user's own text stays."""
    room, kept = _MOST_CHARACTERS - len(_OURS.sub("", existing)), []
    for paragraph in paragraphs:
        room -= len(paragraph) + 2
        if room < 0:
            kept.append("There is more than a description holds: see the report, or job.log.")
            break
        kept.append(paragraph)
    ours = "\n\n".join([_OPEN, *kept, _CLOSE])
    if _OURS.search(existing):
        return _OURS.sub(lambda _: ours, existing, count=1)
    return f"{ours}\n\n{existing}".strip()


def runs_address(experiment_id: str) -> str:
    """Like the next two, relative to the server's first page."""
    return f"#/experiments/{experiment_id}/runs?workflowType=machine_learning"


def table_address(experiment_id: str) -> str:
    """The runs in the view that the experiment holds, whatever the browser remembers."""
    return f"{runs_address(experiment_id)}&viewStateShareKey={VIEW}"


def report_address(experiment_id: str, run_id: str) -> str:
    run = f"#/experiments/{experiment_id}/runs/{run_id}"
    return f"{run}/artifacts/report/index.html?workflowType=machine_learning"

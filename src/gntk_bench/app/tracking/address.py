"""Where the store is."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

URI_VARIABLE = "MLFLOW_TRACKING_URI"
#: What that held where a sweep was typed, for a job whose launcher has dropped it.
SUBMITTED_URI = "GNTK_BENCH_SUBMITTED_URI"
ARTIFACTS = "mlartifacts"

_SQLITE = "sqlite:///"


@dataclass(frozen=True)
class Address:
    """`uri` is as MLflow takes it. A SQLite store also has a file, and a folder of artifacts."""

    uri: str
    database: Path | None = None
    artifacts: Path | None = None

    @classmethod
    def of(cls, uri: str | None, folder: str | Path) -> "Address":
        """`uri`, or `$MLFLOW_TRACKING_URI`, or `mlflow.db`. A file's path starts from `folder`."""
        uri = uri or os.environ.get(URI_VARIABLE) or os.environ.get(SUBMITTED_URI)
        if uri and not uri.startswith(_SQLITE):
            return cls(uri)
        from sqlalchemy import make_url

        # In a URI, % and ? have a meaning, but not in the name of a folder that exists.
        typed = Path(folder, uri.removeprefix(_SQLITE) if uri else "mlflow.db")
        url = make_url(_SQLITE + typed.name if typed.parent.is_dir() else str(uri))
        database = Path(typed.parent if typed.parent.is_dir() else folder, url.database or "")
        database = database.resolve()
        uri = url.set(database=database.as_posix()).render_as_string()
        return cls(uri, database, database.parent / ARTIFACTS)

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http://", "https://"))


def without_password(text: str) -> str:
    return re.sub(r"//[^/\s]*@", "//", text)

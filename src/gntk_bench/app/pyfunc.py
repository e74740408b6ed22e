"""A saved model as an MLflow model. Stored models name this module, so it must not move."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from gntk_bench.saved.prediction import SavedModel
from gntk_bench.saved.storage import load_model, save_model

_REQUIREMENTS = ("torch", "numba", "numpy", "scipy", "scikit-learn", "pandas")


def save_mlflow_model(saved: SavedModel, folder: Path) -> None:
    import mlflow.pyfunc

    with TemporaryDirectory() as scratch:
        save_model(saved, Path(scratch, "gntk"))
        mlflow.pyfunc.save_model(
            str(folder),
            loader_module=__name__,
            data_path=str(Path(scratch, "gntk")),
            pip_requirements=[
                f"{name}=={version(name).partition('+')[0]}" for name in _REQUIREMENTS
            ],
        )


@dataclass(frozen=True)
class _Predictor:
    saved: SavedModel

    def predict(self, model_input: Any) -> pd.DataFrame:
        """Takes anything that `load_graphs` does, such as a data frame with a column of SMILES."""
        return self.saved.predict(model_input)


def _load_pyfunc(data_path: str) -> _Predictor:
    return _Predictor(load_model(Path(data_path)))

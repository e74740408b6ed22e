"""A program written against a release keeps working."""

import json
import pkgutil
from collections import defaultdict
from pathlib import Path

import pytest

from tests.app import quick_hydra
from tests.release import surface

PINS = json.loads((Path(__file__).parent / "0fcb99d/surface.json").read_text())


@pytest.fixture(scope="module")
def signatures():
    return surface.signatures()


@pytest.mark.parametrize("name", PINS["signatures"])
def test_a_released_call_still_binds_and_keeps_its_defaults(name, signatures):
    released, now = PINS["signatures"][name], signatures[name]
    assert [parameter for parameter in released if parameter not in now] == []
    positional = [parameter for parameter in released if parameter[1].startswith("POSITIONAL")]
    assert now[: len(positional)] == positional
    added = [parameter for parameter in now if parameter not in released]
    assert all(default is not None or kind.startswith("VAR") for _, kind, default in added)


def test_loaded_graphs_keep_their_attributes():
    assert set(PINS["graph_set"]) <= set(surface.graph_set_members())


def test_every_command_keeps_its_flags():
    now = surface.commands()
    assert {name: set(flags) - set(now[name]) for name, flags in PINS["commands"].items()} == {
        name: set() for name in PINS["commands"]
    }


@quick_hydra.remembering()
def test_every_option_keeps_its_config_keys():
    """Composing is slow, so each composition takes one option from each of several groups."""
    keys, batches = PINS["config_keys"], defaultdict(list)
    for choice in keys:
        name, _, option = choice.partition(" ")
        group = option.partition("=")[0]
        is_alone = group in ("", "entry", "experiment")  # those set other groups' options
        number = sum(f" {group}=" in other for other in keys if other < choice)
        batches[name, choice if is_alone else number].append(choice)
    for (name, _), choices in batches.items():
        now = surface.config_keys(" ".join([name, *(c.partition(" ")[2] for c in choices)]))
        assert {key for choice in choices for key in keys[choice]} <= now, choices


@pytest.mark.parametrize(
    "path",
    [
        *PINS["targets"],
        "gntk_bench.app.build.architecture",  # in other Hydra apps' configs
        "gntk_bench.app.pyfunc._load_pyfunc",  # in MLflow models
        "gntk_bench.graphs.GraphSet",  # in the examples
        # What checkpoints pickle.
        *(f"gntk_bench.evaluation.checkpoint.{name}" for name in ("Progress", "Selection")),
        *(f"gntk_bench.evaluation.protocols.{name}" for name in ("Choice", "Outcome")),
        *("gntk_bench.evaluation.method.Trial", "gntk_bench.evaluation.splits.Fold"),
    ],
)
def test_a_path_that_users_files_hold_resolves(path):
    assert callable(pkgutil.resolve_name(path))

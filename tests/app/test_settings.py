"""`compare` and the command line are one path."""

from itertools import zip_longest

import pytest
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

from gntk_bench import compare
from gntk_bench.app import schema
from gntk_bench.comparison import settings
from gntk_bench.config_folder import CONFIG_FOLDER
from tests.app import quick_hydra
from tests.app.conftest import SMALL, outcome

REQUIRED = {
    "dataset=file": "dataset.path",
    "dataset=tu": "dataset.name",
    "dataset=pyg": "dataset._target_",
    "method=own_kernel": "method.kernel._target_",
    "method=own_network": "method.network._target_",
}
# Each option of each group is in one of these.
EVERY_OPTION = [
    dict(filter(None, choices))
    for choices in zip_longest(
        *([(g, option) for option in settings.options_of(g)] for g in settings.default_choices())
    )
]


@pytest.mark.parametrize("choices", [{}, *EVERY_OPTION], ids=lambda c: c.get("method", "default"))
def test_settings_without_hydra_are_hydras(choices):
    typed = [f"{group}={option}" for group, option in choices.items()]
    overrides = choices | {REQUIRED[choice]: "x" for choice in typed if choice in REQUIRED}
    schema.register()
    with quick_hydra.remembering(), initialize_config_dir(str(CONFIG_FOLDER), version_base="1.3"):
        config = compose("config", [f"{key}={value}" for key, value in overrides.items()])
    hydras = OmegaConf.to_container(config, resolve=True)
    del hydras["tracking"], hydras["presets"]
    assert settings.compose(overrides) == hydras


def test_compare_gives_the_commands_numbers(sweep):
    keys = {key: int(value) for key, value in (typed.split("=") for typed in SMALL)}
    found = compare("motifs", settings=keys | {"threads": 1}).results
    for ours, typed in zip(found.values(), sweep.results[:2], strict=True):
        assert outcome(ours.to_dict()) == outcome(typed)
        assert ours.to_dict().keys() == typed.keys()

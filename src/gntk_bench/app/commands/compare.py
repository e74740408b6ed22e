"""`gntk-bench compare`: from a file to the verdict. This plans the sweep that does the work."""

import argparse
from itertools import product
from pathlib import Path
from typing import Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf

from gntk_bench.app import schema
from gntk_bench.app.configs import composed
from gntk_bench.app.overrides import quoted, unquoted
from gntk_bench.config_folder import CONFIG_FOLDER
from gntk_bench.errors import InputError

METHODS = ("gnn", "gntk", "blend", "wl_oa", "constant")
FOR_MOLECULES = ("morgan", "morgan_forest")
ON_ONE_GRAPH = {
    **dict.fromkeys(("node", "edge"), ("gnn", "gntk", "mlp", "constant")),
    "link": ("gnn", "gntk", "gae", "constant"),
    "series": ("gnn", "gntk", "stgnn", "last_value", "constant"),
}

_NOT_TAKEN = ("dataset", "dataset.path", "entry", "experiment", "study")


def planned_sweep(arguments: list[str]) -> list[str]:
    """Say what will run and for how long, and return the sweep's arguments."""
    options = _parser().parse_intermixed_args(arguments)
    keys = {override.partition("=")[0].lstrip("+~") for override in options.overrides}
    if refused := [key for key in _NOT_TAKEN if key in keys]:
        raise InputError(f"compare takes no {refused[0]}=: use gntk-bench -m for such a sweep")
    overrides = [quoted(override) for override in (*_data(options.file), *options.overrides)]
    flags = ["--config-dir", options.config_dir] if options.config_dir else []

    from gntk_bench.app.plan import Plan

    plan = Plan()
    schema.register()
    with hydra.initialize_config_dir(str(CONFIG_FOLDER), version_base="1.3"):
        if "method" not in keys:
            first = _settings(_jobs(overrides)[0], options.config_dir)
            graphs = plan.examples(first)
            methods = METHODS + FOR_MOLECULES * (graphs.smiles is not None)
            methods = ON_ONE_GRAPH.get(graphs.level, methods)
            overrides.append(f"method={','.join(methods)}")
        jobs = _jobs(overrides)
        shared = set(jobs[0]).intersection(*jobs)
        for job in jobs:
            varied = [o for o in job if o not in shared or o.startswith("method=")]
            plan.add(" ".join(varied).replace("method=", ""), _settings(job, options.config_dir))
    plan.announce(["-m", *flags, *map(unquoted, overrides)])
    return ["-m", *flags, *overrides]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "gntk-bench compare",
        description=f"Score {', '.join(METHODS)} and, for molecules, {' and '.join(FOR_MOLECULES)} "
        "on the same folds, and say which to use.",
    )
    parser.add_argument("file", help="your graphs or molecules, or a ready-made set such as mutag")
    parser.add_argument(
        "overrides",
        nargs="*",
        default=[],
        metavar="key=value",
        help="as for gntk-bench -m, such as dataset.target=active, arch=gcn or method=gnn,gntk",
    )
    parser.add_argument("--config-dir", "-cd", help="a folder of your own configs")
    return parser


def _data(file: str) -> list[str]:
    if Path(file).exists():
        return ["dataset=file", f"dataset.path={file}"]
    if file in (option.stem for option in CONFIG_FOLDER.glob("dataset/*.yaml")):
        return [f"dataset={file}"]
    raise InputError(
        f"there is no file {file}: the command is gntk-bench compare FILE [key=value ...]"
    )


def _jobs(overrides: list[str]) -> list[tuple[str, ...]]:
    """Each job's overrides, in the order in which Hydra will run them."""
    parser = OverridesParser.create(GlobalHydra.instance().config_loader())
    choices = [
        [f"{parsed.get_key_element()}={value}" for value in parsed.sweep_string_iterator()]
        if parsed.is_sweep_override()
        else [typed]
        for typed, parsed in zip(overrides, parser.parse_overrides(overrides), strict=True)
    ]
    return list(product(*choices))


def _settings(job: tuple[str, ...], config_dir: str | None) -> Any:
    config = composed(job, config_dir)
    return OmegaConf.to_container(config, resolve=True, throw_on_missing=True)

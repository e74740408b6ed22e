"""`gntk-bench check`: the twin's empirical NTK against the kernel."""

import sys
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from gntk_bench.comparison.targets import architecture
from gntk_bench.reporting.convergence import convergence_plot, convergence_table
from gntk_bench.studies.convergence import check_convergence


def run_check(config: DictConfig) -> None:
    settings: Any = OmegaConf.to_container(config, resolve=True)
    name, options = HydraConfig.get().runtime.choices["arch"], settings["check"]
    arch = architecture(**settings["arch"])
    print(f"Sampling {options['seeds']} twins of {name} at each width...", file=sys.stderr)
    results = check_convergence(arch, options["widths"], options["seeds"])
    print(convergence_table(results, options["widths"]))
    convergence_plot(results, options["widths"], name, Path(options["plot"]))
    print(f"\nPlot: {options['plot']}")
    if not all(result.passed for result in results):
        sys.exit(
            f"error: the twin of {name} does not converge to its kernel at these widths; "
            "a very deep one may need larger check.widths"
        )
    print(f"The twin of {name} converges to its kernel.")

"""Your own Hydra app, with gntk-bench's architectures and data sets.

python app.py gntk_bench/arch=jk gntk_bench.arch.blocks=2 gntk_bench.dataset.graphs=30
"""

import hydra
from hydra.utils import instantiate
from omegaconf import DictConfig

from gntk_bench import gntk


@hydra.main(".", "config", version_base="1.3")
def main(config: DictConfig) -> None:
    arch = instantiate(config.gntk_bench.arch)
    graphs = instantiate(config.gntk_bench.dataset).load().graphs
    gram = gntk(graphs, arch=arch, backend=config.backend)
    print(arch)
    print(f"{len(gram)} graphs, trace {gram.trace():.6g}")


if __name__ == "__main__":
    main()

"""The shape of the configs. Ranges are checked by the records that `build` makes from them.

Groups whose options have different keys are dictionaries here; their `_target_` checks the keys.
"""

from dataclasses import dataclass, field
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import MISSING


@dataclass
class ArchConfig:
    """A file may leave a field out, and gets `Architecture`'s default."""

    blocks: int = 2
    mlp_layers: int = 1
    aggregate: Any = "sum"
    self_weight: float = 1.0
    bias_std: float = 0.0
    negative_slope: float = 0.0
    pool: str = "sum"
    jumping_knowledge: bool = False


@dataclass
class RecipeConfig:
    """A file may leave out the last seven fields, and gets `Recipe`'s defaults."""

    width: int = MISSING
    batch_norm: bool = MISSING
    dropout: float = MISSING
    learn_eps: bool = MISSING
    learning_rate: float = MISSING
    halve_every: int | None = MISSING
    epochs: int | None = MISSING
    steps_per_epoch: int | None = MISSING
    batch_size: int = MISSING
    weight_decay: float = 0.0
    validation: float = 0.0
    patience: int = 20
    average_over: float = 0.0
    scaled_start: bool = False
    node_dropout: float = 0.5
    node_batch_norm: bool = False


@dataclass
class BackendConfig:
    name: str = MISSING
    device: str = "${trainer.accelerator}"
    dtype: str = "float64"
    memory_gb: float | None = None


@dataclass
class TaskConfig:
    kind: str = MISSING
    metric: str = MISSING
    class_weight: str | None = MISSING
    level: str = "auto"
    hidden_links: float = 0.15


@dataclass
class CacheConfig:
    enabled: bool = MISSING
    folder: str | None = MISSING
    max_gb: float | None = MISSING


@dataclass
class TrackingConfig:
    uri: str | None = MISSING
    experiment: str = MISSING


@dataclass
class ShardConfig:
    index: int = MISSING
    count: int = MISSING


@dataclass
class RunConfig:
    dataset: dict[str, Any] = MISSING
    arch: ArchConfig = field(default_factory=ArchConfig)
    method: dict[str, Any] = MISSING
    protocol: dict[str, Any] = MISSING
    search: dict[str, Any] = field(default_factory=dict)
    classifier: dict[str, Any] = MISSING
    study: dict[str, Any] = field(default_factory=dict)
    backend: BackendConfig = field(default_factory=BackendConfig)
    recipe: RecipeConfig = field(default_factory=RecipeConfig)
    trainer: dict[str, Any] = MISSING
    task: TaskConfig = field(default_factory=TaskConfig)
    tracking: TrackingConfig = field(default_factory=TrackingConfig)
    cache: CacheConfig = field(default_factory=CacheConfig)
    shard: ShardConfig = field(default_factory=ShardConfig)
    seed: int = MISSING
    subsample: int | None = MISSING
    landmarks: int | None = MISSING
    force: bool = MISSING
    save_model: bool = MISSING
    threads: int | None = MISSING
    presets: dict[str, Any] = field(default_factory=dict)


@dataclass
class CheckOptions:
    widths: list[int] = MISSING
    seeds: int = MISSING
    plot: str = MISSING


@dataclass
class CheckConfig:
    arch: ArchConfig = field(default_factory=ArchConfig)
    check: CheckOptions = field(default_factory=CheckOptions)


@dataclass
class InspectTask:
    level: str = "auto"


@dataclass
class InspectConfig:
    dataset: dict[str, Any] = MISSING
    task: InspectTask = field(default_factory=InspectTask)
    arch: ArchConfig = field(default_factory=ArchConfig)
    backend: BackendConfig = field(default_factory=BackendConfig)


def register() -> None:
    ConfigStore.instance().store("schema", RunConfig)
    ConfigStore.instance().store("check_schema", CheckConfig)
    ConfigStore.instance().store("inspect_schema", InspectConfig)

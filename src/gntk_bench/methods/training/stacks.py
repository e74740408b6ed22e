"""The entry point: lessons are divided into stacks, and each stack is trained."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import numpy as np
import torch
from torch import nn

from gntk_bench.devices import free_memory
from gntk_bench.evaluation.tasks import Task
from gntk_bench.methods.training.lessons import Lesson, Trained
from gntk_bench.methods.training.module import TrainingModule
from gntk_bench.methods.training.schedule import Schedule, schedule_for
from gntk_bench.methods.training.scoring import AnyBatcher, Model
from gntk_bench.methods.training.trainee import Trainee
from gntk_bench.methods.training.trainer import TrainerSettings
from gntk_bench.networks.batches import SCORING_BATCH
from gntk_bench.networks.colour_batches import ColourBatcher
from gntk_bench.networks.gnn import GraphNetwork
from gntk_bench.networks.lone import LoneNetwork
from gntk_bench.networks.recipe import Recipe
from gntk_bench.networks.stack import NetworkStack, step_bytes
from gntk_bench.networks.start import pool_scale, with_small_outputs, zero_heads

# On a CPU a stack shares out Lightning's cost for a step, and gives each thread a network. Beyond
# these sizes it gains nothing more, while an interruption loses more work.
_CPU_NETWORKS = 10
_CPU_BYTES = 64 * 2**20


def train(
    build: Callable[[], nn.Module],
    batcher: AnyBatcher,
    lessons: Sequence[Lesson],
    task: Task,
    recipe: Recipe,
    settings: TrainerSettings,
    *,
    full_batch: bool = False,
) -> Iterator[Trained]:
    """Trains a network for each lesson, and yields them in order, as each stack finishes.

    On a CPU a network's result is the same, bit for bit, whatever other lessons come with it.

    Args:
        build: makes a network, whose random weights come from torch's global generator.
        batcher: for `settings.device` and `settings.dtype`. With a `ColourBatcher`, networks must
            be `GraphNetwork`s or `Centred` ones, and are stacked. Any other trains one at a time.
        full_batch: use the whole training set at every step, and not the recipe's batch size.
    """

    def schedule_of(lesson: Lesson) -> Schedule:
        return schedule_for(lesson, recipe, settings.max_epochs, full_batch)

    device = settings.device
    for schedule, alike in groupby(lessons, key=schedule_of):
        waiting = list(alike)
        while waiting:
            with torch.random.fork_rng([device] if device.type == "cuda" else []):
                size = _stack_size(build, batcher, waiting, schedule, settings)
                stacked, waiting = waiting[:size], waiting[size:]
                model = _model(build, batcher, stacked, recipe, schedule, settings)
                trainees = [Trainee(x, task, recipe, schedule, settings.dtype) for x in stacked]
                TrainingModule(model, trainees, recipe, schedule, settings).fit()
            yield from [x.result(model.network(k).eval(), settings) for k, x in enumerate(trainees)]


def _stack_size(
    build: Callable[[], nn.Module],
    batcher: AnyBatcher,
    lessons: list[Lesson],
    schedule: Schedule,
    settings: TrainerSettings,
) -> int:
    """How many of `lessons` to take next, so that the stacks fit and are about equal."""
    if len(lessons) == 1 or not (isinstance(batcher, ColourBatcher) and settings.allows_stacks):
        return 1
    largest = max(lessons, key=lambda lesson: len(lesson.train))
    # All the members' held-out examples are scored at once too.
    held_out = [x[:SCORING_BATCH] for x in (largest.validation, largest.watched) if x is not None]
    batch, network = largest.train[: schedule.batch_size], build()
    needed = step_bytes(network, batcher, max([batch, *held_out], key=len))
    most = max(1, free_memory(settings.device) // 2 // needed)
    if settings.device.type == "cpu":
        useful = min(_CPU_NETWORKS, _CPU_BYTES // step_bytes(network, batcher, batch))
        most = min(most, max(useful, torch.get_num_threads()))
    return math.ceil(len(lessons) / math.ceil(len(lessons) / most))


def _model(
    build: Callable[[], nn.Module],
    batcher: AnyBatcher,
    lessons: list[Lesson],
    recipe: Recipe,
    schedule: Schedule,
    settings: TrainerSettings,
) -> Model:
    networks, generators = [], []
    for lesson in lessons:
        torch.default_generator.manual_seed(lesson.seed)
        if settings.device.type == "cuda":
            torch.cuda.default_generators[settings.device.index].manual_seed(lesson.seed)
        networks.append(build().to(settings.dtype))
        # Dropout goes on from where initialisation left off, as it does for a lone network.
        generators.append(torch.Generator().set_state(torch.get_rng_state()))
    scaled = recipe.scaled_start and not schedule.descent

    if not isinstance(batcher, ColourBatcher):
        network = networks[0].to(settings.device)
        if scaled:
            sample = np.random.default_rng(lessons[0].seed).permutation(lessons[0].train)
            network = with_small_outputs(network, batcher(sample[: recipe.batch_size]))
        return LoneNetwork(network, batcher)

    if (batcher.device, batcher.dtype) != (settings.device, settings.dtype):
        raise ValueError(f"the batcher must be for {settings.dtype} on {settings.device}")
    scales = None
    if scaled:
        scales = [pool_scale(batcher.readout[lesson.train]) for lesson in lessons]
        for network in networks:
            assert isinstance(network, GraphNetwork)
            zero_heads(network)
    return NetworkStack(networks, batcher, generators, pool_scales=scales, padded=settings.mixed)

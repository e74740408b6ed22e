import os
import signal
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest
import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import EarlyStopping, LambdaCallback, ModelCheckpoint
from pytorch_lightning.loggers import CSVLogger
from torch import nn

from gntk_bench import Architecture
from gntk_bench.comparison.settings import compose
from gntk_bench.conversion.sets import as_graph_set
from gntk_bench.errors import InputError
from gntk_bench.evaluation.tasks import Task
from gntk_bench.methods.training import (
    Lesson,
    TrainerSettings,
    has_converged,
    predict,
    stacks,
    train,
)
from gntk_bench.methods.training.schedule import schedule_for
from gntk_bench.networks.batches import Batcher
from gntk_bench.networks.colour_batches import ColourBatcher
from gntk_bench.networks.gnn import GraphNetwork
from gntk_bench.networks.recipe import Recipe
from gntk_bench.networks.twin import Centred
from gntk_bench.readout import readout_of
from tests.samples import random_graphs

CPU = torch.device("cpu")
ARCH = Architecture(blocks=2, mlp_layers=2, jumping_knowledge=True)
GRAPHS = as_graph_set(random_graphs(0, [4, 9, 6, 12, 7] * 8))
VALUES = np.add.reduceat(GRAPHS.features.toarray()[:, 0], GRAPHS.offsets[:-1]) * 10 + 100
CLASSES = (np.median(VALUES) < VALUES).astype(int)
CLASSIFY, REGRESS = Task((0, 1), "accuracy"), Task(None, "rmse")


def shipped(name):
    return Recipe(**compose({"recipe": name})["recipe"])


SHORT = Recipe(width=8, epochs=3, steps_per_epoch=4, halve_every=1, batch_size=8)
DEFAULT = replace(shipped("default"), width=8, steps_per_epoch=3, batch_size=8, patience=3)

both_kinds = pytest.mark.parametrize("stacked", [True, False], ids=["stacked", "lone"])


def lesson(seed=0, targets=CLASSES, validated=True, **fields):
    """Sizes differ with the seed, as those of folds do."""
    order = np.random.default_rng(seed).permutation(len(GRAPHS))
    watched, held, rest = np.split(order, [5, 13 + seed % 3])
    validation = {"validation": held, "validation_targets": targets[held]} if validated else {}
    given = {"train": rest, "targets": targets[rest], "watched": watched, **validation}
    return Lesson(seed=seed, **given | fields)


@cache
def batcher_of(stacked, dtype=torch.float32):
    if not stacked:
        return Batcher(GRAPHS, ARCH, CPU, dtype)
    return ColourBatcher(GRAPHS, ARCH, readout_of(GRAPHS, ARCH), CPU, dtype)


def start(lessons, recipe=SHORT, task=CLASSIFY, stacked=True, **arguments):
    twin = lessons[0].step_size is not None

    def build():
        network = GraphNetwork(ARCH, recipe, 3, task.outputs, twin=twin)
        return Centred(network) if twin else network

    settings = TrainerSettings({"accelerator": "cpu", **arguments}, needs_float64=twin)
    batcher = batcher_of(stacked, settings.dtype)
    return train(build, batcher, lessons, task, recipe, settings, full_batch=twin)


def run(*arguments, **options):
    return list(start(*arguments, **options))


def assert_same(found, expected, tolerance=0.0):
    weights = (trained.network.state_dict() for trained in (found, expected))
    torch.testing.assert_close(*weights, rtol=tolerance, atol=tolerance)
    torch.testing.assert_close(found.curves, expected.curves, rtol=tolerance, atol=tolerance)
    np.testing.assert_allclose(found.watched, expected.watched, rtol=tolerance, atol=tolerance)
    assert (found.steps, found.epoch) == (expected.steps, expected.epoch)


@pytest.fixture
def stack_sizes(monkeypatch):
    sizes, make = [], stacks.NetworkStack

    def counting(networks, *arguments, **options):
        sizes.append(len(networks))
        return make(networks, *arguments, **options)

    monkeypatch.setattr(stacks, "NetworkStack", counting)
    return sizes


@pytest.mark.parametrize(("task", "targets"), [(CLASSIFY, CLASSES), (REGRESS, VALUES)])
def test_no_bit_of_a_network_depends_on_its_stack(task, targets, stack_sizes):
    recipe = replace(DEFAULT, dropout=0.3, weight_decay=0.1, learning_rate=0.05, width=7)
    noise = np.random.default_rng(0).permutation(targets)
    lessons = [lesson(0, noise, last_epoch=2), lesson(1, noise), lesson(2, targets, last_epoch=12)]
    threads = torch.get_num_threads()
    torch.set_num_threads(2)  # so that the networks also run side by side
    try:
        together = run(lessons, recipe, task, gradient_clip_val=0.1)
    finally:
        torch.set_num_threads(threads)
    assert stack_sizes == [3]
    assert len({trained.steps for trained in together}) == 3
    for one, trained in zip(lessons, together, strict=True):
        assert_same(trained, *run([one], recipe, task, gradient_clip_val=0.1))


def test_a_stack_that_would_not_fit_is_split_and_yields_as_it_goes(monkeypatch, stack_sizes):
    lessons = [lesson(seed) for seed in range(3)]
    whole = run(lessons)
    monkeypatch.setattr(stacks, "step_bytes", lambda *_: 100)
    monkeypatch.setattr(stacks, "free_memory", lambda _: 500)
    parts = start(lessons)
    first = next(parts)
    assert stack_sizes == [3, 2]
    for found, expected in zip([first, *parts], whole, strict=True):
        assert_same(found, expected)


def test_a_twin_that_diverges_is_flagged_and_harms_no_other():
    lessons = [lesson(0, step_size=1e-4), lesson(1, step_size=1e30), lesson(2, step_size=2e-4)]
    first, wild, last = run(lessons)
    assert (wild.diverged, wild.converged, wild.steps) == (True, False, 4)
    assert wild.watched.shape == (0, 5, 2)
    assert not first.diverged
    assert first.curves["train_loss"][-1] < first.curves["train_loss"][0]
    assert_same(last, *run(lessons[2:]))
    assert_same(last, *run(lessons[2:], stacked=False), tolerance=1e-9)


def test_a_loss_that_explodes_has_diverged_even_if_it_stays_finite():
    (trained,) = run([lesson()], replace(DEFAULT, learning_rate=1e3, epochs=2))
    assert np.isfinite(trained.curves["train_loss"]).all()
    assert trained.diverged


def test_a_factorisation_that_meets_a_nan_is_a_divergence():
    class Factorising(nn.Linear):
        def forward(self, rows):
            return 1e38 * super().forward(rows).square() * torch.linalg.matrix_norm(self.weight, 2)

    def batcher(which):
        return torch.full((len(which), 3), 100.0)

    settings = TrainerSettings({"accelerator": "cpu"})
    (trained,) = train(partial(Factorising, 3, 2), batcher, [lesson()], CLASSIFY, SHORT, settings)
    assert trained.diverged


@both_kinds
@pytest.mark.parametrize(("task", "targets"), [(CLASSIFY, CLASSES), (REGRESS, VALUES)])
def test_the_short_recipe_is_a_plain_loop_with_the_same_seed(task, targets, stacked):
    given = lesson(4, targets, validated=False)
    (trained,) = run([given], task=task, stacked=stacked, precision=64, gradient_clip_val=5)

    torch.manual_seed(4)
    network, random = GraphNetwork(ARCH, SHORT, 3, task.outputs).double(), np.random.default_rng(4)
    adam = torch.optim.Adam(network.parameters())
    goals = torch.as_tensor(given.targets)
    for step in range(12):
        picks = random.permutation(len(goals))[:8]
        outputs = network(batcher_of(False, torch.float64)(given.train[picks]))
        if task.classes:
            loss = nn.functional.cross_entropy(outputs, goals[picks])
        else:
            standardised = (goals - goals.mean()) / goals.std(correction=0)
            loss = (outputs[:, 0] - standardised[picks]).square().mean() / 2
        adam.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5)
        adam.param_groups[0]["lr"] = 0.01 * 0.5 ** (step // 4)
        adam.step()
    torch.testing.assert_close(
        trained.network.state_dict(), network.state_dict(), rtol=0, atol=1e-7
    )


def test_the_short_recipe_is_pythons_default():
    assert shipped("short") == Recipe()


@both_kinds
def test_the_best_weights_are_kept_and_set_epochs_are_all_run(stacked):
    given = lesson(0, np.random.default_rng(0).permutation(VALUES))
    (trained,) = run([given], replace(DEFAULT, epochs=12, learning_rate=0.03), REGRESS, stacked)
    errors = trained.curves["val_rmse"]
    assert (len(errors), trained.steps) == (12, 36)
    assert trained.epoch == np.argmin(errors) + 1 < 12
    scores = partial(predict, trained, batcher_of(stacked))
    found = REGRESS.score(given.validation_targets, scores(given.validation))
    assert found == pytest.approx(min(errors), rel=1e-5)
    np.testing.assert_allclose(scores(given.watched), trained.watched[trained.epoch - 1], rtol=1e-5)


@both_kinds
def test_the_default_recipe_starts_small(stacked):
    frozen = replace(DEFAULT, epochs=1, learning_rate=1e-9)
    scaled, plain = (
        run([lesson(0, VALUES)], replace(frozen, scaled_start=flag), REGRESS, stacked)[0]
        for flag in (True, False)
    )
    assert scaled.curves["train_loss"][0] < 1 < plain.curves["train_loss"][0]


def test_the_weights_that_are_scored_are_a_moving_average():
    recipe, path = replace(DEFAULT, epochs=10, batch_norm=False), []
    record = partial(
        LambdaCallback,
        on_train_batch_end=lambda _, module, *rest: path.append(
            module.model.state_of(0)[0].clone()
        ),
    )
    (trained,) = run([lesson(validated=False)], recipe, stacked=False, callbacks=[record])
    average = path[9]
    for step in range(11, 31):
        average = average.lerp(path[step - 1], 10 / step)
    torch.testing.assert_close(next(trained.network.parameters()), average)
    assert not torch.allclose(average, path[-1])


def test_only_a_real_plateau_is_convergence():
    noisy = VALUES + np.random.default_rng(0).normal(0, 3, len(VALUES))
    recipe, given = replace(DEFAULT, learning_rate=0.02), [lesson(0, noisy)]
    (full,) = run(given, recipe, REGRESS)
    assert full.converged
    assert len(full.rates) < 200
    assert min(full.curves["val_rmse"]) < 0.75 * full.curves["val_rmse"][0]
    assert not run(given, recipe, REGRESS, max_epochs=3)[0].converged
    assert not run(given, replace(DEFAULT, halve_every=1), REGRESS, max_epochs=25)[0].converged
    assert not run(given, replace(DEFAULT, learning_rate=1e-5), REGRESS, max_epochs=25)[0].converged


def test_a_curve_has_converged_if_it_is_level_at_a_rate_that_could_still_move_it():
    level, constant = 1 - 0.5 ** np.arange(30), np.ones(30)
    assert has_converged(level, constant)
    assert has_converged(-np.arange(30), constant)
    assert not has_converged(level, 0.5 ** np.arange(30))
    assert not has_converged(np.log1p(np.arange(30)), constant)
    assert not has_converged([1, 1, 1], constant[:3])


def test_a_metric_that_one_class_leaves_undefined_leaves_the_choice_to_the_loss():
    held = np.flatnonzero(CLASSES)[:4]
    given = lesson(validation=held, validation_targets=CLASSES[held])
    (trained,) = run([given], replace(DEFAULT, epochs=4), Task((0, 1), "roc_auc"))
    assert not trained.diverged
    assert trained.epoch == np.argmin(trained.curves["val_loss"]) + 1


@pytest.mark.parametrize(("examples", "steps"), [(14, 5), (153, 25), (3330, 125), (10**6, 500)])
def test_an_epoch_follows_the_data(examples, steps):
    given = lesson(train=np.arange(examples))
    assert schedule_for(given, shipped("default"), None, full_batch=False).steps == steps


@pytest.mark.parametrize(
    ("arguments", "epochs", "steps"),
    [
        ({"max_epochs": 2}, 2, 8),
        ({"max_steps": 6}, 2, 6),
        ({"limit_train_batches": 1}, 3, 3),
        ({"accumulate_grad_batches": 2}, 3, 6),
        ({"max_time": {"microseconds": 1}}, 1, 1),
    ],
    ids=str,
)
def test_the_trainers_limits_are_obeyed(arguments, epochs, steps):
    for trained in run([lesson(0), lesson(1)], **arguments):
        assert (len(trained.watched), trained.steps) == (epochs, steps)


def test_clipping_by_value_bounds_each_step():
    given = [lesson(step_size=1.0, validated=False)]
    (trained,) = run(given, gradient_clip_val=1e-6, gradient_clip_algorithm="value", max_steps=1)
    now, initial = trained.network.network.heads[2], trained.network.initial.heads[2]
    assert (now.weight - initial.weight).abs().max().item() == pytest.approx(1e-6)


def test_callbacks_and_loggers_see_each_networks_own_losses(tmp_path, stack_sizes):
    seen = []

    def read(trainer, _):
        seen.append(trainer.callback_metrics["val_loss"].item())

    callbacks = [
        partial(LambdaCallback, on_train_epoch_end=read),
        partial(EarlyStopping, "train_loss", min_delta=1e9, patience=1),
        partial(ModelCheckpoint, tmp_path / "best", monitor="val_loss"),
    ]
    found = run([lesson(0), lesson(1)], callbacks=callbacks, logger=partial(CSVLogger, tmp_path))
    assert stack_sizes == [1, 1]
    assert [trained.steps for trained in found] == [8, 8]
    assert seen == pytest.approx([x for trained in found for x in trained.curves["val_loss"]])
    headers = [path.read_text().split()[0] for path in tmp_path.rglob("metrics.csv")]
    assert headers == ["epoch,step,train_loss,val_accuracy,val_loss"] * 2
    first, _ = (tmp_path / "best").iterdir()
    GraphNetwork(ARCH, SHORT, 3, 2).load_state_dict(torch.load(first)["network"])


def test_mixed_precision_is_used_and_stays_near_float32():
    recipe = replace(DEFAULT, epochs=2)
    (plain,), (mixed,) = (run([lesson()], recipe, precision=x) for x in (32, "bf16-mixed"))
    assert 1e-5 < abs(mixed.watched - plain.watched).max() < 0.02


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"precision": "16-mixed"}, "needs a GPU"),
        ({"precision": "bf16-true"}, "trainer.precision must be one of"),
        ({"devices": 2}, "one device"),
        ({"max_epoch": 2}, "max_epoch"),
        ({"max_steps": 0}, "nothing would be trained"),
        ({"callbacks": [{"patience": 3}]}, "_target_"),
        ({"callbacks": [dict]}, "Callback"),
        ({"callbacks": [partial(EarlyStopping, "nothing")]}, "val_loss"),
    ],
)
def test_what_cannot_be_honoured_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        run([lesson()], **arguments)


def test_the_twin_refuses_less_than_float64():
    with pytest.raises(InputError, match="set it to 64"):
        run([lesson(step_size=0.1)], precision=32)


def test_training_leaves_nothing_behind(tmp_path, monkeypatch, capfd, caplog, recwarn):
    def state():
        flags = torch.are_deterministic_algorithms_enabled(), torch.backends.cudnn.benchmark
        return flags, dict(os.environ), torch.get_rng_state().tolist(), np.random.get_state()[2]

    monkeypatch.chdir(tmp_path)
    before, during = state(), []
    look = partial(LambdaCallback, on_train_start=lambda *_: during.append(state()[0]))
    for _ in start([lesson()], deterministic=True, benchmark=True, callbacks=[look]):
        assert state() == before
    assert during == [(True, True)]
    assert not [*tmp_path.iterdir(), *recwarn, *caplog.records, *filter(None, capfd.readouterr())]


def test_a_handler_for_sigterm_stays_in_charge():
    class Terminate(pl.Callback):
        def on_train_epoch_start(self, *_):
            signal.raise_signal(signal.SIGTERM)

    caught = []
    previous = signal.signal(signal.SIGTERM, lambda *_: caught.append(True))
    try:
        (trained,) = run([lesson()], callbacks=[Terminate])
    finally:
        signal.signal(signal.SIGTERM, previous)
    assert (len(caught), trained.steps) == (3, 12)

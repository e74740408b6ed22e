import doctest
import logging
import re
from types import SimpleNamespace

import pytest

from gntk_bench import compare, progress
from gntk_bench.networks.recipe import Recipe
from gntk_bench.progress import Meter, report_epoch


@pytest.fixture
def clock(monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    time = SimpleNamespace(now=0)
    monkeypatch.setattr(progress, "monotonic", lambda: time.now)
    return time


def test_lines_come_now_and_then_and_go_by_this_attempts_pace(clock, caplog):
    with Meter("trying settings", 100, unit="trials", done=40) as meter:
        for clock.now in range(2, 122, 2):
            meter.update()
    assert caplog.messages == [
        "  trying settings: 45 of 100 trials done, about 2 min left",
        "  trying settings: 60 of 100 trials done, about 1 min left",
        "  trying settings: 75 of 100 trials done, about 50 s left",
        "  trying settings: 90 of 100 trials done, about 20 s left",
    ]
    assert doctest.testmod(progress) == (0, 1)


def test_networks_that_end_together_are_timed_by_their_epochs(clock, caplog):
    with Meter("training", 10, unit="folds"):
        clock.now = 20
        report_epoch(20, 200, networks=5, may_stop=True)
    clock.now = 100
    report_epoch(30, 200, networks=5, may_stop=True)  # with no meter open
    assert caplog.messages == [
        "  training: 0 of 10 folds done, epoch 20 of at most 200, up to 6 min left"
    ]


def test_a_terminal_gets_one_line_redrawn_and_the_log_file_still_gets_lines(clock, caplog, capsys):
    with Meter("computing the kernel", 8, bar=True) as meter:
        clock.now = 15
        meter.update(2)
    assert "\r  computing the kernel: 0% done" in capsys.readouterr().err
    (record,) = caplog.records
    assert record.message == "  computing the kernel: 25% done, about 45 s left"
    assert not record.name.startswith("gntk_bench")  # which the console would show too


def test_a_job_says_the_time_left_of_its_selection_and_its_training(monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    monkeypatch.setattr(progress, "SECONDS_TO_FIRST_LINE", 0)
    recipe = Recipe(width=8, epochs=2, steps_per_epoch=1)
    settings = {"dataset.graphs": 30}
    compare("motifs", folds=2, recipe=recipe, classifier="ridge", settings=settings)
    assert re.search(r"trying settings: 0 of \d+ trials done, epoch 1 of 2, about", caplog.text)
    assert re.search(r"training and testing: 1 of 2 folds done, about \d+ s left", caplog.text)

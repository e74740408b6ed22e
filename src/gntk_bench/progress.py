"""Saying how far a long piece of work has come, and how long it has left."""

import logging
from contextvars import ContextVar
from time import monotonic
from typing import Self

from tqdm import tqdm

SECONDS_TO_FIRST_LINE = 10
SECONDS_BETWEEN_LINES = 30

_everywhere = logging.getLogger(__name__)
_file_only = logging.getLogger("progress")  # outside gntk_bench, so the console does not show it
_open: ContextVar["Meter | None"] = ContextVar("meter", default=None)


def rough_time(seconds: float) -> str:
    """No more exact than an estimate deserves.

    Example:
        >>> [rough_time(seconds) for seconds in (0.2, 43, 100, 7000)]
        ['1 s', '45 s', '2 min', '1.9 h']
    """
    if seconds < 57.5:
        return f"{max(1, round(seconds)) if seconds < 10 else 5 * round(seconds / 5)} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class Meter:
    """Logs a line now and then. With `bar`, the terminal gets a line that is redrawn instead.

    Args:
        activity: what is being done, in words.
        unit: what `total` counts, in the plural. Without one, the share done is shown.
        done: by an earlier attempt, so it says nothing of the pace.
    """

    def __init__(
        self, activity: str, total: int, *, unit: str = "", done: int = 0, bar: bool = False
    ) -> None:
        self.total, self.done = total, done
        self._activity, self._unit, self._done_before = activity, unit, done
        self._start = self._last_done = monotonic()
        self._next_line = self._start + SECONDS_TO_FIRST_LINE
        self._under_way, self._is_bound, self._detail = 0.0, False, ""
        self._log = _file_only if bar else _everywhere
        self._bar = (
            tqdm(desc=str(self), bar_format="  {desc}", leave=False, miniters=0, dynamic_ncols=True)
            if bar
            else None
        )

    def __enter__(self) -> Self:
        self._outer = _open.get()
        _open.set(self)
        return self

    def __exit__(self, *error: object) -> None:
        _open.set(self._outer)
        if self._bar is not None:
            self._bar.close()

    def update(self, count: int = 1) -> None:
        self.done += count
        self._last_done, self._under_way, self._detail = monotonic(), 0.0, ""
        self._show()

    def __str__(self) -> str:
        if self._unit:
            done = f"{self.done:,} of {self.total:,} {self._unit} done"
        else:
            done = f"{100 * self.done // max(1, self.total)}% done"
        parts = done, self._detail, self._time_left()
        return f"{self._activity}: {', '.join(filter(None, parts))}"

    def _time_left(self) -> str:
        now, left = monotonic(), self.total - self.done
        if finished := self.done - self._done_before:
            seconds = (self._last_done - self._start) / finished * left - (now - self._last_done)
            if seconds > 0:
                return f"about {rough_time(seconds)} left"
        if not self._under_way:
            return ""
        seconds = (now - self._last_done) * (left / self._under_way - 1)
        return f"{'up to' if self._is_bound else 'about'} {rough_time(seconds)} left"

    def _show(self) -> None:
        if self._bar is not None:
            self._bar.set_description_str(str(self), refresh=False)
            self._bar.update(0)  # which redraws, but not too often
        if (now := monotonic()) >= self._next_line and self.done < self.total:
            self._log.info("  %s", str(self))
            self._next_line = now + SECONDS_BETWEEN_LINES


def report_epoch(epoch: int, epochs: int, *, networks: int, may_stop: bool) -> None:
    """Move the open meter, each of whose units is a network.

    Networks that train together end together, so it would otherwise stand still for minutes.
    """
    if meter := _open.get():
        meter._under_way, meter._is_bound = networks * epoch / epochs, may_stop
        meter._detail = f"epoch {epoch} of {'at most ' * may_stop}{epochs}"
        meter._show()

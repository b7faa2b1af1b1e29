"""Showing how far long work has come, and how long the rest will take."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fairgate_client.progress import Progress

_LINE_EVERY_S = 15


@dataclass(kw_only=True)
class TimeLeft:
    """As text, the time that the rest of a piece of work takes at its pace so far.

    The pace is that of the whole run. Under a rate limit, calls come in bursts, so the last seconds say nothing.
    It says "up to", as an audit may end long before its total.
    """

    began_at: float
    done_at_first: int
    done: int = 0
    total: int = 0

    def __str__(self) -> str:
        if not self.done_at_first < self.done < self.total:
            return ""
        seconds_each = (monotonic() - self.began_at) / (self.done - self.done_at_first)
        seconds = seconds_each * (self.total - self.done)
        if seconds < 90:
            return f"up to {seconds:.0f} s left at this pace"
        if seconds < 90 * 60:
            return f"up to {seconds / 60:.0f} min left at this pace"
        return f"up to {seconds / 3600:.1f} h left at this pace"


@contextmanager
def progress_display() -> Iterator["Progress"]:
    """Give the function that shows progress: as bars on a terminal, and as an occasional line in a log."""
    times_left: dict[str, TimeLeft] = {}
    with _bars(times_left) if sys.stderr.isatty() else _lines(times_left) as draw:

        def show(label: str, done: int, total: int) -> None:
            if label not in times_left:
                times_left[label] = TimeLeft(began_at=monotonic(), done_at_first=done)
            times_left[label].done = done
            times_left[label].total = total
            draw(label, done, total)

        yield show


@contextmanager
def _bars(times_left: dict[str, TimeLeft]) -> Iterator["Progress"]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TimeElapsedColumn

    tasks: dict[str, TaskID] = {}
    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), "{task.fields[time_left]}"
    with Progress(*columns, console=Console(stderr=True)) as bars:

        def draw(label: str, done: int, total: int) -> None:
            if label not in tasks:
                tasks[label] = bars.add_task(label, time_left=times_left[label])
            bars.update(tasks[label], completed=done, total=total or None)

        yield draw


@contextmanager
def _lines(times_left: dict[str, TimeLeft]) -> Iterator["Progress"]:
    printed: dict[str, tuple[float, int]] = {}

    def draw(label: str, done: int, total: int) -> None:
        printed_at, printed_done = printed.setdefault(label, (monotonic(), -1))
        is_due = done == total or monotonic() - printed_at > _LINE_EVERY_S
        if done == printed_done or not is_due:
            return
        printed[label] = monotonic(), done
        line = f"{label}: {done}/{total}"
        if time_left := str(times_left[label]):
            line += f", {time_left}"
        print(line, file=sys.stderr, flush=True)

    yield draw

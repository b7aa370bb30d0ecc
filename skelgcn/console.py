"""Messages and progress bars, all on standard error."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

log = logging.getLogger("skelgcn")

_SECONDS_BETWEEN_LINES = 10

_showing: list[str] = []  # There is room for one bar.


class _CurrentStderr(logging.Handler):
    # A progress bar swaps sys.stderr to keep messages above itself.
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr, flush=True)


def show_messages(level: int = logging.INFO) -> None:
    log.handlers = [_CurrentStderr()]
    log.propagate = False
    log.setLevel(level)


@contextmanager
def quiet(is_on: bool = True, logger: logging.Logger = log) -> Iterator[None]:
    level = logger.level
    logger.setLevel(logging.ERROR if is_on else level)
    try:
        yield
    finally:
        logger.setLevel(level)


@contextmanager
def progress(task: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yield a function that counts finished work: a bar on a terminal, an occasional line elsewhere."""
    if total != 0 and not _showing and sys.stderr.isatty() and log.isEnabledFor(logging.INFO):
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            identifier = bar.add_task(task, total=total)
            _showing.append(task)
            try:
                yield lambda count: bar.advance(identifier, count)
            finally:
                _showing.remove(task)
        return

    done = 0
    started = reported = time.monotonic()

    def advance(count: int) -> None:
        nonlocal done, reported
        done += count
        now = time.monotonic()
        if total and now - reported > _SECONDS_BETWEEN_LINES:
            reported = now
            left = timedelta(seconds=round((now - started) * max(total - done, 0) / done))
            log.info("%s: %d of %d, %s left", task, done, total, left)

    yield advance

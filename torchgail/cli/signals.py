"""Ctrl-C and SIGTERM: leave at once, or, during training, once a checkpoint is written."""

import multiprocessing
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

# joblib kills its workers as soon as the sweep's own process gives up.
WORKER_GRACE_SECONDS = 3


class Interrupted(BaseException):
    """Not an `Exception`, after which Hydra would go on to the next job of a sweep."""

    def __init__(self, signal: int, advice: str = "Stopped.") -> None:
        super().__init__(signal, advice)
        self.signal, self.advice = signal, advice


def exiting_on_signals() -> AbstractContextManager[None]:
    def leave(number: int) -> None:
        if workers := multiprocessing.active_children():
            for worker in workers:
                worker.terminate()
            time.sleep(WORKER_GRACE_SECONDS)
        raise Interrupted(number)

    return _handling(leave)


@contextmanager
def collecting_signals() -> Iterator[list[int]]:
    """Put signals in a list for the caller to act on. A second Ctrl-C does not wait."""
    received: list[int] = []

    def collect(number: int) -> None:
        if number == signal.SIGINT and number in received:
            raise Interrupted(number, "Stopped without saving. The last checkpoint is intact.")
        received.append(number)

    with _handling(collect):
        yield received


@contextmanager
def _handling(handle: Callable[[int], None]) -> Iterator[None]:
    is_allowed = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_allowed else ()
    earlier = {each: signal.signal(each, lambda number, _: handle(number)) for each in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)

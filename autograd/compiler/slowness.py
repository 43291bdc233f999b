"""Noticing when a function that does compile still spends most of its time outside machine code."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from autograd.compiler.errors import Unsupported, warn

PATIENCE = 1.0  # seconds


class Slowness:
    """Gives one warning, for the cause that has cost the most. The clock is this thread's, so idling is left out."""

    def __init__(self) -> None:
        self._seconds: Counter[str] = Counter()
        self._since: float | None = None
        self.has_warned = False

    @contextmanager
    def caused_by(self, cause: Unsupported | None) -> Iterator[None]:
        """Charge the block to a cause, if it has one."""
        began = time.thread_time()
        yield
        if cause is None or self.has_warned:
            return
        now = time.thread_time()
        if self._since is None or not 0 <= now - self._since < 10 * PATIENCE + 2 * self._seconds.total():
            self._seconds.clear()  # judge by the recent past
            self._since = began
        self._seconds[str(cause)] += now - began  # type: ignore[assignment]
        if self._seconds.total() > max(PATIENCE, (now - self._since) / 2):
            self.has_warned = True
            warn(f"most of the time goes on tracing and on Python: {self._seconds.most_common(1)[0][0]}")

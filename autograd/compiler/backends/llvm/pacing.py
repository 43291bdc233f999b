"""Deciding, by the clock, when to have a helper thread. The bits of the result are the same either way.

A helper slows the work if its core is busy, or far from this one, and both change from moment to moment.
"""

import math
import os
import threading
from collections.abc import Callable
from time import perf_counter

_SHORTEST_REST, _LONGEST_REST, _LONGEST_SHIFT = 2, 64, 300  # stints


class Pacer:
    """Runs steps in short stints. If a helper has lost time, it rests, and for longer on each occasion."""

    def __init__(self, stint: int) -> None:
        self._stint = stint  # steps
        self._alone = math.inf  # the seconds of a step without the helper
        self._credit = 0.0  # the seconds that it has saved lately
        self._is_resting, self._left, self._rest = True, _SHORTEST_REST, _SHORTEST_REST

    def run(
        self, steps: int, take: Callable[[int, int], int], assist: Callable[[], None], signal: Callable[[bool], None]
    ) -> int:
        """`take(start, stop)` returns where it stopped. `assist` runs until `signal` says that it is not wanted."""
        if steps < self._stint or _cores() < 2:
            return take(0, steps)
        helper = None
        try:
            for start in range(0, steps, self._stint):
                signal(not self._is_resting)
                if not self._is_resting and not (helper and helper.is_alive()):
                    (helper := threading.Thread(target=assist, name="glassgrad helper")).start()
                stop, began = min(start + self._stint, steps), perf_counter()
                if (done := take(start, stop)) < stop:
                    return done
                self._note(stop - start, perf_counter() - began)
            return steps
        finally:
            signal(False)

    def _note(self, steps: int, seconds: float) -> None:
        self._left -= 1
        if self._is_resting:
            self._alone = min(self._alone, seconds / steps)
            self._credit = self._alone * self._stint  # for it to start, and fill its cache
            if not self._left:
                self._is_resting, self._left = False, _LONGEST_SHIFT
            return
        self._credit = min(self._credit + self._alone * steps - seconds, 4 * self._alone * self._stint)
        if self._credit < 0 or not self._left:  # even a good helper rests now and then, to be measured against
            self._rest = min(2 * self._rest, _LONGEST_REST) if self._credit < 0 else _SHORTEST_REST
            self._is_resting, self._left, self._alone = True, self._rest, math.inf


def _cores() -> int:
    if os.environ.get("OMP_NUM_THREADS") == "1":  # the usual way to ask a library for one thread
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

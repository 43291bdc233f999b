"""Times one entry in this process: `timing.py PEER KIND NAME` prints its result and its seconds, as JSON."""

import gc
import importlib
import json
import sys
import timeit
from collections.abc import Callable


def best_seconds(run: Callable[[], object], rounds: int = 5, collects: bool = True) -> float:
    """The best of several rounds, each of 0.2 s or more. The cycle collector is usually on, as for users."""
    run()  # which may compile
    timer = timeit.Timer(run, gc.enable if collects else gc.collect)
    number, first = timer.autorange()
    return min(first, *timer.repeat(rounds - 1, number)) / number


if __name__ == "__main__":
    peer, kind, name = sys.argv[1:]
    entry = getattr(importlib.import_module(f"with_{peer}"), kind)(name)
    print(json.dumps(entry.result), flush=True)
    if sys.stdin.readline():  # the go-ahead, once the result has been checked
        print(best_seconds(entry.run) / entry.repeats if entry.run else entry.seconds)

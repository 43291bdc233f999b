"""Steps that two threads share, with another process busy on every core, as a Markdown table."""

import os
import subprocess
import sys
import time
from pathlib import Path

from compare import duration

sys.path.append(str(Path(__file__).parents[1] / "demos"))

import with_glassgrad

WORK = ["9-64-64-1/32/relu", "784-128-10/64/relu", "32-24/32/gpt"]


def mean_seconds(name: str, threads: int) -> float:
    """Not the best round, which would hide the stalls that this is about."""
    os.environ["OMP_NUM_THREADS"] = str(threads)
    entry, began, rounds = with_glassgrad.fit(name), time.perf_counter(), 0
    while entry.run and time.perf_counter() - began < 3:
        entry.run()
        rounds += 1
    return (time.perf_counter() - began) / rounds / entry.repeats


if __name__ == "__main__":
    busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(os.cpu_count() or 1)]
    try:
        print("\n| `fit` step, under load | One thread | Two | Slowdown |\n|---|--:|--:|--:|")
        for name in WORK:
            one, two = mean_seconds(name, 1), mean_seconds(name, 2)
            print(f"| {name} | {duration(one)} | {duration(two)} | {two / one:.1f}× |", flush=True)
    finally:
        for process in busy:
            process.kill()

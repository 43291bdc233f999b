"""glassgrad beside its peers, as a Markdown table. `compare.py WORD` runs only the rows that mention WORD."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

HERE = Path(__file__).parent
MICROGRAD, CASADI = ("micrograd", "micrograd", "eager"), ("CasADi SX", "casadi", "gradient")
TORCH, SCAN, JITTED = ("PyTorch", "torch", "fit"), ("JAX scan", "jax", "fit"), ("JAX jitted step", "jax", "own_loop")
FLOAT32, JAX_GRADIENT = ("PyTorch, float32", "torch", "float32"), ("JAX scan", "jax", "gradient")
CLIPPING, JACFWD = ("PyTorch", "torch", "clipping_loop"), ("JAX jacfwd", "jax", "jacobian")
OBJECTS = "NumPy array of objects", "glassgrad", "product_of_objects"

# What it is, our kind of entry, the name of the work, and the peers: each a title, a module and a kind.
ROWS = [
    ("Eager: 20-op expression", "eager", "expression", [MICROGRAD]),
    ("Eager: 20,000-op chain", "eager", "chain", [MICROGRAD]),
    ("Eager: training step, 2-16-16-1, 100 rows", "eager", "2-16-16-1/100/relu", [MICROGRAD]),
    ("Eager: 32 × 30 @ 30 × 64, and `backward`", "product", "32-30-64", [OBJECTS]),
    ("`fit` step: 2-16-16-1, 100 rows", "fit", "2-16-16-1/100/relu", [SCAN, TORCH]),
    ("`fit` step: 2-16-16-1 tanh, 100 rows", "fit", "2-16-16-1/100/tanh", [SCAN, TORCH]),
    ("`fit` step: 9-64-64-1, 32 rows", "fit", "9-64-64-1/32/relu", [SCAN, TORCH]),
    ("`fit` step: 64-64-10, 32 rows", "fit", "64-64-10/32/relu", [SCAN, TORCH]),
    ("`fit` step: 9-64-64-1 tanh, 32 rows", "fit", "9-64-64-1/32/tanh", [SCAN, TORCH]),
    ("`fit` step: 784-128-10, 64 rows", "fit", "784-128-10/64/relu", [SCAN, TORCH]),
    ("`fit` step: transformer demo, 32 rows", "fit", "transformer", [JITTED, TORCH]),
    ("`fit` step: RNN demo, 32 rows", "fit", "rnn", [JITTED, TORCH]),
    ("`fit` step: own CNN, 20 × 20, 32 rows", "fit", "20-6/32/cnn", [JITTED, TORCH, FLOAT32]),
    ("`fit` step: own LSTM, 32 wide, 20 long, 32 rows", "fit", "8-32-20/32/lstm", [JITTED, TORCH]),
    ("`fit` step: GPT, 32 wide, 24 long, 32 rows", "fit", "32-24/32/gpt", [JITTED, TORCH, FLOAT32]),
    ("The first step of that GPT", "first_step", "32-24/32/gpt", [("JAX jitted step", "jax", "first_step")]),
    ("Own loop: 2-16-16-1, 100 rows", "own_loop", "2-16-16-1/100/relu", [JITTED, TORCH]),
    ("Own loop with clipping: 2-16-16-1, 100 rows", "clipping_loop", "2-16-16-1/100/relu", [CLIPPING]),
    ("Own loop with clipping: 9-64-64-1, 32 rows", "clipping_loop", "9-64-64-1/32/relu", [CLIPPING]),
    ("Own loop with clipping: 100-128-80-1, 32 rows", "clipping_loop", "100-128-80-1/32/relu", [CLIPPING]),
    ("Gradient of a spring, 2,000 steps", "gradient", "spring", [JAX_GRADIENT, CASADI]),
    ("Gradient of a pendulum, 2,500 steps", "gradient", "pendulum", [JAX_GRADIENT, CASADI]),
    ("Building that gradient", "building", "pendulum", [("CasADi SX", "casadi", "building")]),
    ("Jacobian of 150 readings, 1,500 steps", "jacobian", "populations", [JACFWD]),
    ("Jacobian of 150 readings, 150 steps", "jacobian", "short populations", [JACFWD]),
    ("Gradient of a likelihood, 3,000 points", "likelihood", "", [("JAX jitted", "jax", "likelihood")]),
]  # fmt: skip
THREADS = sorted({1, os.cpu_count() or 1})


def start(script: str, *arguments: str, threads: int) -> subprocess.Popen[str]:
    """A contender in its own process, held to a number of cores."""
    environment = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    environment |= {f"{name}_NUM_THREADS": str(threads) for name in ("OMP", "OPENBLAS", "MKL")}
    environment["PYTHONPATH"] = str(HERE.parent / "demos")
    command = [sys.executable, str(HERE / script), *arguments]
    process = subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    if hasattr(os, "sched_setaffinity"):  # JAX has no setting for its threads
        os.sched_setaffinity(process.pid, sorted(os.sched_getaffinity(0))[:threads])
    return process


_expected: dict[str, Any] = {}


def seconds(peer: str, kind: str, name: str, row: str) -> float:
    """An entry's time at its best thread count. Its result must equal the first one in its row."""
    times = []
    for threads in THREADS[:1] if kind == "eager" else THREADS:
        process = start("timing.py", peer, kind, name, threads=threads)
        assert process.stdout
        result = json.loads(process.stdout.readline())
        tolerance = 1e-3 if kind == "float32" else 1e-8
        np.testing.assert_allclose(result, _expected.setdefault(row, result), tolerance, err_msg=f"{peer}: {row}")
        times.append(float(process.communicate("go\n")[0]))
    return min(times)


def whole_process(peer: str) -> tuple[float, float, float]:
    """The best seconds of a few runs, with that run's peak megabytes and its result."""
    runs = []
    for threads in THREADS * 3:
        began = time.perf_counter()
        process = start("whole_process.py", peer, threads=threads)
        assert process.stdout
        result, usage = float(process.stdout.read()), os.wait4(process.pid, 0)[2]
        runs.append(
            (time.perf_counter() - began, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), result)
        )
    return min(runs)


def duration(time: float) -> str:
    unit, scale = ("µs", 1e6) if time < 0.999e-3 else ("ms", 1e3) if time < 0.999 else ("s", 1)
    return f"{time * scale:.3g} {unit}"


def main(word: str = "") -> None:
    print("| Work | glassgrad | Peer | Peer's time | Ratio |\n|---|--:|---|--:|--:|")
    rows = [row for row in ROWS if word in row[0]] or [(word, "fit", word, [SCAN, TORCH])] * ("/" in word)
    for title, kind, name, peers in rows:
        ours = seconds("glassgrad", kind, name, title)
        for place, (label, peer, peer_kind) in enumerate(peers):
            theirs = seconds(peer, peer_kind, name, title)
            first = f"{title} | {duration(ours)}" if place == 0 else " | "
            print(f"| {first} | {label} | {duration(theirs)} | {theirs / ours:.1f}× |", flush=True)
    if word in "Whole process":
        us, them = whole_process("glassgrad"), whole_process("torch")
        np.testing.assert_allclose(us[2], them[2], rtol=1e-6)
        print(
            f"| Whole process: Auto MPG | {duration(us[0])} | PyTorch | {duration(them[0])} | {them[0] / us[0]:.1f}× |"
        )
        print(f"| Its peak memory | {us[1]:.0f} MB | PyTorch | {them[1]:.0f} MB | {them[1] / us[1]:.1f}× |")


if __name__ == "__main__":
    main(*sys.argv[1:])

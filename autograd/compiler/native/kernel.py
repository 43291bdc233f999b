"""The loops that replay a tape: over its instructions, over the rows of a batch, and over a run of batches."""

import math
from typing import Any

from autograd.arrays import Floats, Integers
from autograd.compiler.native.intrinsics import Address, call, leading, pointer, shift
from autograd.compiler.native.vectors import WIDTH
from autograd.compiler.tape import COLUMNS, FAULT_LANE, FAULT_SIZE, KIND

# Filled in by `jit`, as in `instructions`.
RULE: Any = None
SETTINGS: Any = None  # a tuple with one item for each setting of the optimizer
MEMORIES: Any = None  # how many numbers the optimizer keeps for each weight


def run(program: Any, memory: Floats, rows: Floats, order: Integers, noise: Floats, results: Floats) -> float:
    """Evaluate `rows[order]`, and return the mean of the first output.

    Every output goes into `results`, if that has any rows. If not, the gradient of the mean is added to the
    leaves' places in the second half of `memory`.
    """
    setup, body, body_back, setup_back, pool, functions, outputs, u_leaves, u_size, v_size, max_lanes = program
    gap, count, width = len(memory) // 2, len(order), rows.shape[1]
    u, listed, table = pointer(memory), pointer(pool), pointer(functions)
    v = shift(u, u_size)
    blocks = -(-count // max_lanes)
    block = min(-(-count // (WIDTH * blocks)) * WIDTH, max_lanes)
    total = u[FAULT_SIZE] = 0.0
    _clear(shift(u, gap + u_leaves), u_size - u_leaves)
    _play(setup, table, listed, u, u, gap, 1)
    for start in range(0, count, block):
        lanes = min(block, count - start)
        _load_rows(v, pointer(rows), shift(pointer(order), start), width, lanes)
        for column in range(noise.shape[1]):
            for i in range(lanes):
                v[(width + column) * lanes + i] = noise[start + i, column]
        _play(body, table, listed, v, u, gap, lanes)
        if u[FAULT_SIZE]:
            u[FAULT_LANE] = order[start + int(u[FAULT_LANE])]
            return math.nan
        if len(results):
            for k in range(len(outputs)):
                for i in range(lanes):
                    results[start + i, k] = v[outputs[k] * lanes + i]
            continue
        _clear(shift(v, gap + width * lanes), (v_size - width) * lanes)
        out = shift(v, outputs[0] * lanes)
        for i in range(lanes):
            total += out[i] / count
            out[gap + i] = 1 / count
        _play(body_back, table, listed, v, u, gap, lanes)
    _play(setup_back, table, listed, u, u, gap, 1)
    return total


def _load_rows(v: Address, rows: Address, order: Address, width: int, lanes: int) -> None:
    """Turn rows into lanes; four at a time, which makes a quarter of the passes over `v`."""
    for i in range(0, lanes - 3, 4):
        a, b = shift(rows, order[i] * width), shift(rows, order[i + 1] * width)
        c, d = shift(rows, order[i + 2] * width), shift(rows, order[i + 3] * width)
        for column in range(width):
            at = shift(v, column * lanes + i)
            at[0], at[1], at[2], at[3] = a[column], b[column], c[column], d[column]
    for i in range(lanes - lanes % 4, lanes):
        for column in range(width):
            v[column * lanes + i] = rows[order[i] * width + column]


def _play(code: Any, table: Address, pool: Address, v: Address, u: Address, gap: int, lanes: int) -> None:
    first = pointer(code)
    for i in range(len(code)):
        ins = shift(first, i * COLUMNS)
        call(table[ins[KIND]], (ins, pool, v, u, gap, lanes))


def _clear(numbers: Address, count: int) -> None:
    for i in range(count):
        numbers[i] = 0.0


def descend(
    program: Any, memory: Floats, rows: Floats, order: Integers, noise: Floats, bounds: Integers, losses: Floats,
    update: int, spans: Integers, state: Floats, settings: Floats,
) -> int:  # fmt: skip
    """Take one optimizer step for each batch `order[bounds[i]:bounds[i + 1]]`. Return how many were sound.

    `settings` starts with the number of steps so far. `spans` lists the stretches of u slots to train.
    """
    u, gap = pointer(memory), len(memory) // 2
    for batch in range(len(losses)):
        start, stop = bounds[batch], bounds[batch + 1]
        losses[batch] = run(program, memory, rows, order[start:stop], noise[start:stop], noise[:0])
        settings[0] += 1
        for k in range(len(spans)):
            weights, remembered = shift(u, spans[k, 0]), shift(pointer(state), spans[k, 0])
            outcome = shift(pointer(losses), batch)
            call(update, (weights, gap, remembered, state.shape[1], spans[k, 1], pointer(settings), outcome))
        if not math.isfinite(losses[batch]):
            return batch
    return len(losses)


def update(
    weights: Address, gap: int, state: Address, stride: int, count: int, settings: Address, loss: Address
) -> None:
    """Apply an update rule to `count` weights, and zero their gradients. Turns `loss` into NaN if any is not finite."""
    given = leading(settings, SETTINGS)
    finite = True
    for i in range(count):
        gradient = weights[gap + i]
        first = state[i] if MEMORIES > 0 else 0.0
        second = state[stride + i] if MEMORIES > 1 else 0.0
        third = state[2 * stride + i] if MEMORIES > 2 else 0.0
        weight, first, second, third = RULE(weights[i], gradient, first, second, third, *given)
        weights[i], weights[gap + i] = weight, 0.0
        if MEMORIES > 0:
            state[i] = first
        if MEMORIES > 1:
            state[stride + i] = second
        if MEMORIES > 2:
            state[2 * stride + i] = third
        finite &= (abs(weight) < math.inf) & (abs(gradient) < math.inf)
    if not finite:
        loss[0] = math.nan

"""The loops that replay a tape: over its instructions, over the rows of a batch, and over a run of batches."""

import math
from typing import Any

from autograd.arrays import Floats, Integers
from autograd.compiler.native.instructions import Address
from autograd.compiler.native.intrinsics import call, leading, pointer, shift
from autograd.compiler.tape import CAREFUL, COLUMNS, FAULT_LANE, FAULT_SIZE, KIND

# Filled in by `jit`, as in `instructions`.
RULE: Any = None
SETTINGS: Any = None  # a tuple with one item for each setting of the optimizer
MEMORIES: Any = None  # how many numbers the optimizer keeps for each weight


def run(program: Any, memory: Floats, rows: Floats, order: Integers, noise: Floats, results: Floats) -> float:
    """Evaluate `rows[order]`, and return the mean of the first output.

    Every output goes into `results`, if that has any rows. If the program has backward instructions, the
    gradient of that mean is left in the second half of `memory`.
    """
    setup, body, body_back, setup_back, pool, functions, outputs, u_size, v_size, max_lanes, careful = program
    gap, count, width = len(memory) // 2, len(order), rows.shape[1]
    u, listed, table = pointer(memory), pointer(pool), pointer(functions)
    v = shift(u, u_size)
    differentiate = careful >= 0
    u[FAULT_SIZE], u[CAREFUL] = 0, careful
    blocks = -(-count // max_lanes)
    block = min(-(-count // (4 * blocks)) * 4, max_lanes)
    while True:
        total = 0.0
        if differentiate:
            _clear(shift(u, gap), u_size)
        _play(setup, table, listed, u, u, gap, 1)
        for start in range(0, count, block):
            lanes = min(block, count - start)
            for i in range(lanes):
                row = shift(pointer(rows), order[start + i] * width)
                for column in range(width):
                    v[column * lanes + i] = row[column]
                for column in range(noise.shape[1]):
                    v[(width + column) * lanes + i] = noise[start + i, column]
            _play(body, table, listed, v, u, gap, lanes)
            if u[FAULT_SIZE]:
                u[FAULT_LANE] = order[start + int(u[FAULT_LANE])]
                return math.nan
            if len(results):
                for k in range(len(outputs)):
                    for i in range(lanes):
                        results[start + i, k] = v[outputs[k] * lanes + i]
            if len(outputs):
                first = shift(v, outputs[0] * lanes)
                if differentiate:
                    _clear(shift(v, gap), v_size * lanes)
                for i in range(lanes):
                    total += first[i]
                    first[gap + i] = 1 / count
            _play(body_back, table, listed, v, u, gap, lanes)
        _play(setup_back, table, listed, u, u, gap, 1)
        if not differentiate or u[CAREFUL] or _finite(shift(u, gap), u_size):
            return total / count
        u[CAREFUL] = 1


def _play(code: Any, table: Address, pool: Address, v: Address, u: Address, gap: int, lanes: int) -> None:
    first = pointer(code)
    for i in range(len(code)):
        ins = shift(first, i * COLUMNS)
        call(table[ins[KIND]], (ins, pool, v, u, gap, lanes))


def _clear(numbers: Address, count: int) -> None:
    for i in range(count):
        numbers[i] = 0.0


def _finite(numbers: Address, count: int) -> bool:
    finite = True
    for i in range(count):
        finite &= abs(numbers[i]) < math.inf
    return finite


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
    """Apply an update rule to `count` weights. Turns `loss` into NaN if a gradient or a weight is not finite."""
    given = leading(settings, SETTINGS)
    finite = True
    for i in range(count):
        gradient = weights[gap + i]
        first = state[i] if MEMORIES > 0 else 0.0
        second = state[stride + i] if MEMORIES > 1 else 0.0
        third = state[2 * stride + i] if MEMORIES > 2 else 0.0
        weight, first, second, third = RULE(weights[i], gradient, first, second, third, *given)
        weights[i] = weight
        if MEMORIES > 0:
            state[i] = first
        if MEMORIES > 1:
            state[stride + i] = second
        if MEMORIES > 2:
            state[2 * stride + i] = third
        finite &= (abs(weight) < math.inf) & (abs(gradient) < math.inf)
    if not finite:
        loss[0] = math.nan

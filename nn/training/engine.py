"""Taking optimizer steps on a run of batches: in machine code where that is the same, and else one by one."""

import math
from functools import partial
from typing import Any, cast

import numpy as np

from autograd.graph import serial
from autograd.interface import Descent, Executable, Rows, collector_paused
from autograd.interop.dtypes import Floats, Integers
from autograd.storage import Vector
from nn.optim import DivergenceError, Optimizer
from nn.optim.clipping import clip
from nn.parameters import walk
from nn.training.cuts import find_cuts
from nn.training.running import Task

_LONGEST_STEP = 1 << 33  # multiplications: machine code cannot hear Ctrl-C in the middle of a step
_ROWS_EXAMINED = 32


class Engine:
    """Between `run` and `store`, the weights and the optimizer may be behind the steps that have been taken."""

    def __init__(self, task: Task, optimizer: Optimizer, rows: Rows, batch: int, clip_norm: float | None) -> None:
        self.task, self.rows = task, rows
        self._optimizer, self._batch, self._clip_norm = optimizer, batch, clip_norm
        self._descent: Descent | None = None  # while it has the latest weights
        self._table: tuple[Any, Floats] | None = None
        self._is_careful = self._has_gradient = False
        self._gradients: list[tuple[Vector, Floats]] = []  # to be put back
        self.steps_per_run = 1

    def prepare(self) -> None:
        """Compile the model, and raise if it cannot learn at all."""
        with self.task.in_its_mode(), collector_paused():
            replay = self.task.runner.replay(self.rows, math.inf)
            # Only now, since tracing is slower on weights that have been read in bulk.
            self._start = self._optimizer.vector.data, self._optimizer.state.copy(), self._optimizer.steps
            if replay:
                self._check(replay.executable)
            self._resume()

    def run(self, order: Integers, bounds: Integers) -> Floats:
        """Step on each batch `order[bounds[i]:bounds[i + 1]]` until one diverges. Returns the scores of each."""
        totals, done = np.empty((len(bounds) - 1, len(self.task.scores))), 0
        with self.task.in_its_mode():
            while done < len(totals):
                if descent := self._descent or self._resume():
                    assert self._table
                    part = bounds[done : done + descent.steps_per_call + 1]
                    found = descent.run(self._table[1], order[part[0] : part[-1]], part - part[0])
                    totals[done : (done := done + len(found))] = found
                    if len(found) == len(part) - 1:
                        continue
                    self._store_weights()
                if (scores := self._step(self.rows[order[bounds[done] : bounds[done + 1]]])) is None:
                    break
                totals[done], done = scores, done + 1
                self._is_careful |= bool(descent) and descent.executable.needed_care  # type: ignore[union-attr]
        return totals[:done]

    def _resume(self) -> Descent | None:
        """Hand the weights to machine code, if nothing in Python needs to see each step."""
        optimizer, runner = self._optimizer, self.task.runner
        if getattr(optimizer.step, "__func__", None) is not Optimizer.step or optimizer.has_computed_settings:
            return None
        replay, groups = runner.replay(self.rows, self._batch), optimizer.compiled_groups()
        if not replay or not groups or not replay.executable.weights.are_leaves or not runner.surroundings:
            return None
        watch, executable = runner.surroundings.watch, replay.executable
        if id(optimizer) in watch.reached and not watch.words.keys().isdisjoint(["steps", "state"]):
            return None
        shape = [(group.rule.key, len(group.places)) for group in groups]
        key = executable, shape, self._batch, self._clip_norm is None, self._is_careful, optimizer.parameters
        if self.task.kept.get("key") != key:
            descent = Descent(
                executable, optimizer.vector, groups, self._batch, self._clip_norm is not None, self._is_careful
            )
            self.task.kept.update(key=(*key[:-1], list(optimizer.parameters)), descent=descent)
        descent = cast(Descent, self.task.kept["descent"])
        if descent.step_work > _LONGEST_STEP:
            return None
        if not self._table or self._table[0] != (executable, self.rows):
            self._table = (executable, self.rows), descent.table(self.rows)
        descent.load(optimizer.state, groups, optimizer.steps, self._clip_norm or 0.0)
        self._descent, self.steps_per_run = descent, descent.steps_per_call
        return self._descent

    def _step(self, batch: Rows) -> Floats | None:
        optimizer, runner = self._optimizer, self.task.runner
        if not self._gradients:  # `.grad` is left as it was found, as it is by machine code
            replay = runner.replay(batch)
            vectors = [
                optimizer.vector,
                *(walk(x).vector for x in self.task.modules[:1]),
                *([replay.executable.weights] if replay else []),
            ]
            self._gradients = [(vector, vector.grad) for vector in vectors]
        optimizer.zero_grad()
        scores = runner.backward(batch, lambda count: None)
        if not math.isfinite(scores[0]):
            return None
        if not self._has_gradient and not optimizer.vector.grad.any():
            self._require_gradient()
        self._has_gradient = True
        if self._clip_norm is not None:
            clip(optimizer.vector, self._clip_norm)
        try:
            optimizer.step()
        except DivergenceError:
            return None
        return scores

    def _store_weights(self) -> None:
        if self._descent:
            self._optimizer.steps, self._descent = self._descent.store(self._optimizer.state), None

    def store(self) -> None:
        """Hand the model and the optimizer back, up to date. The next run starts from whatever they then hold."""
        self._store_weights()
        while self._gradients:
            vector, gradient = self._gradients.pop()
            vector.grad = gradient

    def undo(self) -> None:
        """Take back every step."""
        self._descent, optimizer = None, self._optimizer
        optimizer.vector.data, optimizer.state[:], optimizer.steps = self._start

    def _check(self, executable: Executable) -> None:
        weights = executable.weights.values
        if not executable.weights.are_leaves:
            found = walk(self.task.model)
            found.refuse_computed(next((x for x in weights if x.op and id(x) in found.names), None))
        elif self.task.kept.get("checked") != (executable, self._optimizer.parameters):
            if set(self._optimizer.parameters).isdisjoint(
                x for x, moves in zip(weights, executable.has_gradient, strict=True) if moves
            ):
                self._require_gradient()
            self.task.kept["checked"] = executable, list(self._optimizer.parameters)

    def _require_gradient(self) -> None:
        """Raise if, on every row of a sample, no gradient could reach any parameter."""
        parameters, cuts = self._optimizer.parameters, []
        with self.task.runner.leaving_no_mark():
            for row in np.unique(np.linspace(0, self.rows.count - 1, _ROWS_EXAMINED).astype(int)):
                _, reached, found = find_cuts(partial(self.loss_of, int(row)), parameters)
                if not reached.isdisjoint(map(serial, parameters)):
                    return
                cuts += found
        if not cuts:
            raise ValueError("the loss depends on none of the optimizer's parameters: are they another model's?")
        raise ValueError(
            f"no parameter can get a gradient, because all are cut off by {cuts[0].how}.\n  {cuts[0].source}\n"
            "Train on a smooth loss of the Values themselves, such as nn.bce_with_logits, and give a count as a metric."
        )

    def loss_of(self, row: int) -> Any:
        """One row's loss, with its graph."""
        return self.task.runner.eager.row(self.rows, row)[1][0]

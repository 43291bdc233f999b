"""Taking optimizer steps on a run of batches: in machine code where that is the same, and else one by one."""

import math

import numpy as np

from autograd.interface import Plan, Rows
from autograd.interop.collector import collector_paused
from autograd.interop.dtypes import Floats, Integers
from autograd.storage import Vector
from nn.optim import DivergenceError, Optimizer
from nn.optim.clipping import clip
from nn.parameters import walk
from nn.training.learnability import check_program, require_gradient
from nn.training.machine_steps import MachineSteps
from nn.training.running import Task


class Engine:
    """Between `run` and `store`, the weights and the optimizer may be behind the steps that have been taken."""

    def __init__(self, task: Task, optimizer: Optimizer, rows: Rows, batch: int, clip_norm: float | None) -> None:
        self.task = task
        self.rows = rows
        self.steps_per_run = 1  # that are worth asking for at once
        self._optimizer = optimizer
        self._clip_norm = clip_norm
        self._machine = MachineSteps(optimizer, batch, clip_norm, task.kept)
        self._start: tuple[Floats, Floats, int] | None = None  # the weights and the optimizer, before any step
        self._gradients: list[tuple[Vector, Floats]] = []  # to be put back
        self._has_gradient = False

    def run(self, order: Integers, bounds: Integers) -> Floats:
        """Step on each batch `order[bounds[i]:bounds[i + 1]]` until one diverges. Returns the scores of each."""
        totals, done = np.empty((len(bounds) - 1, len(self.task.scores))), 0
        with self.task.in_its_mode():
            while done < len(totals):
                scores = self._some_steps(order, bounds[done:], uses=0 if done else len(order))
                if scores is None:
                    break
                totals[done : done + len(scores)] = scores
                done += len(scores)
        return totals[:done]

    def _some_steps(self, order: Integers, bounds: Integers, uses: float) -> Floats | None:
        machine, has_stopped = self._machine, self._machine.has_stopped
        if machine.descent:
            return machine.run(order, bounds)
        batch = self.rows[order[bounds[0] : bounds[1]]]
        with collector_paused():
            plan = self._plan(batch, uses, missed=has_stopped)  # which traces any new path
            if plan.executable:
                machine.load(plan.executable, self.rows)
        if machine.descent:
            self.steps_per_run = machine.descent.steps_per_call
            scores = machine.run(order, bounds)
            if len(scores) or not has_stopped:
                return scores
        machine.has_stopped = False
        found = self._step(batch, plan)
        machine.is_careful |= bool(plan.executable and plan.executable.needed_care)
        return None if found is None else found[None]

    def _plan(self, batch: Rows, uses: float, missed: bool) -> Plan:
        optimizer = self._optimizer
        plan = self.task.runner.plan(batch, uses if self._start else math.inf, missed)
        if not self._start:
            # Only now, since tracing is slower on weights that have been read in bulk.
            self._start = optimizer.vector.data, optimizer.state.copy(), optimizer.steps
            if plan.executable:
                check_program(self.task, plan.executable, self.rows, optimizer.parameters)
        return plan

    def _step(self, batch: Rows, plan: Plan) -> Floats | None:
        optimizer = self._optimizer
        if not self._gradients:  # `.grad` is left as it was found, as it is by machine code
            vectors = [optimizer.vector, *(walk(x).vector for x in self.task.modules[:1])]
            if plan.executable:
                vectors.append(plan.executable.weights)
            self._gradients = [(vector, vector.grad) for vector in vectors]
        optimizer.zero_grad()
        scores = self.task.runner.backward(batch, lambda count: None, plan)
        if not math.isfinite(scores[0]):
            return None
        if not self._has_gradient and not optimizer.vector.grad.any():
            require_gradient(self.task, self.rows, optimizer.parameters)
        self._has_gradient = True
        if self._clip_norm is not None:
            clip(optimizer.vector, self._clip_norm)
        try:
            optimizer.step()
        except DivergenceError:
            return None
        return scores

    def store(self) -> None:
        """Hand the model and the optimizer back, up to date. The next run starts from whatever they then hold."""
        self._machine.store()
        while self._gradients:
            vector, gradient = self._gradients.pop()
            vector.grad = gradient

    def undo(self) -> None:
        """Take back every step."""
        self._machine.descent, optimizer = None, self._optimizer
        if self._start:
            optimizer.vector.data, optimizer.state[:], optimizer.steps = self._start

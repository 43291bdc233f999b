"""Many optimizer steps for one call from Python, on a copy of the weights that machine code holds."""

from autograd.interface import Descent, Executable, Rows
from autograd.interop.dtypes import Floats, Integers
from nn.optim import Optimizer

_LONGEST_STEP = 1 << 33  # multiplications: machine code cannot hear Ctrl-C in the middle of a step


class MachineSteps:
    """Between `load` and `store`, the weights and the optimizer are behind the steps that have been taken."""

    def __init__(self, optimizer: Optimizer, batch: int, clip_norm: float | None, kept: dict[object, object]) -> None:
        self.descent: Descent | None = None  # while it has the latest weights
        self.has_stopped = False  # short of a batch that took a new path, or was not finite
        self.is_careful = False  # whether a NaN has had to be kept out of a gradient
        self._optimizer = optimizer
        self._batch = batch
        self._clip_norm = clip_norm
        self._kept = kept  # from one call of `fit` to the next
        self._table: tuple[Executable, Rows, Floats] | None = None

    def suits_optimizer(self) -> bool:
        """Whether nothing in Python needs to see each step."""
        optimizer = self._optimizer
        return getattr(optimizer.step, "__func__", None) is Optimizer.step and not optimizer.has_computed_settings

    def load(self, executable: Executable, rows: Rows) -> None:
        """Hand the weights to machine code, if it can take these steps."""
        optimizer = self._optimizer
        if not self.suits_optimizer() or not executable.weights.are_leaves:
            return
        if not (groups := optimizer.compiled_groups()):
            return
        clips = self._clip_norm is not None
        rules = [(rule.key, len(places)) for places, rule in groups]
        key = executable, rules, self._batch, clips, self.is_careful
        if self._kept.get("key") != (*key, optimizer.parameters):
            self._kept["descent"] = Descent(executable, optimizer.vector, groups, self._batch, clips, self.is_careful)
            self._kept["key"] = *key, list(optimizer.parameters)
        descent = self._kept["descent"]
        assert isinstance(descent, Descent)
        if descent.step_work <= _LONGEST_STEP:
            if not self._table or self._table[:2] != (executable, rows):
                self._table = executable, rows, descent.table(rows)
            descent.load(optimizer.state, groups, optimizer.steps, self._clip_norm or 0.0)
            self.descent = descent

    def run(self, order: Integers, bounds: Integers) -> Floats:
        """Step on the first few batches, and return their scores. If it had to stop short, it has also stored."""
        assert self.descent and self._table
        part = bounds[: self.descent.steps_per_call + 1]
        scores = self.descent.run(self._table[2], order[part[0] : part[-1]], part - part[0])
        self.has_stopped = len(scores) < len(part) - 1
        if self.has_stopped:
            self.store()
        return scores

    def store(self) -> None:
        """Hand the weights back."""
        if self.descent:
            self._optimizer.steps = self.descent.store(self._optimizer.state)
            self.descent = None

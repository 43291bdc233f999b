"""What all optimizers share: their state, and the step that applies a rule to every weight."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from autograd import Value
from autograd.context import Bookkeeping
from autograd.graph import result
from autograd.interop.dtypes import Floats
from autograd.observer import observer
from autograd.op import Number
from autograd.storage import Vector
from nn.io.state import checked
from nn.optim.compiled import CompiledRule, Groups
from nn.optim.groups import ParameterGroup, Parameters, as_groups, setting
from nn.optim.settings import Settings


class DivergenceError(ArithmeticError):
    """A loss or a gradient has stopped being finite. The weights are the last finite ones."""


@dataclass
class _Progress(Bookkeeping):
    """What each step changes. A model may hold its optimizer, so the compiler is told only when this is read."""

    steps: int = 0
    state: Floats = field(default_factory=lambda: np.zeros((0, 0)))


class Optimizer(Settings):
    """Moves `parameters` by their gradients. Each setting, such as `lr`, is an attribute that can be changed.

    A subclass passes its settings to `__init__`, names its state in `remembers`, and writes `update`.
    """

    remembers: ClassVar[tuple[str, ...]] = ()
    lr: float
    _progress: _Progress
    _compiled: CompiledRule

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        optimizer = super().__new__(cls)
        vars(optimizer).update(_progress=_Progress(), _compiled=CompiledRule())  # for unpickling too
        return optimizer

    def __init__(self, parameters: Parameters, **settings: float) -> None:
        groups = as_groups(parameters)
        vars(self).update(settings, _names=tuple(settings))
        self.parameters: list[Value] = [x for group in groups for x in group["params"]]
        self.state = np.zeros((max(3, len(self.remembers)), len(self.parameters)))
        self.param_groups = [ParameterGroup(self, group["params"]) for group in groups]
        for mine, given in zip(self.param_groups, groups, strict=True):
            mine.update({name: number for name, number in given.items() if name not in ("params", "name")})
        for name, number in settings.items():
            setting(name, number)

    def update(self, w: Number, grad: Number, state: Any, t: Number) -> Number:
        """The new value of one weight, at step `t` from 1. `state` has what the rule `remembers`, at first 0."""
        raise NotImplementedError(f"{type(self).__name__} needs an update method")

    def step(self) -> None:
        """Update the parameters from their `.grad`; or, if that would not be finite, raise DivergenceError."""
        groups, vector, progress = self.compiled_groups(), self.vector, self._progress
        stepper = self._compiled.stepper(groups) if groups else None
        if not (groups and stepper and stepper.step(vector, progress.state, groups, progress.steps)):
            vector.data = self._step_in_python(vector.data, vector.grad)
        progress.steps += 1

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Set the gradient of every parameter to zero. A Value always has one, so PyTorch's option changes nothing."""
        self.vector.grad = 0.0

    def _step_in_python(self, weights: Floats, gradients: Floats) -> Floats:
        _require_finite("gradient", gradients)
        fields, new = len(self.remembers), []
        old = zip(weights, gradients, self.state[:fields].T, strict=True)
        with np.errstate(all="ignore"):
            for group, settings in zip(self.param_groups, self._of_each_group(), strict=True):
                twin = self._with(settings)
                new += [_apply(twin, *next(old), self.steps + 1) for _ in group.parameters]
        table = np.array([[result(x) if isinstance(x, Value) else x for x in row] for row in new], np.float64).T
        _require_finite("update", table[0])
        self.state[:fields] = table[1:]
        return table[0]

    @property
    def steps(self) -> int:
        """How many steps have been taken."""
        if type(self._progress.steps) is int:  # while the rule is traced, it is a symbol
            observer.get().left_graph("reading an optimizer's steps", "Keep the count in a Value, and set it outside.")
        return self._progress.steps

    @steps.setter
    def steps(self, count: int) -> None:
        self._progress.steps = count

    @property
    def state(self) -> Floats:
        """A row for each thing that the rule `remembers`, and a column for each parameter."""
        observer.get().left_graph("reading an optimizer's state", "Do that outside the function.")
        return self._progress.state

    @state.setter
    def state(self, table: Floats) -> None:
        self._progress.state = table

    @property
    def vector(self) -> Vector:
        """The parameters, for reading and writing all at once."""
        if self._compiled.vector is None:
            self._compiled.vector = Vector(self.parameters)
        return self._compiled.vector

    def compiled_groups(self) -> Groups | None:
        """The rule of each group under its present settings; or None, after one warning, if it cannot be compiled."""
        compiled, update = self._compiled, type(self).update
        given = [[getattr(self, name) for name in self._names], *[group.own.copy() for group in self.param_groups]]
        may_differ = given != compiled.settings or update.__module__ != "nn.optim.rules"
        if may_differ and not compiled.is_refused:
            sizes = [len(group.parameters) for group in self.param_groups]
            compiled.trace(self._traced, update, len(self.remembers), self._of_each_group(), sizes)
            compiled.settings = given
        return compiled.groups

    def _traced(
        self, w: Number, grad: Number, state: Sequence[Number], t: Number, settings: Sequence[Number]
    ) -> list[Number]:
        twin = self._with(settings)
        vars(twin)["_progress"] = _Progress(t - 1)
        return _apply(twin, w, grad, state, t)

    def state_dict(self) -> dict[str, Floats]:
        """A copy of the settings and of what has been remembered, as arrays."""
        numbers = {"steps": self.steps, "state": self.state, **{name: getattr(self, name) for name in self._names}}
        for place, group in enumerate(self.param_groups if len(self.param_groups) > 1 else ()):
            numbers |= {f"groups.{place}.{name}": group[name] for name in self._names}
        return {name: np.array(number, np.float64) for name, number in numbers.items()}

    def load_state_dict(self, arrays: Mapping[str, ArrayLike]) -> None:
        """Continue from a `state_dict`; or, if it does not fit, change nothing."""
        found = checked(arrays, {name: array.shape for name, array in self.state_dict().items()})
        state = np.array(found.pop("state"), np.float64, order="C")
        numbers = {name: setting(name.rpartition(".")[2], float(number)) for name, number in found.items()}
        vars(self).update({name: numbers[name] for name in self._names})
        self.steps, self.state = int(numbers["steps"]), state
        for place, group in enumerate(self.param_groups if len(self.param_groups) > 1 else ()):
            saved = {name: numbers[f"groups.{place}.{name}"] for name in self._names}
            group.own = {name: number for name, number in saved.items() if number != numbers[name]}

    def __getstate__(self) -> dict[str, object]:
        attributes = {name: x for name, x in vars(self).items() if name not in ("_progress", "_compiled")}
        return attributes | {"steps": self.steps, "state": self.state}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self.steps, self.state = vars(self).pop("steps"), vars(self).pop("state")
        vars(self).setdefault("param_groups", [ParameterGroup(self, self.parameters)])  # version 0.1 had none

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={getattr(self, name)}" for name in self._names if getattr(self, name))
        return f"{type(self).__name__}({len(self.parameters):,} parameters, {settings})"


def _apply(optimizer: Optimizer, w: Number, grad: Number, fields: Any, t: Number) -> list[Number]:
    state = SimpleNamespace(**dict(zip(optimizer.remembers, fields, strict=True)))
    new = optimizer.update(w, grad, state, t)
    if new is None or len(vars(state)) > len(fields):
        raise ValueError("update must return the new weight, and keep in `state` only what the class `remembers`")
    return [new, *vars(state).values()]


def _require_finite(what: str, numbers: Floats) -> None:
    if not np.isfinite(numbers).all():
        index = np.argmin(np.isfinite(numbers))
        raise DivergenceError(
            f"the {what} of parameter {index} is {numbers[index]}, so no step was taken. "
            "autograd.find_nonfinite(loss) shows where that began."
        )

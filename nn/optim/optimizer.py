"""What all optimizers share: their settings, their state, and the step that applies a rule to every weight."""

import difflib
import sys
from collections.abc import Mapping, Sequence
from types import FrameType, SimpleNamespace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from autograd import Value
from autograd.graph import result
from autograd.interface import Stepper, Transparent, UpdateGroup, UpdateRule, Watch, warn
from autograd.interop.dtypes import Floats
from autograd.storage import Vector
from nn.io.state import checked
from nn.optim.groups import ParameterGroup, Parameters, as_groups, setting

_MOST_FORMS = 20  # of one rule, that are compiled


class DivergenceError(ArithmeticError):
    """A loss or a gradient has stopped being finite. The weights are the last finite ones."""


class _Compiled(Transparent):
    """What has been worked out from an optimizer's parameters and settings."""

    def __init__(self, optimizer: Optimizer) -> None:
        self.vector = Vector(optimizer.parameters)
        self.settings: list[Any] = []
        self.groups: list[UpdateGroup] | None = None
        self.steppers: dict[Any, Stepper] = {}
        self.is_refused = False


class Optimizer:
    """Moves `parameters` by their gradients. Each setting, such as `lr`, is an attribute that can be changed.

    A subclass passes its settings to `__init__`, names its state in `remembers`, and writes `update`.
    """

    remembers: ClassVar[tuple[str, ...]] = ()
    lr: float

    def __init__(self, parameters: Parameters, **settings: float) -> None:
        groups = as_groups(parameters)
        vars(self).update(settings, _names=tuple(settings), steps=0)
        self.parameters: list[Value] = [x for group in groups for x in group["params"]]
        self.state = np.zeros((max(3, len(self.remembers)), len(self.parameters)))
        self.param_groups = [ParameterGroup(self, group["params"]) for group in groups]
        for mine, given in zip(self.param_groups, groups, strict=True):
            mine.update({name: number for name, number in given.items() if name not in ("params", "name")})
        for name, number in settings.items():
            setting(name, number)

    def update(self, w: Any, grad: Any, state: Any, t: Any) -> Any:
        """The new value of one weight, at step `t` from 1. `state` has what the rule `remembers`, at first 0."""
        raise NotImplementedError(f"{type(self).__name__} needs an update method")

    def step(self) -> None:
        """Update the parameters from their `.grad`; or, if that would not be finite, raise DivergenceError."""
        groups, vector, stepper = self.compiled_groups(), self.vector, None
        if groups:
            key, steppers = tuple([group.rule.key for group in groups]), self._compiled.steppers
            if not (stepper := steppers.get(key)) and len(steppers) < _MOST_FORMS:
                stepper = steppers[key] = Stepper(len(vector), groups)
        if not (groups and stepper and stepper.step(vector, self.state, groups, self.steps)):
            vector.data = self._step_in_python(vector.data, vector.grad)
        vars(self)["steps"] += 1

    def zero_grad(self) -> None:
        """Set the gradient of every parameter to zero."""
        self.vector.grad = 0.0

    def _step_in_python(self, weights: Floats, gradients: Floats) -> Floats:
        _require_finite("gradient", gradients)
        fields, new = len(self.remembers), []
        old = zip(weights, gradients, self.state[:fields].T, strict=True)
        with np.errstate(all="ignore"):
            for group, settings in zip(self.param_groups, self._settings(), strict=True):
                twin = self._with(settings)
                new += [_apply(twin, *next(old), self.steps + 1) for _ in group.parameters]
        table = np.array([[result(x) if isinstance(x, Value) else x for x in row] for row in new], np.float64).T
        _require_finite("update", table[0])
        self.state[:fields] = table[1:]
        return table[0]  # type: ignore[no-any-return]

    # Compiling the rule

    @property
    def vector(self) -> Vector:
        """The parameters, for reading and writing all at once."""
        return self._compiled.vector

    @property
    def _compiled(self) -> _Compiled:
        if "_cache" not in vars(self):
            vars(self)["_cache"] = _Compiled(self)
        return vars(self)["_cache"]  # type: ignore[no-any-return]

    def compiled_groups(self) -> list[UpdateGroup] | None:
        """The rule of each group under its present settings; or None, after one warning, if it cannot be compiled."""
        cache = self._compiled
        given = [[getattr(self, name) for name in self._names], *[group.own.copy() for group in self.param_groups]]
        is_ours = type(self).update.__module__ == "nn.optim.rules"
        if not cache.is_refused and (given != cache.settings or not is_ours):
            all_settings, ends = self._settings(), np.cumsum([len(group.parameters) for group in self.param_groups])
            try:
                if (
                    not is_ours
                    and not cache.groups
                    and (watch := Watch(self.update))
                    and (watch.forbidden or watch.generators)
                ):
                    raise TypeError("it uses chance, or something else that may change unseen")
                rules = [UpdateRule(self._traced, len(self.remembers), settings) for settings in all_settings]
            except (TypeError, AttributeError) as error:
                code = type(self).update.__code__
                warn(
                    f"this update rule runs in Python, which is much slower: {error}.\n"
                    f'  File "{code.co_filename}", line {code.co_firstlineno}\nWrite it with the ops of autograd alone.'
                )
                cache.is_refused, cache.groups = True, None
            else:
                cache.settings, cache.groups = given, list(map(UpdateGroup, np.split(np.arange(ends[-1]), ends), rules))
        return cache.groups

    def _settings(self) -> list[list[float]]:
        return [[setting(name, group[name]) for name in self._names] for group in self.param_groups]

    def _traced(self, w: Any, grad: Any, state: Sequence[Any], t: Any, settings: Sequence[Any]) -> list[Any]:
        return _apply(self._with(settings, steps=t - 1), w, grad, state, t)

    def _with(self, settings: Sequence[Any], **more: Any) -> Optimizer:
        """A twin that has these settings, even where the class computes one as a property."""
        kind = type(self)
        if self.has_computed_settings:
            kind = type(kind.__name__, (kind,), dict.fromkeys(self._names))
        twin = object.__new__(kind)
        vars(twin).update(vars(self), **dict(zip(self._names, settings, strict=True)), **more)
        return twin

    @property
    def has_computed_settings(self) -> bool:
        """Whether a setting is a property, which may then differ at each step."""
        return any(hasattr(getattr(type(self), name, None), "__get__") for name in self._names)

    # Settings and saved state

    @property
    def setting_names(self) -> tuple[str, ...]:
        return self._names

    _names: tuple[str, ...] = ()
    steps: int  # how many have been taken

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._names:
            if any(name in group.own for group in getattr(self, "param_groups", ())):
                raise ValueError(f"a group has its own {name}: set group[{name!r}] for each of optimizer.param_groups")
        elif self._names and not hasattr(self, name) and not _is_method_of(self, sys._getframe(1)):
            near = ["lr"] if "rate" in name.lower() else difflib.get_close_matches(name.lower(), self._names, 1)
            if near or name in ("momentum", "betas", "alpha", "decay", "step_size"):
                hint = f"Did you mean {near[0]}?" if near else f"Its settings are {', '.join(self._names)}."
                raise AttributeError(
                    f"{type(self).__name__} has no setting {name}, so this would have no effect. {hint}"
                )
        super().__setattr__(name, value)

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
        vars(self).update({name: numbers[name] for name in self._names}, steps=int(numbers["steps"]), state=state)
        for place, group in enumerate(self.param_groups if len(self.param_groups) > 1 else ()):
            saved = {name: numbers[f"groups.{place}.{name}"] for name in self._names}
            group.own = {name: number for name, number in saved.items() if number != numbers[name]}

    def __getstate__(self) -> dict[str, Any]:
        return {name: x for name, x in vars(self).items() if name != "_cache"}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        vars(self).setdefault("param_groups", [ParameterGroup(self, self.parameters)])  # version 0.1 had none

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={getattr(self, name)}" for name in self._names if getattr(self, name))
        return f"{type(self).__name__}({len(self.parameters):,} parameters, {settings})"


def _is_method_of(optimizer: Optimizer, frame: FrameType) -> bool:
    code = frame.f_code
    return "." in code.co_qualname and code.co_argcount > 0 and frame.f_locals.get(code.co_varnames[0]) is optimizer


def _apply(optimizer: Optimizer, w: Any, grad: Any, fields: Any, t: Any) -> list[Any]:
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

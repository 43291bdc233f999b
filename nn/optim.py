"""Optimizers, with PyTorch's arguments, defaults and arithmetic.

Each has one update rule. It takes a weight, its gradient, three numbers that it may remember from the last
step, the count of steps, and its settings; it returns the new weight and the three numbers. `step` runs the
rule on NumPy arrays, and `fit` compiles the same function into its kernel.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from autograd import Value
from autograd.arrays import Floats, read_data, read_grads, write_data, zero_grads
from autograd.ieee import real
from nn.state import checked

Numbers: TypeAlias = Any  # a float in the kernel, an array in `step`
Update: TypeAlias = tuple[Numbers, Numbers, Numbers, Numbers]


def sgd(
    w: Numbers, g: Numbers, velocity: Numbers, _: Numbers, __: Numbers, t: float,
    lr: float, momentum: float, dampening: float, weight_decay: float, nesterov: float, maximize: float,
) -> Update:  # fmt: skip
    """Step against the gradient, or against a running sum of gradients."""
    g = (-g if maximize else g) + weight_decay * w
    if momentum:
        velocity = g if t == 1 else momentum * velocity + (1 - dampening) * g
        g = g + momentum * velocity if nesterov else velocity
    return w - lr * g, velocity, _, __


def adam(
    w: Numbers, g: Numbers, mean: Numbers, square: Numbers, peak: Numbers, t: float,
    lr: float, beta1: float, beta2: float, eps: float, weight_decay: float, decoupled: float, amsgrad: float,
    maximize: float,
) -> Update:  # fmt: skip
    """Step against the gradient's running mean, divided by its running size."""
    g = -g if maximize else g
    if decoupled:
        w = w * (1 - lr * weight_decay)
    elif weight_decay:
        g = g + weight_decay * w
    mean = beta1 * mean + (1 - beta1) * g
    square = beta2 * square + (1 - beta2) * g * g
    peak = np.maximum(peak, square) if amsgrad else square
    # Both averages start from zero, so at first they are too small, by these factors.
    mean_bias, size_bias = 1 - beta1**t, math.sqrt(1 - beta2**t)
    return w - lr * size_bias / mean_bias * mean / (np.sqrt(peak) + eps * size_bias), mean, square, peak


def rmsprop(
    w: Numbers, g: Numbers, square: Numbers, velocity: Numbers, mean: Numbers, t: float,
    lr: float, alpha: float, eps: float, weight_decay: float, momentum: float, centered: float, maximize: float,
) -> Update:  # fmt: skip
    """Step against the gradient, divided by its running size."""
    g = (-g if maximize else g) + weight_decay * w
    square = alpha * square + (1 - alpha) * g * g
    if centered:
        mean = alpha * mean + (1 - alpha) * g
    velocity = momentum * velocity + g / (np.sqrt(square - mean * mean) + eps)
    return w - lr * velocity, square, velocity, mean


class DivergenceError(ArithmeticError):
    """A loss or a gradient has stopped being finite. The weights are the last finite ones."""


class Optimizer:
    """Moves `parameters` by their gradients. Each setting, such as `lr`, is an attribute that can be changed."""

    rule: ClassVar[Callable[..., Update]]
    lr: float

    def __init__(self, parameters: Iterable[Value], **settings: float) -> None:
        self.parameters = _distinct_leaves(parameters)
        if not self.parameters:
            raise ValueError("an optimizer needs at least one parameter, but got none")
        self.steps = 0
        self.state = np.zeros((3, len(self.parameters)))
        self._names = tuple(settings)
        self._checked: list[float] = []
        vars(self).update(settings)
        self.settings()

    def settings(self) -> list[float]:
        """The settings, in the order that the rule takes them."""
        given = [getattr(self, name) for name in self._names]
        if given != self._checked:
            self._checked = [_setting(name, number) for name, number in zip(self._names, given, strict=True)]
        return self._checked

    def memories(self) -> int:
        """How many of the three remembered numbers the rule is using."""
        return 3

    def step(self) -> None:
        """Update the parameters from their `.grad`; or, if that would not be finite, raise DivergenceError."""
        gradients = read_grads(self.parameters)
        with np.errstate(all="ignore"):
            weights, *state = type(self).rule(
                read_data(self.parameters), gradients, *self.state, self.steps + 1, *self.settings()
            )
            if not math.isfinite(weights.dot(gradients)):  # one quick look at both
                _require_finite("gradient", gradients)
                _require_finite("update", weights)
        write_data(self.parameters, weights)
        for row in range(self.memories()):
            self.state[row] = state[row]
        self.steps += 1

    def zero_grad(self) -> None:
        """Set the gradient of every parameter to zero."""
        zero_grads(self.parameters)

    def state_dict(self) -> dict[str, Floats]:
        """A copy of the settings and of what has been remembered, as arrays."""
        numbers = {"steps": self.steps, "state": self.state, **dict(zip(self._names, self.settings(), strict=True))}
        return {name: np.array(number, np.float64) for name, number in numbers.items()}

    def load_state_dict(self, arrays: Mapping[str, ArrayLike]) -> None:
        """Continue from a `state_dict`; or, if it does not fit, change nothing."""
        found = checked(arrays, {name: array.shape for name, array in self.state_dict().items()})
        settings = {name: _setting(name, float(found[name])) for name in self._names}
        self.steps, self.state = int(_setting("steps", float(found["steps"]))), found["state"]
        vars(self).update(settings)

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={getattr(self, name)}" for name in self._names if getattr(self, name))
        return f"{type(self).__name__}({len(self.parameters):,} parameters, {settings})"


class SGD(Optimizer):
    """Stochastic gradient descent, with optional momentum."""

    rule = sgd
    momentum: float

    def __init__(
        self, parameters: Iterable[Value], lr: float = 1e-3, momentum: float = 0, dampening: float = 0,
        weight_decay: float = 0, nesterov: bool = False, *, maximize: bool = False,
    ) -> None:  # fmt: skip
        if nesterov and (not momentum or dampening):
            raise ValueError("Nesterov momentum needs a momentum, and no dampening")
        super().__init__(
            parameters, lr=lr, momentum=momentum, dampening=dampening, weight_decay=weight_decay,
            nesterov=nesterov, maximize=maximize,
        )  # fmt: skip

    def memories(self) -> int:
        """Only momentum needs one."""
        return 1 if self.momentum else 0


class Adam(Optimizer):
    """Adam. Its weight decay is added to the gradient."""

    rule = adam
    decoupled = False
    amsgrad: bool
    beta1: float
    beta2: float

    def __init__(
        self, parameters: Iterable[Value], lr: float = 1e-3, betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8, weight_decay: float = 0, amsgrad: bool = False, *, maximize: bool = False,
    ) -> None:  # fmt: skip
        beta1, beta2 = betas
        super().__init__(
            parameters, lr=lr, beta1=beta1, beta2=beta2, eps=eps, weight_decay=weight_decay,
            decoupled=self.decoupled, amsgrad=amsgrad, maximize=maximize,
        )  # fmt: skip

    @property
    def betas(self) -> tuple[float, float]:
        """How slowly the running mean and the running size forget."""
        return self.beta1, self.beta2

    @betas.setter
    def betas(self, pair: tuple[float, float]) -> None:
        self.beta1, self.beta2 = pair

    def memories(self) -> int:
        """Only AMSGrad needs the third."""
        return 3 if self.amsgrad else 2


class AdamW(Adam):
    """Adam whose weight decay shrinks the weights directly."""

    decoupled = True

    def __init__(
        self, parameters: Iterable[Value], lr: float = 1e-3, betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8, weight_decay: float = 1e-2, amsgrad: bool = False, *, maximize: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(parameters, lr, betas, eps, weight_decay, amsgrad, maximize=maximize)


class RMSprop(Optimizer):
    """RMSprop, with optional momentum and centring."""

    rule = rmsprop

    def __init__(
        self, parameters: Iterable[Value], lr: float = 1e-2, alpha: float = 0.99, eps: float = 1e-8,
        weight_decay: float = 0, momentum: float = 0, centered: bool = False, *, maximize: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(
            parameters, lr=lr, alpha=alpha, eps=eps, weight_decay=weight_decay, momentum=momentum,
            centered=centered, maximize=maximize,
        )  # fmt: skip


def clip_grad_norm(parameters: Iterable[Value], max_norm: float) -> float:
    """Scale the gradients down so that their Euclidean norm is at most `max_norm`. Returns the norm before."""
    if not max_norm >= 0:
        raise ValueError(f"max_norm must be at least 0, but is {max_norm}")
    values = _distinct_leaves(parameters)
    norm = math.hypot(*read_grads(values).tolist())
    if math.isfinite(norm) and (scale := max_norm / (norm + 1e-6)) < 1:
        for value in values:
            value.grad *= scale
    return norm


def _require_finite(what: str, numbers: Floats) -> None:
    if not np.isfinite(numbers).all():
        index = np.argmin(np.isfinite(numbers))
        raise DivergenceError(
            f"the {what} of parameter {index} is {numbers[index]}, so no step was taken. "
            "autograd.find_nonfinite(loss) shows where that began."
        )


def _distinct_leaves(parameters: Iterable[Value]) -> list[Value]:
    if not isinstance(parameters, Iterable):
        raise TypeError(f"expected Values, such as model.parameters(), but got a {type(parameters).__name__}")
    values = list(parameters)
    for value in values:
        if not isinstance(value, Value):
            raise TypeError(f"a parameter is a Value, but got a {type(value).__name__}")
        if value.op is not None:
            raise ValueError(f"a parameter is a leaf, but this Value was computed by {value.op}")
    return list(dict.fromkeys(values))


def _setting(name: str, given: object) -> float:
    number, limit = real(given), 1 if name in ("beta1", "beta2") else math.inf
    if not 0 <= number < limit:
        raise ValueError(f"{name} must be at least 0 and below {limit}, but is {given}")
    return number

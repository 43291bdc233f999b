"""The update rules. Each is written for one weight, with ops, and is compiled for all of them."""

from typing import Any

from autograd import maximum, sqrt, where
from autograd.op import Number
from nn.optim.groups import Parameters
from nn.optim.optimizer import Optimizer


class SGD(Optimizer):
    """Steps against the gradient; or, with momentum, against a running sum of gradients."""

    remembers = ("velocity", "has_started")
    momentum: float
    dampening: float
    weight_decay: float
    nesterov: bool
    maximize: bool

    def __init__(
        self, params: Parameters, lr: float = 1e-3, momentum: float = 0, dampening: float = 0,
        weight_decay: float = 0, nesterov: bool = False, *, maximize: bool = False,
    ) -> None:  # fmt: skip
        if nesterov and (not momentum or dampening):
            raise ValueError("Nesterov momentum needs a momentum, and no dampening")
        super().__init__(
            params, lr=lr, momentum=momentum, dampening=dampening, weight_decay=weight_decay,
            nesterov=nesterov, maximize=maximize,
        )  # fmt: skip

    def update(self, w: Number, grad: Number, state: Any, t: Number) -> Number:
        grad = -grad if self.maximize else grad
        if self.weight_decay:
            grad = grad + self.weight_decay * w
        if self.momentum:
            carried = self.momentum * state.velocity + (1 - self.dampening) * grad
            state.velocity = where((state.has_started != 0) | (state.velocity != 0), carried, grad)
            state.has_started = 1
            grad = grad + self.momentum * state.velocity if self.nesterov else state.velocity
        return w - self.lr * grad


class Adam(Optimizer):
    """Steps against the gradient's running mean, divided by its running size. Weight decay joins the gradient."""

    remembers = ("mean", "square", "peak")
    decoupled = False
    beta1: float
    beta2: float
    eps: float
    weight_decay: float
    amsgrad: bool
    maximize: bool

    def __init__(
        self, params: Parameters, lr: float = 1e-3, betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8, weight_decay: float = 0, amsgrad: bool = False, *, maximize: bool = False,
    ) -> None:  # fmt: skip
        beta1, beta2 = betas
        super().__init__(
            params, lr=lr, beta1=beta1, beta2=beta2, eps=eps, weight_decay=weight_decay,
            decoupled=self.decoupled, amsgrad=amsgrad, maximize=maximize,
        )  # fmt: skip

    def update(self, w: Number, grad: Number, state: Any, t: Number) -> Number:
        grad = -grad if self.maximize else grad
        if self.decoupled:
            w = w * (1 - self.lr * self.weight_decay)
        elif self.weight_decay:
            grad = grad + self.weight_decay * w
        state.mean = self.beta1 * state.mean + (1 - self.beta1) * grad
        state.square = square = self.beta2 * state.square + (1 - self.beta2) * grad * grad
        if self.amsgrad:
            state.peak = square = maximum(state.peak, square)
        # Both averages start from zero, so at first they are too small, by these factors.
        mean_bias, size_bias = 1 - self.beta1**t, sqrt(1 - self.beta2**t)
        return w - self.lr * size_bias / mean_bias * state.mean / (sqrt(square) + self.eps * size_bias)

    @property
    def betas(self) -> tuple[float, float]:
        """How slowly the running mean and the running size forget."""
        return self.beta1, self.beta2

    @betas.setter
    def betas(self, pair: tuple[float, float]) -> None:
        self.beta1, self.beta2 = pair


class AdamW(Adam):
    """Adam whose weight decay shrinks the weights directly."""

    decoupled = True

    def __init__(
        self, params: Parameters, lr: float = 1e-3, betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8, weight_decay: float = 1e-2, amsgrad: bool = False, *, maximize: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(params, lr, betas, eps, weight_decay, amsgrad, maximize=maximize)


class RMSprop(Optimizer):
    """Steps against the gradient, divided by its running size. It has optional momentum and centring."""

    remembers = ("square", "velocity", "mean")
    alpha: float
    eps: float
    weight_decay: float
    momentum: float
    centered: bool
    maximize: bool

    def __init__(
        self, params: Parameters, lr: float = 1e-2, alpha: float = 0.99, eps: float = 1e-8,
        weight_decay: float = 0, momentum: float = 0, centered: bool = False, *, maximize: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(
            params, lr=lr, alpha=alpha, eps=eps, weight_decay=weight_decay, momentum=momentum,
            centered=centered, maximize=maximize,
        )  # fmt: skip

    def update(self, w: Number, grad: Number, state: Any, t: Number) -> Number:
        grad = -grad if self.maximize else grad
        if self.weight_decay:
            grad = grad + self.weight_decay * w
        state.square = variance = self.alpha * state.square + (1 - self.alpha) * grad * grad
        if self.centered:
            state.mean = self.alpha * state.mean + (1 - self.alpha) * grad
            variance = variance - state.mean * state.mean
        move = grad / (sqrt(variance) + self.eps)
        if self.momentum:
            state.velocity = move = self.momentum * state.velocity + move
        return w - self.lr * move

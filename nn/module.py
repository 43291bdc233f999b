"""A Module is a function of one sample, together with the Values that it learns."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, Self

from numpy.typing import ArrayLike

from autograd import Value
from autograd.arrays import Floats, zero_grads
from autograd.hooks import current_scope, scope
from nn import state, tree


class Module:
    """Subclass this, keep parameters as Values in attributes, and write `forward` for one sample.

    There is no need to call `super().__init__()`.
    """

    __slots__ = ("__dict__", "__weakref__", "_traces")  # the slot keeps cached traces out of `vars(self)`

    training = True

    def __init_subclass__(cls) -> None:
        if "__call__" in vars(cls):
            cls.__call__ = _scoped(cls.__call__)  # type: ignore[method-assign]

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Compute the output for one sample."""
        raise NotImplementedError(f"{type(self).__name__} needs a forward method")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run `forward`. The Values that it makes remember this call, so that drawings can fold them."""
        token = scope.set((self, current_scope()))
        try:
            return self.forward(*args, **kwargs)
        finally:
            scope.reset(token)

    def parameters(self) -> list[Value]:
        """The leaf Values in this module's attributes, containers and submodules, each once."""
        return tree.parameters(self)

    def named_parameters(self) -> list[tuple[str, Value]]:
        """Each parameter with its place, such as `layers.0.neurons.1.b`."""
        return tree.named_parameters(self)

    def zero_grad(self) -> None:
        """Set the gradient of every parameter to zero."""
        zero_grads(list(self.parameters()))

    def train(self, mode: bool = True) -> Self:
        """Put this module and all within it in training mode, in which Dropout is active."""
        for module in tree.modules(self):
            module.training = mode
        return self

    def eval(self) -> Self:
        """Put this module and all within it in evaluation mode."""
        return self.train(False)

    def state_dict(self) -> dict[str, Floats]:
        """A copy of the parameters, as arrays under the names that PyTorch would use."""
        return state.state_dict(self)

    def load_state_dict(self, arrays: Mapping[str, ArrayLike]) -> None:
        """Set every parameter from `arrays`; or, if they do not fit, none."""
        state.load_state_dict(self, arrays)

    def __repr__(self) -> str:
        children = [f"{name}: {child!r}".replace("\n", "\n  ") for name, child in tree.children(self)]
        inside = "".join(f"\n  {child}" for child in children) + "\n" * bool(children)
        return f"{type(self).__name__}({inside}) with {len(list(self.parameters())):,} parameters"


def _scoped(call: Callable[..., Any]) -> Callable[..., Any]:
    """Lets drawings fold a module that defines `__call__` itself, in micrograd's way."""

    @wraps(call)
    def scoped(self: Module, *args: Any, **kwargs: Any) -> Any:
        token = scope.set((self, current_scope()))
        try:
            return call(self, *args, **kwargs)
        finally:
            scope.reset(token)

    return scoped

"""A Module is a function of one sample, together with the Values that it learns."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, Self

from numpy.typing import ArrayLike

from autograd import Value
from autograd.context import ambient
from autograd.source import mark_call
from autograd.storage import Vector
from nn.io import state
from nn.parameters import Holder, children, lists_its_own, walk
from nn.parameters.mistakes import refuse_frozen


def refuse_class(what: str, thing: object) -> None:
    """Raise if a class of modules has been given where one of its instances is needed."""
    if isinstance(thing, type) and hasattr(thing, "parameters"):
        raise TypeError(f"{what} is the class {thing.__name__} itself: make one, as in {thing.__name__}()")


class Module(Holder):
    """Subclass this, keep parameters as Values in attributes, and write `forward` for one sample.

    There is no need to call `super().__init__()`.
    """

    __slots__ = ()

    def __init_subclass__(cls) -> None:
        if "__call__" in vars(cls):
            cls.__call__ = _marked(cls.__call__)  # type: ignore[method-assign]

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Compute the output for one sample."""
        raise NotImplementedError(f"{type(self).__name__} needs a forward method")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run `forward`. The Values that it makes remember this call, so that drawings can fold them."""
        mark_call(self)
        return self.forward(*args, **kwargs)

    def parameters(self) -> list[Value]:
        """The leaf Values in this module's attributes, containers and submodules, each once."""
        found = walk(self)
        refuse_frozen(found)
        return list(found.parameters)

    def named_parameters(self) -> list[tuple[str, Value]]:
        """Each parameter with its place, such as `layers.0.neurons.1.b`."""
        names = walk(self).names
        return [(names.get(id(p), f"parameters.{i}"), p) for i, p in enumerate(dict.fromkeys(self.parameters()))]

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Set the gradient of every parameter to zero. A Value always has one, so PyTorch's option changes nothing."""
        if not lists_its_own(self):
            walk(self).vector.grad = 0.0
        elif vector := Vector.of_list(parameters := list(self.parameters())):
            vector.grad = 0.0
        else:
            for parameter in parameters:
                parameter.grad = 0.0

    @property
    def training(self) -> bool:
        """Whether this module is in training mode. Within `fit` and `predict`, their mode holds for every module."""
        imposed = ambient.get()
        return bool(vars(self).get("training", True) if imposed is None else imposed)

    @training.setter
    def training(self, mode: bool) -> None:
        vars(self)["training"] = mode

    def train(self, mode: bool = True) -> Self:
        """Put this module and all within it in training mode, in which Dropout is active."""
        self.training = mode
        for place in walk(self).modules[1:]:
            module, outer = place.thing, [x.thing for x in place.route()[:-1]]
            if not any(has_its_own_modes(x) for x in outer):  # which sees to whatever is within it
                if has_its_own_modes(module):
                    module.train(mode)
                elif hasattr(module, "training"):
                    module.training = mode
        return self

    def eval(self) -> Self:
        """Put this module and all within it in evaluation mode."""
        return self.train(False)

    def state_dict(self) -> dict[str, Any]:
        """A copy of the parameters and of the numeric arrays, under the names that PyTorch would use."""
        return state.state_dict(self)

    def load_state_dict(self, arrays: Mapping[str, ArrayLike]) -> None:
        """Set every parameter, and whichever arrays are given; or, if they do not fit, nothing."""
        state.load_state_dict(self, arrays)

    @property
    def requires_grad(self) -> bool:
        """Always true: every Value gets a gradient."""
        return True

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if not wanted:
            raise AttributeError(
                "requires_grad has no effect here. To freeze a module, leave its parameters out of the optimizer, "
                "as in nn.Adam(model.head.parameters())."
            )

    def __repr__(self) -> str:
        lines = [f"{name}: {child!r}".replace("\n", "\n  ") for name, child in children(self)]
        inside = "".join(f"\n  {line}" for line in lines) + "\n" * bool(lines)
        count = len(list(self.parameters()) if lists_its_own(self) else walk(self).parameters)
        return f"{type(self).__name__}({inside}) with {count:,} parameters"


def has_its_own_modes(thing: object) -> bool:
    """Whether a thing is a Module that overrides `train` or `eval`."""
    return isinstance(thing, Module) and (type(thing).train, type(thing).eval) != (Module.train, Module.eval)


def _marked(call: Callable[..., Any]) -> Callable[..., Any]:
    """Lets drawings fold a module that defines `__call__` itself, in micrograd's way."""

    @wraps(call)
    def marked(self: Module, *args: Any, **kwargs: Any) -> Any:
        mark_call(self)
        return call(self, *args, **kwargs)

    return marked

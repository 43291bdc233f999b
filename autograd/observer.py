"""Being told what a program does with its Values.

The compiler learns a function this way, and `diagnose` finds where a gradient is cut off. The rest of the time the
observer is a plain Observer, which does nothing about any event.
"""

from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar, Token
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

    from autograd.op import Op
    from autograd.value import Scalar, Value

_NO_CONTEXT = nullcontext()


class Observer:
    """Override the events that you want, and run some code within `with yours.observing():`."""

    def observing(self) -> Token[Observer]:
        """Take the place of this thread's observer, for the length of a `with`."""
        return observer.set(self)

    def made(self, value: Value, number: object) -> None:
        """A new Value holds `number`."""

    def detached(self, value: Value, copy: Value) -> None:
        """`copy` is `value.detach()`."""

    def read_data(self, value: Value) -> None:
        """Python has taken the bare number out of a Value."""

    def read_grad(self, value: Value) -> None:
        """Python has read a Value's `.grad`."""

    def branched(self, condition: Value) -> None:
        """Python has asked whether a Value is true, as in `if`."""

    def checked(self, condition: Value) -> None:
        """An input has been checked. If the condition is false, an error follows."""

    def differentiated(self, first: Value) -> None:
        """`grad` or a related function is building derivatives, from the node `first` onwards."""

    def mutated(self, what: str) -> None:
        """Existing Values are being changed. `what` is how the user would say it, such as "backward()"."""

    def left_graph(self, what: str, remedy: str) -> None:
        """Something is happening that a graph cannot record, such as "steps()"."""

    def calling_out(self, op: Op) -> AbstractContextManager[None]:
        """A custom op's value function, which may be any Python, runs within the context that this returns."""
        return _NO_CONTEXT

    def draw(self, generator: np.random.Generator, method: str) -> Scalar:
        """Give the random number that `autograd.uniform` or `autograd.normal` asks for."""
        number: float = getattr(generator, method)()
        return number


NOBODY = Observer()
observer = ContextVar("observer", default=NOBODY)

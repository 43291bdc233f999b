"""The places where the compiler and the drawings reach into the engine. Backpropagation needs none of them."""

from __future__ import annotations

from contextvars import ContextVar
from threading import get_ident
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from autograd.compiler.trace import Tracer
    from autograd.value import Value

# A module call: the module, and the call that it was made in. Drawings fold a graph along these.
Scope: TypeAlias = tuple[Any, "Scope | None"]
scope: ContextVar[Scope | None] = ContextVar("scope", default=None)
current_scope = scope.get

# The trace that each thread is taking. It is nearly always empty, so `if tracers:` costs next to nothing.
tracers: dict[int, Tracer] = {}

# A new object after each assignment to `.data`, so that compiled code can skip reading unchanged weights.
data_version = object()

# A new object after each `value == number`, which is how a comparison of lists shows that it met one.
latest_equality = object()


class Cache:
    """Marks an object whose contents never change a result. The compiler watches only its `fn`."""

    fn: Any = None


def tracer() -> Tracer | None:
    """The trace that this thread is taking, if any."""
    return tracers.get(get_ident())


def made(node: Value) -> None:
    """A Value has been created."""
    if tracing := tracers.get(get_ident()):
        tracing.record(node)


def peeked(node: Value, action: str) -> None:
    """Python is about to see a Value's number, which a trace could only freeze."""
    if tracing := tracer():
        tracing.allow_peek(node, action)


def forbid(action: str) -> None:
    """Something is about to happen that a trace could not replay."""
    if tracers and (tracing := tracer()):
        tracing.refuse(f"{action} cannot be compiled", "Do it outside; autograd.grad works inside.")

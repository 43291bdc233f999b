"""Observing the value function of a custom op.

Compiled code calls it, so it may run any native code. But compiled code also merges equal calls and reorders the
rest, so the user's part of it must have no effects.
"""

from collections.abc import Callable
from types import FrameType

from autograd.compiler.trace import monitor, purity, remedies
from autograd.compiler.trace.blame import is_users
from autograd.compiler.trace.guards import Guards
from autograd.op import Op


class Callouts(monitor.Listener):
    """`note` is told of a call that reaches outside the program. `guards` has the state that might be changed."""

    def __init__(self, note: Callable[[str, str], None]) -> None:
        self.guards = Guards()
        self.op: Op | None = None  # the one that is running
        self._note = note

    def started(self, frame: FrameType) -> None:
        if self.op and is_users(frame.f_code):
            self.guards.add(self.op.value)
            self.guards.add_code(frame.f_code, frame.f_globals)

    def calling(self, frame: FrameType, callee: object, first: object) -> None:
        outside = [name for name in purity.native_names(callee) if purity.reaches_outside(name)]
        if self.op and outside and is_users(frame.f_code):
            name = outside[0].removeprefix("builtins.")
            self._note(f"the op {self.op.name!r} calls {name}", remedies.for_call(outside[0]))

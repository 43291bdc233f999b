"""Telling the user's program from whatever runs it.

The user's code is the code that uses glassgrad: it made one of the graph's nodes, or it asked for the picture. The
program begins at the outermost call of such code. IPython, marimo and pytest do no arithmetic on Values, so they are
left out without being named. A package of the user's does, and so counts wherever it is installed.
"""

from collections.abc import Iterable

from autograd import Value
from autograd.graph import origin
from autograd.source import Call, here, installed_package, is_library


class UserCode:
    """Which of the calls behind some nodes are part of the user's program."""

    def __init__(self, nodes: Iterable[Value]) -> None:
        makers = {here().call}
        for call in {origin(node).call for node in nodes}:
            while call.caller is not None and is_library(call.code.co_filename):
                call = call.caller
            makers.add(call)
        self._namespaces = {call.namespace for call in makers if not is_library(call.code.co_filename)}
        self._packages = {installed_package(call.code.co_filename) for call in makers} | {None}
        self._is_in_program: dict[Call | None, bool] = {None: False}

    def includes(self, call: Call) -> bool:
        """Whether the user would call this their own."""
        file = call.code.co_filename
        return not is_library(file) and installed_package(file) in self._packages and self._in_program(call)

    def begins_at(self, call: Call) -> bool:
        """Whether a call of the user's is a top level: a script, a cell, a test or a fixture."""
        return call.code.co_name == "<module>" or not self._in_program(call.caller)

    def _in_program(self, call: Call | None) -> bool:
        unknown = []
        while call is not None and call not in self._is_in_program:
            unknown.append(call)
            call = call.caller
        has_begun = self._is_in_program[call]
        for each in reversed(unknown):
            has_begun = self._is_in_program[each] = has_begun or each.namespace in self._namespaces
        return has_begun

"""Hearing which Python code a thread runs, and which native functions that code calls. It uses `sys.monitoring`."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import CodeType, FrameType, FunctionType

from autograd.source import is_ours

_EVENTS = sys.monitoring.events
_SPARE_TOOLS = 3, 4, 5  # the lower numbers are for debuggers, coverage and profilers


class Listener:
    """Override what you want to hear. Nothing is heard of glassgrad's own code."""

    def started(self, frame: FrameType) -> None:
        """A function is about to run its first line."""

    def calling(self, frame: FrameType, callee: object, first: object) -> None:
        """A frame is about to call something other than a Python function. `first` is the first argument."""


_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


class _Tool:
    """Python's events are for the whole process, so they are on for as long as any thread listens."""

    def __init__(self) -> None:
        self.number: int | None = None
        self.instrumented: dict[int, CodeType] = {}
        self._users = 0
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self.number is None:
                self.number = next((n for n in _SPARE_TOOLS if sys.monitoring.get_tool(n) is None), None)
                if self.number is not None:
                    sys.monitoring.use_tool_id(self.number, "glassgrad")
                    sys.monitoring.register_callback(self.number, _EVENTS.PY_START, _on_start)
                    sys.monitoring.register_callback(self.number, _EVENTS.CALL, _on_call)
                    sys.monitoring.set_events(self.number, _EVENTS.PY_START)

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0 and self.number is not None:
                sys.monitoring.set_events(self.number, _EVENTS.NO_EVENTS)
                while self.instrumented:
                    sys.monitoring.set_local_events(self.number, self.instrumented.popitem()[1], _EVENTS.NO_EVENTS)
                sys.monitoring.free_tool_id(self.number)
                self.number = None


_tool = _Tool()


def _on_start(code: CodeType, offset: int) -> object:
    if code is _probe.__code__:
        _heard.set(True)
    elif is_ours(code.co_filename):
        return sys.monitoring.DISABLE
    elif (listener := _listener.get()) and _tool.number is not None:
        if id(code) not in _tool.instrumented:
            _tool.instrumented[id(code)] = code
            sys.monitoring.set_local_events(_tool.number, code, _EVENTS.CALL)
        listener.started(sys._getframe(1))
    return None


def _on_call(code: CodeType, offset: int, callee: object, first: object) -> None:
    if type(callee) is not FunctionType and (listener := _listener.get()):
        listener.calling(sys._getframe(1), callee, first)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Tell `listener` what this thread does within the block. With None, tell nobody."""
    with _tool, _listener.set(listener):
        yield


_heard = ContextVar("heard", default=False)


def _probe() -> None:
    """If events arrive, calling this gives one."""


def can_listen() -> bool:
    """Python sends no events while a debugger's own code runs, as for what is typed at its prompt."""
    with _tool, _heard.set(False):
        _probe()
        return _heard.get()

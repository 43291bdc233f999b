"""Which code made a node: the place in a function, and the chain of calls that led there.

Making a node only notes a Call and an offset into its bytecode. Lines and text are looked up when asked for.
"""

import inspect
import linecache
import os
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from types import CellType, CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

import numpy as np

_OURS = tuple(f"{Path(__file__).parents[1] / package}{os.sep}" for package in ("autograd", "nn", "viz"))
_HELPERS = (*_OURS, f"{Path(np.__file__).parent}{os.sep}", "<frozen ")
_STANDARD = sysconfig.get_path("stdlib")


class Call:
    """One run of a function. It was made at `offset` in the code of `caller`."""

    __slots__ = ("_debugger", "caller", "code", "module", "namespace", "offset")

    def __init__(self, frame: FrameType) -> None:
        self.code = frame.f_code
        self.namespace = id(frame.f_globals)  # all the cells of a notebook share one
        self.caller: Call | None = None
        self.offset = 0
        self.module: object = None  # the model or layer that was called, if this is the call of one
        self._debugger = frame.f_trace

    def __call__(self, frame: FrameType, event: str, argument: object) -> None:
        if self._debugger:
            self._debugger = self._debugger(frame, event, argument) or self._debugger

    def __bool__(self) -> bool:
        return bool(self._debugger)  # how a debugger asks whether a frame is being traced


def locate(calls_up: int = 0) -> tuple[Call, int]:
    """The call and the offset that are running now: in the function that asks, or so many calls further out."""
    frame = sys._getframe(calls_up + 1)
    call = frame.f_trace
    return (call if type(call) is Call else _new_call(frame)), frame.f_lasti


def _new_call(frame: FrameType) -> Call:
    """Give a Call to a frame, and to those of its callers that have none yet.

    The frame holds its Call, and not the reverse, so a graph keeps no frame and no local variable alive. The one
    place where a frame can hold anything is `f_trace`, so a Call passes on the events of any debugger that was there.
    """
    first = call = frame.f_trace = Call(frame)
    while (outer := frame.f_back) is not None:
        call.offset = outer.f_lasti
        if type(outer.f_trace) is Call:
            call.caller = outer.f_trace
            break
        call.caller = outer.f_trace = Call(outer)
        call, frame = call.caller, outer
    return first


def mark_call(module: object) -> None:
    """Note that the calling function is the call of a model or a layer."""
    locate(calls_up=1)[0].module = module


class Span(NamedTuple):
    """Where an expression is in its file. Columns count bytes, and are None if Python kept none."""

    line: int
    end_line: int
    column: int | None
    end_column: int | None


class Source(NamedTuple):
    """A place in a running function. `file`, `line` and `text` say where it is."""

    call: Call
    offset: int

    @property
    def file(self) -> str:
        """The name of the file, or of the notebook cell."""
        return self.call.code.co_filename

    @property
    def span(self) -> Span:
        """Where the expression begins and ends."""
        return span_at(self.call.code, self.offset)

    @property
    def line(self) -> int:
        """The line on which the expression begins."""
        return self.span.line

    @property
    def text(self) -> str | None:
        """The expression, such as `w * x`; None if Python has no source text for it."""
        return text_at(self.call.code, self.span)

    def chain(self) -> Iterator[Source]:
        """This place, the place that called its function, and so on outwards."""
        yield self
        call = self.call
        while call.caller is not None:
            yield Source(call.caller, call.offset)
            call = call.caller

    def in_user_code(self) -> Source:
        """The innermost place in the chain that is not inside glassgrad, NumPy or the standard library."""
        return next((place for place in self.chain() if not is_library(place.file)), self)

    def __repr__(self) -> str:
        return describe(self.file, self.line, self.text)


def here() -> Source:
    """The place in the user's code that is running now."""
    return Source(*locate(calls_up=1)).in_user_code()


def is_ours(file: str) -> bool:
    """Whether a file is part of glassgrad."""
    return file.startswith(_OURS)


@cache
def is_library(file: str) -> bool:
    """Whether a file belongs to glassgrad, NumPy or the standard library, which only act for the user's code."""
    return file.startswith(_HELPERS) or (file.startswith(_STANDARD) and not installed_package(file))


@cache
def installed_package(file: str) -> str | None:
    """The name of the installed package that a file is part of, if any."""
    parts = Path(file).parts
    return next((inner for outer, inner in pairwise(parts) if outer in ("site-packages", "dist-packages")), None)


def describe(file: str, line: int, text: str | None = None) -> str:
    """A place as a traceback shows it, with `text` or else the whole line."""
    words = " ".join((text or linecache.getline(file, line)).split())
    return f'File "{file}", line {line}' + (f": {words:.200}" if words else "")


def span_at(code: CodeType, offset: int) -> Span:
    """Where the instruction at `offset` came from."""
    line, end_line, column, end_column = _positions(code, id(code))[offset // 2]
    return Span(line or code.co_firstlineno, end_line or line or code.co_firstlineno, column, end_column)


def lines_of(code: CodeType) -> list[str]:
    """The source of the file, the cell or the entry at the prompt that some code is in."""
    if code.co_filename == "<string>":  # `exec` and `python -c` share this name, so its lines may be another's
        return []
    if lines := linecache.getlines(code.co_filename):
        return lines
    # What was typed at the prompt can be found only from a function.
    function = FunctionType(code, {"__name__": "__main__"}, closure=tuple(CellType() for _ in code.co_freevars))
    try:
        return inspect.findsource(function)[0]
    except OSError:
        return []


def text_at(code: CodeType, span: Span) -> str | None:
    """The source text within a span."""
    lines = [line.encode() for line in lines_of(code)[span.line - 1 : span.end_line]]
    if not lines:
        return None
    lines[-1] = lines[-1][: span.end_column]
    return b"".join(lines)[span.column :].decode(errors="replace").strip() or None


@lru_cache(maxsize=4096)
def _positions(code: CodeType, identity: int) -> list[Any]:
    return list(code.co_positions())

"""The compiler's refusal, and how it finds the line to blame."""

import linecache
import os
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from traceback import walk_stack
from types import FrameType

_ROOT = Path(__file__).parents[2]
_OURS = tuple(f"{_ROOT / package}{os.sep}" for package in ("autograd", "nn", "viz"))
_LIBRARIES = (
    *_OURS,
    *(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")),
    "<frozen ",
)


class TraceError(TypeError):
    """A function does something that compiled code could not repeat faithfully."""


@cache
def is_library(filename: str) -> bool:
    """Whether a file belongs to glassgrad, to Python or to an installed package, and not to the user."""
    return filename.startswith(_LIBRARIES)


def is_ours(filename: str) -> bool:
    """Whether a file belongs to glassgrad."""
    return filename.startswith(_OURS)


def user_line(frames: Iterable[tuple[FrameType, int]]) -> str:
    """The first of `frames` that is in the user's code, as in a traceback."""
    for frame, number in frames:
        if not is_library(filename := frame.f_code.co_filename):
            return f'File "{filename}", line {number}: {linecache.getline(filename, number).strip()}'
    return ""


def refusal(problem: str, remedy: str, frames: Iterable[tuple[FrameType, int]] = ()) -> TraceError:
    """An error that names the problem, the user's line (by default the one now running), and the way out."""
    return TraceError(f"{problem}.\n  {user_line(frames or walk_stack(sys._getframe()))}\n{remedy}")

"""What the compiler says when it cannot replay a function."""

import sys
import warnings

from autograd.source import is_library


class TraceError(TypeError):
    """A function can be neither compiled nor run as it is."""


class EagerWarning(UserWarning):
    """A function is not running as compiled code, and so is much slower than it could be."""


class Unsupported(BaseException):
    """Why a function cannot be compiled. No `except Exception` in the user's code can stop it."""

    def __init__(self, problem: str, line: str, remedy: str) -> None:
        super().__init__("\n".join(filter(None, [f"{problem}.", line and f"  {line}", remedy])))


def warn(message: str) -> None:
    """Give an EagerWarning at the user's line that called into glassgrad."""
    frame, level = sys._getframe(), 1
    while frame.f_back and is_library(frame.f_code.co_filename):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, EagerWarning, stacklevel=level)

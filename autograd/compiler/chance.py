"""Catching random draws in a traced function. Two runs can agree by luck, so watch the generators too."""

import random
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from traceback import walk_stack
from types import FrameType
from typing import Any

import numpy as np

from autograd.compiler.errors import is_library, refusal

GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)


class _Drawn(BaseException):
    """Leaves the user's function at the first draw, past any `except Exception`."""


@contextmanager
def refuse_chance(generators: Sequence[Any], rerun: Callable[[], object]) -> Iterator[None]:
    """Raise a TraceError if the block draws from `generators` or from a global one."""
    before = _states(generators)
    yield
    if _states(generators) != before:
        # Another thread may be the one that drew, but it would not do so twice at the very same line.
        first, second = _first_draw(generators, rerun), _first_draw(generators, rerun)
        if first and second and first[0] == second[0]:
            raise refusal(
                "a random draw would be frozen into the compiled function",
                "Pass the random numbers as arguments, or use autograd.uniform or nn.Dropout.",
                [first[1:], *walk_stack(first[1])],
            )


def _states(generators: Sequence[Any]) -> list[object]:
    def state(generator: Any) -> object:
        if isinstance(generator, np.random.Generator):
            return repr(generator.bit_generator.state)
        if hasattr(generator, "get_state"):
            _, key, *position = generator.get_state()
            return key.tobytes(), position
        return object() if isinstance(generator, random.SystemRandom) else generator.getstate()

    return [state(generator) for generator in (random, np.random, *generators)]


def _first_draw(generators: Sequence[Any], rerun: Callable[[], object]) -> tuple[int, FrameType, int] | None:
    """Run the user's code a line at a time until a generator moves: how many lines ran, and the last one."""
    before = _states(generators)
    latest: tuple[int, FrameType, int] | None = None

    def at_line(frame: FrameType, event: str, argument: object) -> Any:
        nonlocal latest
        if is_library(frame.f_code.co_filename):
            return None
        if latest and _states(generators) != before:
            raise _Drawn
        at = frame.f_back if event == "return" and frame.f_back else frame
        latest = (latest[0] + 1 if latest else 0, at, at.f_lineno)
        return at_line

    debugger = sys.gettrace()
    sys.settrace(at_line)
    try:
        rerun()
    except _Drawn:
        return latest
    finally:
        sys.settrace(debugger)
    return None

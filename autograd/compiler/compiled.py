"""Where the pickles of 0.1 and 0.2 look for a compiled function."""

from autograd.compiler.api import Compiled

__all__ = ["Compiled"]

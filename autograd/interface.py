"""All that `nn` and `viz` take from the compiler. With `graph`, `arrays` and the public names, it is all they use."""

from autograd.compiler.backends import javascript
from autograd.compiler.backends.onnx import to_onnx
from autograd.compiler.cache import Runner, ambient
from autograd.compiler.data.rows import Column, Rows, plain
from autograd.compiler.data.shapes import ARRAY, kinds_in
from autograd.compiler.errors import warn
from autograd.compiler.executable import Executable
from autograd.compiler.trace.kinds import Transparent, slots_of
from autograd.compiler.trace.paths import with_proxies
from autograd.compiler.trace.proxies import is_proxy
from autograd.compiler.trace.snapshot import Snapshot
from autograd.compiler.trace.watch import Watch
from autograd.compiler.training.epoch import Descent
from autograd.compiler.training.step import Stepper
from autograd.compiler.training.update import UpdateGroup, UpdateRule
from autograd.interop.collector import collector_paused
from autograd.reductions import holds
from autograd.source import describe, here, is_library, mark_call

__all__ = [
    "ARRAY",
    "Column",
    "Descent",
    "Executable",
    "Rows",
    "Runner",
    "Snapshot",
    "Stepper",
    "Transparent",
    "UpdateGroup",
    "UpdateRule",
    "Watch",
    "ambient",
    "collector_paused",
    "describe",
    "here",
    "holds",
    "is_library",
    "is_proxy",
    "javascript",
    "kinds_in",
    "mark_call",
    "plain",
    "slots_of",
    "to_onnx",
    "warn",
    "with_proxies",
]  # fmt: skip

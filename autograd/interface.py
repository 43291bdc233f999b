"""All that `nn` and `viz` take from the compiler. With `graph`, `arrays` and the public names, it is all they use."""

from autograd.compiler.backends import javascript
from autograd.compiler.backends.onnx import to_onnx
from autograd.compiler.descent import Descent
from autograd.compiler.errors import warn
from autograd.compiler.executable import Executable
from autograd.compiler.rows import Column, Rows, plain
from autograd.compiler.runner import Runner, ambient
from autograd.compiler.shapes import ARRAY, kinds_in
from autograd.compiler.stepper import Stepper
from autograd.compiler.tracing.kinds import Transparent, slots_of
from autograd.compiler.tracing.numbers import is_stand_in
from autograd.compiler.tracing.paths import with_stand_ins
from autograd.compiler.tracing.snapshot import Snapshot
from autograd.compiler.tracing.tracer import Listener
from autograd.compiler.tracing.watch import Watch
from autograd.compiler.update import Group, Rule
from autograd.interop.collector import collector_paused
from autograd.reductions import holds
from autograd.source import describe, here, is_library, mark_call
from autograd.value import notify

__all__ = [
    "ARRAY",
    "Column",
    "Descent",
    "Executable",
    "Group",
    "Listener",
    "Rows",
    "Rule",
    "Runner",
    "Snapshot",
    "Stepper",
    "Transparent",
    "Watch",
    "ambient",
    "collector_paused",
    "describe",
    "here",
    "holds",
    "is_library",
    "is_stand_in",
    "javascript",
    "kinds_in",
    "mark_call",
    "notify",
    "plain",
    "slots_of",
    "to_onnx",
    "warn",
    "with_stand_ins",
]  # fmt: skip

"""All that `nn` and `viz` take from the compiler."""

from autograd.compiler.backends import javascript
from autograd.compiler.backends.onnx import to_onnx
from autograd.compiler.cache import Plan
from autograd.compiler.data.rows import Column, Rows
from autograd.compiler.executable import Executable
from autograd.compiler.runner import Runner
from autograd.compiler.trace.proxies import with_proxies
from autograd.compiler.training.epoch import Descent
from autograd.compiler.training.step import Stepper
from autograd.compiler.training.update import UpdateRule

__all__ = [
    "Column", "Descent", "Executable", "Plan", "Rows", "Runner", "Stepper", "UpdateRule", "javascript",
    "to_onnx", "with_proxies",
]  # fmt: skip

"""A trained model as ONNX, which other runtimes can serve."""

import os
from importlib.util import find_spec

from numpy.typing import ArrayLike

from autograd import TraceError
from autograd.interface import to_onnx
from nn.io import columns
from nn.io.files import write_safely
from nn.training.data import features
from nn.training.running import Model, Task


def export(model: Model, path: str | os.PathLike[str], X: ArrayLike) -> None:
    """Write what `predict` computes. `X` shows the shape of a row, and must take both sides of every branch."""
    if not find_spec("onnx"):
        raise ImportError('nn.export needs the onnx package: pip install onnx, or install glassgrad with "[onnx]"')
    rows = features(columns.aligned(X, columns.remembered(model)))
    if rows.columns[0].which is not None:
        raise ValueError("an exported model takes rows of one shape, but those of X differ: pad them")
    executable = Task(model, training=False).portable(rows)
    if executable.layout.most_draws or len(executable.shapes) > 1:
        problem = "draws random numbers" if executable.layout.most_draws else "gives results of different shapes"
        raise TraceError(
            f"this model cannot be exported, because it {problem} in evaluation mode.\n  {executable.blame}"
        )
    write_safely(
        path, to_onnx(executable.program, executable.weights.data, rows.columns[0].sizes, executable.shapes[0])
    )

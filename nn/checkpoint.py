"""Weights on disk, as safetensors files."""

import os
import uuid
from pathlib import Path
from typing import Any

import safetensors
import safetensors.numpy

from nn import state, tree

FORMAT_KEY, FORMAT_VERSION = "glassgrad_format", "1"


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write the state of a model, or of an optimizer. If that fails, a file already at `path` is left whole."""
    _require_owner("save", model)
    arrays = model.state_dict() if hasattr(model, "state_dict") else state.state_dict(model)
    if not arrays:
        raise ValueError(f"there is nothing to save: this {type(model).__name__} has no parameters")
    content = safetensors.numpy.save(arrays, metadata={FORMAT_KEY: FORMAT_VERSION})
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save to {path}: there is no folder {target.parent}")
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def load(model: Any, path: str | os.PathLike[str]) -> None:
    """Read a file from `save` or from PyTorch into a model or an optimizer. A bad file changes nothing."""
    _require_owner("load", model)
    try:
        with safetensors.safe_open(path, "numpy") as file:
            version = (file.metadata() or {}).get(FORMAT_KEY, FORMAT_VERSION)
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
    except (safetensors.SafetensorError, TypeError) as error:
        raise ValueError(f"{path} is not a whole safetensors file of NumPy-readable numbers: {error}") from error
    if version != FORMAT_VERSION:
        raise ValueError(f"{path} has format version {version}, and this glassgrad reads {FORMAT_VERSION}: upgrade it")
    if hasattr(model, "load_state_dict"):
        model.load_state_dict(arrays)
    else:
        state.load_state_dict(model, arrays)


def _require_owner(call: str, model: object) -> None:
    if not (tree.is_module(model) or hasattr(model, "state_dict")):
        raise TypeError(f"{call} takes a model or an optimizer and then a path, but got a {type(model).__name__} first")

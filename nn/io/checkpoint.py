"""Weights on disk, as safetensors files."""

import json
import os
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from nn.io import columns, state
from nn.io.files import write_safely
from nn.parameters import is_module, walk
from nn.parameters.mistakes import refuse_hidden

FORMAT_KEY, FORMAT_VERSION, COLUMNS_KEY = "glassgrad_format", "2", "columns"
_READABLE = {"F64", "F32", "F16", "I64", "I32", "I16", "I8", "U64", "U32", "U16", "U8", "BOOL"}


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write the state of a model, or of an optimizer. If that fails, a file already at `path` is left whole."""
    _require_owner("save", model)
    if is_module(model):
        refuse_hidden(walk(model))
    write_safely(path, content(arrays_of(model), columns.remembered(model)))


def arrays_of(model: Any) -> dict[str, Any]:
    """What goes into the file."""
    arrays = model.state_dict() if hasattr(model, "state_dict") else state.state_dict(model)
    if not arrays:
        raise ValueError(f"there is nothing to save: this {type(model).__name__} has no parameters")
    return {name: np.array(array, order="C") for name, array in arrays.items()}  # safetensors takes the raw bytes


def content(arrays: dict[str, Any], names: list[str] | None) -> bytes:
    """The file, for a model that was fitted on these columns."""
    import safetensors.numpy  # only now, to keep `import nn` quick

    header = {FORMAT_KEY: FORMAT_VERSION} | ({COLUMNS_KEY: json.dumps(names)} if names else {})
    return safetensors.numpy.save(arrays, header)


def load(model: Any, path: str | os.PathLike[str]) -> None:
    """Read a file from `save` or from PyTorch into a model or an optimizer. A bad file changes nothing."""
    _require_owner("load", model)
    metadata, arrays = _read(path)
    version = metadata.get(FORMAT_KEY)
    if version not in (None, "1", FORMAT_VERSION):
        raise ValueError(
            f"{path} has format version {version}, and this glassgrad reads up to {FORMAT_VERSION}: upgrade it"
        )
    names = json.loads(metadata.get(COLUMNS_KEY, "null"))
    if is_module(model):
        if version == "1":
            arrays = state.absent_from_format_1(model) | arrays
        elif version and (
            missing := [name for name in state.buffers(model) if name in arrays_of(model) and name not in arrays]
        ):
            raise ValueError(f"the state does not fit: it lacks {', '.join(missing[:5])}")
    if hasattr(model, "load_state_dict"):
        model.load_state_dict(arrays)
    else:
        state.load_state_dict(model, arrays)
    if is_module(model):
        columns.remember(model, names)


def _read(path: str | os.PathLike[str]) -> tuple[Mapping[str, str], dict[str, Any]]:
    import safetensors

    try:
        with safetensors.safe_open(path, "numpy") as file:
            names = file.keys()
            for name in names:
                if (kind := file.get_slice(name).get_dtype()) not in _READABLE:
                    raise ValueError(f"{path} holds {name} as {kind}, which NumPy cannot read: save it as float32")
            return file.metadata() or {}, {name: file.get_tensor(name) for name in names}
    except safetensors.SafetensorError as error:
        if zipfile.is_zipfile(path):
            raise ValueError(
                f"{path} is a zip file, as torch.save writes, and not safetensors. "
                "Save it with safetensors.torch.save_file(model.state_dict(), path)."
            ) from error
        raise ValueError(f"{path} is not a whole safetensors file: {error}") from error


def _require_owner(call: str, model: object) -> None:
    if not (is_module(model) or hasattr(model, "state_dict")):
        raise TypeError(f"{call} takes a model or an optimizer and then a path, but got a {type(model).__name__} first")

"""The one way in which anything is saved."""

import os
import uuid
from pathlib import Path


def write_safely(path: str | os.PathLike[str], content: bytes) -> Path:
    """Write a new file and then rename it, so that a failure leaves whatever was at `path` whole."""
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device is written to, and never replaced
        Path(path).write_bytes(content)
        return Path(path)
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save to {path}: there is no folder {target.parent}")
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if target.is_file():
                draft.chmod(target.stat().st_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
    finally:
        if draft.exists():
            draft.unlink()
    return Path(path)

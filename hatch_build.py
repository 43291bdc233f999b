"""The dependencies, less those that have no wheel here, so that pip never starts a source build.

Markers in pyproject.toml see to most platforms. None tells musl from glibc, or free-threaded Python from the usual.
"""

import sys
import sysconfig
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface


def with_wheels(requirements: list[str], host: str, free_threaded: bool, python: tuple[int, ...]) -> list[str]:
    """Those of some requirements that have a wheel for a build of Python. `host` is such as x86_64-pc-linux-musl."""
    missing = (["llvmlite", "pygraphviz"] + ["matplotlib"] * (not host.startswith("x86_64"))) * ("musl" in host)
    missing += (["pygraphviz", "safetensors"] + ["llvmlite"] * (python < (3, 14))) * free_threaded
    return [requirement for requirement in requirements if not requirement.startswith(tuple(missing))]


class Dependencies(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        host, free_threaded = sysconfig.get_config_vars("HOST_GNU_TYPE", "Py_GIL_DISABLED")
        needed = self.config["dependencies"]
        metadata["dependencies"] = with_wheels(needed, host or "", bool(free_threaded), sys.version_info[:2])

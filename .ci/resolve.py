"""Checks that every platform finds a wheel for each of its dependencies."""

import subprocess
import sys
import tempfile
import tomllib
from itertools import product
from pathlib import Path

from hatch_build import with_wheels

SYSTEMS = "apple-darwin", "pc-windows-msvc", "manylinux_2_28", "unknown-linux-musl"
project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))
requirements = project["tool"]["hatch"]["metadata"]["hooks"]["custom"]["dependencies"]


def run(command: str, *arguments: str, given: str = "") -> None:
    words = [sys.executable, "-m", *command.split(), "--quiet", "--only-binary", ":all:", *arguments]
    subprocess.run(words, input=given, text=True, check=True, stdout=subprocess.DEVNULL)


for processor, system, minor in product(("x86_64", "aarch64"), SYSTEMS, (11, 14, 15)):
    needed = with_wheels(requirements, f"{processor}-{system}", False, (3, minor))
    platform = f"--python-version 3.{minor} --python-platform {processor}-{system}"
    run(f"uv pip compile --no-python-downloads {platform} -", given="\n".join(needed))

# uv takes the ABI from an interpreter that it has, and pip can be told it.
with tempfile.TemporaryDirectory() as folder:
    platforms = "--platform manylinux_2_28_x86_64 --platform manylinux_2_27_x86_64 --platform manylinux2014_x86_64"
    needed = with_wheels(requirements, "x86_64-linux-gnu", True, (3, 14))
    run(f"pip install --dry-run --python-version 3.14 --abi cp314t {platforms}", "--target", folder, *needed)
print("every platform has its wheels")

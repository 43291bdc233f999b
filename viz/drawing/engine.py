"""Running Graphviz. It is the copy inside pygraphviz, so that drawings look the same everywhere.

Windows on ARM has no pygraphviz, and uses the `dot` on PATH. Either runs as another process, which keeps its
Fontconfig chatter off the user's terminal.
"""

import os
import subprocess
import sys
import tempfile
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path

from viz.markup import html

_WITH_PYGRAPHVIZ = """
import sys, pathlib, pygraphviz
form, *names = sys.argv[1:]
for name in names:
    graph = pygraphviz.AGraph(string=pathlib.Path(name).read_text("utf-8"))
    pathlib.Path(f"{name}.{form}").write_bytes(graph.draw(format=form, prog="dot"))
"""


def render(sources: list[str], form: str) -> list[bytes]:
    """Lay out each DOT source and render it in the format `form`."""
    command = [sys.executable, "-c", _WITH_PYGRAPHVIZ, form] if find_spec("pygraphviz") else ["dot", f"-T{form}", "-O"]
    with tempfile.TemporaryDirectory() as folder:
        names = [str(number) for number in range(len(sources))]
        for name, source in zip(names, sources, strict=True):
            Path(folder, name).write_bytes(source.encode())
        try:
            subprocess.run([*command, *names], capture_output=True, check=True, cwd=folder, env=_with_a_font(folder))
        except FileNotFoundError:
            raise RuntimeError("there is no pygraphviz here. Install Graphviz from graphviz.org.") from None
        except subprocess.CalledProcessError as error:
            raise RuntimeError(f"Graphviz could not draw this: {error.stderr.decode(errors='replace')}") from None
        return [Path(folder, f"{name}.{form}").read_bytes() for name in names]


def _with_a_font(folder: str) -> dict[str, str]:
    """An environment in which Fontconfig also finds the font that matplotlib ships, since a system may have none."""
    if sys.platform != "linux":
        return dict(os.environ)
    system = os.environ.get("FONTCONFIG_FILE", "/etc/fonts/fonts.conf")
    fonts = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf")
    settings = html(
        t'<fontconfig><include ignore_missing="yes">{system}</include><dir>{fonts}</dir>'
        t'<cachedir prefix="xdg">fontconfig</cachedir>'
        t'<match><edit name="family" mode="append_last"><string>DejaVu Sans</string></edit></match></fontconfig>'
    )
    config = Path(folder, "fonts.conf")
    config.write_text(settings, "utf-8")
    return os.environ | {"FONTCONFIG_FILE": str(config)}

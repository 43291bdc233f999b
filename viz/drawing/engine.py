"""Running Graphviz: the `dot` on PATH if that works, and else the copy inside pygraphviz.

Either runs as another process, which keeps its Fontconfig chatter off the user's terminal. For pygraphviz
that process is this file.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from html import escape
from importlib.util import find_spec
from pathlib import Path


def render(sources: list[str], form: str) -> list[bytes]:
    """Lay out each DOT source and render it in the format `form`."""
    commands = [[dot, f"-T{form}", "-O"]] if (dot := shutil.which("dot")) else []
    commands += [[sys.executable, "-P", __file__, form]] if find_spec("pygraphviz") else []
    problem = "neither the program `dot` nor the package pygraphviz is installed"
    with tempfile.TemporaryDirectory() as folder:
        names = [str(number) for number in range(len(sources))]
        for name, source in zip(names, sources, strict=True):
            Path(folder, name).write_bytes(source.encode())
        for command in commands:
            try:
                subprocess.run(
                    [*command, *names], capture_output=True, check=True, cwd=folder, env=_with_a_font(folder)
                )
                return [Path(folder, f"{name}.{form}").read_bytes() for name in names]
            except (OSError, subprocess.CalledProcessError) as error:
                problem = getattr(error, "stderr", b"").decode(errors="replace").strip() or str(error)
    raise RuntimeError(
        f"Graphviz could not draw this: {problem}. Install Graphviz from graphviz.org, or pip install pygraphviz."
    )


def _with_a_font(folder: str) -> dict[str, str]:
    """An environment in which Fontconfig also finds the font that matplotlib ships, since a system may have none."""
    spec = find_spec("matplotlib")
    if sys.platform != "linux" or not spec or not spec.origin:
        return dict(os.environ)
    system = escape(os.environ.get("FONTCONFIG_FILE", "/etc/fonts/fonts.conf"))
    fonts, config = escape(str(Path(spec.origin).parent / "mpl-data/fonts/ttf")), Path(folder, "fonts.conf")
    config.write_text(
        f'<fontconfig><include ignore_missing="yes">{system}</include><dir>{fonts}</dir>'
        '<cachedir prefix="xdg">fontconfig</cachedir>'
        '<match><edit name="family" mode="append_last"><string>DejaVu Sans</string></edit></match></fontconfig>',
        "utf-8",
    )
    return os.environ | {"FONTCONFIG_FILE": str(config)}


if __name__ == "__main__":
    import pygraphviz

    for name in sys.argv[2:]:
        picture = pygraphviz.AGraph(string=Path(name).read_text("utf-8")).draw(format=sys.argv[1], prog="dot")
        Path(f"{name}.{sys.argv[1]}").write_bytes(picture)

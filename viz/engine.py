"""Running Graphviz: the `dot` on PATH if there is one, and else the copy inside pygraphviz.

Either runs as another process, which keeps its Fontconfig chatter off the user's terminal. For pygraphviz
that process is this file.
"""

import shutil
import subprocess
import sys


def render(sources: list[str], form: str) -> bytes:
    """Lay out each DOT source and render it in the format `form`, one after another."""
    dot = shutil.which("dot")
    command = [dot, f"-T{form}"] if dot else [sys.executable, "-P", __file__, form]
    result = subprocess.run(command, input=("\n" if dot else "\0").join(sources).encode(), capture_output=True)
    if result.returncode:
        raise RuntimeError(f"Graphviz could not draw this: {result.stderr.decode(errors='replace').strip()}")
    return result.stdout


if __name__ == "__main__":
    import pygraphviz

    for source in sys.stdin.buffer.read().decode().split("\0"):
        sys.stdout.buffer.write(pygraphviz.AGraph(string=source).draw(format=sys.argv[1], prog="dot"))

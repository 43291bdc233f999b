"""Putting a page together as one file, and saving or showing it."""

import html
import json
import math
import re
from importlib.resources import files
from typing import Any


class JavaScript(str):
    """JavaScript from the compiler. Everything else in a page's data is JSON, and so stays text."""

    __slots__ = ()


def number(x: float) -> float | str:
    """JSON has no NaN or infinity, so those go as the text that JavaScript's `Number` reads."""
    return x if math.isfinite(x) else "NaN" if math.isnan(x) else "Infinity" if x > 0 else "-Infinity"


def _read(name: str) -> str:
    return (files(__package__) / "web" / name).read_text(encoding="utf-8")


def _script(name: str, done: set[str]) -> str:
    """A module after those that it imports, in one scope."""
    if name in done:
        return ""
    done.add(name)
    source, imports = _read(name), re.compile(r'^import [^;]*?"\./([\w.]+)";\n', re.MULTILINE)
    needed = "".join(_script(other, done) for other in imports.findall(source))
    return needed + re.sub(r"^export ", "", imports.sub("", source), flags=re.MULTILINE)


def page(title: str, parts: list[str], entry: str, data: Any, functions: list[JavaScript]) -> str:
    """`parts` name the HTML and CSS files, and `entry` the script. It finds `functions` in the array `generated`."""
    pieces = {
        "TITLE": title,
        "STYLE": "".join(_read(f"{part}.css") for part in ["common", *parts]),
        "BODY": "".join(_read(f"{part}.html") for part in parts),
        # With no "<" in the data, no label can end the script element.
        "DATA": json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        "SCRIPT": f"const generated = [{','.join(functions)}];\n{_script(entry, set())}",
    }
    return re.sub(r"/\*([A-Z]+)\*/", lambda match: pieces[match[1]], _read("frame.html"))


def in_a_notebook(title: str, content: str, fallback: str) -> str:
    """A frame keeps each page's styles, ids and keys to itself. A notebook that is not trusted drops it."""
    return (
        f'<div><iframe title="{title}" sandbox="allow-scripts allow-downloads" '
        f'style="width:100%;height:720px;border:0" srcdoc="{html.escape(content)}"></iframe>'
        "<details><summary>No page above? Trust this notebook, or run the cell again.</summary>"
        f"<pre>{html.escape(fallback)}</pre></details></div>"
    )

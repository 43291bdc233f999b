"""Putting a page together as one file, and saving or showing it."""

import json
import math
from importlib.resources import files
from urllib.parse import quote

from viz.markup import Markup, html

_WEB = files(__package__) / "web"
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline' data:; img-src data:"


class JavaScript(str):
    """JavaScript from the compiler. Everything else in a page's data is JSON, and so stays text."""

    __slots__ = ()


def number(x: float) -> float | str:
    """JSON has no NaN or infinity, so those go as the text that JavaScript's `Number` reads."""
    return x if math.isfinite(x) else "NaN" if math.isnan(x) else "Infinity" if x > 0 else "-Infinity"


def _read(name: str) -> str:
    return (_WEB / name).read_text(encoding="utf-8")


def _address(source: str) -> str:
    """A module as a URL. Quotes, `#` and `<` are spelled out, so nothing in it can end the script element."""
    return "data:text/javascript;charset=utf-8," + quote(source, safe=" !$&'()*+,-./:;=>@[]^`{|}")


def page(title: str, parts: list[str], entry: str, data: object, functions: list[JavaScript]) -> str:
    """`parts` name the HTML and CSS files, and `entry` the module to run.

    An import map holds every module of `web`, as `#name`. `#generated` has the array of `functions`.
    """
    names = sorted(file.name for file in _WEB.iterdir() if file.name.endswith(".js"))
    modules = {f"#{name.removesuffix('.js')}": _read(name) for name in names}
    modules["#generated"] = f"export const generated = [{','.join(functions)}];"
    imports = Markup(json.dumps({"imports": {name: _address(source) for name, source in modules.items()}}))
    style = Markup("".join(_read(f"{part}.css") for part in ["common", *parts]))
    body = Markup("".join(_read(f"{part}.html") for part in parts))
    # With no "<" in the data, no label can end the script element.
    numbers = Markup(json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"))
    return html(t"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
{body}
<script id="data" type="application/json">{numbers}</script>
<script type="importmap">{imports}</script>
<script type="module">import "#{entry}";</script>
</body>
</html>
""")


def in_a_notebook(title: str, content: str, fallback: str) -> str:
    """A frame keeps each page's styles, ids and keys to itself. A notebook that is not trusted drops it."""
    return html(
        t'<div><iframe title="{title}" sandbox="allow-scripts allow-downloads" '
        t'style="width:100%;height:720px;border:0" srcdoc="{content}"></iframe>'
        t"<details><summary>No page above? Trust this notebook, or run the cell again.</summary>"
        t"<pre>{fallback}</pre></details></div>"
    )

"""The look of every picture. The colours are Okabe and Ito's, which suit colour-blind readers.

Colour never carries a meaning alone: kinds of box differ in outline too, and negative edges are dashed.
"""

import math
from html import escape

BLUE, VERMILLION, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
INK, GREY, FAINT = "#1B1F24", "#5C6570", "#AEB6BF"
FONT = "Arial"

SIZE = 14  # points, for all text

# The largest picture whose text is 16 px or more when it is fitted to a 1920 × 1080 slide, in points.
SLIDE = (1920 * SIZE / 16, 1080 * SIZE / 16)

# An opaque background keeps dark text readable in a dark notebook.
PAGE = {"bgcolor": "white", "pad": "0.12", "fontname": FONT, "fontcolor": GREY, "fontsize": str(SIZE)}
NODE = {"fontname": FONT, "fontsize": str(SIZE), "fontcolor": INK, "color": INK}
EDGE = {"fontname": FONT, "fontsize": str(SIZE), "fontcolor": INK, "arrowsize": "0.7"}

BOXES = {
    "input": {"style": "filled", "fillcolor": "#E1F1FB", "color": BLUE},
    "parameter": {"style": "filled", "fillcolor": "#FFF0CC", "color": "#9A6A00", "shape": "note"},
    "outside": {"style": "rounded,dashed", "color": GREY},
    "op": {"style": "rounded,filled", "fillcolor": "white"},
    "call": {"style": "filled", "fillcolor": "#EEF1F4", "shape": "box3d", "margin": "0.13,0.09"},
    "stretch": {"style": "rounded,filled,dashed", "fillcolor": "#EEF1F4"},
}
FRAME = {"style": "rounded", "color": FAINT}
ROOT = {"fillcolor": "#D3F0E4", "color": "#00674B", "penwidth": "2.6"}
IDLE = {"fillcolor": "#E4E6E9", "color": GREY}
FAULT = {"fillcolor": "#FBDDCB", "color": VERMILLION, "penwidth": "2.6"}
LIT, GLOW = {"color": ORANGE, "penwidth": "5", "style": "solid"}, "#FFD77A"


def signed_edge(amount: float, largest: float) -> dict[str, str]:
    """Blue for positive, dashed vermillion for negative and dotted for zero; thicker for larger."""
    if amount == 0:
        return {"color": GREY, "style": "dotted", "penwidth": "1.4"}
    if not math.isfinite(amount):
        return {"color": PURPLE, "style": "bold", "penwidth": "3"}
    signed = {"color": BLUE} if amount > 0 else {"color": VERMILLION, "style": "dashed"}
    return signed | {"penwidth": thickness(amount, largest)}


def thickness(amount: float, largest: float) -> str:
    """A pen width for `amount`."""
    return f"{0.6 + 2.6 * math.sqrt(abs(amount) / largest) if largest and math.isfinite(amount) else 1:.2f}"


def width(words: str, bold: bool = False) -> float:
    """About how many points some text takes."""
    return (
        sum(0.3 if c in " .,:;'[]()ijlrtf" else 0.6 if c.isascii() else 0.85 for c in words)
        * SIZE
        * (1.1 if bold else 1)
    )


def markup(words: str, colour: str = INK, size: int = SIZE, bold: bool = False) -> str:
    """Text for an HTML-like label, safe from Graphviz's own escapes."""
    safe = escape(words.replace("\\", "\\\\")).replace("]", "&#93;")
    return f'<font color="{colour}" point-size="{size}">{f"<b>{safe}</b>" if bold else safe}</font>' if words else ""


def stacked(*lines: str, paper: str = "", size: tuple[float, float] | None = None) -> str:
    """An HTML-like label of centred lines. With a `size`, it takes that room whatever it says."""
    backing = f'bgcolor="{paper}" ' if paper else ""
    if size:
        words = "<br/>".join(filter(None, lines)) or " "
        cell = f'<td fixedsize="true" width="{size[0]:.0f}" height="{size[1]:.0f}">{words}</td>'
        return f'<<table border="0" cellspacing="0" cellpadding="0"><tr>{cell}</tr></table>>'
    rows = "".join(f"<tr><td>{line}</td></tr>" for line in lines if line)
    return f'<<table {backing}border="0" cellspacing="0" cellpadding="0">{rows}</table>>' if rows else ""

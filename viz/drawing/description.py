"""A title and a description for an SVG, so that a screen reader can say what it shows."""

from xml.etree import ElementTree

from viz.markup import html

_MOST_BOXES, _MOST_WORDS = 60, 30  # that are read out, and of each box


def described(svg: str) -> str:
    """Graphviz's SVG, with what each box says and which boxes feed it."""
    words: dict[str, list[str]] = {}
    inputs: dict[str, list[str]] = {}
    for group in ElementTree.fromstring(svg).iterfind(".//{*}g"):
        name = group.findtext("{*}title", "")
        if group.get("class") == "node":
            words[name] = [line for x in group.iterfind(".//{*}text") if (line := (x.text or "").strip())]
        elif group.get("class") == "edge":
            source, _, target = name.partition("->")
            inputs.setdefault(target, []).append(source)

    sentences = []
    for name, lines in [box for box in words.items() if box[1]][:_MOST_BOXES]:
        sources = ", ".join(words[x][0] for x in dict.fromkeys(inputs.get(name, ())) if words.get(x))
        sentences.append(", ".join(lines[:_MOST_WORDS]) + (f"; from {sources}." if sources else "."))
    head, _, rest = svg.partition("<svg ")
    attributes, _, body = rest.partition(">")
    about = html(t"<title>A computation graph</title><desc>{' '.join(sentences)}</desc>")
    return f'{head}<svg role="img" {attributes}>{about}{body}'

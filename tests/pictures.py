"""Reading the text of a drawing."""

from xml.etree import ElementTree

SVG = "{http://www.w3.org/2000/svg}"


def parts(drawing, kind):
    tree = ElementTree.fromstring(drawing._repr_svg_())
    groups = [group for group in tree.iter(f"{SVG}g") if group.get("class") == kind]
    return [[(text.text or "").replace("\xa0", " ") for text in group.iter(f"{SVG}text")] for group in groups]


def boxes(drawing):
    return parts(drawing, "node")


def edges(drawing):
    return [[line.strip() for line in label if line.strip()] for label in parts(drawing, "edge")]


def titles(drawing):
    return [box[0] for box in boxes(drawing)]

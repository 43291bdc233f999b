"""HTML and XML from template strings, so that whatever is put into them stays text."""

from html import escape
from string.templatelib import Interpolation, Template


class Markup(str):
    """Text that has been escaped already."""

    __slots__ = ()


def html(template: Template) -> str:
    """`html(t"<b>{name}</b>")`, with each field escaped unless it is Markup."""
    return "".join(part if isinstance(part, str) else _field(part) for part in template)


def _field(field: Interpolation[object]) -> str:
    if isinstance(field.value, Markup):
        return field.value
    return escape(format(field.value, field.format_spec))

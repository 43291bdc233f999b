"""Finding what a model holds. Read `walking` first."""

from nn.parameters.cache import Holder, cache_of
from nn.parameters.contents import contents, is_module, is_parameter, lists_its_own
from nn.parameters.walking import Place, Walk, by_layer, children, walk

__all__ = [
    "Holder", "Place", "Walk", "by_layer", "cache_of", "children", "contents", "is_module", "is_parameter",
    "lists_its_own", "walk",
]  # fmt: skip

"""Weights that look as if they would be trained and saved, but would not be."""

from autograd import Value
from autograd.graph import origin, topological_order
from nn.parameters.closures import modules_reached
from nn.parameters.contents import is_module, users_classes
from nn.parameters.walking import Place, Walk, walk


def refuse_frozen(found: Walk) -> None:
    """Raise if a constructor has computed a Value and stored it. No optimizer can move that."""
    if "frozen" not in found.notes:
        frozen = (value for value, place, _ in found.values() if value.op and _is_frozen(value, place, found))
        found.notes["frozen"] = next(frozen, None)
    refuse_computed(found, found.notes["frozen"])


def _is_frozen(value: Value, place: Place, found: Walk) -> bool:
    if all(each.call.code.co_name not in ("__init__", "__post_init__") for each in origin(value).chain()):
        return False
    holders = [type(x.thing) for x in [found.places[0], *place.route()] if is_module(x.thing)]
    is_run = any(
        "forward" in vars(base) or "__call__" in vars(base) for kind in holders for base in users_classes(kind)
    )
    leaves = {id(x) for node in topological_order(value) for x in node.inputs if x.op is None}
    return is_run or not leaves <= set(map(id, found.parameters))


def refuse_replaced(found: Walk) -> None:
    """Raise if an update such as `model.w -= step` has put a computed Value in place of a weight."""
    parameters = set(map(id, found.parameters))
    methods = [getattr(type(x.thing), name, None) for x in found.modules for name in ("forward", "__call__")]
    runs = {getattr(method, "__code__", None) for method in methods}
    firsts = {id(place): value for value, place, _ in found.values() if value.op}
    for value in firsts.values():
        is_activation = any(each.call.code in runs for each in origin(value).chain())
        if not is_activation and not any(id(x) in parameters for node in topological_order(value) for x in node.inputs):
            raise ValueError(
                f"{found.names[id(value)]} was computed by {value.op}, so it is not a weight and would not be saved.\n"
                f"  {value.source}\n"
                "Update a weight through its number, as in w.data -= step."
            )


def refuse_computed(found: Walk, value: Value | None) -> None:
    """Raise the error for a computed Value that is stored as if it were a weight."""
    if value is not None:
        raise ValueError(
            f"{found.names[id(value)]} would never be trained or saved: it was computed once, by {value.op}.\n"
            f"  {value.source}\n"
            "Make each weight a leaf, as in Value(v * 0.01), and compute whatever depends on weights in forward."
        )


def refuse_hidden(found: Walk) -> None:
    """Raise if a function in the model, such as a lambda in a Sequential, is all that holds some module."""
    known = set(map(id, found.model.parameters()))
    for place in filter(_is_stored_function, found.places):
        for module in modules_reached(place.thing):
            if not known.issuperset(map(id, walk(module).parameters)):
                raise ValueError(
                    f"the function at {place.name} holds a {type(module).__name__} that is in none of the model's "
                    "attributes, so it would not be trained or saved. Make it an attribute or a stage of its own."
                )


def _is_stored_function(place: Place) -> bool:
    """A function that an object or a container holds, as opposed to a method or an op."""
    if not callable(place.thing) or is_module(place.thing) or hasattr(place.thing, "partials") or not place.outer:
        return False
    return not hasattr(place.outer.thing, "__dict__") or vars(place.outer.thing).get(place.key) is place.thing

"""A number is buried in random objects, read by a random route, and changed. Compiled code must see that."""

import collections
import functools
import operator
import types

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import autograd as ag
from autograd import Value

# Each wraps a thing, and gives: the wrapper, some ways to read the thing from it, and a way to replace the thing.


def in_an_instance(thing):
    wrapper = type("Plain", (), {"via_property": property(lambda self: self.item)})()
    wrapper.item = thing
    routes = [
        lambda w: w.item,
        lambda w: getattr(w, "".join("item")),
        lambda w: vars(w)["item"],
        lambda w: w.via_property,
    ]
    return wrapper, routes, lambda w, new: setattr(w, "item", new)


def in_a_class(thing):
    base = type("Base", (), {"item": [thing]})
    routes = [lambda w: w.item[0], lambda w: type(w).__mro__[1].__dict__["item"][0]]
    return type("Derived", (base,), {})(), routes, lambda w, new: setattr(type(w).__base__, "item", [new])


def in_a_slot(thing):
    wrapper = type("Slotted", (), {"__slots__": ("item",)})()
    wrapper.item = thing
    return wrapper, [lambda w: w.item, operator.attrgetter("item")], lambda w, new: setattr(w, "item", new)


def in_a_closure(thing):
    routes = [lambda w: w(), lambda w: w.__closure__[0].cell_contents]
    return lambda: thing, routes, lambda w, new: setattr(w.__closure__[0], "cell_contents", new)


def in_a_partial(thing):
    wrapper = functools.partial(lambda item: item, item=thing)
    return wrapper, [lambda w: w()], lambda w, new: w.keywords.update(item=new)


def in_a_module(thing):
    wrapper = types.ModuleType("settings")
    wrapper.item = thing
    return wrapper, [lambda w: w.item, lambda w: getattr(w, "".join("item"))], lambda w, new: setattr(w, "item", new)


def in_a_sequence(kind, padding):
    def wrap(thing):
        routes = [lambda w: w[0], lambda w: next(iter(w)), lambda w: [*w][0], operator.itemgetter(0)]  # noqa: RUF015
        return kind([thing] + [0.5] * padding), routes, lambda w, new: w.__setitem__(0, new)

    return wrap


def in_a_dict(thing):
    routes = [lambda w: w["key"], lambda w: w.get("key"), lambda w: next(iter(w.values()))]
    return {"key": thing}, routes, lambda w, new: w.update(key=new)


def in_an_array(thing):
    wrapper = np.empty(1, float if type(thing) is float else object)
    wrapper[0] = thing
    return wrapper, [lambda w: w[0], lambda w: w.tolist()[0], lambda w: w.flat[0]], lambda w, new: w.__setitem__(0, new)


WRAPPERS = [
    in_an_instance, in_a_class, in_a_slot, in_a_closure, in_a_partial, in_a_module, in_a_dict, in_an_array,
    in_a_sequence(list, 0), in_a_sequence(list, 12), in_a_sequence(collections.deque, 1),
]  # fmt: skip


def bury(number, layers):
    """The number and each wrapper around it, innermost first; the route to read each by; the way to replace each."""
    things, routes, setters = [number], [], []
    for wrap, choice in layers:
        wrapper, ways, setter = wrap(things[-1])
        things.append(wrapper)
        routes.append(ways[choice % len(ways)])
        setters.append(setter)
    return things, routes, setters


@settings(max_examples=200)
@given(
    st.lists(st.tuples(st.sampled_from(WRAPPERS), st.integers(0, 11)), min_size=1, max_size=5),
    st.sampled_from([float, Value]),
    st.integers(0, 59),
)
def test_a_change_at_any_depth_is_seen(layers, kind, depth):
    things, routes, setters = bury(kind(2.0), layers)
    outermost, X = things[-1], np.arange(1.0, 300.0)

    def f(x):
        thing = outermost
        for route in reversed(routes):
            thing = route(thing)
        return x * thing

    compiled = ag.compile(f)
    assert compiled.map(X).tolist() == (2 * X).tolist() and compiled.tape
    depth %= len(layers)
    setters[depth](things[depth + 1], bury(kind(3.0), layers)[0][depth])
    assert compiled.map(X).tolist() == (3 * X).tolist()

"""Finding what a function depends on, besides its arguments.

A trace has the function's surroundings baked in: the global `k` that it multiplied by, the length of a list, which
Values a model held. A Watch follows the names in the function's code, and in all the code that those lead to. What it
can watch goes into a snapshot. A line that leads to anything else is *forbidden*, and a trace stops on reaching it.
"""

import builtins
import contextlib
import gc
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import pairwise
from types import FunctionType, GeneratorType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from autograd.compiler.trace import kinds, trust
from autograd.compiler.trace.mentions import ATTRIBUTE, FREE, GLOBAL, IMPORT, ITEM, METHOD, OTHER, SELF, Mention, scan
from autograd.compiler.trace.snapshot import MISSING, Snapshot
from autograd.value import Value

_MOST_FUNCTIONS = 400  # a call into a large library is not followed to its end
_CONSTRUCTORS = {"__init__", "__new__", "__post_init__"}

# The methods that Python may call without the code naming them.
_IMPLICIT = {*dir(np.ndarray), *dir(int), *dir(list), *dir(property), *dir(GeneratorType)} | {
    "__call__", "__getattr__", "__enter__", "__exit__", "__missing__", "__post_init__",
}  # fmt: skip
_IMPLICIT -= {
    *_CONSTRUCTORS, "__repr__", "__str__", "__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__del__",
    "__init_subclass__", "__deepcopy__", "__class_getitem__", "__subclasshook__", "__dir__",
}  # fmt: skip

# Ways to reach an attribute without naming it. They serve as the `name` of a mention.
_REFLECTION, _FINDING_WEIGHTS = "reflection", "finding weights"


class _Attribute(NamedTuple):
    owner: Any
    namespace: dict[str, Any] | None  # None for a slot
    name: str


class Watch:
    """What `root` could reach at one moment."""

    def __init__(self, root: object) -> None:
        self.snapshot = Snapshot()
        self.forbidden: dict[tuple[int, int], str] = {}  # what each line reaches, by the id of its code and its number
        self.unwatchable = ""  # something that no line in particular reaches
        self.first_library_use: Mention | None = None  # the likeliest way to it
        self.catches_errors = self.uses_pandas = False
        self.calls: set[str] = set()  # the names of the functions that the code uses, and some keywords
        self.generators: list[tuple[np.random.Generator, Mention | None]] = []
        self.reached: dict[int, Any] = {}
        self.words: dict[str, list[Mention]] = {}  # the mentions of each attribute's name

        self._attributes: dict[str, list[_Attribute]] = {}  # of the objects reached so far, by name
        self._unnamed: dict[str, list[Mention]] = {}  # the mentions that may read any attribute
        self._unknown: dict[object, str] = {}  # what cannot be watched in an object, by its id; or by reflection
        self._done: set[Any] = set()
        self._functions: deque[FunctionType] = deque()
        self._waiting: deque[tuple[_Attribute, Mention | None]] = deque()
        self._values: list[Value] = []  # those that are in no container
        self._scanned = 0

        self._use(root, None)
        while self._functions or self._waiting:
            self._follow(*self._waiting.popleft()) if self._waiting else self._scan(self._functions.popleft())
        for mention in self._unnamed[_REFLECTION] if _REFLECTION in self._unknown else ():
            self.forbidden[id(mention.code), mention.line] = self._unknown[_REFLECTION]
        for word in ("sample", "attrs") * self.uses_pandas:
            self.forbidden |= {(id(each.code), each.line): f"a table's {word}" for each in self.words.get(word, ())}
        if "label" in self.words:  # a Value is otherwise inert, since its number is an input of the program
            held = (
                x.flat if isinstance(x, np.ndarray) and x.dtype == object else gc.get_referents(x)
                for x in self.reached.values()
            )
            for value in [*self._values, *(x for items in held for x in items if isinstance(x, Value))]:
                self.snapshot.attribute(value, "label", self.words["label"][0])
        self.snapshot.seal(self.words)

    @contextlib.contextmanager
    def keeping_generators(self) -> Iterator[None]:
        """Afterwards, put the random generators back."""
        states = [generator.bit_generator.state for generator, _ in self.generators]
        try:
            yield
        finally:
            for (generator, _), state in zip(self.generators, states, strict=True):
                generator.bit_generator.state = state

    def _is_new(self, *key: Any) -> bool:
        size = len(self._done)
        self._done.add(key)
        return len(self._done) > size

    # Code

    def _scan(self, function: FunctionType) -> None:
        code, namespace, is_trusted = function.__code__, function.__globals__, trust.is_pure(function)
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        found = scan(code, id(code))
        if not is_trusted:
            self.catches_errors |= found.catches_errors
            self.calls |= found.keywords
            self.forbidden |= dict.fromkeys(found.identity_tests, "`is True` or `is False`")
            self._hold(function, vars(function))
            for name in "__code__", "__defaults__", "__kwdefaults__":
                if getattr(function, name):
                    self.snapshot.attribute(function, name, None)
                    self._use(getattr(function, name), None)
        for mention in found.mentions:
            thing = MISSING
            if mention.root is FREE and mention.name in cells and gc.get_referents(cell := cells[mention.name]):
                if self._is_new(id(cell)):
                    self.snapshot.attribute(cell, "cell_contents", mention)
                thing = cell.cell_contents
            elif is_trusted and not trust.is_ours(namespace.get("__name__")):
                continue
            elif mention.root is GLOBAL and not is_trusted:
                thing = self._variable(namespace, mention.name, mention)
                thing = vars(builtins).get(mention.name, MISSING) if thing is MISSING else thing
            elif mention.root is IMPORT and not is_trusted:
                self._use(sys.modules.get(mention.name.partition(".")[0]), mention)
                thing = sys.modules.get(mention.name, __import__)
            self._walk(thing, mention)

    def _variable(self, namespace: dict[str, Any], name: str, mention: Mention | None, owner: Any = None) -> Any:
        if self._is_new(id(namespace), name):
            self.snapshot.entry(owner, namespace, name, mention)
        return namespace.get(name, MISSING)

    def _walk(self, thing: Any, mention: Mention) -> None:
        """Follow a mention exactly as far as it goes through modules, and from there by the names of attributes."""
        steps = mention.steps
        while isinstance(thing, ModuleType) and steps and steps[0][0] is not ITEM:
            if not trust.is_pure_library(thing.__name__):
                self._variable(vars(thing), steps[0][1], mention)
            thing, steps = getattr(thing, steps[0][1], MISSING), steps[1:]
        if thing is not MISSING:
            self._use(thing, mention._replace(steps=steps))
        for place, (kind, name) in enumerate(steps):
            if kind is not ITEM and self._is_new(id(mention.code), mention.line, repr(steps[place:])):
                self.words.setdefault(name, []).append(named := mention._replace(name=kind, steps=steps[place + 1 :]))
                self._waiting += [(attribute, named) for attribute in self._attributes.get(name, ())]
                if name in ("__dict__", "parameters", "named_parameters"):
                    self._reach_all(_REFLECTION if name == "__dict__" else _FINDING_WEIGHTS, mention)

    def _reach_all(self, how: str, mention: Mention) -> None:
        self._unnamed.setdefault(how, []).append(mention := mention._replace(name=how, steps=()))
        if len(self._unnamed[how]) == 1:
            self._waiting += [(attribute, mention) for each in self._attributes.values() for attribute in each]

    # Attributes

    def _hold(self, owner: Any, namespace: dict[str, Any] | None, names: Iterable[str] | None = None) -> None:
        """Note some attributes, to be followed if the code names them."""
        for name in list(namespace or ()) if names is None else names:
            self._attributes.setdefault(name, []).append(attribute := _Attribute(owner, namespace, name))
            mentions = [*self.words.get(name, ()), *(each[0] for each in self._unnamed.values())]
            self._waiting += [(attribute, mention) for mention in mentions]
            if not str(name).isidentifier():  # no code can name it, as in a Sequential
                self._waiting.append((attribute, None))

    def _follow(self, attribute: _Attribute, mention: Mention | None) -> None:
        owner, namespace, name = attribute
        thing = getattr(owner, name, MISSING) if namespace is None else namespace.get(name, MISSING)
        how = mention.name if mention else ATTRIBUTE
        if how is METHOD and thing is not None and isinstance(thing, (*trust.CONTAINERS, np.ndarray, *trust.INERT)):
            return  # `x.log()` does not read a list called log
        if how in (_REFLECTION, _FINDING_WEIGHTS) and (name.startswith("__") or owner is np):
            return
        if how is _REFLECTION and isinstance(owner, ModuleType):
            self._unknown[_REFLECTION] = f"the module {owner.__name__}"
            return
        if how is _FINDING_WEIGHTS and (isinstance(owner, ModuleType) or not kinds.may_hold_values(thing)):
            return
        if namespace is not None:
            self._variable(namespace, name, mention, owner)
        elif self._is_new(id(owner), name):
            self.snapshot.attribute(owner, name, mention)
        if thing is not MISSING:
            self._use(thing, mention)

    # Objects

    def _use(self, thing: Any, mention: Mention | None) -> None:
        steps = mention.steps if mention else ()
        if mention and not self.first_library_use and mention.root is not OTHER and not trust.is_pure(thing):
            self.first_library_use = mention if kinds.is_installed(thing) else None
        if (cells := kinds.subscripted(thing, steps)) is not None:
            self.snapshot.array(cells, mention)
        elif type(thing) is list and steps[:1] in (((METHOD, "append"),), ((METHOD, "extend"),)):
            if self._is_new(id(thing), "log"):
                self.snapshot.unread(thing)
        elif mention and mention.ahead and type(mention.ahead[0]) is int and trust.is_seeded_by_argument(thing):
            pass
        elif unknown := self._visit(thing, mention):
            if mention is None:
                self.unwatchable = unknown
            elif mention.name is _REFLECTION:
                self._unknown[_REFLECTION] = unknown
            elif mention.name is not _FINDING_WEIGHTS:
                self.forbidden[id(mention.code), mention.line] = unknown
        elif mention and mention.name not in self._unnamed and callable(thing):
            self._note_call(thing, mention)

    def _note_call(self, thing: Any, mention: Mention) -> None:
        self.calls.add(str(getattr(thing, "__name__", "")))
        self.catches_errors |= thing is contextlib.suppress
        self.uses_pandas |= str(getattr(thing, "__module__", "")).startswith("pandas")
        if (thing is type and mention.ahead[0] is not SELF) or (thing is np.errstate and "raise" in mention.ahead):
            self.forbidden[id(mention.code), mention.line] = f"{thing.__name__}()"
        if isinstance(thing, type) and not trust.is_pure(thing):
            for constructor in (getattr(thing, name, None) for name in _CONSTRUCTORS):
                self._visit(constructor if isinstance(constructor, FunctionType) else None, None)
        names_it = thing is getattr and any(type(x) is str and y is not ... for x, y in pairwise(mention.ahead))
        if trust.is_reflective(thing) and not names_it:
            self._reach_all(_REFLECTION, mention)

    def _visit(self, thing: Any, mention: Mention | None) -> str:
        """Start watching a thing. Returns the name of whatever in it cannot be watched, if anything."""
        if isinstance(thing, Value):
            self._values.append(thing)
        if isinstance(thing, trust.INERT):
            return ""
        if id(thing) not in self.reached:
            self.reached[id(thing)], self._unknown[id(thing)] = thing, ""
            if (inside := self._open(thing, mention)) is None:
                self._unknown[id(thing)] = str(getattr(thing, "__qualname__", None) or f"a {type(thing).__name__}")
            else:
                self._unknown[id(thing)] = max([self._visit(item, mention) for item in inside], default="")
        return self._unknown[id(thing)]

    def _open(self, thing: Any, mention: Mention | None) -> Iterable[Any] | None:
        """Record a thing, and return what using it uses too; or None, if it is of no known kind."""
        if (wrapped := kinds.wrapped_by(thing)) is not None:
            return wrapped
        if isinstance(thing, (FunctionType, type)) and trust.is_exception(thing):
            return None
        if isinstance(thing, FunctionType):
            self._scanned += not trust.is_pure(thing)
            if self._scanned > _MOST_FUNCTIONS:
                return None
            self._functions.append(thing)
        elif isinstance(thing, ModuleType):
            if thing is np or not trust.is_pure_library(thing.__name__):
                self._hold(thing, vars(thing), ["random"] if thing is np else None)
        elif isinstance(thing, type):
            return self._open_class(thing)
        elif isinstance(thing, np.random.Generator):
            self.generators.append((thing, mention))
        elif kinds.is_table(thing):
            self.snapshot.reading(lambda: kinds.table_contents(thing), None, mention)
            self.uses_pandas = True
            self.snapshot.bytes += 8 * thing.size + 200_000
            return kinds.items_of(thing.to_numpy())
        elif trust.is_plain(type(thing)):  # type: ignore[arg-type]
            return self._open_object(thing, mention)
        elif not (callable(thing) and trust.is_pure(thing)):
            return None
        return ()

    def _open_class(self, kind: type) -> Iterable[Any] | None:
        if trust.is_pure(kind) and not trust.is_ours(kind.__module__):
            return ()
        if not trust.is_plain(kind) and not issubclass(kind, (*trust.INERT, BaseException)):
            return None
        (namespace,) = gc.get_referents(vars(kind))
        self._hold(kind, namespace)
        self.snapshot.appearing(namespace)
        for name, x in namespace.items():
            if name.startswith("__") and isinstance(x, FunctionType) and name in _IMPLICIT:
                self._waiting.append((_Attribute(kind, namespace, name), None))
        return kind.__bases__

    def _open_object(self, thing: Any, mention: Mention | None) -> Iterable[Any]:
        if isinstance(thing, np.ndarray):
            self.snapshot.array(thing, mention)
        elif isinstance(thing, trust.CONTAINERS):
            self.snapshot.container(thing, mention)
        slots, namespace = kinds.slots_of(type(thing)), getattr(thing, "__dict__", None)  # type: ignore[arg-type]
        namespace = namespace if type(namespace) is dict else None
        self._hold(thing, None, slots)
        if slots or namespace is not None:
            self.snapshot.attribute(thing, "__class__", mention)
        if namespace is not None:
            self.snapshot.unread(namespace)
            self.snapshot.appearing(namespace)
            self._hold(thing, namespace)
        if trust.has_unread_code(type(thing)):  # type: ignore[arg-type]
            attributes = [_Attribute(thing, None, x) for x in slots] + [
                _Attribute(thing, namespace, x) for x in list(namespace or ())
            ]
            self._waiting += [(each, mention and mention._replace(name=ATTRIBUTE, steps=())) for each in attributes]
        return [*kinds.items_of(thing), type(thing)]

"""Small programs for the compiler's contract. Each has `f(x)` for a row of `X`, and perhaps a `change()`."""

import linecache
import sys
import textwrap
from types import ModuleType
from typing import NamedTuple

HEADER = """
import abc, array, collections, configparser, contextlib, contextvars, dataclasses, enum, fractions, functools, heapq
import itertools, logging, math, operator, os, random, statistics, sys, threading, time, types, typing, weakref
import numpy as np, pandas as pd, autograd, nn
from autograd import Value
from dataclasses import dataclass, field
class Box: pass
box = Box()
gain = Value(1.3)
X = np.random.default_rng(1).normal(size=(12, 3))
"""


class Program(NamedTuple):
    setup: str
    body: str  # lines, of which the last is an expression
    change: str = ""  # run at the top level

    def load(self):
        """A fresh module of it."""
        *first, last = self.body.split("\n")
        body = textwrap.indent("\n".join([*first, f"return gain * ({last})"]), "    ")
        source = f"{HEADER}{self.setup}\ndef f(x):\n{body}\n"
        module = sys.modules["program"] = ModuleType("program")
        name = f"<program {hash(source)}>"
        linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
        exec(compile(source, name, "exec"), vars(module))
        module.change = lambda: exec(self.change, vars(module))
        return module


def reading(setup, factor, change):
    return Program(setup, f"x[0] * ({factor})", change)


def computing(body, setup=""):
    return Program(setup, body)


RECORD = "@dataclass{}\nclass R:\n    a: float = 1.5\n    b: float = 2.5\nr = R()"
WHOLE = "X = np.arange(36).reshape(12, 3) % {}"
MODEL = "net = nn.MLP(3, [9, 1], 'tanh', seed=1)"
SCALER = "from sklearn.preprocessing import StandardScaler\nscaler = StandardScaler().fit(X)"

# State that is read, and then changed from outside. All of these must compile.
READING = {
    "global": reading("n = 3", "n", "n = 4"),
    "slots": reading(RECORD.format("(slots=True)"), "r.a", "r.a = 7.0"),
    "dataclass equality": reading(RECORD.format("") + "\nother = R()", "4 if r == other else 5", "other.b = 0"),
    "dataclass fields": reading(RECORD.format(""), "sum(vars(r)[k.name] for k in dataclasses.fields(r))", "r.b = 9"),
    "asdict": reading(RECORD.format(""), "dataclasses.asdict(r)['b']", "r.b = 9"),
    "match": Program(RECORD.format(""), "match r:\n    case R(a=a): pass\na * x[0]", "r.a = -1"),
    "property": reading("Box.twice = property(lambda self: 2 * self._n)\nbox._n = 1", "box.twice", "box._n = 8"),
    "cached property": reading(
        "class C:\n    n = 2\n    @functools.cached_property\n    def kept(self): return self.n\nc = C()",
        "c.kept",
        "c.n = 5; del c.kept",
    ),
    "int enum": reading("E = enum.IntEnum('E', 'ONE TWO')\ne = E.ONE", "x[e]", "e = E.TWO"),
    "flag": reading("F = enum.Flag('F', 'P Q')\non = F.P", "2 if F.Q in on else 3", "on |= F.Q"),
    "metaclass": reading("class Meta(type): n = 2\nclass C(metaclass=Meta): pass", "C.n", "Meta.n = 3"),
    "singleton": reading("box.n = 2\nclass One:\n    def __new__(cls): return box", "One().n", "One().n = 6"),
    "default": reading("def get(table={'n': 2}): return table['n']", "get()", "get.__defaults__[0]['n'] = 3"),
    "keyword default": reading("def get(*, n=2): return n", "get()", "get.__kwdefaults__['n'] = 3"),
    "function attribute": reading("def get(): return get.n\nget.n = 2", "get()", "get.n = 3"),
    "new code": reading("def get(): return 2", "get()", "get.__code__ = (lambda: 3).__code__"),
    "patched method": reading("Box.get = lambda self: 2", "box.get()", "Box.get = lambda self: 5"),
    "new class": reading("Box.n = 2\nclass C: n = 3", "box.n", "box.__class__ = C"),
    "environment": reading("os.environ['GAIN'] = '2'", "int(os.environ['GAIN'])", "os.environ['GAIN'] = '3'"),
    "configparser": reading(
        "ini = configparser.ConfigParser()\nini.read_dict({'s': {'n': 2}})",
        "ini.getint('s', 'n')",
        "ini.set('s', 'n', '4')",
    ),
    "user dict": reading("d = collections.UserDict(n=2)", "d['n']", "d['n'] = 3"),
    "chain map": reading("d = collections.ChainMap({}, {'n': 2})", "d['n']", "d['n'] = 3"),
    "ordered dict": reading("d = collections.OrderedDict(a=2, b=3)", "next(iter(d.values()))", "d.move_to_end('a')"),
    "dict as its own attributes": reading("class D(dict): pass\nd = D(n=2)\nd.__dict__ = d", "d.n", "d['n'] = 3"),
    "dict with __getattr__": reading("class D(dict): __getattr__ = dict.__getitem__\nd = D(n=2)", "d.n", "d['n'] = 3"),
    "renamed key": reading("d = {'a': 2}", "d.get('b', 5)", "d['b'] = d.pop('a')"),
    "vars update": reading("box.n = 2", "box.n", "vars(box).update(n=3)"),
    "counter": reading("c = collections.Counter('xxy')", "c.most_common()[0][1]", "c.update('yyyy')"),
    "mapping proxy": reading("d = types.MappingProxyType({'v': [2]})", "d['v'][0]", "d['v'][0] = 3"),
    "item moved between lists": reading("both = [[1, 2], [3]]", "len(both[0])", "both[1].insert(0, both[0].pop())"),
    "set": reading("s = {1, 2}", "max(s)", "s.add(7)"),
    "array": reading("v = np.full(3, 2.0)", "x @ v", "v[2] = 0"),
    "view": reading("whole = np.ones((3, 3))\nv = whole[:, 1]", "x @ v", "whole[1, 1] = 4"),
    "record array": reading("v = np.ones(1, [('a', float)])\nrecord = v[0]", "record['a']", "v['a'] = 3"),
    "masked array": reading("v = np.ma.array([1.0, 5.0], mask=False)", "float(v.sum())", "v[1] = np.ma.masked"),
    "polynomial": reading("p = np.poly1d([2.0, 1.0])", "p(x[1])", "p[1] = 3"),
    "table": reading("t = pd.DataFrame({'n': [2.0, 3.0]})", "t.loc[1, 'n']", "t.loc[1, 'n'] = 8"),
    "categories": reading(
        "t = pd.DataFrame({'c': pd.Categorical(['p', 'q'])})",
        "1 + int(t.c.cat.codes[0])",
        "t['c'] = t.c.cat.reorder_categories(['q', 'p'])",
    ),
    "scaler": reading(SCALER, "((x - scaler.mean_) / scaler.scale_)[1]", "scaler.partial_fit(X * 3)"),
    "array module": reading("v = array.array('i', [2])", "v[0]", "v[0] = 3"),
    "bytearray": reading("v = bytearray(b'a')", "v[0]", "v[0] = 3"),
    "thread local": reading("mine = threading.local()\nmine.n = 2", "mine.n", "mine.n = 3"),
    "context variable": reading("var = contextvars.ContextVar('v', default=2)", "var.get()", "var.set(3)"),
    "weak reference": reading("box.n = 2\nweak = weakref.ref(box)", "weak().n", "box.n = 3"),
    "partial": reading("get = functools.partial(lambda n: n, n=2)", "get()", "get.keywords['n'] = 3"),
    "single dispatch": reading(
        "n = 2\nget = functools.singledispatch(lambda _: 0)\nget.register(str, lambda _: n)", "get('')", "n = 3"
    ),
    "cached function": reading("get = functools.cache(lambda: [2])", "get()[0]", "get()[0] = 3"),
    "context manager": Program(
        "n = 2\n@contextlib.contextmanager\ndef opened(): yield n", "with opened() as m: pass\nm * x[0]", "n = 3"
    ),
    "formatted name": reading("Box.n0, Box.n1 = 2, 3", "sum(getattr(box, f'n{i}') for i in (0, 1))", "box.n1 = 8"),
    "joined name": reading("box.hot_n, kind = 2, 'hot'", "getattr(box, kind + '_n')", "box.hot_n = 3"),
    "str.format name": reading("box.n1 = 2", "getattr(box, 'n{}'.format(1))", "box.n1 = 3"),
    "attrgetter": reading("box.n = 2\nget = operator.attrgetter('n')", "get(box)", "box.n = 3"),
    "method by name": reading(
        "Box.act_a = lambda self, h: h * self.n\nbox.kind, box.n = 'a', 2",
        "getattr(box, f'act_{box.kind}')(x[1])",
        "box.n = 3",
    ),
    "hasattr": reading("", "2 if hasattr(box, 'n') else 3", "box.n = 0"),
    "vars": reading("space = types.SimpleNamespace(a=2)", "sum(vars(space).values())", "space.b = 1"),
    "__str__": reading("Box.__str__ = lambda self: self.s\nbox.s = 'ab'", "len(str(box))", "box.s = 'abc'"),
    "template string": reading("n = 2", "sum(t'{x[1]}{n}'.values)", "n = 3"),
    "module in an attribute": reading("box.m = types.ModuleType('m')\nbox.m.n = 2", "box.m.n", "box.m.n = 3"),
    "module by getattr": reading("m = types.ModuleType('m')\nm.n1 = 2", "getattr(m, 'n' + str(1))", "m.n1 = 3"),
    "shadowed builtin": reading("", "abs(x[1])", "abs = lambda v: -v"),
    "eval": reading("n = 2", "eval('n + 1')", "n = 3"),
    "subclass of float": reading("class F(float): pass\nv = F(1)\nv.n = 2", "v.n", "v.n = 3"),
    "subclass of Value": reading("class V(Value): pass\nv = V(2)\nv.mask = 1.0", "v * v.mask", "v.mask = 0.25"),
    "length": reading("seen = [0]", "len(seen)", "seen.append(0)"),
    "long list": reading("v = [1] * 20", "x[v[9]]", "v[9] = 2"),
    "deque": reading("v = collections.deque([2, 3])", "v[0]", "v.rotate()"),
    "type(self)": reading("Box.n = 2\nBox.get = lambda self: type(self).n", "box.get()", "Box.n = 3"),
    "default factory": reading(
        "n = 2\n@dataclass\nclass R:\n    a: int = field(default_factory=lambda: n)", "R().a", "n = 3"
    ),
    "registry": reading("n = 2\nclass C:\n    def __init__(self): self.n = n\nkinds = {0: C}", "kinds[0]().n", "n = 3"),
    "cmp_to_key": reading(
        "n = 1\nkey = functools.cmp_to_key(lambda a, b: n * (a - b))", "min([2, 3], key=key)", "n = -1"
    ),
    "generic ABC": reading(
        "class A[T](abc.ABC): pass\nclass B(A[int]): n = 2\nb = B()", "b.n * isinstance(b, A)", "b.n = 3"
    ),
    "keywords from an object": reading(
        "Box.keys = lambda self: self.names\nBox.__getitem__ = lambda self, key: 3\nbox.names = ['n']",
        "(lambda n=2: n)(**box)",
        "box.names = []",
    ),
    "optional activation": reading("box.act = None", "box.act(x[1]) if box.act else x[1]", "box.act = autograd.tanh"),
    "added neuron": reading(
        "units = [nn.Neuron(3, seed=0)]", "sum(u(x) for u in units)", "units.append(nn.Neuron(3, seed=4))"
    ),
    "replaced weight": reading(MODEL, "net(x)", "net.layers[1].neurons[0].w[8] = Value(4.0)"),
    "weight replaced by its number": reading(
        "v = [Value(2.0) for _ in range(9)]\nold = v[3]", "v[3] + old", "v[3] = 2.0; old.data = 9"
    ),
    "loaded state": reading(MODEL, "net(x)", "net.load_state_dict(nn.MLP(3, [9, 1], seed=2).state_dict())"),
    "number on one branch": reading("box.t = 0.5", "box.t if x[1] > 0 else 2", "box.t = 0.25"),
    "changed threshold": reading("limit = 0.0", "2 if x[1] > limit else 3", "limit = 0.5"),
    "changed lookup": Program("v = [2.0, 3.0, 4.0]\n" + WHOLE.format(2), "v[x[0]] * x[2] + v[2]", "v[1] = v[2] = 7.0"),
    "custom op on a constant": reading(
        "n = 2\nop = autograd.define_op('op', lambda v: v * n, lambda v, out: n)", "op(1.0)", "n = 3"
    ),
}
if sys.version_info >= (3, 15):
    READING |= {
        "frozendict": reading("d = frozendict(v=[2])", "d['v'][0]", "d['v'][0] = 3"),
        "sentinel": reading(
            "NONE = sentinel('NONE')\nn = 2\ndef get(m=NONE): return n if m is NONE else m", "get()", "n = 3"
        ),
        "lazy import": reading(
            "lazy from math import e\nlazy from autograd import sin\nn = 2", "sin(x[1] * e) * n", "n = 3"
        ),
    }

# Ordinary Python and NumPy on the row. All of these must compile too.
COMPUTING = {
    "computed outside": computing("twice * x[0]", "twice = gain * 2"),
    "first call fills in": computing("if not hasattr(box, 'n'): box.n = x[0]\nbox.n * x[1]"),
    "unpacking": computing("first, *rest = x\nfirst * rest[1]"),
    "dict unpacking": computing("d = {**each for each in [{0: x[0]}, {1: x[1]}]}\nd[0] - d[1]")
    if sys.version_info >= (3, 15)
    else computing("d = {**{0: x[0]}, **{1: x[1]}}\nd[0] - d[1]"),
    "named weights": computing("sum(d[k] * v for k, v in zip(d, x))", "d = dict(a=gain, b=Value(2), c=Value(-1))"),
    "recursion": computing("down(x[0], 40)", "def down(h, n): return down((gain * h).sin(), n - 1) if n else h"),
    "max with a default": computing("max((v for v in x if v < 0), default=-1)"),
    "max after isinstance": computing(
        "assert isinstance(x, np.ndarray)\nsum(max(0, gain * v - i / 9) for i in range(9) for v in x)"
    ),
    "caught division": computing("try: y = 1 / x[0]\nexcept ZeroDivisionError: y = 9\ny", "X = [[2.0], [0.0], [4.0]]"),
    "finally": computing("try: y = x[0]\nfinally: pass\ny"),
    "two errors caught": computing("try: y = x[7]\nexcept KeyError, IndexError: y = x[1]\ny"),
    "math on a constant": computing("x[0] * math.sqrt(len(x))"),
    "isnan": computing("np.where(np.isnan(x), 1, x).sum()"),
    "asarray": computing("np.asarray(x)[1]"),
    "concatenate": computing("np.concatenate([[2.0], x]).prod() + np.r_[x, 1].sum()"),
    "standardising": computing("((x - x.mean()) / x.std())[2]"),
    "argmax": computing("x[x.argmax()]"),
    "assigning by a mask": computing("y = x.copy()\ny[y > 0] = 1\ny.sum()"),
    "one-hot": computing("np.eye(5)[x[1]] @ np.arange(5)", WHOLE.format(5)),
    "softmax": computing("e = np.exp(gain * x - (gain * x).max())\n(e / e.sum())[1]"),
    "einsum": computing("np.einsum('i,i->', x, x)"),
    "powers": computing("np.square(x)[0] + np.power(abs(x), 2.5)[1] + np.sign(x[2])"),
    "expit": computing("expit(x[0])", "from scipy.special import expit"),
    "wrapping in Value": computing("sum(v if isinstance(v, Value) else Value(v) for v in x)"),
    "product": computing("math.prod(x)"),
    "reduce": computing("functools.reduce(lambda h, v: (gain * h - v).tanh(), x, 1)"),
    "heap": computing("heapq.nsmallest(2, x)[1]"),
    "walrus": computing("h if (h := gain * x[1]) < 0 else h / 2"),
    "any": computing("x[0] if any(v < -1 for v in x) else sum(v < 0 for v in x)"),
    "match on a number": computing("match x[0]:\n    case 0 | 1: y = x[1]\n    case _: y = 7\ny", WHOLE.format(4)),
    "local objects": computing("r = dataclasses.replace(R(x[0]), b=x[1])\nr.a * r.b", RECORD.format("")),
    "local defaultdict": computing("d = collections.defaultdict(int)\nfor i in 0, 1, 0: d[i] += x[i]\nd[0] * d[1]"),
    "silent logger": computing("log.debug('%s', x)\nx[0]", "log = logging.getLogger('quiet')"),
    "print that is off": computing("if LOUD: print(time.time())\nx[0]", "LOUD = False"),
    "constant is True": computing("x[0] if on is True else x[1]", "on = True"),
    "annotations": computing("def g(v: Row) -> float: return v[0]\ntyping.cast(float, g(x))", "type Row = list[float]"),
    "fraction": computing("x[0] * float(fractions.Fraction(2, 7))"),
    "divmod": computing("sum(divmod(x[0], 0.3))"),
    "series": computing("(x * s.values).sum()", "s = pd.Series([1.0, 2.0, 3.0])"),
    "unused generator": computing("x[0] * d['n']", "d = {'n': 2, 'generator': np.random.RandomState(0)}"),
    "slices": computing("(x[::-1] - x)[:2].sum()"),
    "copy of the row": computing("y = list(x)\ny.insert(0, 1)\ny.reverse()\ny[0]"),
    "set of the row": computing("len(set(x))", WHOLE.format(2)),
    "bytes": computing("(x / 255).sum()", "X = np.arange(210, 246, dtype=np.uint8).reshape(12, 3)"),
    "whole numbers": computing("x[0] // 3 + x[1] % 3 + (x[2] & 2)", "X = np.arange(-18, 18).reshape(12, 3)"),
    "autograd.normal": computing("x[0] + autograd.normal(rng) * (x[1] > 0 or 2)", "rng = np.random.default_rng(0)"),
}

# These have effects, or do what no trace can follow. They may run in Python, but must give what it does.
OTHERS = {
    "counter": computing("global n\nn += 1\nn * x[0]", "n = 0"),
    "unread counter": computing("box.n += 1\nx[0]", "box.n = 0"),
    "running mean": computing("box.n = (box.n + x[0]) / 2\nx[0] - box.n", "box.n = 0.0"),
    "detached running mean": computing("box.n = (0.9 * box.n + 0.1 * gain * x[0]).detach()\nbox.n", "box.n = 0.0"),
    "running maximum": computing("if x[0] > box.n: box.n = x[0]\nbox.n", "box.n = 0.5"),
    "running maximum by max": computing("box.n = max(box.n, x[0])\nbox.n", "box.n = np.float64(0.5)"),
    "count that adds 0 at first": computing("box.n += x[0] > 1\nbox.n", "box.n = 0\nX = [[0.0], [2.0], [0.0], [3.0]]"),
    "rare change of a weight": computing("if x[0] < -0.5: gain.data += 1\nx[1]"),
    "rare effect between draws": computing(
        "y = autograd.uniform(rng)\nif x[0] < -0.5: box.n += 1\ny + box.n", "box.n = 0\nrng = np.random.default_rng(0)"
    ),
    "stored activation": computing("box.h = gain * x[0]\nbox.h.sin()"),
    "stored row": computing("box.row = x\nx[0]"),
    "log": computing("seen.append(x[0])\nx[1]", "seen = []"),
    "memo": computing("memo.setdefault(x[0], len(memo))", "memo = {}\n" + WHOLE.format(4)),
    "cached on the argument": computing("square(x[0])", "square = functools.cache(lambda v: v * v)"),
    "rotated keys": computing("key = next(iter(d))\nd[key] = d.pop(key)\nkey * x[0]", "d = {1: 0, 2: 0, 3: 0}"),
    "changed argument": computing("x[0] += 1\nx[0]"),
    "changed list argument": computing("x[0] += 1\nx[0]", "X = X.tolist()"),
    "changed float32 argument": computing("x[0] += 1\nx[0]", "X = X.round().astype(np.float32)"),
    "argument clipped in place": computing("np.minimum(x, 1, out=x)\nx[0]"),
    "iterator": computing("for n in ticks: break\nn * x[0]", "ticks = itertools.count(1)"),
    "generator": computing("next(ticks) * x[0]", "ticks = (n for n in range(1, 9999))"),
    "random": computing("x[0] + rng.gauss()", "rng = random.Random(1)"),
    "random by map": computing("x[0] + sum(map(rng.getrandbits, [4]))", "rng = random.Random(1)"),
    "random in a constructor": computing(
        "C().n * x[0]", "rng = random.Random(1)\nclass C:\n    def __init__(self): self.n = rng.random()"
    ),
    "random in SciPy": computing(
        "x[0] + norm.rvs(random_state=rng)", "from scipy.stats import norm\nrng = np.random.default_rng(1)"
    ),
    "random in pandas": computing(
        "x[0] * s.sample(random_state=rng).item()", "s = pd.Series(range(9))\nrng = np.random.default_rng(1)"
    ),
    "globals()": reading("n = 2", "globals()['n']", "n = 3"),
    "spline": reading(
        "from scipy.interpolate import CubicSpline\ns = CubicSpline([0, 1, 3], [1, 0, 2])", "float(s(2))", "s.c += 1"
    ),
    "SciPy on a constant": computing("x[0] * norm.cdf(0.3)", "from scipy.stats import norm"),
    "scikit-learn": computing("scaler.transform([x])[0, 1]", SCALER),
    "array of a number and the row": computing("np.sin(np.array([2, x[0]])).sum()"),
    "filling zeros": computing("z = np.zeros(2)\nz[1] = x[0]\nz.sum()"),
    "rounding": computing("np.round(x, 2).sum()"),
    "fft": computing("abs(np.fft.fft(x))[1]"),
    "float32": computing("x.astype(np.float32)[1]"),
    "float()": computing("float(x[1])"),
    "statistics": computing("statistics.fmean(x) + statistics.mean(x)"),
    "sorting": computing("sorted(x)[4]", "X = np.random.default_rng(1).normal(size=(140, 9))"),
    "many keys": computing("v[x[0]]", "X = np.arange(140)[:, None]\nv = [Value(i) for i in range(140)]"),
    "scaling plain numbers": computing("(x if isinstance(x[0], Value) else x / 255).sum()", "X[0] = 0"),
    "is True": computing("2 if (x[0] > 0) is True else 3", "X = [[-1.0], [1.0], [-2.0]]"),
}

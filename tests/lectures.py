"""Lecture examples with vectors in them. Each ends on a loss `L`, and is run as a script of its own."""

import linecache

SET_UP = """
import numpy as np
import autograd as ag, nn, viz
from autograd import Value, array, dot
def numbers(*shape): return (np.random.default_rng(sum(shape) + len(shape)).normal(size=shape) * 0.6).round(2)
def values(*shape): return array(numbers(*shape)).tolist()
"""

LECTURES = {
    "two layers": """
x = np.array([1, -2, 0.5])
W1, b1, W2 = array(numbers(4, 3)), array(np.zeros(4)), array(numbers(2, 4))
z = W1 @ x + b1
h = np.tanh(z)
s = W2 @ h
L = nn.cross_entropy(s, 0)""",
    "batch norm in lists": """
x = [Value(v) for v in (1, 2, 4, 7)]
gamma, beta, t = Value(1.5), Value(0.5), [0, 1, 1, 3]
mu = sum(x) / 4
var = sum((v - mu) ** 2 for v in x) / 4
xhat = [(v - mu) / var**0.5 for v in x]
y = [gamma * v + beta for v in xhat]
L = sum((a - b) ** 2 for a, b in zip(y, t))""",
    "convolution": """
k, x = values(3), values(5)
y = [dot(k, x[i : i + 3]) for i in range(3)]
L = dot(y, y)""",
    "softmax on a batch": """
X, W, b = numbers(4, 2), array(numbers(3, 2)), array(numbers(3))
scores = X @ W.T + b
e = np.exp(scores)
probs = e / e.sum(axis=1, keepdims=True)
L = -np.log(probs[range(4), [0, 2, 1, 0]]).mean()""",
    "logistic regression": """
X, y, lam = numbers(5, 3), np.array([1.0, -1, 1, 1, -1]), 0.1
w = array(numbers(3))
margin = y * (X @ w)
L = np.logaddexp(0, -margin).mean() + lam * (w @ w)""",
    "residual block": """
x = values(3)
first, second = nn.Layer(3, 3, "tanh", seed=0), nn.Layer(3, 3, None, seed=1)
h = first(x)
r = second(h)
y = [a + b for a, b in zip(x, r)]
L = dot(y, y)""",
    "attention": """
X = numbers(3, 2)
Wq, Wk, Wv = array(numbers(2, 2)), array(-numbers(2, 2).T), array(np.eye(2))
Q = X @ Wq
K = X @ Wk
V = X @ Wv
A = ag.softmax(Q @ K.T, axis=1)
L = (A @ V).sum()""",
    "digits": """
image = numbers(16, 16)
W = array(numbers(10, 256) / 8)
s = W @ image.ravel()
L = nn.cross_entropy(s, 3)""",
    "product in loops": """
W, x, t = values(2, 3), values(3), [1.0, 0.0]
h = [ag.sigmoid(sum(w * v for w, v in zip(row, x))) for row in W]
L = nn.mse(h, t)""",
}


def run(code, then):
    """The result of the expression `then`, after a lecture and its backward pass."""
    source = f"{SET_UP}{code}\nL.backward()\nfound = {then}\n"
    name, variables = f"<lecture {hash(source)}>", {"__name__": "__main__"}
    linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
    exec(compile(source, name, "exec"), variables)
    return variables["found"]

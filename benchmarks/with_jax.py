"""JAX's entries: a whole epoch in `lax.scan`, or one jitted step at a time."""

from typing import Any

import jax
import jax.numpy as jnp
import work
from transformer import DIGITS, HEADS, WIDTH
from work import Entry

jax.config.update("jax_enable_x64", True)


def linear(p: Any, name: str, x: Any) -> Any:
    return x @ p[f"{name}.weight"] + p[f"{name}.bias"]


def mlp(p: Any, x: Any, activation: Any) -> Any:
    for i in range(len(p) // 2 - 1):
        x = activation(linear(p, f"layers.{i}", x))
    return linear(p, f"layers.{len(p) // 2 - 1}", x)


def rnn(p: Any, x: Any) -> Any:
    memory = jnp.zeros((len(x), len(p["readout.w"])))
    for t in range(x.shape[1]):
        memory = jnp.tanh(linear(p, "cell.mix", jnp.concatenate([x[:, t : t + 1], memory], 1)))
    return memory @ p["readout.w"] + p["readout.b"]


def transformer(p: Any, tokens: Any) -> Any:
    def norm(name: str, x: Any) -> Any:
        centred = x - x.mean(-1, keepdims=True)
        return (
            centred * jax.lax.rsqrt((centred**2).mean(-1, keepdims=True) + 1e-5) * p[f"{name}.weight"]
            + p[f"{name}.bias"]
        )

    def heads(name: str, x: Any) -> Any:
        return linear(p, f"attention.{name}", x).reshape(*x.shape[:2], HEADS, -1)

    x = p["token.weight"][tokens] + p["position.weight"]
    h = norm("norm1", x)
    scores = jnp.einsum("bqhd,bkhd->bhqk", heads("query", h[:, DIGITS - 1 :]), heads("key", h)) / (WIDTH / HEADS) ** 0.5
    weights = jax.nn.softmax(jnp.where(jnp.tri(DIGITS, 2 * DIGITS - 1, DIGITS - 1), scores, -jnp.inf))
    blend = jnp.einsum("bhqk,bkhd->bqhd", weights, heads("value", h)).reshape(len(x), DIGITS, WIDTH)
    x = x[:, DIGITS - 1 :] + linear(p, "attention.out", blend)
    x = x + linear(p, "mlp.layers.1", jax.nn.relu(linear(p, "mlp.layers.0", norm("norm2", x))))
    return linear(p, "head", x)


def _training(name: str) -> tuple[Any, Any, Any]:
    """The first state, the step, and the batches."""
    task = work.training(name)
    # Transposed, as JAX's own libraries store a dense layer.
    p = {
        key: jnp.array(array if key.startswith(("token", "position")) else array.T)
        for key, array in task.model.state_dict().items()
    }
    forward = {"rnn": rnn, "transformer": transformer}.get(task.kind) or (
        lambda p, x: mlp(p, x, getattr(jax.nn, task.kind))
    )

    def loss(p: Any, X: Any, y: Any) -> Any:
        if task.classifies:
            return -jnp.take_along_axis(jax.nn.log_softmax(forward(p, X)), y[..., None], -1).mean()
        return ((forward(p, X).ravel() - y) ** 2).mean()

    def step(state: Any, batch: Any) -> Any:
        p, m, v, t = state
        value, g = jax.value_and_grad(loss)(p, *batch)
        m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
        v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, g)
        size = jnp.sqrt(1 - 0.999**t)
        rate = 1e-3 * size / (1 - 0.9**t)
        return (jax.tree.map(lambda p, m, v: p - rate * m / (jnp.sqrt(v) + 1e-8 * size), p, m, v), m, v, t + 1), value

    batches = [jnp.array(a.reshape(work.BATCHES, task.batch, *a.shape[1:])) for a in (task.X, task.y)]
    return (p, jax.tree.map(jnp.zeros_like, p), jax.tree.map(jnp.zeros_like, p), jnp.float64(1)), step, batches


def fit(name: str) -> Entry:
    state, step, batches = _training(name)
    scan = jax.jit(lambda state, batches: jax.lax.scan(step, state, batches))

    def epoch() -> float:
        nonlocal state
        state, losses = scan(state, batches)
        return float(losses.__array__().mean())

    return Entry([epoch(), epoch()], epoch, work.BATCHES)


def own_loop(name: str) -> Entry:
    state, step, batches = _training(name)
    jitted, pairs = jax.jit(step), list(zip(*batches, strict=True))

    def epoch() -> float:
        nonlocal state
        losses = []
        for pair in pairs:
            state, loss = jitted(state, pair)
            losses.append(loss)
        return sum(map(float, losses)) / work.BATCHES

    return Entry([epoch(), epoch()], epoch, work.BATCHES)


def simulation(name: str) -> Entry:
    def last_angle(point: Any) -> Any:
        def step(state: Any, _: None) -> Any:
            return work.swing(state, point[0], point[1], jnp.sin), None

        return jax.lax.scan(step, (1.0, 0.0), length=work.SIMULATION_STEPS)[0][0]

    f, point = jax.jit(jax.value_and_grad(last_angle)), jnp.array(work.SIMULATION_POINT)
    value, slopes = f(point)
    return Entry([float(value), *slopes.tolist()], lambda: jax.block_until_ready(f(point)))

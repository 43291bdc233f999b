"""Judging a learning rate, by training briefly at it and at others."""

import copy
import math
from collections.abc import Iterator

from nn.diagnosis.findings import Finding
from nn.diagnosis.survey import Survey
from nn.training.batches import Batches
from nn.training.engine import Engine

_STEPS, _BATCH = 200, 32
_EDGE_BUDGET = {True: 300_000_000, False: 600_000}  # of one trial, by whether the model compiles


def learning_rate(survey: Survey) -> Iterator[Finding]:
    """A rate is blamed only if it learns next to nothing, and another rate learns well."""
    batch = min(_BATCH if survey.is_compiled else 8, survey.sample.count)
    steps = min(_STEPS, _EDGE_BUDGET[survey.is_compiled] * len(survey.runs) // max(survey.edges * batch, 1))
    if "lr" not in survey.optimizer.setting_names or survey.optimizer.has_computed_settings or steps < 10:
        return
    with survey.undoing():
        start, _ = survey.scores()
    given, ignorant = _try(survey, 1, steps, batch)
    if given < 0.7 * ignorant and given < 10 * start:
        return
    is_low = abs(given - start) < 0.1 * abs(start)
    factors = (0.1, 0.01, 1e-3, 1e-4, 1e-6) + ((1e2, 1e3, 1e4, 1e6) if is_low else ())
    best, ignorant, factor = min((*_try(survey, factor, steps, batch), factor) for factor in factors)
    if best < 0.6 * min(given, ignorant, start):
        rate, how = survey.optimizer.param_groups[0]["lr"], "high" if factor < 1 else "low"
        outcome = f"goes from {start:.3g} to {given:.3g}" if math.isfinite(given) else "diverges"
        yield Finding(
            f"learning rate too {how}", f"The learning rate, {rate:g}, is far too {how}.",
            f"In a trial of {steps} steps the loss {outcome}. At {rate * factor:g} it falls to {best:.3g}.",
            f"lr={rate * factor:g}.",
        )  # fmt: skip


def _try(survey: Survey, factor: float, steps: int, batch: int) -> tuple[float, float]:
    """The scores after some steps at a multiple of the learning rate."""
    optimizer = copy.deepcopy(survey.optimizer, {id(x): x for x in survey.parameters})
    for group, rate in [(group, group["lr"]) for group in optimizer.param_groups]:
        group["lr"] = rate * factor
    batches = Batches(survey.sample.count, batch, True, 0, 0, ())
    order, bounds = batches.next(-(-steps // batches.per_epoch))
    with survey.undoing():
        engine = Engine(survey.trainer, optimizer, survey.sample, batch, None)
        taken = len(engine.run(order, bounds[: steps + 1]))
        engine.store()
        scores = survey.scores()
    return scores if taken == steps and math.isfinite(scores[0]) else (math.inf, 0.0)

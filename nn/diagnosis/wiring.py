"""Checks on how a model is put together."""

import math
from collections.abc import Iterator

from autograd import Value
from autograd.graph import operands, serial
from nn.diagnosis.findings import Finding
from nn.diagnosis.survey import Survey, library_calls
from nn.parameters import by_layer, is_module

_RANGES = {"sigmoid": (0, 1), "tanh": (-1, 1), "sin": (-1, 1)} | dict.fromkeys(
    ["relu", "softplus", "exp"], (0, math.inf)
)


def unreached_parameters(survey: Survey) -> Iterator[Finding]:
    def count(lost: list[Value]) -> str:
        example = survey.name_of(lost[0])
        return f"{len(lost):,} of the {len(survey.parameters):,} parameters" + (
            f", such as {example}" if example else ""
        )

    trained = survey.optimizer.parameters
    lost = [x for x in trained if serial(x) not in survey.reached and not survey.gradients.get(x)]
    for cut in survey.cuts:
        if behind := [x for x in lost if serial(x) in cut.parameters]:
            yield Finding(
                "no gradient", f"No gradient reaches {count(behind)}.", f"It is cut off by {cut.how}.",
                "keep to Values and to ops that have a slope, such as sigmoid in place of a threshold.",
            ).at(cut.source)  # fmt: skip
            lost = [x for x in lost if serial(x) not in cut.parameters]
    # A row of a table, such as an embedding, may just not have come up in the sample.
    unused = set(lost) - survey.gradients.keys()
    layers = by_layer(survey.model).values() if is_module(survey.model) else []
    if idle := [x for layer in [*layers, trained] if unused.issuperset(layer) for x in layer]:
        yield Finding(
            "no gradient", f"No gradient reaches {count(list(dict.fromkeys(idle)))}.",
            f"The loss used none of them on {len(survey.runs)} rows.",
            "call that part in forward, and give the optimizer the parameters of this very model.",
        )  # fmt: skip


def squashed_logits(survey: Survey) -> Iterator[Finding]:
    for node in survey.runs[0].nodes:
        for loss in library_calls(node) & {"cross_entropy", "bce_with_logits"}:
            for x in node.inputs:
                calls = library_calls(x)
                squash = "softmax" if "softmax" in calls else x.op if x.op in ("sigmoid", "tanh", "relu") else None
                if squash and loss not in calls:
                    yield Finding(
                        "squashed logits", f"{loss} wants logits, but is given the result of a {squash}.",
                        "It makes the probabilities itself, so from these it can never be sure of an answer.",
                        f"leave out the last {squash}.",
                    ).at(survey.place_of(x))  # fmt: skip
                    return


def unreachable_targets(survey: Survey) -> Iterator[Finding]:
    """Looks for `output - target`, as every loss for regression has it."""
    for run in survey.runs:
        for node in run.nodes:
            inputs, numbers = operands(node)
            for output, target in zip(inputs, numbers[::-1], strict=True) if node.op == "sub" else ():
                if output is not None and output.op in _RANGES and target in run.targets:
                    low, high = _RANGES[output.op]
                    if not low - 0.25 <= target <= high + 0.25 and any(output is x for x in run.outputs):
                        yield Finding(
                            "output range", f"The output is a {output.op}, which cannot reach the targets.",
                            f"It stays between {low} and {high}, but the target of row {run.row} is {target:.4g}.",
                            "leave the last layer linear, or rescale the targets.",
                        ).at(survey.place_of(output))  # fmt: skip
                        return


def stacked_linear_layers(survey: Survey) -> Iterator[Finding]:
    """Counts the weighted sums in a row behind each node. A product that has not been summed yet is half of one."""
    nodes, depth = survey.runs[0].nodes, dict[Value | None, float]()
    for node in nodes:
        if weighted := survey.weighted_inputs(node):
            depth[node] = math.floor(min(depth.get(x, 0) for x in weighted)) + (1 if node.op == "dot" else 0.5)
        elif node.op in ("add", "sum"):
            terms = [depth.get(x, 0) for x in node.inputs if x not in survey.parameters] or [0]
            depth[node] = math.ceil(min(terms)) if len(terms) > 1 else terms[0]
    if second := [node for node in nodes if depth.get(node) == 2]:
        dots = [node for node in second if node.op == "dot"]
        middle = len(survey.weighted_inputs(dots[0]) or ()) if dots else math.inf
        first = max(len(survey.weighted_inputs(node) or ()) for node in nodes if depth.get(node) == 1)
        if middle >= min(first, len(dots)):  # a narrow linear layer is a bottleneck, as in an autoencoder
            yield Finding(
                "no nonlinearity", "Two layers have no nonlinearity between them.",
                "One weighted sum takes only other weighted sums, so together they can do no more than one layer.",
                "put an activation, such as relu or tanh, after the first.",
            ).at(survey.place_of(second[0]))  # fmt: skip

// The last act: one step of gradient descent, with the change in the loss as predicted and as it turns out.

import { aside, element, extent, format, heading, paragraph, signed, strong, sum, warning } from "#dom";
import { gradients, root, runForward, values } from "#graph";
import { nameOf, state } from "#state";

const descent = { rate: 0.1, losses: [], start: null };

export function forgetDescent() {
  Object.assign(descent, { losses: [], start: null });
}

function moved() {
  const numbers = values.slice();
  for (const weight of state.weights) numbers[weight] -= descent.rate * gradients[weight];
  return runForward(numbers);
}

function outcome() {
  const weights = [...state.weights];
  const [predicted, numbers] = [-descent.rate * sum(weights.map(weight => gradients[weight] ** 2)), moved()];
  const real = numbers[root] - values[root];
  const [first] = weights.toSorted((a, b) => Math.abs(gradients[b]) - Math.abs(gradients[a]));
  return [
    first !== undefined &&
      paragraph(
        `${nameOf(first)} ← ${format(values[first])} − ${format(descent.rate)} · ${signed(gradients[first])} = ${format(numbers[first])}`,
        weights.length > 1 ? `, and so for all ${weights.length.toLocaleString("en")} weights.` : "",
      ),
    paragraph(
      `The gradient predicts that ${nameOf(root)} changes by `,
      strong("predicted", format(predicted)),
      "; it changes by ",
      strong("actual", format(real)),
      ".",
    ),
    !(real <= 0) && warning("The step overshoots: η is too large for this curve."),
  ];
}

function takeStep() {
  descent.start ??= values.slice();
  descent.losses.push(values[root]);
  state.actions.assign(moved());
  document.getElementById("again").focus();
}

function startOver() {
  const { start } = descent;
  forgetDescent();
  state.actions.assign(start);
}

function lossCurve() {
  const losses = [...descent.losses, values[root]].filter(Number.isFinite);
  const [low, high] = extent(losses);
  const points = losses.map(
    (loss, i) => `${(100 * i) / Math.max(losses.length - 1, 1)},${30 - (30 * (loss - low)) / (high - low || 1)}`,
  );
  return element(
    "svg",
    {
      id: "descent",
      viewBox: "0 0 100 30",
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": `${nameOf(root)} at each step so far`,
    },
    element("polyline", { class: "curve", points: points.join(" ") }),
  );
}

export function tellUpdate() {
  const shown = element("output", {}, format(descent.rate, 2));
  const result = element("div", {}, outcome());
  const slider = element("input", {
    id: "rate",
    type: "range",
    min: -5,
    max: 2,
    step: 0.05,
    value: Math.log10(descent.rate),
    "aria-label": "The learning rate η",
  });
  slider.addEventListener("input", () => {
    shown.value = descent.rate = Number(format(10 ** slider.value, 2));
    result.replaceChildren(...outcome().filter(Boolean));
  });
  const hasStepped = descent.losses.length > 0;
  return [
    heading("The update: w ← w − η · grad"),
    element("div", { class: "controls" }, "η", slider, shown),
    element(
      "div",
      { class: "controls" },
      element("button", { id: "again", class: "primary", onclick: takeStep }, hasStepped ? "Again" : "Take the step"),
      hasStepped && [
        element("button", { onclick: startOver }, "Start over"),
        lossCurve(),
        `${nameOf(root)} ${format(values[root])}`,
      ],
    ),
    result,
    !state.weights.size && aside("Click an input, and tick “weight”."),
  ];
}

// The quiz: each number is hidden until it has been tried twice, or got right.

import { aside, element, format, link, paragraph, parse } from "#dom";
import { applyOp, contributionOf, gradients, kindOf, locals, operandsOf, targetOf, values } from "#graph";
import { now, state } from "#state";

export const quiz = { isOn: false, tries: new Map(), verdicts: new Map() };

const asShown = x => (Number.isFinite(x) ? Number(format(x)) : x);

/** The right answers at this moment: the exact one, and the one that follows from the rounded numbers on the screen. */
function answers() {
  const { kind, node, edge } = now();
  if (kind === "edge") return [contributionOf(edge), asShown(gradients[targetOf[edge]]) * asShown(locals[edge])];
  return kind === "forward" && !kindOf(node).is.includes("…")
    ? [values[node], applyOp(node, operandsOf(node).map(asShown))]
    : [];
}

export const isAsking = () => quiz.isOn && answers().length > 0 && !quiz.verdicts.has(state.at);

export function retake() {
  quiz.tries.clear();
  quiz.verdicts.clear();
}

function judge(look, words) {
  quiz.verdicts.set(state.at, { look, words });
  state.actions.render();
  document.getElementById("next").focus();
}

function quizForm() {
  const guess = element("input", {
    id: "guess",
    type: "text",
    autocomplete: "off",
    "aria-label": "Your answer",
    placeholder: "your answer",
  });
  const hint = element("span", { id: "hint", class: "wrong", role: "status" });
  const check = () => {
    const typed = parse(guess.value);
    const isClose = truth =>
      Object.is(typed, truth) || (Number.isFinite(truth) && Math.abs(typed - truth) <= 0.02 * Math.abs(truth) + 1e-300);
    const tries = (quiz.tries.get(state.at) ?? 0) + (typed !== undefined);
    quiz.tries.set(state.at, tries);
    if (typed === undefined) hint.textContent = "Type a number, such as -0.25 or 1/3.";
    else if (answers().some(isClose)) judge("right", "Right.");
    else if (tries > 1) judge("wrong", `Not quite: you said ${format(typed)}.`);
    else hint.textContent = "Not quite. Try once more.";
    guess.select();
  };
  guess.addEventListener("keydown", event => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    check();
  });
  return element(
    "div",
    { class: "controls" },
    guess,
    element("button", { id: "check", onclick: check }, "Check"),
    element("button", { onclick: () => judge("quiet", "Shown without an answer.") }, "Show me"),
    hint,
  );
}

export function quizWords() {
  const verdict = quiz.isOn && quiz.verdicts.get(state.at);
  return isAsking() ? quizForm() : verdict && element("p", { class: verdict.look, id: "verdict" }, verdict.words);
}

export function scoreWords() {
  const right = [...quiz.verdicts.values()].filter(({ look }) => look === "right").length;
  return [
    paragraph(
      element("strong", { id: "score" }, `Score: ${right} of ${quiz.verdicts.size}. `),
      link("Retake", state.actions.retake),
    ),
    aside("Turn the quiz off to see why a gradient is what it is, or to change a number."),
  ];
}

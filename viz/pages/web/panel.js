// The words for each kind of moment.

import { aside, element, format, heading, link, paragraph, plural, range, signed, strong, tableRow } from "#dom";
import {
  contributionOf,
  edgesInto,
  gradients,
  inNumbers,
  inSymbols,
  kindOf,
  leafCount,
  locals,
  root,
  ruleOf,
  sourceOf,
  tangents,
  targetOf,
  values,
} from "#graph";
import { faultWords, zeroWords } from "#causes";
import { isAsking, quizWords } from "#quiz";
import { resultsOf } from "#screens";
import { nameOf, partialOf, received, state } from "#state";
import { tellUpdate } from "#update";
import { listOf } from "#why";

const maths = (...parts) => element("p", { class: "maths" }, ...parts);
const answer = x => element("span", { class: "answer", id: "answer" }, isAsking() ? "?" : format(x));
const definition = node => `${nameOf(node)} = ${inSymbols(kindOf(node).is, node, nameOf)}`;
const passWords = () =>
  aside(
    `For all ${plural(leafCount, "input")}, reverse mode takes 1 pass, and forward mode ${plural(leafCount, "pass")}.`,
  );
const PASSES = { forward: "Forward", backward: "Backward", tangent: "Tangents" };

export const tell = {
  start: () => [
    heading(`How does ${nameOf(root)} depend on each value?`),
    paragraph(
      "The forward pass computes each value from its inputs. The backward pass then carries the gradient " +
        `from ${nameOf(root)} back along every edge, by the chain rule.`,
    ),
    element(
      "p",
      { class: "quiet keys" },
      "Step with the arrow keys or a clicker. S skips a box, P plays, + and − zoom, and F fits.",
    ),
  ],

  enter: ({ part, pass }) => [
    heading(`${PASSES[pass]}: into ${part.title}`),
    paragraph(
      `It has ${plural(part.stop - part.start, "op")} and ${plural(resultsOf(part).length, "result")}. Next goes inside; `,
      link("Skip", state.actions.skip),
      " goes past.",
    ),
    pass === "backward" && listOf(resultsOf(part), "gradient so far", node => format(received(node).total ?? 0)),
  ],

  leave: ({ part, pass }) => [
    heading(`${PASSES[pass]}: through ${part.title}`),
    pass === "backward"
      ? paragraph("It has passed its gradient on to everything that it took.")
      : listOf(resultsOf(part), pass === "forward" ? "value" : "tangent", node =>
          format((pass === "forward" ? values : tangents)[node]),
        ),
  ],

  forward: ({ node }) => [
    heading(`Forward: compute ${nameOf(node)}`),
    maths(definition(node)),
    maths(`${nameOf(node)} = ${inNumbers(kindOf(node).is, node)} = `, answer(values[node])),
    quizWords(),
  ],

  seed: ({ pass }) =>
    pass === "tangent"
      ? [
          heading(`Forward mode, by ${nameOf(state.by)}`),
          maths(`${partialOf(state.by, state.by)} = `, answer(1)),
          paragraph(
            "Each value now gets its tangent: its derivative with respect to this one input. Click another input to choose it.",
          ),
          passWords(),
        ]
      : [
          heading("The backward pass begins"),
          maths(`${partialOf(root, root)} = `, answer(1)),
          paragraph(
            `Nudge ${nameOf(root)}, and ${nameOf(root)} moves by just as much. Every other gradient follows from this one.`,
          ),
          faultWords(),
        ],

  tangent({ node }) {
    const terms = edgesInto(node)
      .filter(edge => tangents[sourceOf[edge]] !== 0)
      .map(edge => `${signed(locals[edge])} × ${signed(tangents[sourceOf[edge]])}`);
    return [
      heading(`Tangents: ${nameOf(node)}`),
      paragraph(`${definition(node)}. Each input adds its local derivative × its tangent.`),
      maths(
        `${partialOf(node, state.by)} = ${terms.length && terms.length < 12 ? `${terms.join(" + ")} = ` : ""}`,
        answer(tangents[node]),
      ),
    ];
  },

  edge({ node, edge }) {
    const [input, rule] = [sourceOf[edge], ruleOf(edge)];
    const spellings = [...new Set([inSymbols(rule, node, nameOf), inNumbers(rule, node), format(locals[edge])])].filter(
      Boolean,
    );
    // In x · x each edge carries only its own part of the derivative with respect to x.
    const twins = edgesInto(node).filter(other => sourceOf[other] === input);
    const symbol = partialOf(node, input) + (twins.length > 1 ? ` (use ${twins.indexOf(edge) + 1})` : "");
    const joint =
      twins.length > 1 ? ` takes ${nameOf(input)} ${twins.length} times, and the parts add. This part is` : ", so";
    return [
      heading(`Backward: from ${nameOf(node)} to ${nameOf(input)}`),
      element(
        "p",
        { id: "rule" },
        `${kindOf(node).inputs > 8 ? `${nameOf(node)} is a ${kindOf(node).op}` : definition(node)}${joint} ${symbol} = ${spellings.join(" = ")}`,
      ),
      element(
        "table",
        { class: "chain" },
        element(
          "tr",
          { class: "quiet" },
          ["upstream", "", "local", "", "contribution"].map(words => element("td", {}, words)),
        ),
        tableRow([
          element("span", { id: "upstream" }, format(gradients[node])),
          "×",
          element("span", { id: "local" }, format(locals[edge])),
          "=",
          answer(contributionOf(edge)),
        ]),
      ),
      quizWords(),
      !isAsking() && runningTotal(input, edge),
    ];
  },

  end({ pass }) {
    if (pass === "tangent")
      return [
        heading("Done: one derivative"),
        maths(`${partialOf(root, state.by)} = `, answer(tangents[root])),
        faultWords(),
        passWords(),
      ];
    const leaves = range(0, leafCount).sort((a, b) => Math.abs(gradients[b]) - Math.abs(gradients[a]));
    const stopped =
      leaves.find(node => gradients[node] === 0 && state.weights.has(node)) ??
      leaves.find(node => gradients[node] === 0);
    const [fault, zero] = [faultWords(), stopped !== undefined && zeroWords(stopped)];
    return [
      heading(
        fault
          ? "Done, but something is not finite"
          : zero
            ? "Done, but a gradient is 0"
            : "Done: every gradient is complete",
      ),
      fault,
      zero && paragraph(zero),
      listOf(leaves, "gradient, largest first", node => format(gradients[node])),
      passWords(),
    ];
  },

  update: tellUpdate,
};

/** The sum so far; and, for a value with several uses, why it must wait for all of them. */
function runningTotal(node, edge) {
  const [name, { done, waiting, total }] = [nameOf(node), received(node)];
  const count = done.length + waiting.length;
  if (count === 1)
    return paragraph(`${name} has only this use, so its gradient is `, strong("total", format(total)), ".");
  const users = [...new Set(waiting.map(each => nameOf(targetOf[each])))];
  const names = users.slice(0, 3).join(", ") + (users.length > 3 ? " and others" : "");
  const wait =
    node >= leafCount
      ? `Whatever it passes on is multiplied by its whole gradient, so it waits for ${names}.`
      : `It is not complete until it hears from ${names}.`;
  return [
    paragraph(
      `Running total of ${name}: ${format(received(node, state.at - 1).total ?? 0)} + ${signed(contributionOf(edge))} = `,
      strong("total", format(total)),
      ` (${done.length} of ${count} uses)`,
    ),
    element(
      "p",
      { class: "quiet", id: "waiting" },
      waiting.length
        ? `${name} is used ${count} times, so a nudge to it reaches ${nameOf(root)} through each use, and the effects add. ${wait}`
        : `All ${count} uses have reported, so the gradient of ${name} is complete.`,
    ),
  ];
}

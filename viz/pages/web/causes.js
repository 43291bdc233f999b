// Why a number is NaN or zero, and what the page cannot follow.

import { generated } from "#generated";
import { data, format, range, warning } from "#dom";
import {
  contributionOf,
  edgesInto,
  fullName,
  gradients,
  inNumbers,
  kindOf,
  leafCount,
  lineOf,
  locals,
  nodeCount,
  operandsOf,
  root,
  sourceOf,
  targetOf,
  usesOf,
  values,
} from "#graph";

/** Where a NaN or an infinity that reaches the root began. A branch that was discarded has slope 0, and is passed over. */
export function firstFault() {
  if (Number.isFinite(values[root])) return -1;
  for (let node = root; ;) {
    const spoiled = edgesInto(node).filter(edge => !Number.isFinite(values[sourceOf[edge]]));
    const edge = spoiled.find(each => locals[each] !== 0) ?? spoiled[0];
    if (edge === undefined) return node;
    node = sourceOf[edge];
  }
}

export function faultWords() {
  const node = firstFault();
  if (node >= leafCount) {
    const isDomain = Number.isNaN(values[node]) || operandsOf(node).includes(0);
    return warning(
      `${fullName(root)} is ${format(values[root])} because ${inNumbers(kindOf(node).is, node)} is ${format(values[node])}, ` +
        `on ${lineOf(node)}: ${isDomain ? `that is outside the domain of ${kindOf(node).op}` : "it overflows"}.`,
    );
  }
  if (node >= 0)
    return warning(
      `${fullName(root)} is ${format(values[root])} because ${fullName(node)} is ${format(values[node])}.`,
    );
  const edge = locals.findLastIndex((_, each) => sourceOf[each] >= 0 && !Number.isFinite(contributionOf(each)));
  return (
    edge >= 0 &&
    warning(
      `A gradient is not finite, because the slope of ${kindOf(targetOf[edge]).op} is ${format(locals[edge])} on ${lineOf(targetOf[edge])}.`,
    )
  );
}

/** If a node's gradient is 0, the op that stops it. */
export function zeroWords(node) {
  const waiting = new Set(gradients[node] === 0 ? [node] : []);
  for (const each of waiting) {
    for (const edge of usesOf(each)) {
      const user = targetOf[edge];
      if (gradients[user] === 0) waiting.add(user);
      else if (locals[edge] === 0) {
        return `The gradient of ${fullName(node)} is 0 because ${inNumbers(kindOf(user).is, user)}, on ${lineOf(user)}, has slope 0 there.`;
      }
    }
  }
  return "";
}

function holds(formula) {
  if (typeof formula !== "object") return Number(formula);
  return "node" in formula ? values[formula.node] : generated[formula.functions](formula.inputs.map(holds));
}

/** What is no longer as Python would have it, now that leaves have changed. */
export function caveats() {
  const turned = data.branches.find(([, outcome, formula]) => (holds(formula) !== 0) !== outcome);
  const stuck = Object.keys(data.fixed)
    .map(Number)
    .find(node =>
      operandsOf(node).some((x, i) => Math.abs(x - Number(data.fixed[node].inputs[i])) > 1e-9 * Math.abs(x)),
    );
  return [
    turned &&
      warning(
        `With these numbers the program would take another branch on line ${turned[0]}. This graph is still the one that it took.`,
      ),
    stuck &&
      warning(
        `Only Python can run the op ${kindOf(stuck).op}, so ${fullName(stuck)} and its partials are fixed at their first numbers.`,
      ),
  ];
}

/** What is wrong with the rule of a custom op between a node and the root, if anything. */
export function wrongRuleAfter(node) {
  const reached = new Set([node]);
  for (const each of range(node, nodeCount))
    if (reached.has(each)) usesOf(each).forEach(edge => reached.add(targetOf[edge]));
  const later = [...reached].filter(each => each > node);
  const wrong = Object.keys(data.wrong).find(each => later.some(user => kindOf(user).op === kindOf(each).op));
  return wrong && `${data.wrong[wrong]} (${lineOf(wrong)})`;
}

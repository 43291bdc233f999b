// The graph and its live numbers. Each op's value and partials come from Python, in `generated`.

import { generated } from "#generated";
import { data, range, signed, format } from "#dom";

export const leafCount = data.leaves.length;
export const nodeCount = leafCount + data.kindOf.length;
export const root = nodeCount - 1;

// An edge is one operand of one node. Its source is a node; or, below zero, a plain number.
export const sourceOf = Int32Array.from(data.args);
export const targetOf = new Int32Array(sourceOf.length);
const firstEdge = new Int32Array(nodeCount + 1);
const uses = range(0, nodeCount).map(() => []);
export const kindOf = node => data.kinds[data.kindOf[node - leafCount]];
for (let node = leafCount; node < nodeCount; node++) {
  firstEdge[node + 1] = firstEdge[node] + kindOf(node).inputs;
  for (let edge = firstEdge[node]; edge < firstEdge[node + 1]; edge++) {
    sourceOf[edge] += edge ? sourceOf[edge - 1] : 0;
    targetOf[edge] = node;
    uses[sourceOf[edge]]?.push(edge);
  }
}

const operandEdges = node => range(firstEdge[node], firstEdge[node + 1]);
export const edgesInto = node => operandEdges(node).filter(edge => sourceOf[edge] >= 0);
export const usesOf = node => uses[node];

export const values = new Float64Array(nodeCount);
export const gradients = new Float64Array(nodeCount);
export const tangents = new Float64Array(nodeCount);
export const locals = new Float64Array(sourceOf.length);
values.set(data.leaves.map(Number));

const constants = data.constants.map(Number);
const operand = (numbers, edge) =>
  edge in data.pinned
    ? Number(data.pinned[edge])
    : sourceOf[edge] < 0
      ? constants[-1 - sourceOf[edge]]
      : numbers[sourceOf[edge]];

export function operandsOf(node, numbers = values) {
  const found = [];
  for (let edge = firstEdge[node]; edge < firstEdge[node + 1]; edge++) found.push(operand(numbers, edge));
  return found;
}

export const times = (a, b) => (a === 0 || b === 0 ? 0 : a * b);
export const contributionOf = edge => times(gradients[targetOf[edge]], locals[edge]);

/** A node's op on some operands. One that only Python can run keeps its value; or, `nudged`, moves as it was measured to. */
export function applyOp(node, x, nudged = false) {
  const fixed = data.fixed[node];
  if (!fixed) return generated[kindOf(node).functions](x);
  const moves = nudged ? x.map((number, i) => times(number - operandsOf(node)[i], Number(fixed.measured[i]))) : [];
  return moves.reduce((a, b) => a + b, Number(fixed.value));
}

/** Fill in the computed values that come after the node `from`. */
export function runForward(numbers, from = 0, nudged = false) {
  for (let node = Math.max(leafCount, from + 1); node < nodeCount; node++)
    numbers[node] = applyOp(node, operandsOf(node, numbers), nudged);
  return numbers;
}

/** Both passes, after a leaf has changed; and forward mode by the node `by`. */
export function recompute(by) {
  runForward(values);
  gradients.fill(0)[root] = tangents.fill(0)[by] = 1;
  for (let node = leafCount; node < nodeCount; node++) {
    locals.set(
      data.fixed[node]?.partials.map(Number) ?? generated[kindOf(node).functions + 1](operandsOf(node), values[node]),
      firstEdge[node],
    );
  }
  for (let edge = 0; edge < sourceOf.length; edge++) {
    if (sourceOf[edge] >= 0) tangents[targetOf[edge]] += times(tangents[sourceOf[edge]], locals[edge]);
    const back = sourceOf.length - 1 - edge;
    if (sourceOf[back] >= 0) gradients[sourceOf[back]] += contributionOf(back);
  }
}

export const fullName = node =>
  data.names[node] || (node === root ? "out" : node < leafCount ? `in${node + 1}` : `v${node - leafCount + 1}`);
export const lineOf = node => `line ${data.sites[data.siteOf[node]][0]}`;

function written(template, node, term) {
  const edges = operandEdges(node);
  return template.replace(/⟦(\d+)⟧/g, (_, i) =>
    i < edges.length ? term(sourceOf[edges[i]], operand(values, edges[i])) : term(node, values[node]),
  );
}

/** A formula of a node, in names or in numbers. */
export const inSymbols = (template, node, name) =>
  written(template, node, (source, x) => (source < 0 ? signed(x) : name(source)));
export const inNumbers = (template, node) =>
  written(template, node, (_, x) => (/^(\w+\()?⟦\d+⟧\)?$/.test(template) ? format(x) : signed(x)));
export const ruleOf = edge => kindOf(targetOf[edge]).rules[edge - firstEdge[targetOf[edge]]];

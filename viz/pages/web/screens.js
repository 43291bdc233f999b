// The tree of what contains what. Each part is a screen, whose boxes are the parts and the ops within it.

import { data } from "#dom";
import { edgesInto, fullName, leafCount, nodeCount, root, sourceOf, targetOf, usesOf } from "#graph";

const MOST_SINGLES = 24;
const parameters = new Set(data.parameters);

// A part holds the nodes whose places in `order` run from its `start` up to its `stop`.
export const order = [];
const placeOf = new Int32Array(nodeCount).fill(-1);
export const screenOf = [];

function readPart([title, detail, prefix, ...inner], parent) {
  const part = { title, detail, parent, prefix: prefix || parent?.prefix || "", start: order.length };
  part.children = inner.map(child => {
    if (Array.isArray(child)) return readPart(child, part);
    [placeOf[child], screenOf[child]] = [order.push(child) - 1, part];
    return child;
  });
  part.stop = order.length;
  return part;
}

export const topScreen = readPart(data.tree, null);
export const contains = (part, node) => placeOf[node] >= part.start && placeOf[node] < part.stop;
export const nodesOf = part => order.slice(part.start, part.stop);
export const resultsOf = part =>
  (part.results ??= nodesOf(part).filter(
    node => node === root || usesOf(node).some(edge => !contains(part, targetOf[edge])),
  ));

/** A node's name, without the name of the module that the screen is in. */
export const nameIn = (part, node) =>
  fullName(node).startsWith(part.prefix) ? fullName(node).slice(part.prefix.length) : fullName(node);

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) (groups.get(key(item)) ?? groups.set(key(item), []).get(key(item))).push(item);
  return [...groups.values()];
}

/** The boxes and links of a screen. A box `shows` some nodes, and a link stands for some `edges`. */
export function contentsOf(part) {
  if (part.boxes) return part;
  const computed = part.children.map(child =>
    typeof child === "number"
      ? { kind: "op", shows: [child] }
      : { kind: "folded", opens: child, shows: resultsOf(child) },
  );
  const boxOf = new Map();
  computed.forEach((box, index) =>
    (box.opens ? nodesOf(box.opens) : box.shows).forEach(node => boxOf.set(node, index)),
  );
  const edges = nodesOf(part)
    .flatMap(edgesInto)
    .filter(edge => boxOf.get(sourceOf[edge]) !== boxOf.get(targetOf[edge]));

  // What comes from beyond the screen shares a box with whatever is of its kind and goes to the same boxes.
  const entering = groupBy(
    edges.filter(edge => !boxOf.has(sourceOf[edge])),
    edge => sourceOf[edge],
  ).map(each => {
    const node = sourceOf[each[0]];
    const kind = parameters.has(node) ? "parameter" : node < leafCount ? "input" : "outside";
    return { node, kind, key: `${kind} ${[...new Set(each.map(edge => boxOf.get(targetOf[edge])))]}` };
  });
  let groups = groupBy(entering, each =>
    entering.length <= MOST_SINGLES && !computed.some(box => box.opens && box.opens.stop - box.opens.start > 8)
      ? each.node
      : each.key,
  );
  if (groups.length > MOST_SINGLES) groups = groupBy(entering, each => each.kind);
  const sources = groups.map(group => ({ kind: group[0].kind, shows: group.map(each => each.node) }));
  if (!computed.length) sources.push({ kind: "input", shows: [root] });
  sources.forEach((box, index) => box.shows.forEach(node => boxOf.set(node, computed.length + index)));

  part.boxes = [...computed, ...sources];
  part.boxOf = boxOf;
  part.links = groupBy(edges, edge => `${boxOf.get(sourceOf[edge])} ${boxOf.get(targetOf[edge])}`)
    .flatMap(bundle =>
      bundle.length === 2 && sourceOf[bundle[0]] === sourceOf[bundle[1]] && targetOf[bundle[0]] === targetOf[bundle[1]]
        ? bundle.map(edge => [edge])
        : [bundle],
    )
    .map(bundle => ({ from: boxOf.get(sourceOf[bundle[0]]), to: boxOf.get(targetOf[bundle[0]]), edges: bundle }));
  return part;
}

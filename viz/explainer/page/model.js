// The data from Python, and what can be looked up in it. Every derivative was worked out there.

const data = JSON.parse(document.getElementById("data").textContent);

// Leaves come first and then computed nodes in forward order, so the root is last.
const nodes = data.nodes.map(node => ({ ...node, value: Number(node.value), incoming: [], outgoing: [] }));
const root = nodes.length - 1;

// The backward pass, one step for each edge.
const steps = data.steps.map(([node, input, upstream, local, contribution, total, rule, ruleInNumbers], index) => {
  nodes[input].incoming.push(index);
  nodes[node].outgoing.push(index);
  return {
    node, input, rule, ruleInNumbers,
    upstream: Number(upstream), local: Number(local), contribution: Number(contribution), total: Number(total),
  };
});

const screens = data.screens;
screens.forEach(screen => screen.boxes.forEach(box => {
  if (box.opens !== null) Object.assign(screens[box.opens], { parent: screen, parentBox: box });
}));

/** What a node has received once `done` steps have been taken. */
function received(index, done) {
  const { incoming } = nodes[index];
  if (index === root) return { count: 1, of: 1, total: 1 };
  const count = incoming.findLastIndex(step => step < done) + 1;
  return { count, of: incoming.length, total: count ? steps[incoming[count - 1]].total : 0 };
}

const gradientOf = index => received(index, steps.length).total;

/** The steps that a box takes: from the first, up to but not including the last. */
function stepsOf(box) {
  return [nodes[box.span[1] - 1].outgoing[0], nodes[box.span[0]].outgoing.at(-1) + 1];
}

/** The moments of a screen. Each says how many nodes are `computed` and how many steps are `done`. */
function momentsOf(screen) {
  const boxes = screen.order.map(index => screen.boxes[index]);
  const moments = [{ kind: "start", computed: boxes[0]?.span[0] ?? nodes.length }];
  for (const box of boxes) moments.push({ kind: "forward", box, computed: box.span[1] });
  const backward = { backward: true, computed: nodes.length };
  moments.push({ ...backward, kind: "seed", done: boxes.length ? stepsOf(boxes.at(-1))[0] : 0 });
  for (const box of boxes.toReversed()) {
    const [first, end] = stepsOf(box);
    if (box.opens !== null) moments.push({ ...backward, kind: "block", box, first, done: end });
    else for (let step = first; step < end; step++) moments.push({ ...backward, kind: "edge", box, first: step, done: step + 1 });
  }
  moments.push({ ...backward, kind: "end", done: moments.at(-1).done });
  return moments;
}

const PATHS_SHOWN = 5;
let strongest = null;

/**
 * A node's strongest paths to the root, and how many it has in all. There can be exponentially many, but the
 * strongest from a node all continue along the strongest from its users, so a few for each node are enough.
 */
function pathsFrom(index) {
  if (!strongest) {
    const strength = path => (Number.isNaN(path.product) ? Infinity : Math.abs(path.product));
    strongest = [];
    strongest[root] = { paths: [{ product: 1 }], count: 1 };
    for (let at = root - 1; at >= 0; at--) {
      const onward = nodes[at].incoming.map(step => [step, strongest[steps[step].node]]);
      const paths = onward.flatMap(([step, next]) =>
        next.paths.map(rest => ({ step, rest, product: times(steps[step].local, rest.product) })));
      paths.sort((a, b) => strength(b) - strength(a));
      strongest[at] = { paths: paths.slice(0, PATHS_SHOWN), count: onward.reduce((sum, [, next]) => sum + next.count, 0) };
    }
  }
  const { paths, count } = strongest[index];
  const unlinked = path => {
    const route = [];
    for (let link = path; link.rest; link = link.rest) route.push(link.step);
    return { route, product: path.product };
  };
  return { paths: paths.map(unlinked), count };
}

const times = (a, b) => (a === 0 || b === 0 ? 0 : a * b);

/** Four significant digits, written as the drawings write them. */
function format(x, digits = 4) {
  if (!Number.isFinite(x)) return Number.isNaN(x) ? "NaN" : x > 0 ? "inf" : "-inf";
  const [mantissa, power] = x.toExponential(digits - 1).split("e").map(Number);
  if (power >= -4 && power < digits) return String(Number(x.toPrecision(digits)));
  return `${mantissa}e${power < 0 ? "-" : "+"}${String(Math.abs(power)).padStart(2, "0")}`;
}

const plural = (count, noun) => `${count < 1e9 ? count.toLocaleString("en") : format(count, 2)} ${noun}${count === 1 ? "" : "s"}`;

/** An element. Strings among its children become text, never markup. */
function element(tag, attributes = {}, ...children) {
  const made = ["g", "path", "rect", "text", "title"].includes(tag)
    ? document.createElementNS(document.getElementById("stage").namespaceURI, tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    // A listener, because an `onkeydown` that returns false cancels the key.
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else made.setAttribute(name, value);
  }
  made.append(...children.flat().filter(Boolean));
  return made;
}

const byId = id => document.getElementById(id);

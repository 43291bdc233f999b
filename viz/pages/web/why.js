// The chosen value: its number, which can be changed if it is a leaf; a nudge to check its gradient; and its paths.

import {
  aside,
  element,
  format,
  heading,
  link,
  paragraph,
  parse,
  plural,
  signed,
  strong,
  sum,
  tableRow,
  warning,
} from "#dom";
import { gradients, leafCount, locals, nodeCount, root, runForward, targetOf, times, usesOf, values } from "#graph";
import { wrongRuleAfter, zeroWords } from "#causes";
import { nameOf, partialOf, state } from "#state";

const PATHS_SHOWN = 5;
const ROWS_AT_ONCE = 20;

/** A table of values, each of which can be clicked to ask why. */
export function listOf(nodes, title, figure) {
  const table = element("table", { class: "list" }, tableRow(["name", title], {}, "th"));
  const extend = start => {
    table.append(
      ...nodes
        .slice(start, start + ROWS_AT_ONCE)
        .map(node => tableRow([link(nameOf(node), () => state.actions.choose([node])), figure(node)])),
    );
    const left = nodes.length - start - ROWS_AT_ONCE;
    const more = tableRow([
      link(`${left} more`, () => {
        more.remove();
        extend(start + ROWS_AT_ONCE);
      }),
      "",
    ]);
    if (left > 0) table.append(more);
  };
  extend(0);
  return table;
}

/** The controls of a leaf. They are kept while the rest is redrawn, so that a drag can go on. */
export function editorOf(node) {
  if (node >= leafCount) return null;
  const reach = 2 * Math.max(Math.abs(values[node]) || 1, 0.5);
  const typed = element("input", {
    id: "number",
    type: "text",
    value: format(values[node], 6),
    "aria-label": `The value of ${nameOf(node)}`,
  });
  const slider = element("input", {
    id: "slider",
    type: "range",
    min: values[node] - reach,
    max: values[node] + reach,
    step: reach / 100,
    "aria-label": `Drag ${nameOf(node)}`,
  });
  slider.value = values[node];
  typed.addEventListener(
    "input",
    () => parse(typed.value) !== undefined && state.actions.edit(node, (slider.value = parse(typed.value))),
  );
  slider.addEventListener("input", () =>
    state.actions.edit(node, Number((typed.value = format(Number(slider.value), 6)))),
  );
  const learns = element("input", {
    type: "checkbox",
    onchange: () => state.actions.render(state.weights[learns.checked ? "add" : "delete"](node)),
  });
  learns.checked = state.weights.has(node);
  return element(
    "div",
    { class: "controls" },
    `${nameOf(node)} =`,
    typed,
    slider,
    element("label", {}, learns, " weight"),
  );
}

export function tellWhy() {
  const { chosen } = state;
  if (!chosen.length)
    return [aside("Click any value to see why its gradient is what it is. Click an input or a weight to change it.")];
  if (chosen.length > 1)
    return [heading("Choose one of these"), listOf(chosen, "gradient", node => format(gradients[node]))];
  const [node] = chosen;
  return [
    heading(`Why ${partialOf(root, node)} = `, element("span", { id: "gradient" }, format(gradients[node]))),
    zeroWords(node) && paragraph(zeroWords(node)),
    node === root
      ? paragraph("It is the root: its derivative with respect to itself is 1.")
      : [nudgeCheck(node), pathTable(node)],
  ];
}

/** Nudging both ways cancels the curvature, which near a minimum is all that a nudge one way would see. */
function nudgeCheck(node) {
  const size = 10 ** (Math.floor(Math.log10(Math.abs(values[node]) || 1)) - 4);
  const [high, low] = [size, -size].map(shift => {
    const numbers = values.slice();
    numbers[node] += shift;
    return runForward(numbers, node, true)[root];
  });
  const [measured, bend] = [(high - low) / (2 * size), Math.abs(high + low - 2 * values[root]) / size];
  const noise = 1e-3 * bend + (1e-14 * Math.abs(values[root])) / size;
  const agrees = Math.abs(measured - gradients[node]) <= 0.01 * Math.abs(measured) + noise;
  const wrong = !agrees && wrongRuleAfter(node);
  const reason =
    wrong ||
    (Number.isFinite(measured)
      ? "an op on the way has a kink or a jump just here, or stops the gradient"
      : "the nudge leaves an op's domain");
  return (agrees ? paragraph : warning)(
    strong("nudge", "Nudge check. "),
    `Moving ${nameOf(node)} by ±${format(size)} gives a slope of `,
    strong("measured", format(Math.abs(measured) <= noise ? 0 : measured)),
    agrees ? ", which agrees." : `. They differ: ${reason}.`,
  );
}

/**
 * A node's strongest paths to the root, and how many it has in all. There can be exponentially many, but the
 * strongest from a node all continue along the strongest from its users, so a few for each node are enough.
 */
export function pathsFrom(start) {
  const isReached = new Uint8Array(nodeCount);
  isReached[start] = 1;
  for (let node = start; node < root; node++)
    if (isReached[node]) for (const edge of usesOf(node)) isReached[targetOf[edge]] = 1;
  const strength = path => (Number.isNaN(path.product) ? Infinity : Math.abs(path.product));
  const best = new Map([[root, { paths: [{ product: 1 }], count: 1 }]]);
  for (let node = root - 1; node >= start; node--) {
    if (!isReached[node]) continue;
    const onward = usesOf(node).map(edge => [edge, best.get(targetOf[edge])]);
    const paths = onward.flatMap(([edge, next]) =>
      next.paths.map(rest => ({ edge, rest, product: times(locals[edge], rest.product) })),
    );
    best.set(node, {
      paths: paths.sort((a, b) => strength(b) - strength(a)).slice(0, PATHS_SHOWN),
      count: sum(onward.map(([, next]) => next.count)),
    });
  }
  const unlinked = path => {
    const route = [];
    for (let piece = path; piece.rest; piece = piece.rest) route.push(piece.edge);
    return { route, product: path.product };
  };
  return { paths: best.get(start).paths.map(unlinked), count: best.get(start).count };
}

/** A long path keeps its ends, and the places where it leaves or joins each of the others. */
function pathWords(route, others) {
  const forks = others.filter(other => other !== route).map(other => route.findIndex((edge, i) => edge !== other[i]));
  const isKept = i => route.length <= 8 || i < 2 || i === route.length - 1 || forks.includes(i);
  return route.flatMap((edge, i) => (isKept(i) ? [edge] : isKept(i - 1) ? [null] : []));
}

function pathTable(node) {
  const { paths, count } = pathsFrom(node);
  const rows = paths.map(({ route, product }) => {
    const kept = pathWords(
      route,
      paths.map(path => path.route),
    );
    return tableRow(
      [
        [
          [nameOf(node), ...kept.map(edge => (edge === null ? "…" : nameOf(targetOf[edge])))].join(" → "),
          element(
            "div",
            { class: "quiet" },
            kept.map(edge => (edge === null ? "…" : signed(locals[edge]))).join(" × "),
          ),
        ],
        format(product),
      ],
      { class: "route", onpointerenter: () => state.actions.trace(route) },
    );
  });
  if (count > paths.length) {
    const remainder = gradients[node] - sum(paths.map(path => path.product));
    rows.push(
      tableRow([`the remainder: ${plural(count - paths.length, "weaker path")}`, format(remainder)], {
        class: "remainder",
      }),
    );
  }
  return element(
    "table",
    { class: "list" },
    tableRow([`Multiply along each path to ${nameOf(root)}`, "product"], {}, "th"),
    rows,
    tableRow([count > 1 ? `the sum of ${plural(count, "path")}` : "the only path", format(gradients[node])], {
      class: "sum",
    }),
  );
}

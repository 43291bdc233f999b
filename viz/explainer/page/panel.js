// The words for each kind of moment.

// Inside a neuron, its weights need not be called by their full names.
const short = words => words.replaceAll(state.screen.parentBox?.prefix ?? "", "");
const nameOf = index => short(nodes[index].name);
const partialOf = (top, bottom) => `∂${nameOf(top)}/∂${nameOf(bottom)}`;
const heading = words => element("h2", {}, words);
const paragraph = (...parts) => element("p", {}, ...parts);
const aside = (...parts) => element("p", { class: "quiet" }, ...parts);
const row = (cells, attributes = {}, tag = "td") => element("tr", attributes, cells.map(cell => element(tag, {}, cell)));
const answer = (x, asking) => element("span", { class: "answer", id: "answer" }, asking ? "?" : format(x));
const signed = x => (x < 0 ? `(${format(x)})` : format(x));

/** The number that a quiz asks for at this moment, if there is one. */
function questionAt(moment) {
  if (moment.kind === "edge") return steps[moment.first].contribution;
  return moment.kind === "forward" && moment.box.opens === null ? nodes[moment.box.span[0]].value : undefined;
}

const tell = {
  start: (moment, { screen }) => screen.parent
    ? [heading(`Inside ${screen.parentBox.title}`), paragraph("Step through this part. Escape goes back up.")]
    : [
      heading(`How does ${nameOf(root)} depend on each value?`),
      paragraph("The forward pass computes each value from its inputs. The backward pass then carries the gradient " +
        `from ${nameOf(root)} back along every edge, by the chain rule.`),
      aside("Step with the arrow keys or a clicker. Drag to pan, and scroll or pinch to zoom."),
    ],

  forward({ box }, { asking, quiz }) {
    if (box.opens !== null) {
      return [
        heading(`Forward: ${box.title}`),
        paragraph(`It computes ${plural(box.shows.length, "result")} in ${plural(box.span[1] - box.span[0], "op")}. `, insideLink(box)),
        listOf(box.shows, "value", index => format(nodes[index].value)),
      ];
    }
    const { is: [symbols, numbers], value } = nodes[box.span[0]];
    const name = nameOf(box.span[0]);
    return [
      heading(`Forward: compute ${name}`),
      element("p", { class: "maths" }, `${name} = ${short(symbols)}`),
      element("p", { class: "maths" }, `${name} = ${numbers} = `, answer(value, asking)),
      quiz,
    ];
  },

  seed: (moment, { screen }) => screen.parent
    ? [
      heading(`The gradient reaches ${screen.parentBox.title}`),
      paragraph("Everything that uses its results has reported, so their gradients are complete."),
      listOf(screen.parentBox.shows, "gradient", index => format(received(index, moment.done).total)),
    ]
    : [
      heading("The backward pass begins"),
      element("p", { class: "maths" }, `${partialOf(root, root)} = `, answer(1)),
      paragraph(`Nudge ${nameOf(root)}, and ${nameOf(root)} moves by just as much. Every other gradient follows from this one.`),
    ],

  edge(moment, { asking, quiz }) {
    const { node, input, upstream, local, contribution, rule, ruleInNumbers } = steps[moment.first];
    const spellings = [...new Set([short(rule), ruleInNumbers, format(local)])];
    // In x · x each edge carries only its own part of the derivative by x.
    const twins = nodes[node].outgoing.filter(step => steps[step].input === input);
    const use = twins.length > 1 ? `use ${twins.indexOf(moment.first) + 1}` : "";
    const symbol = partialOf(node, input) + (use && ` (${use})`);
    const link = use ? ` takes ${nameOf(input)} ${twins.length} times, and the parts add. This part is` : ", so";
    return [
      heading(`Backward: from ${nameOf(node)} to ${nameOf(input)}`),
      element("p", { id: "rule" }, `${nameOf(node)} = ${short(nodes[node].is[0])}${link} ${symbol} = ${spellings.join(" = ")}`),
      element("table", { class: "chain" },
        row(["upstream", "", "local", "", "contribution"], {}, "th"),
        row([partialOf(root, node), "×", symbol, "→", partialOf(root, input)]),
        row([
          element("span", { id: "upstream" }, format(upstream)), "×",
          element("span", { id: "local" }, format(local)), "=", answer(contribution, asking),
        ])),
      quiz,
      ...(asking ? [] : runningTotal(input, moment.done)),
    ];
  },

  block({ box, first, done }) {
    const reached = [...new Set(steps.slice(first, done).map(step => step.input))].filter(node => node < box.span[0]);
    const progress = index => {
      const { count, of, total } = received(index, done);
      return count < of ? `${format(total)} (${count}/${of} uses)` : format(total);
    };
    return [
      heading(`Backward: through ${box.title}`),
      paragraph(`The chain rule runs on ${plural(done - first, "edge")}, and reaches ${plural(reached.length, "value")}. `, insideLink(box)),
      listOf(reached.sort((a, b) => Boolean(nodes[b].is) - Boolean(nodes[a].is) || a - b), "gradient", progress),
    ];
  },

  end(moment, { screen }) {
    if (screen.parent) {
      return [heading(`${screen.parentBox.title} has passed its gradient on`), element("button", { onclick: up }, "Go back up")];
    }
    const leaves = [...nodes.keys()].filter(index => !nodes[index].is);
    leaves.sort((a, b) => Math.abs(gradientOf(b)) - Math.abs(gradientOf(a)));
    return [heading("Done: every gradient is complete"), listOf(leaves, "gradient, largest first", index => format(gradientOf(index)))];
  },
};

/** The sum so far; and, for a value with several uses, why it must wait for all of them. */
function runningTotal(index, done) {
  const { incoming, is } = nodes[index];
  const name = nameOf(index);
  const { count, of, total } = received(index, done);
  const shown = element("strong", { id: "total" }, format(total));
  if (of === 1) return [paragraph(`${name} has only this use, so its gradient is `, shown, ".")];
  const last = steps[incoming[count - 1]].contribution;
  const before = count > 1 ? steps[incoming[count - 2]].total : 0;
  const waitingFor = [...new Set(incoming.slice(count).map(step => nameOf(steps[step].node)))];
  const names = waitingFor.slice(0, 3).join(", ") + (waitingFor.length > 3 ? " and others" : "");
  const wait = is
    ? `Whatever ${name} passes on is multiplied by its whole gradient, so it waits for ${names}.`
    : `It is not complete until it hears from ${names}.`;
  return [
    paragraph(`Running total of ${name}: ${format(before)} + ${signed(last)} = `, shown, ` (${count} of ${of} uses)`),
    element("p", { class: "quiet", id: "waiting" }, count < of
      ? `${name} is used ${of} times, so a nudge to it reaches ${nameOf(root)} through each use, and the effects add. ${wait}`
      : `All ${of} uses have reported, so the gradient of ${name} is complete${is ? " and can be passed on" : ""}.`),
  ];
}

const insideLink = box => element("button", { class: "link", onclick: () => stepInside(box) }, "Step inside");

const ROWS_AT_ONCE = 20;

/** A table of values, each of which can be clicked to ask why. */
function listOf(indices, title, figure) {
  const table = element("table", { class: "list" }, row(["name", title], {}, "th"));
  const extend = start => {
    for (const index of indices.slice(start, start + ROWS_AT_ONCE)) {
      table.append(row([element("button", { class: "link", onclick: () => choose([index]) }, nameOf(index)), figure(index)]));
    }
    const left = indices.length - start - ROWS_AT_ONCE;
    const more = row([element("button", { class: "link", onclick() { more.remove(); extend(start + ROWS_AT_ONCE); } }, `${left} more`), ""]);
    if (left > 0) table.append(more);
  };
  extend(0);
  return table;
}

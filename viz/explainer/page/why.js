// Why a value's gradient is what it is: its paths to the root, and a nudge to check it.

function tellWhy(chosen, asking, trace) {
  if (asking) return [aside("Answer the question first: this side would give it away.")];
  if (!chosen.length) return [aside("Click any value to see why its gradient is what it is.")];
  if (chosen.length > 1) return [heading("Choose one of these"), listOf(chosen, "gradient", index => format(gradientOf(index)))];
  const [index] = chosen;
  return [
    element("h2", {}, `Why ${partialOf(root, index)} = `, element("span", { id: "gradient" }, format(gradientOf(index)))),
    ...(index === root ? [paragraph("It is the root: its derivative by itself is 1.")] : [pathTable(index, trace)]),
    nudgeCheck(index),
  ];
}

function pathTable(index, trace) {
  const { paths, count } = pathsFrom(index);
  const abridged = parts => (parts.length > 9 ? [...parts.slice(0, 4), "…", ...parts.slice(-3)] : parts);
  const rows = paths.map(({ route, product }) => row([
    [
      abridged([index, ...route.map(step => steps[step].node)].map(nameOf)).join(" → "),
      element("div", { class: "quiet" }, abridged(route.map(step => signed(steps[step].local))).join(" × ")),
    ],
    format(product),
  ], { class: "route", onpointerenter: () => trace(route) }));
  if (count > paths.length) {
    const remainder = paths.reduce((left, path) => left - path.product, gradientOf(index));
    rows.push(row([`the remainder: ${plural(count - paths.length, "weaker path")}`, Number.isNaN(remainder) ? "unknown" : format(remainder)], { class: "remainder" }));
  }
  return element("table", { class: "list" },
    row([`Multiply along each path to ${nameOf(root)}`, "product"], {}, "th"),
    rows,
    row([count > 1 ? `the sum of ${plural(count, "path")}` : "the only path", format(gradientOf(index))], { class: "sum" }));
}

function nudgeCheck(index) {
  if (!nodes[index].nudge) return aside("This graph is too long to check every value by a nudge, and this one was left out.");
  const [size, change] = nodes[index].nudge.map(Number);
  const predicted = size * gradientOf(index);
  const agrees = Math.abs(change - predicted) <= 0.05 * Math.abs(predicted);
  return paragraph(
    element("strong", {}, "Nudge check. "), `Add ${format(size)} to ${nameOf(index)}. The gradient predicts that ${nameOf(root)} moves by `,
    element("strong", { id: "predicted" }, format(predicted)), "; recomputed, it moves by ",
    element("strong", { id: "actual" }, format(change)), ".",
    agrees ? "" : " They differ: a gradient holds only for tiny nudges, away from kinks and above rounding.");
}

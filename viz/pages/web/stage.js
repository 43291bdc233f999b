// The picture of one screen. It is drawn once; stepping changes only words and classes, so nothing moves.

import { byId, element, extent, fill, format, plural, rms } from "#dom";
import { kindOf, locals, root, sourceOf, tangents, targetOf, values } from "#graph";
import { firstFault } from "#causes";
import { camera } from "#camera";
import { layOut } from "#layout";
import { contentsOf } from "#screens";
import { nameOf, now, received, state } from "#state";

const LINE = 19;
let drawn = null;

function wordsOn({ kind, shows, opens }) {
  const short = words => ([...words].length > 36 ? `${[...words].slice(0, 35).join("")}…` : words);
  if (opens) return [opens.title, opens.detail].filter(Boolean).map(short);
  if (shows.length === 1) return [short(nameOf(shows[0]) + (kind === "op" ? `: ${kindOf(shows[0]).sign}` : ""))];
  const [first, last] = [shows[0], shows.at(-1)].map(node => nameOf(node).match(/\.?[^.[]+|\[[^\]]*]/g) ?? []);
  const shared = first
    .slice(
      0,
      first.findIndex((piece, i) => piece !== last[i]),
    )
    .join("");
  return [short(shared), plural(shows.length, kind === "outside" ? "earlier value" : kind)].filter(Boolean);
}

export function buildStage() {
  const { boxes, links } = contentsOf(state.screen);
  const words = boxes.map(wordsOn);
  const sizes = words.map((lines, i) => [
    Math.max(boxes[i].shows.length > 1 ? 170 : 132, ...lines.map(line => 9.4 * line.length + 16)),
    LINE * (lines.length + 2) + 8,
  ]);
  const [across, down] = [false, true].map(isUpright => layOut(sizes, links, isUpright));
  const isTall = byId("stage").clientHeight > byId("stage").clientWidth;
  const layout = isTall && camera.scaleToFit(down.size) > camera.scaleToFit(across.size) ? down : across;
  drawn = {
    wires: layout.links.map(({ path }) => element("path", { d: path })),
    labels: layout.links.map(({ label: [x, y] }) => element("text", { class: "label", x, y: y + 5 })),
    boxes: boxes.map((box, index) => buildBox(box, words[index], layout.boxes[index], index)),
  };
  fill("scene", drawn.wires, drawn.labels, drawn.boxes);
  camera.start(layout);
}

function buildBox(box, words, [x, y, width, height], index) {
  const rows = [...words.map((line, i) => [i ? "detail" : "title", line]), ["value", ""], ["grad", ""]];
  const act = () => (box.opens ? state.actions.look(box.opens) : state.actions.choose(box.shows));
  return element(
    "g",
    {
      transform: `translate(${x} ${y})`,
      tabindex: 0,
      role: "button",
      "data-name": box.opens?.title ?? (box.shows.length === 1 ? nameOf(box.shows[0]) : words[0]),
      onclick: () => camera.wasDragged || act(),
      onkeydown: event => ["Enter", " "].includes(event.key) && act(),
      onfocus: event => event.target.matches(":focus-visible") && camera.reveal([index]),
    },
    element("rect", { x: -width / 2, y: -height / 2, width, height, rx: box.kind === "op" ? 12 : 2 }),
    rows.map(([kind, line], row) =>
      element("text", { class: kind, y: (row - (rows.length - 1) / 2) * LINE + 5.5 }, line),
    ),
    element("text", { class: "mark", y: height / 2 + 15 }),
  );
}

const spanWords = (word, numbers) =>
  numbers.length === 1
    ? `${word} ${format(numbers[0])}`
    : extent(numbers)
        .map(x => format(x, 3))
        .join(" … ");

function derivativeWords(shows, at) {
  const { isForwardMode, tangentAt, seedAt } = state.timeline;
  if (isForwardMode)
    return at >= seedAt && shows.every(node => tangentAt[node] <= at)
      ? spanWords(
          "tangent",
          shows.map(node => tangents[node]),
        )
      : "";
  const arrived = shows.map(node => received(node, at));
  if (arrived.every(({ total }) => total === undefined)) return "";
  const word = arrived.some(({ waiting }) => waiting.length) ? "so far" : "grad";
  return shows.length === 1
    ? `${word} ${format(arrived[0].total)}`
    : `${word} rms ${format(rms(arrived.map(({ total }) => total ?? 0)), 3)}`;
}

/** The boxes that the present moment is about, the most important last. */
export function activeBoxes() {
  const { node, edge, part, screen } = now();
  if (screen !== state.screen) return [];
  const { boxes, boxOf } = state.screen;
  if (part) return [boxes.findIndex(box => box.opens === part)];
  return (edge === undefined ? [node] : [node, sourceOf[edge]])
    .filter(each => boxOf.has(each))
    .map(each => boxOf.get(each));
}

/** While a quiz question is open, its answer is kept out of the picture too. */
export function paintStage(isAsking) {
  const { boxes, links } = state.screen;
  const { valueAt, edgeAt, tangentAt, isForwardMode, seedAt } = state.timeline;
  const [moment, at, active, fault] = [now(), state.at - isAsking, activeBoxes().at(-1), firstFault()];
  byId("scene").classList.toggle("backward", moment.pass === "backward");
  boxes.forEach((box, index) => {
    const isAhead = box.shows.some(node => valueAt[node] > at);
    const looks = {
      ahead: isAhead,
      root: box.shows.includes(root),
      chosen: box.shows.includes(state.chosen[0]),
      active: index === active,
    };
    const write = (kind, words) => {
      drawn.boxes[index].querySelector(`.${kind}`).textContent = words;
    };
    drawn.boxes[index].setAttribute(
      "class",
      ["box", box.kind, ...Object.keys(looks).filter(name => looks[name])].join(" "),
    );
    write(
      "value",
      isAhead
        ? ""
        : spanWords(
            "value",
            box.shows.map(node => values[node]),
          ),
    );
    write("grad", derivativeWords(box.shows, at));
    write("mark", !isAhead && state.screen.boxOf.get(fault) === index ? `first ${format(values[fault])}` : "");
  });
  links.forEach(({ to, edges }, index) => {
    const isTaken =
      state.at >= seedAt && edges.every(edge => (isForwardMode ? tangentAt[targetOf[edge]] : edgeAt[edge]) <= state.at);
    const isLit = moment.edge === undefined ? to === active : edges.includes(moment.edge);
    const isOnPath = !isAsking && edges.some(edge => state.route.has(edge));
    const slope = edges.length === 1 && !boxes[to].opens ? locals[edges[0]] : undefined;
    const look = !isTaken ? "" : slope === undefined ? "many" : slope > 0 ? "plus" : slope < 0 ? "minus" : "zero";
    drawn.wires[index].setAttribute("class", `wire ${look} ${isLit ? "lit" : ""} ${isOnPath ? "on-path" : ""}`);
    drawn.labels[index].textContent = slope !== undefined && (isTaken || isOnPath) ? `∂ = ${format(slope, 3)}` : "";
  });
}

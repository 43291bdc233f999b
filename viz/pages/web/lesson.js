// The controls of the step-through page, and what each does.

import { byId, clamp, element, fill, heading, link, paragraph } from "#dom";
import { fullName, leafCount, recompute, root, targetOf, usesOf, values } from "#graph";
import { camera } from "#camera";
import { caveats } from "#causes";
import { showCode } from "#code";
import { tell } from "#panel";
import { isAsking, quiz, retake, scoreWords } from "#quiz";
import { contentsOf, screenOf, topScreen } from "#screens";
import { activeBoxes, buildStage, paintStage } from "#stage";
import { now, state } from "#state";
import { timelineOf } from "#timeline";
import { forgetDescent } from "#update";
import { editorOf, pathsFrom, tellWhy } from "#why";

const reasons = element("div");
let player = null;

function render() {
  const moment = now();
  const isLooking = state.screen !== moment.screen;
  const words = isLooking
    ? [
        heading(`Looking at ${titleOf(state.screen)}`),
        paragraph(
          "Next steps through it. ",
          link("Go back to the step", () => go(state.at)),
        ),
      ]
    : tell[moment.kind](moment);
  fill("step", caveats(), words);
  reasons.replaceChildren(...(quiz.isOn ? scoreWords() : tellWhy()).flat().filter(Boolean));
  const last = state.timeline.moments.length - 1;
  Object.assign(byId("scrubber"), { max: last, value: state.at });
  byId("counter").value = `${moment.pass ?? "forward"} ${state.at.toLocaleString("en")} / ${last.toLocaleString("en")}`;
  byId("back").disabled = state.at === 0;
  byId("next").disabled = state.at === last && !isLooking;
  byId("skip").hidden = topScreen.children.every(child => typeof child === "number");
  paintStage(isAsking());
  showCode(isLooking || moment.node === undefined ? state.chosen[0] : moment.node);
}

const titleOf = screen => (screen.parent ? [screen.title, screen.detail].filter(Boolean).join(": ") : fullName(root));

function open(screen) {
  state.screen = contentsOf(screen);
  const trail = [titleOf(screen)];
  for (let outer = screen.parent; outer; outer = outer.parent) {
    const target = outer;
    trail.unshift(
      link(target.parent ? target.title : fullName(root), () => look(target)),
      " › ",
    );
  }
  fill("trail", trail);
  buildStage();
}

function follow() {
  const active = activeBoxes();
  const { boxes, boxOf } = state.screen;
  camera.reveal(
    active.length
      ? active
      : [now().pass && state.screen === topScreen ? boxOf.get(root) : Math.min(boxes.length - 1, 0)],
  );
}

export function go(at) {
  state.at = clamp(at, 0, state.timeline.moments.length - 1);
  if (state.screen !== now().screen) open(now().screen);
  render();
  follow();
  byId("step").scrollTop = byId("panels").scrollTop = 0;
  if (isAsking() || byId("next").disabled) pause();
  if (isAsking()) byId("guess").focus({ preventScroll: true });
}

function next() {
  const pass = state.at < state.timeline.seedAt ? "forward" : now().pass;
  if (state.screen !== now().screen) go(state.screen.parent ? state.screen[pass] + 1 : state.at);
  else if (isAsking()) byId("guess").focus();
  else go(state.at + 1);
}

/** Past the box that is about to be entered; or out of this one. */
function skip() {
  const { kind, screen, pass } = now();
  go(kind === "enter" ? now().end : screen.parent ? state.timeline.moments[screen[pass]].end : state.at + 1);
}

/** Look at another screen. The step stays where it is, and the browser's Back comes out again. */
function look(screen) {
  if (screen.parent === state.screen && parent === window) history.pushState(null, "");
  open(screen);
  render();
  follow();
}

const up = () => state.screen.parent && look(state.screen.parent);

function choose(nodes) {
  const [node] = nodes;
  state.chosen = nodes.length === 1 && state.chosen.length === 1 && state.chosen[0] === node ? [] : nodes;
  const isOne = state.chosen.length === 1 && !quiz.isOn;
  state.route = new Set(isOne ? pathsFrom(node).paths[0]?.route : []);
  if (isOne && node < leafCount && state.timeline.isForwardMode) recompute((state.by = node));
  fill("why", isOne && editorOf(node), reasons);
  render();
  if (isOne) showCode(node);
  byId("why").scrollTop = 0;
  byId("panels").scrollTop = state.chosen.length ? byId("why").offsetTop : 0;
}

/** Choose a node, on a screen that has it. */
function show(node) {
  const isShown = state.screen.boxes.some(box => !box.opens && box.shows.includes(node));
  if (!isShown) look(screenOf[node] ?? screenOf[targetOf[usesOf(node)[0]]]);
  state.chosen = [];
  choose([node]);
  camera.reveal([state.screen.boxOf.get(node)]);
}

/** Take up new numbers for the leaves. */
export function assign(numbers) {
  values.set(numbers.subarray(0, leafCount));
  recompute(state.by);
  fill("why", state.chosen.length === 1 && !quiz.isOn && editorOf(state.chosen[0]), reasons);
  render();
}

function edit(node, number) {
  values[node] = number;
  recompute(state.by);
  forgetDescent();
  retake();
  render();
}

function pause() {
  clearInterval(player);
  player = null;
  byId("play").textContent = "Play";
}

function togglePlay() {
  if (player) return pause();
  if (byId("next").disabled) go(0);
  player = setInterval(next, 1400);
  byId("play").textContent = "Pause";
  next();
}

function toggleMode() {
  const { isForwardMode, seedAt } = state.timeline;
  state.timeline = timelineOf(!isForwardMode);
  byId("mode").setAttribute("aria-pressed", !isForwardMode);
  if (state.chosen.length === 1 && state.chosen[0] < leafCount) recompute((state.by = state.chosen[0]));
  retake();
  go(seedAt);
}

function toggleQuiz() {
  byId("quiz").setAttribute("aria-pressed", (quiz.isOn = !quiz.isOn));
  choose([]);
  go(state.at);
}

const byHand = action => () => {
  pause();
  action();
};
const back = () => go(state.at - 1);
const BUTTONS = {
  next: byHand(next),
  back: byHand(back),
  skip: byHand(skip),
  play: togglePlay,
  mode: byHand(toggleMode),
  quiz: toggleQuiz,
  "zoom-in": () => camera.zoom(1.25),
  "zoom-out": () => camera.zoom(0.8),
  fit: () => camera.fit(),
};
const KEYS = {
  ArrowRight: BUTTONS.next,
  ArrowDown: BUTTONS.next,
  PageDown: BUTTONS.next,
  ArrowLeft: BUTTONS.back,
  ArrowUp: BUTTONS.back,
  PageUp: BUTTONS.back,
  Home: byHand(() => go(0)),
  End: byHand(() => go(Infinity)),
  Escape: up,
  s: BUTTONS.skip,
  p: togglePlay,
  "+": BUTTONS["zoom-in"],
  "=": BUTTONS["zoom-in"],
  "-": BUTTONS["zoom-out"],
  f: BUTTONS.fit,
};

function onKey(event) {
  const { key, target } = event;
  // A field keeps its own keys, but a clicker's always work, and so do arrows in an empty answer.
  const isOwned =
    target.matches?.("input[type=text], input[type=range]") &&
    !key.startsWith("Page") &&
    !(key.startsWith("Arrow") && !target.value);
  const scrolls =
    target.matches?.("section, #panels") && ["ArrowUp", "ArrowDown"].includes(key) && target.matches(":focus-visible");
  if (byId("lesson").hidden || !KEYS[key] || isOwned || scrolls || event.altKey || event.ctrlKey || event.metaKey)
    return;
  event.preventDefault();
  KEYS[key]();
}

export function startLesson() {
  Object.assign(state.actions, {
    render,
    look,
    choose,
    show,
    edit,
    assign,
    skip,
    retake: () => {
      retake();
      go(0);
    },
    trace: route => {
      state.route = new Set(route);
      paintStage(isAsking());
    },
  });
  for (const [id, action] of Object.entries(BUTTONS)) byId(id).addEventListener("click", action);
  byId("scrubber").addEventListener(
    "input",
    byHand(() => go(Number(byId("scrubber").value))),
  );
  byId("mode").setAttribute("aria-pressed", state.timeline.isForwardMode);
  addEventListener("keydown", onKey);
  addEventListener("popstate", up);
  camera.listen();
  recompute(state.by);
  fill("why", reasons);
  open(topScreen);
  go(0);
  new ResizeObserver(() => {
    if (byId("lesson").hidden) return;
    buildStage();
    paintStage(isAsking());
    follow();
  }).observe(byId("picture"));
}

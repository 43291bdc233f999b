// The state of the page, and the controls that change it.

const state = { screen: null, moments: [], at: 0, chosen: [], route: new Set(), quiz: false, timer: null };
const verdicts = new Map(); // by question: what to say about the student's try

const now = () => state.moments[state.at];
const questionKey = moment => `${moment.kind} ${moment.first ?? moment.computed}`;
const isAsking = () => state.quiz && questionAt(now()) !== undefined && !verdicts.has(questionKey(now()));

function paint() {
  stage.show(now(), { asking: isAsking(), chosen: state.chosen[0], route: isAsking() ? new Set() : state.route });
}

function render() {
  const moment = now();
  const asking = isAsking();
  const quiz = asking ? quizForm(moment) : state.quiz && verdicts.get(questionKey(moment));
  byId("step").replaceChildren(...tell[moment.kind](moment, { screen: state.screen, asking, quiz }).filter(Boolean));
  byId("why").replaceChildren(...tellWhy(state.chosen, asking, route => { state.route = new Set(route); paint(); }));
  byId("scrubber").value = state.at;
  byId("counter").value = `${moment.backward ? "backward" : "forward"} ${state.at} / ${state.moments.length - 1}`;
  byId("back").disabled = state.at === 0;
  byId("next").disabled = state.at === state.moments.length - 1;
  paint();
  if (asking) {
    pause();
    byId("guess").focus({ preventScroll: true });
  }
}

function go(at) {
  state.at = Math.max(0, Math.min(at, state.moments.length - 1));
  if (state.at === state.moments.length - 1) pause();
  render();
  const { kind, box, first, backward } = now();
  const { boxes, order } = state.screen;
  const receiver = kind === "edge" && boxes.find(other => other.shows.includes(steps[first].input));
  if (kind === "end") stage.fit();
  else stage.reveal(box ? [box, receiver] : [boxes[backward ? order.at(-1) : 0]]);
}

function next() {
  if (isAsking()) byId("guess").reportValidity();
  else go(state.at + 1);
}

/** Show another screen, at the first of its moments that passes `test`. */
function enter(screen, test) {
  Object.assign(state, { screen, moments: momentsOf(screen) });
  byId("scrubber").max = state.moments.length - 1;
  const trail = [screen.parentBox?.title ?? `Backpropagation from ${nameOf(root)}`];
  for (let inner = screen; inner.parent; inner = inner.parent) {
    const from = inner;
    trail.unshift(element("button", { class: "link", onclick: () => leave(from) }, from.parent.parentBox?.title ?? nameOf(root)), " › ");
  }
  byId("trail").replaceChildren(...trail);
  stage.build(screen, onBox);
  go(state.moments.findIndex(test));
}

function stepInside(box) {
  const kind = now().backward ? "seed" : "start";
  enter(screens[box.opens], moment => moment.kind === kind);
}

function leave(screen) {
  const { backward } = now();
  enter(screen.parent, moment => moment.box === screen.parentBox && moment.backward === backward);
}

function up() {
  if (state.screen.parent) leave(state.screen);
}

function onBox(box) {
  if (box.opens !== null) stepInside(box);
  else choose(box.shows.length === 1 && box.shows[0] === state.chosen[0] ? [] : box.shows);
}

function choose(indices) {
  state.chosen = indices;
  state.route = new Set(indices.length === 1 ? pathsFrom(indices[0]).paths[0].route : []);
  render();
  if (indices.length) byId("why").scrollIntoView({ block: "nearest" });
}

function quizForm(moment) {
  const truth = questionAt(moment);
  const guess = element("input", { id: "guess", required: "", autocomplete: "off", "aria-label": "Your answer", placeholder: "your answer" });
  const settle = (kind, words) => {
    verdicts.set(questionKey(moment), element("p", { class: kind, id: "verdict" }, words));
    render();
  };
  const check = () => {
    const typed = guess.value.trim().replace("−", "-").replace(",", ".");
    const [top, bottom = 1] = typed.split("/").map(Number);
    const exact = typed.toLowerCase() === format(truth).toLowerCase();
    guess.setCustomValidity(exact || (typed && !Number.isNaN(top / bottom)) ? "" : "Type a number, such as -0.25 or 1/3.");
    if (!guess.reportValidity()) return;
    const close = exact || (Number.isFinite(truth) && Math.abs(top / bottom - truth) <= 0.02 * Math.abs(truth));
    settle(close ? "right" : "wrong", close ? "Right." : `Not quite: you said ${typed}.`);
  };
  guess.addEventListener("keydown", event => event.key === "Enter" && check());
  return element("div", { class: "ask" }, guess,
    element("button", { id: "check", onclick: check }, "Check"),
    element("button", { onclick: () => settle("quiet", "Shown without a try.") }, "Show me"));
}

function pause() {
  clearInterval(state.timer);
  state.timer = null;
  byId("play").textContent = "Play";
}

function togglePlay() {
  if (state.timer) return pause();
  if (state.at === state.moments.length - 1) go(0);
  state.timer = setInterval(next, 1400);
  byId("play").textContent = "Pause";
  next();
}

const back = () => go(state.at - 1);
const byHand = action => () => { pause(); action(); };

byId("next").onclick = byHand(next);
byId("back").onclick = byHand(back);
byId("play").onclick = togglePlay;
byId("scrubber").oninput = byHand(() => go(Number(byId("scrubber").value)));
byId("zoom-in").onclick = () => stage.zoom(1.25);
byId("zoom-out").onclick = () => stage.zoom(0.8);
byId("fit").onclick = () => stage.fit();
byId("quiz").onclick = () => {
  state.quiz = !state.quiz;
  byId("quiz").setAttribute("aria-pressed", state.quiz);
  render();
};

const KEYS = {
  ArrowRight: next, ArrowDown: next, PageDown: next, ArrowLeft: back, ArrowUp: back, PageUp: back,
  Home: () => go(0), End: () => go(Infinity), Escape: up,
};
addEventListener("keydown", event => {
  const editing = event.target.id === "guess" && event.target.value && !event.key.startsWith("Page");
  if (!KEYS[event.key] || editing || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  byHand(KEYS[event.key])();
});

stage.listen();
enter(screens[0], () => true);
new ResizeObserver(() => {
  stage.build(state.screen, onBox);
  paint();
}).observe(stage.svg);

// The controls of the playground.

import { byId, element, fill, format, plural, tableRow } from "#dom";
import { drawFit, drawLosses, drawNetwork, leavesFor } from "#charts";
import { assign, go, startLesson } from "#lesson";
import { forgetDescent } from "#update";
import { begin, checkpointOf, copyOf, gradientSizes, meanLoss, rateOf, settings, takeBatch, training } from "#training";

const MOST_KEPT = 400; // moments of a run; past this, every other one is dropped
export const play = { run: null, history: [], at: 0, frame: null, places: [], problem: "" };

function record() {
  const losses = [training.rows, training.heldOut]
    .filter(rows => rows.length)
    .map(rows => meanLoss(play.run.weights, rows));
  const kept = play.history.slice(0, play.at + 1);
  const gap = play.run.steps / MOST_KEPT;
  // The latest moment is always kept, but gives way to the next unless it is far enough from the one before.
  if (kept.length > MOST_KEPT / 2 && kept.at(-1).steps - kept.at(-2).steps < gap) kept.pop();
  play.history = [...kept.filter((_, i) => kept.length < MOST_KEPT || i % 2 === 0), { ...copyOf(play.run), losses }];
  play.at = play.history.length - 1;
  draw();
}

function draw() {
  const { weights, steps, epochs, losses } = play.history[play.at];
  play.places = drawFit(weights);
  if (training.neurons.length) drawNetwork(weights);
  drawLosses(play.history, play.at);
  Object.assign(byId("history"), { max: play.history.length - 1, value: play.at });
  byId("progress").value = `epoch ${epochs.toLocaleString("en")}, ${plural(steps, "step")}`;
  fill(
    "losses",
    `Training (solid) ${format(losses[0])}`,
    losses.length > 1 && `, validation (dashed) ${format(losses[1])}`,
    play.problem && element("span", { class: "wrong" }, ` ${play.problem}`),
  );
  fill(
    "layer-gradients",
    gradientSizes(play.history[play.at]).map(([name, size]) => {
      const bar = element("div", { class: "bar" });
      bar.style.width = `${size > 0 ? Math.max(2, Math.min(100, 80 + 10 * Math.log10(size))) : 0}%`;
      return tableRow([name, bar, Number.isNaN(size) ? "–" : format(size, 2)]);
    }),
  );
}

/** Take steps until `isDone`. Going on from an earlier moment forgets the later ones. */
function advance(isDone) {
  play.run = copyOf(play.history[play.at]);
  if (play.run.optimizer !== settings.optimizer) {
    const { memory, t, optimizer } = begin([...play.run.weights]);
    Object.assign(play.run, { memory, t, optimizer });
  }
  let isFinite;
  do isFinite = takeBatch(play.run);
  while (isFinite && !isDone(play.run));
  play.problem = isFinite ? "" : "Training diverged. These are the last finite weights: try a smaller learning rate.";
  if (!isFinite) stop();
  record();
}

function stop() {
  cancelAnimationFrame(play.frame);
  play.frame = null;
  byId("run").textContent = "Play";
}

function animate() {
  play.frame = requestAnimationFrame(animate);
  byId("run").textContent = "Pause";
  const deadline = performance.now() + 100;
  advance(run => !run.order.length || performance.now() > deadline);
}

function reset() {
  stop();
  Object.assign(play, { run: begin(), history: [], at: 0, problem: "" });
  record();
}

function setRate(rate) {
  byId("rate-shown").value = settings.rate = rate;
  byId("learning-rate").value = Math.log10(rate);
}

function showLesson(row) {
  const isShown = row !== null;
  [byId("playground").hidden, byId("lesson").hidden] = [isShown, !isShown];
  if (!isShown) return byId("inspect").focus();
  stop();
  byId("row").value = row;
  byId("return").textContent = `‹ Training, from row ${row}`;
  forgetDescent();
  assign(leavesFor(play.history[play.at].weights, training.rows[row]));
  go(0);
  byId("next").focus();
}

function onPoint({ offsetX, offsetY, target }) {
  const distances = play.places.map(([x, y]) =>
    Math.hypot(x * target.clientWidth - offsetX, y * target.clientHeight - offsetY),
  );
  const nearest = distances.reduce((best, distance, row) => (distance < distances[best] ? row : best), 0);
  if (distances[nearest] < 24) showLesson(nearest);
}

function inspect() {
  const row = Number(byId("row").value);
  byId("row").setCustomValidity(training.rows[row] ? "" : `Give a row from 0 to ${training.rows.length - 1}.`);
  if (byId("row").reportValidity()) showLesson(row);
}

function download() {
  const href = URL.createObjectURL(new Blob([checkpointOf(play.history[play.at].weights)]));
  element("a", { href, download: "model.safetensors" }).click();
}

const on = (id, event, action) => byId(id).addEventListener(event, action);
on("run", "click", () => (play.frame ? stop() : animate()));
on("one-step", "click", () => {
  stop();
  advance(() => true);
});
on("reset", "click", reset);
on("download", "click", download);
on("inspect", "click", inspect);
on("fit-canvas", "click", onPoint);
on("learning-rate", "input", ({ target }) => setRate(Number(format(10 ** target.value, 2))));
on("batch", "change", ({ target }) => {
  settings.batch = Number(target.value);
});
on("optimizer", "change", ({ target }) => {
  settings.optimizer = training.optimizers[target.selectedIndex];
});
on("history", "input", ({ target }) => {
  stop();
  play.at = Number(target.value);
  draw();
});

const batchSizes = [...new Set([1, 8, 32, 128, training.batch, training.rows.length])].filter(
  size => size <= training.rows.length,
);
fill(
  "batch",
  batchSizes
    .sort((a, b) => a - b)
    .map(size => element("option", size === training.batch ? { selected: "" } : {}, String(size))),
);
fill(
  "optimizer",
  training.optimizers.map(({ title }) => element("option", {}, title)),
);
fill(
  "contents",
  `This page contains the model's weights and the data: ${plural(training.rows.length + training.heldOut.length, "row")}. Share it only with those who may see them.`,
);
byId("download").hidden = !training.checkpoint;
byId("network-view").hidden = !training.neurons.length;
byId("trail").before(element("button", { id: "return", onclick: () => showLesson(null) }, "‹ Training"));
startLesson();
byId("lesson").hidden = true;
setRate(rateOf(settings.optimizer));
reset();

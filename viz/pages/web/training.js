// Training, on the programs and the update rules that the compiler wrote.

import { generated } from "#generated";
import { data, range, rms } from "#dom";

export const { training } = data;

const DRAWS = {
  random: Math.random,
  standard_normal: () => Math.sqrt(-2 * Math.log(1 - Math.random())) * Math.cos(2 * Math.PI * Math.random()),
};

/** A compiled program with its memory. `each` is called after every row. */
function machine({ program, weights, draws }) {
  const { size, constants, slots, ...stages } = generated[program];
  const memory = new Float64Array(size);
  for (const [slot, number] of constants) memory[slot] = number;
  const given = slots.row.length - draws.length;
  return {
    read: name => slots[name].map(slot => memory[slot]),
    run(numbers, rows, each) {
      slots.weights.forEach((slot, i) => {
        memory[slot] = numbers[weights[i]];
      });
      stages.before(memory);
      for (const row of rows) {
        for (let i = 0; i < slots.row.length; i++)
          memory[slots.row[i]] = i < given ? row[i] : DRAWS[draws[i - given]]();
        if (slots.seed) memory[slots.seed[0]] = 1 / rows.length;
        stages.row(memory);
        each?.();
      }
      stages.after(memory);
    },
  };
}

const [trainer, scorer, predictor] = [training.train, training.score, training.predict].map(machine);

function resultsFor(which, weights, rows) {
  const found = [];
  which.run(weights, rows, () => found.push(which.read("results")));
  return found;
}

export const predict = (weights, rows) => resultsFor(predictor, weights, rows);
export const meanLoss = (weights, rows) =>
  resultsFor(scorer, weights, rows).reduce((total, [loss]) => total + loss / rows.length, 0);

export const settings = { optimizer: training.optimizers[0], rate: 0, batch: training.batch };
export const rateOf = optimizer => optimizer.groups[0][1][optimizer.rateAt];

/** The start of a run; or, given some weights, the start of a new optimizer on them. */
export function begin(weights = training.weights.map(Number)) {
  const { optimizer } = settings;
  const memory = range(0, optimizer.fields).map(field =>
    Float64Array.from(optimizer.state[field] ?? weights.map(() => 0)),
  );
  return {
    weights: Float64Array.from(weights),
    memory,
    t: optimizer.steps,
    optimizer,
    steps: 0,
    epochs: 0,
    order: [],
    gradient: null,
  };
}

export const copyOf = run => ({
  ...run,
  weights: run.weights.slice(),
  memory: run.memory.map(field => field.slice()),
  order: [...run.order],
});

function newEpoch() {
  const order = range(0, training.rows.length);
  for (let i = order.length - 1; training.shuffle && i > 0; i--) {
    const other = Math.floor(Math.random() * (i + 1));
    [order[i], order[other]] = [order[other], order[i]];
  }
  return order;
}

/** One step. Returns false, and leaves the weights as they were, if anything would not be finite. */
export function takeBatch(run) {
  if (!run.order.length) run.order = newEpoch();
  trainer.run(
    run.weights,
    run.order.splice(0, settings.batch).map(row => training.rows[row]),
  );
  const gradient = new Float64Array(run.weights.length);
  trainer.read("gradient").forEach((slope, i) => {
    gradient[training.train.weights[i]] = slope;
  });

  const { groups, rateAt } = run.optimizer;
  const updates = [];
  for (const [rule, given, count] of groups) {
    const chosen = given.with(
      rateAt,
      rateOf(run.optimizer) ? (given[rateAt] / rateOf(run.optimizer)) * settings.rate : settings.rate,
    );
    for (const i of range(updates.length, updates.length + count)) {
      updates.push(
        generated[rule]([run.weights[i], gradient[i], run.t + 1, ...run.memory.map(field => field[i]), ...chosen]),
      );
    }
  }
  if (!Number.isFinite(trainer.read("totals")[0]) || !updates.every(([weight]) => Number.isFinite(weight)))
    return false;
  updates.forEach((update, i) =>
    [run.weights, ...run.memory].forEach((field, j) => {
      field[i] = update[j];
    }),
  );
  Object.assign(run, { t: run.t + 1, steps: run.steps + 1, epochs: run.epochs + !run.order.length, gradient });
  return true;
}

export const gradientSizes = run =>
  training.layers.map(([name, places]) => [name, run.gradient ? rms(places.map(i => run.gradient[i])) : NaN]);

/** The checkpoint that Python saved, with these weights in it. */
export function checkpointOf(weights) {
  const bytes = Uint8Array.from(atob(training.checkpoint.bytes), character => character.charCodeAt(0));
  const view = new DataView(bytes.buffer);
  for (const [start, places] of training.checkpoint.places)
    places.forEach((place, i) => place >= 0 && view.setFloat64(start + 8 * i, weights[place], true));
  return bytes;
}

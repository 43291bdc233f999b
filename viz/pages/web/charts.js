// The playground's pictures.

import { byId, clamp, extent, format, range, sum } from "#dom";
import { runForward, values } from "#graph";
import { predict, training } from "#training";

const { features, rows } = training;
const CLASS_COLOURS = [
  [213, 94, 0],
  [0, 114, 178],
  [0, 158, 115],
  [230, 159, 0],
  [204, 121, 167],
  [86, 180, 233],
  [120, 120, 120],
];
const GRID = 48;
const THUMBNAIL = 14;
const MOST_NEURONS = 10;

const padded = ([low, high]) => [low - 0.08 * (high - low || 1), high + 0.08 * (high - low || 1)];
const ranges = range(0, rows[0].length).map(column => padded(extent(rows.map(row => row[column]))));
const typical = range(0, rows[0].length).map(column => sum(rows.map(row => row[column])) / rows.length);
const labels = [...new Set(rows.map(row => row[features]))].sort((a, b) => a - b);
const share = (x, [low, high]) => (x - low) / (high - low);
const between = ([low, high], part) => low + part * (high - low);
const rgb = (colour, alpha = 1) => `rgb(${colour.join(" ")} / ${alpha})`;
const themed = name => getComputedStyle(document.body).getPropertyValue(name);
const signedColour = x => rgb(CLASS_COLOURS[Number(x > 0)], clamp(Math.abs(x), 0, 1));
const columnName = i => training.columns[i] ?? `x[${i}]`;

function cleared(id) {
  const canvas = byId(id);
  const pen = canvas.getContext("2d");
  pen.clearRect(0, 0, canvas.width, canvas.height);
  return [pen, canvas.width, canvas.height];
}

function stroke(pen, points, colour, width, dashes = []) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width }).setLineDash(dashes);
  pen.beginPath();
  points.forEach(point => pen.lineTo(...point));
  pen.stroke();
}

/** Rows that sweep the first two features over a square, from the top left. */
const gridOf = side =>
  range(0, side * side).map(cell => {
    const row = typical.with(0, between(ranges[0], ((cell % side) + 0.5) / side));
    return features > 1 ? row.with(1, between(ranges[1], 1 - (Math.floor(cell / side) + 0.5) / side)) : row;
  });
const [plane, smallPlane] = [GRID, THUMBNAIL].map(gridOf);

function shade(pen, [left, top, size], colours) {
  const side = Math.sqrt(colours.length);
  const edge = i => Math.round((i * size) / side);
  colours.forEach((colour, cell) => {
    const [column, row] = [cell % side, Math.floor(cell / side)];
    pen.fillStyle = colour;
    pen.fillRect(left + edge(column), top + edge(row), edge(column + 1) - edge(column), edge(row + 1) - edge(row));
  });
}

const largest = outputs => outputs.indexOf(Math.max(...outputs));
const isScores = outputs => outputs[0].length > rows[0].length - features;
const pointColour = row =>
  rgb(labels.length <= CLASS_COLOURS.length ? CLASS_COLOURS[labels.indexOf(row[features])] : CLASS_COLOURS[1]);

function boundary(weights) {
  const outputs = predict(weights, plane);
  if (isScores(outputs))
    return outputs.map(each =>
      rgb(CLASS_COLOURS[Math.max(labels.indexOf(largest(each)), 0) % CLASS_COLOURS.length], 0.3),
    );
  // Logits turn at 0, and outputs that stay near their labels half way between those.
  const [middle, reach] = [(labels[0] + labels.at(-1)) / 2, labels.at(-1) - labels[0] || 1];
  const cut = training.takesLogits ? 0 : middle;
  return outputs.map(([output]) => signedColour(0.4 * Math.tanh((3 * (output - cut)) / reach)));
}

/** Draws the data and the model. Returns where each row is, as shares of the picture. */
export function drawFit(weights) {
  const [pen, size] = cleared("fit-canvas");
  const span = column => `${format(ranges[column][0], 2)} to ${format(ranges[column][1], 2)}`;
  let title = "Decision boundary";
  let colour = pointColour;
  let axes, places;
  if (features === 2) {
    shade(pen, [0, 0, size], boundary(weights));
    places = rows.map(row => [share(row[0], ranges[0]), 1 - share(row[1], ranges[1])]);
    axes = `Across: ${columnName(0)}, ${span(0)}. Up: ${columnName(1)}, ${span(1)}.`;
    if (labels.length > CLASS_COLOURS.length)
      [title, colour] = ["Fitted surface", row => rgb(CLASS_COLOURS[Number(share(row[2], ranges[2]) > 0.5)])];
  } else {
    const single = outputs => outputs.map(each => (isScores(outputs) ? largest(each) : each[0]));
    const height = y => 1 - clamp(share(y, ranges[features]), 0.01, 0.99);
    const sweep = range(0, 101).map(i => typical.with(0, between(ranges[0], i / 100)));
    const line =
      features === 1
        ? single(predict(weights, sweep)).map((y, i) => [i / 100, height(y)])
        : [
            [0, 1],
            [1, 0],
          ];
    stroke(
      pen,
      line.map(point => point.map(x => x * size)),
      themed("--ink"),
      4,
    );
    const ys = features === 1 ? rows.map(row => row[1]) : single(predict(weights, rows));
    const across = features === 1 ? 0 : features;
    places = rows.map((row, i) => [share(row[across], ranges[across]), height(ys[i])]);
    title = features === 1 ? "Fitted curve" : "Predicted against true";
    axes = `Across: ${features === 1 ? columnName(0) : "the target"}, ${span(across)}. Up: the prediction, ${span(features)}.`;
  }
  Object.assign(pen, { strokeStyle: themed("--paper"), lineWidth: 1.5 }).setLineDash([]);
  places.forEach(([x, y], i) => {
    pen.fillStyle = colour(rows[i]);
    pen.beginPath();
    if (labels.length <= CLASS_COLOURS.length && labels.indexOf(rows[i][features]) % 2)
      pen.rect(x * size - 5, y * size - 5, 10, 10);
    else pen.arc(x * size, y * size, 5.5, 0, 2 * Math.PI);
    pen.fill();
    pen.stroke();
  });
  [byId("fit-title").textContent, byId("axes").textContent] = [title, axes];
  return places;
}

/** The leaves of the step-through graph, for some weights and one row. */
export function leavesFor(weights, row) {
  const numbers = values.slice();
  training.leafOfWeight.forEach((leaf, i) => {
    numbers[leaf] = weights[i];
  });
  training.leafOfColumn.forEach((leaf, i) => {
    numbers[leaf] = row[i];
  });
  return numbers;
}

export function drawNetwork(weights) {
  const [pen, width, height] = cleared("network-canvas");
  const inputs = training.leafOfColumn
    .slice(0, features)
    .filter(leaf => leaf >= 0)
    .map(leaf => [leaf, []]);
  const columns = [inputs, ...training.neurons].map(layer => layer.slice(0, MOST_NEURONS));
  const size = Math.floor(
    Math.min((0.8 * height) / Math.max(...columns.map(column => column.length)), (0.45 * width) / columns.length),
  );
  const corners = new Map(
    columns.flatMap((column, i) =>
      column.map(([node], j) => [
        node,
        [
          8 + Math.round((i * (width - size - 16)) / (columns.length - 1)),
          Math.round(((j + 0.5) * height) / column.length - size / 2),
        ],
      ]),
    ),
  );
  const strongest = extent(Array.from(weights, Math.abs))[1] || 1;
  for (const [node, incoming] of columns.flat()) {
    for (const [source, place] of incoming.filter(([each]) => corners.has(each))) {
      const [[x0, y0], [x1, y1], weight] = [corners.get(source), corners.get(node), weights[place] / strongest];
      stroke(
        pen,
        [
          [x0 + size, y0 + size / 2],
          [x1, y1 + size / 2],
        ],
        signedColour(0.7 * Math.sign(weight)),
        0.3 + 7 * Math.abs(weight),
        weight < 0 ? [10, 4] : [],
      );
    }
  }
  const numbers = leavesFor(weights, rows[0]);
  const passes = smallPlane.map(row => {
    training.leafOfColumn.slice(0, features).forEach((leaf, i) => {
      numbers[leaf] = row[i];
    });
    runForward(numbers);
    return [...corners.keys()].map(node => numbers[node]);
  });
  [...corners.values()].forEach(([left, top], i) => {
    const scale = extent(passes.map(pass => Math.abs(pass[i])))[1] || 1;
    shade(
      pen,
      [left, top, size],
      passes.map(pass => signedColour(pass[i] / scale)),
    );
    Object.assign(pen, { strokeStyle: themed("--grey"), lineWidth: 2 }).setLineDash([]);
    pen.strokeRect(left, top, size, size);
  });
}

export function drawLosses(history, at) {
  const [pen, width, height] = cleared("loss-canvas");
  const all = history.flatMap(each => each.losses);
  const scaled = all.every(loss => loss > 0) ? Math.log : loss => loss;
  const span = padded(extent(all.map(scaled).filter(Number.isFinite)));
  const across = each => 6 + ((width - 12) * each.steps) / (history.at(-1).steps || 1);
  history[0].losses.forEach((_, which) =>
    stroke(
      pen,
      history.map(each => [across(each), height * (1 - share(scaled(each.losses[which]), span))]),
      themed(which ? "--minus" : "--plus"),
      4,
      which ? [12, 6] : [],
    ),
  );
  stroke(
    pen,
    [0, height].map(y => [across(history[at]), y]),
    themed("--grey"),
    2,
  );
}

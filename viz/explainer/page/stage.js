// The picture of one screen, and the camera that looks at it.

const READABLE = 0.62; // below this scale, follow the action and do not shrink to fit
const LARGEST = 1.9;

const stage = {
  svg: byId("stage"),
  camera: { x: 0, y: 0, scale: 1 },

  /** Draw a screen once. Stepping changes only words and classes, so nothing moves. */
  build(screen, onBox) {
    const [across, down] = data.layouts[screen.layout];
    const sideways = this.scaleToFit(across) * 1.3 >= this.scaleToFit(down) && this.svg.clientWidth > 500;
    this.screen = screen;
    this.layout = sideways ? across : down;
    this.wires = this.layout.links.map(({ curve, label }) => element("g", {},
      element("path", { d: `M${curve.slice(0, 2)}C${curve.slice(2)}` }),
      element("text", { x: label[0], y: label[1] + 1 })));
    this.boxes = screen.boxes.map((box, index) => this.buildBox(box, this.layout.boxes[index], onBox));
    byId("scene").replaceChildren(...this.wires, ...this.boxes);
    this.fit(READABLE);
  },

  buildBox(box, [x, y, width, height], onBox) {
    const rows = [["title", short(box.title)], ["detail", box.detail], ["value", " "], ["grad", " "]].filter(([, words]) => words);
    if (box.opens !== null) rows.push(["detail", "click to open"]);
    const room = Math.floor(width / 8);
    const shortened = (words, most) => ([...words].length > most ? `…${[...words].slice(1 - most).join("")}` : words);
    return element("g", {
      transform: `translate(${x} ${y})`, tabindex: 0, role: "button", "data-name": box.title,
      onclick: () => this.dragged || onBox(box),
      onkeydown: event => event.key === "Enter" && onBox(box),
    },
    element("title", {}, `${box.title} ${box.detail}`),
    element("rect", { x: -width / 2, y: -height / 2, width, height, rx: box.kind === "op" ? 12 : 2 }),
    rows.map(([kind, words], row) => element("text", { class: kind, y: (row - (rows.length - 1) / 2) * 16 + 4.5 },
      shortened(words, kind === "title" ? room : room * 1.3))),
    element("text", { class: "mark", y: height / 2 + 11 }));
  },

  /** Show a moment. While a quiz question is open, its answer is kept out of the picture too. */
  show(moment, { asking, chosen, route }) {
    const done = moment.done - (asking ? 1 : 0);
    const step = moment.kind === "edge" ? steps[moment.first] : null;
    byId("scene").classList.toggle("backward", Boolean(moment.backward));
    this.screen.boxes.forEach((box, index) => {
      const drawn = this.boxes[index];
      const ahead = this.screen.order.includes(index) && box.span[1] > moment.computed;
      const secret = asking && moment.kind === "forward" && box === moment.box;
      const arrived = moment.backward ? box.shows.map(node => received(node, done)) : [];
      const partial = arrived.some(({ count, of }) => count < of);
      drawn.setAttribute("class", `box ${box.kind}`);
      for (const [name, on] of Object.entries({
        ahead, folded: box.opens !== null, root: box.shows.includes(root), chosen: box.shows.includes(chosen),
        active: step ? box.shows.includes(step.input) : box === moment.box,
      })) drawn.classList.toggle(name, on);
      drawn.querySelector(".value").textContent = ahead ? "" : secret ? "value ?" : valueWords(box);
      drawn.querySelector(".mark").textContent = ahead || secret ? "" : box.mark;
      drawn.querySelector(".grad").textContent = gradientWords(arrived, partial);
      drawn.querySelector(".grad").classList.toggle("partial", partial);
    });
    this.screen.links.forEach(([, target, edges], index) => {
      const taken = moment.backward && edges.every(edge => edge < moment.done);
      const lit = moment.backward
        ? edges.some(edge => edge >= moment.first && edge < moment.done)
        : this.screen.boxes[target] === moment.box;
      const flow = steps[edges[0]].contribution;
      const look = !taken || (lit && asking) ? "" : edges.length > 1 ? "many" : flow > 0 ? "plus" : flow < 0 ? "minus" : "zero";
      const onPath = edges.some(edge => route.has(edge));
      this.wires[index].setAttribute("class", `wire ${look} ${lit ? "lit" : ""} ${onPath ? "on-path" : ""}`);
      const isOp = edges.length === 1 && this.screen.boxes[target].opens === null;
      this.wires[index].lastChild.textContent = isOp && (taken || onPath) ? `∂ = ${format(steps[edges[0]].local, 3)}` : "";
    });
  },

  scaleToFit({ size: [width, height] }) {
    return Math.min(this.svg.clientWidth / (width + 40), this.svg.clientHeight / (height + 40), LARGEST);
  },

  fit(smallest = 0) {
    const [width, height] = this.layout.size;
    const scale = Math.max(this.scaleToFit(this.layout), smallest);
    this.move((this.svg.clientWidth - width * scale) / 2, (this.svg.clientHeight - height * scale) / 2, scale);
  },

  /** Pan just far enough to bring each of these boxes into sight, the last for certain. */
  reveal(boxes) {
    let { x, y } = this.camera;
    const { scale } = this.camera;
    const into = (offset, centre, size, room) =>
      Math.max(8 - (centre - size / 2) * scale, Math.min(offset, room - 8 - (centre + size / 2) * scale));
    for (const box of boxes.filter(Boolean)) {
      const [left, top, width, height] = this.layout.boxes[this.screen.boxes.indexOf(box)];
      x = into(x, left, width, this.svg.clientWidth);
      y = into(y, top, height, this.svg.clientHeight);
    }
    this.move(x, y, scale);
  },

  zoom(factor, aboutX = this.svg.clientWidth / 2, aboutY = this.svg.clientHeight / 2) {
    const { x, y, scale } = this.camera;
    const ratio = Math.min(Math.max(scale * factor, 0.05), 5) / scale;
    this.move(aboutX - (aboutX - x) * ratio, aboutY - (aboutY - y) * ratio, scale * ratio);
  },

  move(x, y, scale) {
    this.camera = { x, y, scale };
    byId("scene").setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  },

  /** One pointer pans, two pinch, and the wheel zooms. */
  listen() {
    const pointers = new Map();
    let travelled = 0;
    this.svg.addEventListener("pointerdown", event => {
      pointers.set(event.pointerId, event);
      this.dragged = false;
      travelled = 0;
    });
    addEventListener("pointermove", event => {
      const before = pointers.get(event.pointerId);
      if (!before) return;
      const other = [...pointers.values()].find(pointer => pointer !== before);
      const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
      const { x, y, scale } = this.camera;
      if (other) this.zoom(apart(event, other) / (apart(before, other) || 1));
      else this.move(x + event.clientX - before.clientX, y + event.clientY - before.clientY, scale);
      this.dragged = (travelled += apart(event, before)) > 5;
      pointers.set(event.pointerId, event);
    });
    for (const name of ["pointerup", "pointercancel"]) addEventListener(name, event => pointers.delete(event.pointerId));
    this.svg.addEventListener("wheel", event => {
      event.preventDefault();
      const { left, top } = this.svg.getBoundingClientRect();
      this.zoom(Math.exp(-event.deltaY / 400), event.clientX - left, event.clientY - top);
    }, { passive: false });
  },
};

function valueWords(box) {
  const values = box.shows.map(node => nodes[node].value);
  if (values.length === 1) return `value ${format(values[0])}`;
  return `${format(values.reduce((a, b) => Math.min(a, b)), 3)} … ${format(values.reduce((a, b) => Math.max(a, b)), 3)}`;
}

function gradientWords(arrived, partial) {
  if (!arrived.some(({ count }) => count)) return "";
  if (arrived.length === 1) return `${partial ? "so far" : "grad"} ${format(arrived[0].total)}`;
  const typical = arrived.reduce((size, { total }) => Math.hypot(size, total), 0) / Math.sqrt(arrived.length);
  return `${partial ? "so far" : "grad"} rms ${format(typical, 3)}`;
}

// The view of the stage. It follows the step at a size that can be read, and keeps a zoom that the user has chosen.

import { byId, clamp, element, fill } from "#dom";

const svg = byId("stage");
const LARGEST = 1.7;
const MARGIN = 14;

export const camera = {
  x: 0,
  y: 0,
  scale: 1,
  chosenScale: null,
  wasDragged: false,
  layout: null,

  scaleToFit([width, height] = this.layout.size) {
    return Math.min(svg.clientWidth / (width + 2 * MARGIN), svg.clientHeight / (height + 2 * MARGIN), LARGEST);
  },

  /** Look at a new layout. Text on the stage is 16 units tall, and should be no smaller than the page's own. */
  start(layout) {
    this.layout = layout;
    const readable = Math.min(parseFloat(getComputedStyle(document.body).fontSize) / 16, 1.2);
    this.centre(this.chosenScale ?? Math.max(this.scaleToFit(), readable));
  },

  centre(scale) {
    const [width, height] = this.layout.size;
    this.move((svg.clientWidth - width * scale) / 2, (svg.clientHeight - height * scale) / 2, scale);
  },

  /** See everything, until the next step. */
  fit() {
    this.chosenScale = null;
    this.centre(this.scaleToFit());
    this.isGlancing = true;
  },

  /** Pan just far enough to bring each of these boxes into sight, the last for certain. */
  reveal(indices) {
    if (this.isGlancing) this.start(this.layout);
    this.isGlancing = false;
    let { x, y } = this;
    const into = (offset, middle, size, room) => {
      const margin = clamp((room - size * this.scale) / 4, 0, 70);
      return Math.max(
        margin - (middle - size / 2) * this.scale,
        Math.min(offset, room - margin - (middle + size / 2) * this.scale),
      );
    };
    for (const [left, top, width, height] of indices.map(index => this.layout.boxes[index])) {
      if (this.layout.size[0] * this.scale > svg.clientWidth || this.wasMoved)
        x = into(x, left, width, svg.clientWidth);
      if (this.layout.size[1] * this.scale > svg.clientHeight || this.wasMoved)
        y = into(y, top, height, svg.clientHeight);
    }
    this.active = indices.at(-1);
    this.move(x, y, this.scale);
  },

  zoom(factor, aboutX = svg.clientWidth / 2, aboutY = svg.clientHeight / 2) {
    const ratio = clamp(this.scale * factor, 0.05, 5) / this.scale;
    Object.assign(this, { chosenScale: this.scale * ratio, isGlancing: false, wasMoved: true });
    this.move(aboutX - (aboutX - this.x) * ratio, aboutY - (aboutY - this.y) * ratio, this.chosenScale);
  },

  move(x, y, scale) {
    Object.assign(this, { x, y, scale });
    byId("scene").setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
    const [width, height] = this.layout.size;
    byId("overview").toggleAttribute("hidden", width * scale <= svg.clientWidth && height * scale <= svg.clientHeight);
    byId("overview").setAttribute("viewBox", `-20 -20 ${width + 40} ${height + 40}`);
    fill(
      "overview",
      this.layout.boxes.map(([left, top, w, h], index) =>
        element("rect", {
          x: left - w / 2,
          y: top - h / 2,
          width: w,
          height: h,
          class: index === this.active ? "active" : "",
        }),
      ),
      element("rect", {
        class: "window",
        x: -x / scale,
        y: -y / scale,
        width: svg.clientWidth / scale,
        height: svg.clientHeight / scale,
      }),
    );
  },

  /** One pointer pans, and two pinch. The wheel zooms; but in a notebook only with Ctrl, so that it can scroll past. */
  listen() {
    const pointers = new Map();
    const isFramed = parent !== window;
    const within = (x, y) => [x - svg.getBoundingClientRect().left, y - svg.getBoundingClientRect().top];
    const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    let travelled = 0;
    svg.classList.toggle("framed", isFramed);
    svg.addEventListener("pointerdown", event => {
      pointers.set(event.pointerId, event);
      [this.wasDragged, travelled] = [false, 0];
    });
    addEventListener("pointermove", event => {
      const before = pointers.get(event.pointerId);
      if (!before) return;
      const other = [...pointers.values()].find(pointer => pointer !== before);
      if (other) this.zoom(apart(event, other) / (apart(before, other) || 1), ...within(other.clientX, other.clientY));
      else this.move(this.x + event.clientX - before.clientX, this.y + event.clientY - before.clientY, this.scale);
      this.wasDragged = (travelled += apart(event, before)) > 5;
      this.wasMoved ||= this.wasDragged;
      pointers.set(event.pointerId, event);
    });
    for (const name of ["pointerup", "pointercancel"])
      addEventListener(name, event => pointers.delete(event.pointerId));
    svg.addEventListener(
      "wheel",
      event => {
        if (isFramed && !event.ctrlKey) return;
        event.preventDefault();
        this.zoom(Math.exp(-event.deltaY / 400), ...within(event.clientX, event.clientY));
      },
      { passive: false },
    );
  },
};

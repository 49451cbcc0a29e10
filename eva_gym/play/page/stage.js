// The hidden picture: it shows each glimpse in its place, and turns clicks and keys into targets.

import { AIM, FOVEA, Pen, loaded } from "./drawing.js";

const UNSEEN = "#3a3e45";
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const STRIDE = 1 / 12; // An arrow key's step, where the picture is 2 wide. Shift quarters it.

const inside = (value) => Math.max(-1, Math.min(1, value));
const coarseness = ({ image, box }) => box[2] / image.width;

export class Stage {
  glimpses = [];
  aim = null; // the keyboard's cursor, once an arrow key has been pressed

  /** `look(target, event)` is called for each click or key that asks for a glimpse. */
  constructor(canvas, rules, look) {
    Object.assign(this, { canvas, rules, look });
    canvas.addEventListener("click", (event) => this.clicked(event));
    canvas.addEventListener("keydown", (event) => this.pressed(event));
    new ResizeObserver(() => this.draw()).observe(canvas.parentElement);
  }

  get latest() {
    return this.glimpses.at(-1);
  }

  async begin({ size, overview, glimpses }) {
    const layers = await Promise.all([overview && loaded(overview), ...glimpses.map(decoded)]);
    [this.overview, ...this.glimpses] = layers;
    Object.assign(this, { size, aim: null });
  }

  async add(glimpse) {
    const added = await decoded(glimpse);
    this.glimpses = this.rules.trail ? [...this.glimpses, added] : [added];
  }

  clicked(event) {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    const shares = [(event.clientX - left) / width, (event.clientY - top) / height];
    this.aim = null;
    this.look(shares.map((share) => inside(2 * share - 1)), event);
  }

  pressed(event) {
    const from = this.aim ?? this.latest.at;
    if (event.key in ARROWS) {
      const stride = event.shiftKey ? STRIDE / 4 : STRIDE;
      this.aim = from.map((value, axis) => inside(value + stride * ARROWS[event.key][axis]));
      this.draw();
    } else if (event.key === " " || event.key === "Enter") {
      if (!event.repeat) this.look(from, event);
    } else {
      return;
    }
    event.preventDefault();
  }

  draw() {
    const { canvas, size, latest } = this;
    const { clientWidth, clientHeight } = canvas.parentElement;
    if (!latest || !clientWidth) return;
    const zoom = Math.min(clientWidth / size[0], clientHeight / size[1]);
    [canvas.style.width, canvas.style.height] = size.map((side) => `${side * zoom}px`);
    canvas.classList.toggle("spent", !latest.left);
    const pen = new Pen(canvas, size, zoom);
    pen.fill(pen.rectangle(0, 0, ...size), UNSEEN);
    this.drawSeen(pen);
    if (latest.left) this.drawMoves(pen);
    const [left, top, side] = latest.patches[0].box;
    const gap = 2 * pen.unit; // so that the outline hides none of the fovea
    pen.stroke(pen.rectangle(left - gap, top - gap, side + 2 * gap, side + 2 * gap), FOVEA);
  }

  /** Finer layers cover coarser ones. An earlier glimpse's scotoma covers nothing. */
  drawSeen(pen) {
    const layers = this.overview ? [[this.overview]] : [];
    for (const glimpse of this.glimpses) {
      const { scotoma } = this.rules;
      const hole = scotoma && glimpse !== this.latest ? pen.ellipse(glimpse.at, scotoma) : null;
      layers.push(...glimpse.patches.map((patch) => [patch, hole]));
    }
    layers.sort(([first], [second]) => coarseness(second) - coarseness(first));
    for (const [layer, hole] of layers) pen.layer(layer, hole);
  }

  /** Show where the eye can go next, if it cannot go everywhere. */
  drawMoves(pen) {
    const { at, places } = this.latest;
    const { reach } = this.rules;
    for (const place of places) pen.stroke(pen.ellipse(place, pen.unit), AIM);
    if (reach && !places.length) {
      const [x, y] = pen.pixels(at);
      const [across, down] = reach.step.map((step, axis) => (step * this.size[axis]) / 2);
      const square = pen.rectangle(x - across, y - down, 2 * across, 2 * down);
      pen.stroke(reach.disc ? pen.ellipse(at, across, down) : square, AIM, 1);
    }
    if (this.aim) pen.stroke(pen.ellipse(this.aim, 9 * pen.unit), AIM, 2);
  }
}

async function decoded(glimpse) {
  return { ...glimpse, patches: await Promise.all(glimpse.patches.map(loaded)) };
}

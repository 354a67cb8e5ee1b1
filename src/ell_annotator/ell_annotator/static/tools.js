// What the pointer does to the open frame: surface clicks, brush, polygon and accept.

import { follower, sleep } from "./api.js";
import { byId, disc, recall, remember, toast, trace } from "./dom.js";
import { Stage } from "./stage.js";
import { distance } from "./viewport.js";

const ERASE = { id: -1, rgb: [20, 20, 20] };
const MAX_POINTS = 4096;
const SNAP_PX = 14;
const DOUBLE_CLICK_PX = 3;
// On the screen: a finger that wobbles less than this has tapped, not dragged.
const STEP_PX = { surface: 14, brush: 2, polygon: 10, accept: Infinity };
const PREVIEW_REST_MS = 90;

export class Tools {
  name = recall("tool", "surface");
  erasing = false;
  preview = null;
  cursor = null;
  #stroke = null;
  #corners = recall("corners", {});
  // Drawn from the moment they are made until the server's marks include them.
  #unsaved = new Set();
  #hovers = 0;

  constructor(outbox, classes, onChange) {
    Object.assign(this, { outbox, classes, onChange });
    this.stage = new Stage(this);
  }

  get #ink() {
    return this.erasing ? ERASE : this.classes.chosen;
  }

  // The corners of the open frame's unfinished polygon.
  get corners() {
    return this.name === "polygon" ? (this.#corners[this.stage.key] ?? []) : [];
  }

  set corners(points) {
    this.#corners[this.stage.key] = points;
    remember("corners", this.#corners);
    this.stage.draw();
    this.onChange();
  }

  choose(name) {
    this.name = name;
    remember("tool", name);
    this.hover(this.cursor);
    this.onChange();
  }

  down(point) {
    this.hover(null);
    if (this.name === "accept" || this.#ink) this.#stroke = [point];
    else toast("Pick or add a class first.");
    this.stage.draw();
  }

  move(point) {
    const stroke = this.#stroke;
    if (!stroke || this.#apart(point, stroke.at(-1)) < STEP_PX[this.name]) return;
    if (stroke.length + this.corners.length < MAX_POINTS) stroke.push(point);
    this.stage.draw();
  }

  up() {
    const stroke = this.#stroke;
    this.cancel();
    if (!stroke || !this.stage.ready) return;
    const inside = stroke.filter((point) => this.stage.contains(point));
    if (this.name === "polygon") this.#addCorners(stroke);
    else if (this.name === "brush") this.#paint(this.#edit(stroke));
    else if (inside.length && this.name === "accept") this.accept(inside[0]);
    else if (inside.length) this.#paint(this.#edit(inside));
  }

  cancel() {
    this.#stroke = null;
    this.stage.draw();
  }

  hover(point) {
    this.cursor = point;
    this.preview = null;
    this.#followCursor(++this.#hovers);
    this.stage.draw();
  }

  #followCursor = follower(async () => {
    const hovers = this.#hovers;
    await sleep(PREVIEW_REST_MS);
    const resting = () =>
      hovers === this.#hovers && this.cursor && this.stage.contains(this.cursor);
    if (!resting() || this.name !== "surface" || !this.#ink) return;
    const preview = await this.stage.preview(this.#edit([this.cursor]), this.#ink.rgb);
    if (resting()) this.preview = preview;
    this.stage.draw();
  });

  // Accepts the patch of the guess around a point, or all of it.
  accept(point = null) {
    const guess = this.stage.guessName;
    if (guess) this.outbox.edit(this.stage.key, { tool: "accept", guess, point });
    else toast("There is no guess on the screen to accept.");
  }

  closePolygon() {
    if (this.corners.length < 3) return toast("A shape needs three corners.");
    if (!this.#ink) return toast("Pick or add a class first.");
    this.#paint(this.#edit(this.corners));
    this.corners = [];
  }

  #addCorners(stroke) {
    const corners = this.corners;
    const on = (corner, withinPx) => this.#apart(corner, stroke[0]) < withinPx;
    const mayClose = stroke.length === 1 && corners.length >= 3;
    if (mayClose && (on(corners[0], SNAP_PX) || on(corners.at(-1), DOUBLE_CLICK_PX))) {
      return this.closePolygon();
    }
    this.corners = [...corners, ...stroke];
    // One drag from nothing is a lasso.
    if (!corners.length && stroke.length >= 3) this.closePolygon();
  }

  #apart(a, b) {
    return distance(a, b) * this.stage.viewport.scale;
  }

  #edit(points) {
    const edit = { tool: this.name, class_id: this.#ink.id, points };
    if (this.name === "surface") edit.reach = byId("reach").valueAsNumber;
    if (this.name === "brush") {
      const radius = byId("size").valueAsNumber / this.stage.viewport.scale;
      edit.radius_px = Math.max(0.5, Math.min(256, radius));
    }
    return edit;
  }

  async #paint(edit) {
    const sketch = { key: this.stage.key, edit, rgb: this.#ink.rgb };
    this.#unsaved.add(sketch);
    sketch.delivered = await this.outbox.edit(sketch.key, edit);
    if (!sketch.delivered) this.#unsaved.delete(sketch);
    this.stage.draw();
  }

  draw(context) {
    Object.assign(context, { lineCap: "round", lineJoin: "round" });
    for (const sketch of this.#unsaved) {
      const here = sketch.key === this.stage.key;
      if (here ? this.stage.includes(sketch.edit) : sketch.delivered) this.#unsaved.delete(sketch);
      else if (here) this.#sketch(context, sketch.edit, sketch.rgb);
    }
    if (!this.#ink || this.name === "accept") return;
    const ahead = this.#stroke ?? (this.corners.length && this.cursor ? [this.cursor] : []);
    const points = [...this.corners, ...ahead];
    if (points.length) this.#sketch(context, this.#edit(points), this.#ink.rgb);
    Object.assign(context, { strokeStyle: "#fff", fillStyle: "#fff", lineWidth: 1.5 });
    this.corners.forEach((corner, i) => {
      disc(context, this.stage.viewport.toScreen(corner), i ? 3 : 7);
      context.fill();
    });
    if (this.name === "brush" && this.cursor) {
      disc(context, this.stage.viewport.toScreen(this.cursor), byId("size").valueAsNumber);
      context.stroke();
    }
  }

  #sketch(context, { tool, points, radius_px }, rgb) {
    const { toScreen, scale } = this.stage.viewport;
    context.strokeStyle = context.fillStyle = `rgb(${rgb.join(" ")} / 65%)`;
    trace(context, [points[0], ...points].map(toScreen));
    context.lineWidth = { surface: 12, brush: 2 * radius_px * scale, polygon: 1.5 }[tool];
    if (tool === "polygon") {
      context.fill();
      context.strokeStyle = "#fff";
    } else if (points.length === 1) {
      disc(context, toScreen(points[0]), context.lineWidth / 2);
      return context.fill();
    }
    context.stroke();
  }
}

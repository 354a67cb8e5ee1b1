// The open frame on the canvas: its photo, marks and guess, kept in step with the server.

import { call, follower } from "./api.js";
import { byId, freshContext } from "./dom.js";
import { labelLayer, previewLayer } from "./layers.js";
import { Viewport } from "./viewport.js";

const MIN_TAG_DEPTH_PX = 11;
const TAG_HEIGHT_PX = 20;
const MAX_TAG_CHARACTERS = 24;
const CRISP_FROM_SCALE = 6;

const bytes = async (response) => new Uint8Array(await response.arrayBuffer());

export class Stage {
  key = null;
  showGuess = true;
  peeking = false;
  // All that has arrived of the open frame. A late reply fills the object of a closed one.
  #parts = {};
  #classes = [];
  #drawQueued = false;
  #opened = 0;

  // `tool` takes the pointer's strokes, and draws them until they are saved.
  constructor(tool) {
    this.tool = tool;
    this.canvas = byId("canvas");
    this.viewport = new Viewport(this.canvas, tool, () => this.draw());
  }

  get ready() {
    return Boolean(this.#parts.photo);
  }

  // The name of the guess on the screen, if it has anything to accept.
  get guessName() {
    const { guess, guessName } = this.#parts;
    const ids = new Set(this.#classes.map(({ id }) => id));
    return this.showGuess && guess?.some((id) => ids.has(id)) ? guessName : null;
  }

  show(sheet, { classes, model }) {
    const key = sheet?.key ?? null;
    if (key !== this.key) {
      this.key = key;
      this.#parts = { key };
      this.#opened++;
      this.draw();
    }
    if (JSON.stringify(classes) !== JSON.stringify(this.#classes)) {
      this.#classes = classes;
      this.repaint();
    }
    this.#followPhoto(`${this.#opened}`);
    this.#followMarks(`${this.#opened} ${sheet?.revision}`);
    this.#followGuess(`${this.#opened} ${model}`);
  }

  #followPhoto = this.#follow("photo", async (response) => ({
    photo: await createImageBitmap(await response.blob()),
  }));

  #followMarks = this.#follow("marks", async (response) => ({
    marks: await bytes(response),
    saved: new Set(response.headers.get("X-Edits").split(" ")),
  }));

  #followGuess = this.#follow("guess", async (response) => ({
    guess: await bytes(response),
    guessName: response.headers.get("X-Guess"),
  }));

  #follow(name, read) {
    return follower(async () => {
      const parts = this.#parts;
      if (!parts.key) return;
      Object.assign(parts, await read(await call(`sheets/${parts.key}/${name}`)));
      if (parts !== this.#parts) return;
      if (name === "photo") this.viewport.fit([parts.photo.width, parts.photo.height]);
      this.repaint();
    });
  }

  // Whether the marks on the screen include an edit.
  includes(edit) {
    return Boolean(this.#parts.saved?.has(edit.nonce));
  }

  // The class that is marked, or else guessed, at a point.
  classAt(point) {
    const { photo, marks, guess } = this.#parts;
    if (!this.contains(point)) return undefined;
    const i = Math.round(point[1]) * photo.width + Math.round(point[0]);
    const find = (ids) => this.#classes.find(({ id }) => id === ids?.[i]);
    return find(marks) ?? find(guess);
  }

  contains([x, y]) {
    const { photo } = this.#parts;
    return this.ready && x >= -0.5 && y >= -0.5 && x < photo.width - 0.5 && y < photo.height - 0.5;
  }

  // Resolves to a layer that shows what a surface edit would paint.
  async preview(edit, rgb) {
    const { key, photo } = this.#parts;
    return previewLayer(photo, await bytes(await call(`sheets/${key}/surface`, edit)), rgb);
  }

  repaint() {
    const parts = this.#parts;
    if (parts.photo && parts.marks) {
      const guess = this.showGuess ? parts.guess : null;
      parts.labels = labelLayer(parts.photo, this.#classes, parts.marks, guess);
    }
    this.draw();
  }

  draw() {
    if (this.#drawQueued) return;
    this.#drawQueued = true;
    requestAnimationFrame(() => {
      this.#drawQueued = false;
      this.#drawNow();
    });
  }

  #drawNow() {
    const context = freshContext(this.canvas);
    const { key, photo, labels, guessName } = this.#parts;
    Object.assign(this.canvas.dataset, { frame: labels ? key : "", guess: guessName ?? "" });
    if (!photo) return;
    const { origin, scale } = this.viewport;
    const cover = (image) =>
      context.drawImage(image, ...origin, photo.width * scale, photo.height * scale);
    context.imageSmoothingEnabled = scale < CRISP_FROM_SCALE;
    cover(photo);
    if (this.peeking) return;
    if (labels) cover(labels.canvas);
    if (this.tool.preview) cover(this.tool.preview);
    const roomy = (labels?.tags ?? []).filter(({ depth }) => depth * scale >= MIN_TAG_DEPTH_PX);
    drawTags(context, roomy, this.viewport.toScreen);
    this.tool.draw(context);
  }
}

// The largest areas are named first, and a tag that would cover another is left out.
function drawTags(context, tags, toScreen) {
  Object.assign(context, {
    font: "13px system-ui, sans-serif",
    textAlign: "center",
    textBaseline: "middle",
  });
  const drawn = [];
  for (const { text: name, point } of tags.sort((a, b) => b.depth - a.depth)) {
    const text = name.length > MAX_TAG_CHARACTERS ? `${name.slice(0, MAX_TAG_CHARACTERS)}…` : name;
    const [x, y] = toScreen(point);
    const width = context.measureText(text).width + 12;
    const covers = (other) =>
      Math.abs(other.x - x) < (other.width + width) / 2 && Math.abs(other.y - y) < TAG_HEIGHT_PX;
    if (drawn.some(covers)) continue;
    drawn.push({ x, y, width });
    context.fillStyle = "#000a";
    context.beginPath();
    context.roundRect(x - width / 2, y - TAG_HEIGHT_PX / 2, width, TAG_HEIGHT_PX, 6);
    context.fill();
    context.fillStyle = "#fff";
    context.fillText(text, x, y + 1);
  }
}

// Zooming and moving the picture. Pointers that do neither are handed on as strokes.

const MAX_SCALE = 40;
const MIN_ZOOM = 0.8;
const FIT_MARGIN = 0.98;

export class Viewport {
  scale = 1;
  origin = [0, 0];
  spaceHeld = false;
  #size = [1, 1];
  #pointers = new Map();
  #stroking = false;
  #penSeen = false;

  // `tool` has down, move, up, cancel and hover, which take points in the picture's pixels.
  constructor(canvas, tool, onChange) {
    Object.assign(this, { canvas, tool, onChange });
    canvas.onpointerdown = (event) => this.#down(event);
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => this.#up(event);
    canvas.onpointerleave = () => tool.hover(null);
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    new ResizeObserver(() => this.fit()).observe(canvas);
  }

  get #fitScale() {
    const [width, height] = this.#size;
    return (
      FIT_MARGIN * Math.min(this.canvas.clientWidth / width, this.canvas.clientHeight / height)
    );
  }

  get #centre() {
    return [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2];
  }

  fit(size = this.#size) {
    this.#size = size;
    this.scale = this.#fitScale;
    this.origin = this.#centre.map((middle, i) => middle - (this.scale * size[i]) / 2);
    this.onChange();
  }

  // Scale by `factor` so that what was under the screen point `from` ends up under `to`.
  zoom(factor, from = this.#centre, to = from) {
    const scale = Math.max(MIN_ZOOM * this.#fitScale, Math.min(MAX_SCALE, this.scale * factor));
    this.origin = this.#centre.map((middle, i) => {
      const moved = to[i] - ((from[i] - this.origin[i]) * scale) / this.scale;
      return Math.max(middle - scale * this.#size[i], Math.min(middle, moved)); // stays in sight
    });
    this.scale = scale;
    this.onChange();
  }

  // Pixel centres lie on integers, as they do on the server.
  toScreen = (point) => point.map((value, i) => (value + 0.5) * this.scale + this.origin[i]);

  #toPicture(screen) {
    return screen.map((value, i) => +((value - this.origin[i]) / this.scale - 0.5).toFixed(2));
  }

  #place(event) {
    const box = this.canvas.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  #down(event) {
    const finger = event.pointerType === "touch";
    if (event.pointerType === "pen") {
      // From now on the hand that holds the pen only moves the picture, and not in mid-stroke.
      this.#penSeen = true;
      this.#pointers.clear();
    } else if (finger && this.#penSeen && this.#stroking) return;
    document.activeElement?.blur();
    this.canvas.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, this.#place(event));
    if (this.#stroking) this.tool.cancel();
    const moves = event.button !== 0 || this.spaceHeld || (finger && this.#penSeen);
    this.#stroking = this.#pointers.size === 1 && !moves;
    if (this.#stroking) this.tool.down(this.#toPicture(this.#place(event)));
  }

  #move(event) {
    const place = this.#place(event);
    if (!this.#pointers.has(event.pointerId)) {
      if (event.pointerType !== "touch") this.tool.hover(this.#toPicture(place));
      return;
    }
    const before = grip([...this.#pointers.values()]);
    this.#pointers.set(event.pointerId, place);
    const after = grip([...this.#pointers.values()]);
    if (this.#stroking) this.tool.move(this.#toPicture(place));
    else this.zoom(after.span / before.span, before.middle, after.middle);
  }

  #up(event) {
    if (!this.#pointers.delete(event.pointerId) || !this.#stroking) return;
    this.#stroking = false;
    if (event.type === "pointerup") this.tool.up();
    else this.tool.cancel();
  }

  #wheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    this.zoom(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), this.#place(event));
  }
}

export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

function grip([first, second = first]) {
  return { middle: first.map((v, i) => (v + second[i]) / 2), span: distance(first, second) || 1 };
}

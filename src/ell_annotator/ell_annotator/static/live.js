// The live camera and the map. Each picture costs the robot a prediction, so it asks sparingly.

import { call, sleep } from "./api.js";
import { byId, disc, freshContext, make, swatch, trace } from "./dom.js";

const PAUSE_MS = { live: 150, frame: 1000 };
const PLACE_COLOURS = { open: "#ffc857", labelled: "#6ddc9a", skipped: "#66717f" };

export class Live {
  state = { classes: [], sheets: [] };
  #map = null;

  constructor() {
    new ResizeObserver(() => this.#draw()).observe(byId("map"));
  }

  async run() {
    for (;;) {
      // The header reports a lost connection; the last pictures stay until it is back.
      if (!document.hidden) await this.#fetch().catch(() => sleep(PAUSE_MS.frame));
      await sleep(PAUSE_MS[document.body.dataset.view]);
    }
  }

  async #fetch() {
    const { camera, in_view, map } = await (await call("live")).json();
    if (camera) byId("camera").src = camera;
    const seen = this.state.classes.filter(({ id }) => in_view.includes(id));
    byId("legend").replaceChildren(
      ...seen.map(({ name, rgb }) => make("span", {}, swatch(rgb), name)),
    );
    if (!map) return;
    const image = make("img", { src: map.picture });
    await image.decode();
    this.#map = { ...map, image };
    byId("map-caption").textContent = `Map · ${map.free_m2.toFixed(0)} m²`;
    this.#draw();
  }

  #draw() {
    if (!this.#map) return;
    const { image, robot, path, places } = this.#map;
    const { clientWidth: width, clientHeight: height } = byId("map");
    const context = freshContext(byId("map"));
    const scale = Math.min(width / image.width, height / image.height);
    const place = ([x, y]) => [
      (x - image.width / 2) * scale + width / 2,
      (y - image.height / 2) * scale + height / 2,
    ];
    const unit = Math.max(3, Math.min(width, height) / 90);
    context.imageSmoothingEnabled = scale < 2;
    context.drawImage(image, ...place([0, 0]), image.width * scale, image.height * scale);
    Object.assign(context, { strokeStyle: "#5cc8ff", lineWidth: unit / 3 });
    trace(context, path.map(place));
    context.stroke();
    for (const { key, status } of this.state.sheets.filter(({ key }) => places[key])) {
      context.fillStyle = PLACE_COLOURS[status];
      disc(context, place(places[key]), unit * 0.8);
      context.fill();
    }
    if (!robot) return;
    context.translate(...place(robot));
    context.rotate(robot[2]);
    context.scale(unit, unit);
    context.fillStyle = "#5cc8ff";
    trace(context, [
      [2.2, 0],
      [-1.4, 1.5],
      [-0.6, 0],
      [-1.4, -1.5],
    ]);
    context.fill();
  }
}

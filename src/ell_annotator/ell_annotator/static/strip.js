// The row of frames: the queue, and the labels so far.

import { byId, make } from "./dom.js";

const CAPTIONS = { open: "to label", labelled: "labelled", skipped: "no label" };

export class Strip {
  #buttons = new Map();
  #openKey = null;

  constructor(onPick) {
    this.onPick = onPick;
  }

  // Buttons are kept, so that news in the middle of a tap does not swallow it.
  show(sheets, openKey) {
    const strip = byId("strip");
    const keys = new Set(sheets.map(({ key }) => key));
    for (const [key, button] of this.#buttons) {
      if (!keys.has(key) && this.#buttons.delete(key)) button.remove();
    }
    sheets.forEach((sheet, i) => {
      const button = this.#buttons.get(sheet.key) ?? this.#create(sheet.key);
      const [picture, caption] = button.children;
      const source = `api/sheets/${sheet.key}/thumbnail?revision=${sheet.revision}`;
      if (picture.getAttribute("src") !== source) picture.src = source;
      caption.textContent = `${sheet.id} · ${CAPTIONS[sheet.status]}`;
      button.dataset.status = sheet.status;
      button.setAttribute("aria-current", sheet.key === openKey);
      if (strip.children[i] !== button) strip.insertBefore(button, strip.children[i] ?? null);
    });
    byId("show-live").setAttribute("aria-current", !openKey);
    if (openKey !== this.#openKey)
      this.#buttons.get(openKey)?.scrollIntoView({ inline: "nearest" });
    this.#openKey = openKey;
  }

  #create(key) {
    const picture = make("img", { alt: "", loading: "lazy", draggable: false });
    picture.onerror = () => picture.removeAttribute("src"); // the next news tries again
    const button = make("button", { onclick: () => this.onPick(key) }, picture, make("span"));
    this.#buttons.set(key, button);
    return button;
  }
}

// The class list: choosing, finding, adding and renaming.

import { ask, byId, make, recall, remember } from "./dom.js";

const STARTERS = ["wall", "floor", "ceiling", "door", "window", "chair", "table", "sofa", "cabinet"];
const MAX_OFFERS = 8;

const plain = (name) => name.toLowerCase().replaceAll("_", " ").trim();

export class Classes {
  commonNames = [];
  #all = [];
  #chosenId = recall("class", null);
  #input = byId("class-name");

  constructor(outbox, onChoose) {
    Object.assign(this, { outbox, onChoose });
    this.#input.oninput = () => this.#render();
    byId("class-form").onsubmit = (event) => {
      event.preventDefault();
      const typed = plain(this.#input.value);
      const match = this.#all.find(({ name }) => plain(name) === typed);
      const begun = this.#all.filter(({ name }) => plain(name).startsWith(typed));
      if (match || begun.length === 1) this.choose((match ?? begun[0]).id);
      else if (typed) this.#add(this.#input.value);
    };
    this.#render();
  }

  get chosen() {
    return this.#all.find(({ id }) => id === this.#chosenId);
  }

  show(classes) {
    if (JSON.stringify(classes) === JSON.stringify(this.#all)) return;
    this.#all = classes;
    this.#render();
  }

  choose(id) {
    this.#chosenId = id;
    remember("class", id);
    this.#input.value = "";
    this.#input.blur();
    this.#render();
    document.querySelector("#class-list .chosen")?.scrollIntoView({ block: "nearest" });
    this.onChoose();
  }

  chooseByNumber(number) {
    if (number <= this.#all.length) this.choose(this.#all[number - 1].id);
  }

  async #add(name) {
    // Until the new class is there, a click must not be painted with the old one.
    this.choose(null);
    const response = await this.outbox.send("classes", { name });
    if (response && this.#chosenId === null) this.choose((await response.json()).id);
  }

  async #rename({ id, name }) {
    byId("new-name").value = name;
    const answer = ask(byId("rename-dialog"));
    byId("new-name").select();
    if (await answer) this.outbox.send(`classes/${id}`, { name: byId("new-name").value });
  }

  #render() {
    const typed = this.#input.value.trim();
    const fits = (name) => plain(name).includes(plain(typed));
    const rows = this.#all.map((entry, i) => fits(entry.name) && this.#row(entry, i + 1));
    byId("class-list").replaceChildren(...rows.filter(Boolean));

    const taken = new Set(this.#all.map(({ name }) => plain(name)));
    const common = this.commonNames.filter((name) => fits(name) && plain(name) !== plain(typed));
    const offers = typed ? [typed, ...common.slice(0, MAX_OFFERS)] : STARTERS;
    byId("class-offers").replaceChildren(
      ...offers
        .filter((name) => !taken.has(plain(name)))
        .map((name) => make("button", { onclick: () => this.#add(name) }, `+ ${name}`)),
    );
  }

  #row(entry, number) {
    const swatch = make("span", { className: "swatch" });
    swatch.style.background = `rgb(${entry.rgb.join(" ")})`;
    const pick = make(
      "button",
      { className: "pick", title: entry.name, onclick: () => this.choose(entry.id) },
      swatch,
      make("span", { className: "name" }, entry.name),
      number <= 9 ? make("kbd", {}, `${number}`) : "",
    );
    const rename = make("button", { className: "rename", onclick: () => this.#rename(entry) }, "Rename");
    return make("li", { className: entry.id === this.#chosenId ? "chosen" : "" }, pick, rename);
  }
}

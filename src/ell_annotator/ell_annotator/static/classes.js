// The class list: choosing, finding, adding and renaming.

import { ask, byId, make, recall, remember, swatch } from "./dom.js";

const plain = (name) => name.toLowerCase().replaceAll("_", " ").trim();

export class Classes {
  #all = [];
  #chosenId = recall("class", null);
  #input = byId("class-name");

  constructor(outbox, onChoose) {
    Object.assign(this, { outbox, onChoose });
    this.#input.oninput = () => this.#render();
    byId("rename").onclick = () => this.#rename(this.chosen);
    byId("class-form").onsubmit = (event) => {
      event.preventDefault();
      const typed = plain(this.#input.value);
      const match = this.#all.find(({ name }) => plain(name) === typed);
      const begun = this.#all.filter(({ name }) => plain(name).startsWith(typed));
      if (match || begun.length === 1) this.choose((match ?? begun[0]).id);
      else if (typed && !begun.length) this.#add(this.#input.value);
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
    document.querySelector("#class-list [aria-pressed=true]")?.scrollIntoView({ block: "nearest" });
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
    const fits = ({ name }) => plain(name).includes(plain(typed));
    const buttons = this.#all.map((entry, i) => fits(entry) && this.#button(entry, i + 1));
    byId("class-list").replaceChildren(...buttons.filter(Boolean));
    if (typed && !this.#all.some(({ name }) => plain(name) === plain(typed))) {
      const add = { className: "add", onclick: () => this.#add(typed) };
      byId("class-list").append(make("button", add, `Add “${typed}”`));
    }
    byId("rename").disabled = !this.chosen;
  }

  #button({ id, name, rgb }, number) {
    const button = make("button", { title: name, onclick: () => this.choose(id) });
    button.append(
      swatch(rgb, number <= 9 ? `${number}` : ""),
      make("span", { className: "name" }, name),
    );
    button.setAttribute("aria-pressed", id === this.#chosenId);
    return button;
  }
}

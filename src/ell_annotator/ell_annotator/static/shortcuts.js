// The keyboard. One table both binds the keys and lists them in the help.

import { byId, make } from "./dom.js";

function nameOf(event) {
  if (event.key === " ") return "Space";
  if (!/^[a-z]$/i.test(event.key)) return event.key;
  const control = event.ctrlKey || event.metaKey ? "Ctrl " : "";
  return `${control}${event.shiftKey ? "Shift " : ""}${event.key.toUpperCase()}`;
}

// Each entry has `keys`, `help`, `press(key)`, and maybe `shown` (in place of the keys), `release()`
// and `repeats`. Only entries marked `anywhere` work while no frame is open.
export function bindShortcuts(table) {
  const find = (event) => table.find(({ keys }) => keys.includes(nameOf(event)));
  addEventListener("keydown", (event) => {
    if (document.querySelector("dialog[open]")) return;
    if (event.target.matches("input:not([type])")) {
      if (event.key === "Escape") event.target.blur();
      return;
    }
    // Someone who has tabbed to a button presses it with Enter or Space.
    if (event.target.matches("button") && ["Enter", " "].includes(event.key)) return;
    const browsers =
      (event.ctrlKey || event.metaKey || event.altKey) && !nameOf(event).startsWith("Ctrl");
    const entry = browsers && !event.getModifierState("AltGraph") ? undefined : find(event);
    if (!entry || (!entry.anywhere && document.body.dataset.view !== "frame")) return;
    event.preventDefault();
    if (!event.repeat || entry.repeats) entry.press(nameOf(event));
  });
  addEventListener("keyup", (event) => find(event)?.release?.());
  addEventListener("blur", () => table.forEach((entry) => entry.release?.()));
  // A clicked button would keep the focus, and Enter would press it again.
  addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());

  byId("shortcuts").append(
    ...table.flatMap(({ keys, shown, help }) => [
      make("dt", {}, make("kbd", {}, shown ?? keys[0])),
      make("dd", {}, help),
    ]),
  );
}

// The top bar: what the robot is doing, its controls, and whether the work is saved.

import { call, reasonFor } from "./api.js";
import { ask, byId, toast } from "./dom.js";

const PHASES = {
  ready: { text: "Not started", tone: "", buttons: ["start", "stop"] },
  running: { text: "Running", tone: "good", buttons: ["pause", "stop"] },
  paused: { text: "Paused", tone: "", buttons: ["start", "stop"] },
  passive: { text: "You drive", tone: "good", buttons: ["stop"] },
  review: {
    text: "No more frames",
    tone: "ask",
    buttons: ["finish"],
    detail: "Check the labels, then press Finish.",
  },
  ended: { text: "Run ended", tone: "", buttons: [], detail: "The report is in the run folder." },
};

// Never queued: a start that arrived minutes late would move a robot that nobody is watching.
export async function command(name) {
  try {
    await (name === "finish" ? call("finish", {}) : call("run", { command: name }));
    return true;
  } catch (error) {
    toast(`Could not ${name}: ${reasonFor(error) || "no connection"}.`);
    return false;
  }
}

export function wireControls() {
  for (const name of ["start", "pause", "finish"]) byId(name).onclick = () => command(name);
  // Halts at once, and only then asks about ending the run.
  byId("stop").onclick = async () => {
    command("pause");
    if (await ask(byId("stop-dialog"))) command("stop");
  };
}

// `lost` is null while the server answers, and otherwise why it does not, if that is known.
export function showHeader(state, lost, outbox) {
  const phase = PHASES[state.phase];
  let { text, tone } = phase;
  if (state.waiting && phase.tone === "good") [text, tone] = ["Waiting for your label", "ask"];
  if (lost !== null && state.phase !== "ended") [text, tone] = ["No connection", "bad"];
  byId("phase").textContent = text;
  byId("phase").dataset.tone = tone;
  byId("detail").textContent = lost || outbox.problem || phase.detail || "";
  for (const name of ["start", "pause", "finish", "stop"])
    byId(name).hidden = !phase.buttons.includes(name);
  byId("start").textContent = state.phase === "paused" ? "Resume" : "Start";

  const unsent = outbox.items.length;
  byId("finish").disabled = unsent > 0; // it would overtake those edits, which would be refused
  let saved = state.learning ? "Saved · learning…" : "Saved";
  if (unsent) saved = lost === null && !outbox.problem ? "Saving…" : `${unsent} kept to send`;
  byId("saved").textContent = state.sheets.length ? saved : "";
  const asked = state.sheets.filter(({ status }) => status === "open").length;
  document.title = `${asked ? `(${asked}) ` : ""}Teach the robot`;
}

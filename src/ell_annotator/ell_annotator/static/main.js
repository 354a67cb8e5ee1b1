// Joins the parts of the page, and keeps them in step with the server's state.

import { Outbox, call, reasonFor, sleep } from "./api.js";
import { Classes } from "./classes.js";
import { ask, byId, recall, remember, toast } from "./dom.js";
import { command, showHeader, wireControls } from "./header.js";
import { Live } from "./live.js";
import { bindShortcuts } from "./shortcuts.js";
import { Strip } from "./strip.js";
import { Tools } from "./tools.js";

const HINTS = {
  surface: "Click a surface, or drag across several.",
  brush: "Drag to paint.",
  polygon: "Click the corners, or drag around a shape.",
  accept: "Click a striped patch that is right.",
};

let state = { phase: "ready", classes: [], sheets: [], edition: "" };
let lost = null;
let openKey = recall("frame", null);
// Requests that this tab has shown or passed over; any other opens by itself.
const met = new Set();

const outbox = new Outbox(render);
const classes = new Classes(outbox, () => erase(false));
const tools = new Tools(outbox, classes, render);
const { stage } = tools;
const strip = new Strip(open);
const live = new Live();

const openSheet = () => state.sheets.find(({ key }) => key === openKey);

function render() {
  const sheet = openSheet();
  document.body.dataset.view = sheet ? "frame" : "live";
  if (state.edition || lost !== null) showHeader(state, lost, outbox);
  classes.show(state.classes);
  strip.show(state.sheets, sheet?.key ?? null);
  stage.show(sheet, state);
  live.state = state;
  if (sheet) renderEditor(sheet);
}

function renderEditor(sheet) {
  const press = (button, pressed) => button.setAttribute("aria-pressed", pressed);
  for (const button of document.querySelectorAll("[data-tool]"))
    press(button, button.dataset.tool === tools.name);
  press(byId("erase"), tools.erasing);
  press(byId("show-guess"), stage.showGuess);
  const unsent = outbox.items.length > 0;
  const drawing = tools.corners.length > 0;
  let hint = classes.chosen || tools.name === "accept" ? HINTS[tools.name] : "Pick or add a class.";
  if (tools.erasing && tools.name !== "accept") hint = `Erasing. ${HINTS[tools.name]}`;
  byId("sheet-title").textContent = `Frame ${sheet.id}`;
  byId("hint").textContent = hint;
  byId("reach-option").hidden = tools.name !== "surface";
  byId("size-option").hidden = tools.name !== "brush";
  byId("close-polygon").hidden = tools.corners.length < 3;
  byId("undo").disabled = !(sheet.can_undo || unsent || drawing);
  byId("redo").disabled = !(sheet.can_redo || unsent);
  byId("done").disabled = !(sheet.marked || unsent || tools.corners.length >= 3);
  byId("discard").disabled = sheet.status === "skipped";
  byId("discard").textContent = sheet.status === "open" ? "Skip" : "Delete label";
  byId("progress").textContent = sheet.marked ? `${Math.ceil(100 * sheet.marked)}% marked` : "";
}

function open(key) {
  openKey = key;
  met.add(key);
  remember("frame", key);
  tools.hover(null);
  render();
}

function watchLive() {
  for (const { key } of state.sheets) met.add(key);
  open(null);
}

// "done" or "discard", then on to the next request in the queue.
const closed = new Set();
function close(tool) {
  const sheet = openSheet();
  if (tool === "done" && tools.corners.length >= 3) tools.closePolygon();
  outbox.edit(sheet.key, { tool });
  if (tool === "discard" && sheet.status === "labelled")
    return toast("Label deleted. Undo brings it back.");
  closed.add(sheet.key); // the server may not have heard yet
  const queue = state.sheets.filter(({ key, status }) => status === "open" && !closed.has(key));
  open((queue.find(({ id }) => id > sheet.id) ?? queue[0])?.key ?? null);
}

function turnPage(step) {
  const index = state.sheets.indexOf(openSheet());
  const next = index < 0 ? state.sheets.at(step > 0 ? 0 : -1) : state.sheets[index + step];
  if (next) open(next.key);
}

function undo() {
  if (tools.corners.length) tools.corners = tools.corners.slice(0, -1);
  else outbox.edit(openKey, { tool: "undo" });
}

function erase(on) {
  tools.erasing = on;
  tools.choose(tools.name);
}

function toggleGuess() {
  stage.showGuess = !stage.showGuess;
  stage.repaint();
  render();
}

function peek(on) {
  stage.peeking = on;
  stage.draw();
}

function nudge(key) {
  byId(tools.name === "brush" ? "size" : "reach").stepUp(key === "]" ? 2 : -2);
  tools.hover(tools.cursor);
}

function pickUnderCursor() {
  const found = tools.cursor && stage.classAt(tools.cursor);
  if (found) classes.choose(found.id);
}

function wireButtons() {
  for (const button of document.querySelectorAll("[data-tool]")) {
    button.onclick = () => tools.choose(button.dataset.tool);
  }
  const actions = {
    erase: () => erase(!tools.erasing),
    undo,
    redo: () => outbox.edit(openKey, { tool: "redo" }),
    "show-guess": toggleGuess,
    fit: () => stage.viewport.fit(),
    "close-polygon": () => tools.closePolygon(),
    "accept-all": () => tools.accept(),
    discard: () => close("discard"),
    done: () => close("done"),
    "show-live": watchLive,
    help: () => ask(byId("help-dialog")),
  };
  for (const [id, action] of Object.entries(actions)) byId(id).onclick = action;
}

function wireKeys() {
  const click = (id) => () => byId(id).click();
  const holdSpace = (held) => () => (stage.viewport.spaceHeld = held);
  bindShortcuts([
    { keys: ["S"], help: "Surface tool", press: () => tools.choose("surface") },
    {
      keys: [..."123456789"],
      shown: "1–9",
      help: "Pick a class",
      press: (key) => classes.chooseByNumber(+key),
    },
    { keys: ["B"], help: "Brush", press: () => tools.choose("brush") },
    { keys: ["C", "/"], help: "Find or add a class", press: () => byId("class-name").focus() },
    { keys: ["P"], help: "Polygon", press: () => tools.choose("polygon") },
    { keys: ["I"], help: "Pick the class under the pointer", press: pickUnderCursor },
    { keys: ["A"], help: "Accept a patch of the guess", press: () => tools.choose("accept") },
    { keys: ["Shift A"], help: "Accept the whole guess", press: click("accept-all") },
    { keys: ["E"], help: "Erase on or off", press: click("erase") },
    { keys: ["[", "]"], shown: "[ ]", help: "Reach or brush size", press: nudge, repeats: true },
    { keys: ["Z", "Ctrl Z"], help: "Undo", press: click("undo") },
    { keys: ["Shift Z", "Ctrl Shift Z", "Ctrl Y"], help: "Redo", press: click("redo") },
    {
      keys: ["Enter"],
      help: "Close the polygon, or Done",
      press: () => (tools.corners.length ? tools.closePolygon() : byId("done").click()),
    },
    { keys: ["Escape"], help: "Drop the polygon", press: () => (tools.corners = []) },
    { keys: ["X"], help: "Skip, or delete the label", press: click("discard") },
    {
      keys: ["ArrowLeft", "ArrowRight"],
      shown: "← →",
      help: "Other frames",
      anywhere: true,
      press: (key) => turnPage(key === "ArrowLeft" ? -1 : 1),
    },
    { keys: ["G"], help: "Guess on or off", press: toggleGuess },
    {
      keys: ["H"],
      help: "Hold to see the bare photo",
      press: () => peek(true),
      release: () => peek(false),
    },
    {
      keys: ["+", "=", "-"],
      shown: "+ −",
      help: "Zoom",
      repeats: true,
      press: (key) => stage.viewport.zoom(key === "-" ? 0.8 : 1.25),
    },
    { keys: ["F"], help: "Fit the picture", press: click("fit") },
    {
      keys: ["Space"],
      help: "Hold and drag to move",
      press: holdSpace(true),
      release: holdSpace(false),
    },
    { keys: ["L"], help: "Live view", press: watchLive },
    { keys: ["K"], help: "Pause the robot", anywhere: true, press: () => command("pause") },
    { keys: ["?"], help: "This help", anywhere: true, press: click("help") },
  ]);
}

async function followState() {
  for (;;) {
    try {
      state = await (await call(`state?after=${lost === null ? state.edition : ""}`)).json();
      lost = null;
    } catch (error) {
      lost = reasonFor(error);
    }
    const request = state.sheets.find(({ key, status }) => status === "open" && !met.has(key));
    if (request && !openSheet()) open(request.key);
    else render();
    if (lost !== null) await sleep(1000);
  }
}

wireControls();
wireButtons();
wireKeys();
followState();
live.run();

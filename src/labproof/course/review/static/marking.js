// The marking screen's keys and clicks.
import * as actions from "./actions.js";
import { edit, parsePoints } from "./editor.js";
import { byId, maxScore, say } from "./screen.js";
import { leave } from "./server.js";

const { turns } = actions;
const MILLISECONDS_BETWEEN_RENEWALS = 30_000;

const MOVES = {
  n: () => actions.move("waiting"),
  j: () => actions.move("next"),
  k: () => actions.move("previous"),
  b: actions.back,
  u: actions.undo,
  Enter() {
    if (actions.hasAnswer() || turns.waiting) actions.move("waiting");
    else byId("onward").click();
  },
};
const ON_ANY_ANSWER = {
  c: () => focusAtEnd(byId("comment")),
  x: actions.takeMarkOff,
  h: actions.toggleNames,
};
const ON_A_PROOF = { a: () => actions.decide(true), r: () => actions.decide(false) };
const WITH_A_RUBRIC = {
  0: actions.giveZero,
  f: () => actions.givePoints(maxScore),
  p() {
    byId("points").focus();
    byId("points").select();
  },
  i: () => edit(null),
  e: () => askWhichItem("edit", edit),
  d: () => askWhichItem("delete", item => actions.changeItem(item, null)),
  w: () => actions.toggleNotebook(false),
  g: () => actions.toggleNotebook(true),
};

let withTheNextItem = null; // after `e` or `d`

function askWhichItem(verb, action) {
  withTheNextItem = action;
  say(`Press the number of the item to ${verb}, or click it.`);
}

function choose(item) {
  const action = withTheNextItem ?? actions.toggleItem;
  withTheNextItem = null;
  say(item ? "" : "No item has that number.");
  if (item) action(item);
}

function focusAtEnd(field) {
  field.focus();
  field.setSelectionRange(field.value.length, field.value.length);
}

function admits(needsTheScreen) {
  if (turns.admits({ needsTheScreen })) return true;
  say("Some keys were ignored. Look at the screen, and press them again.");
  return false;
}

function press(key) {
  if (!admits(!(key in MOVES))) return;
  if (/^[1-9]$/.test(key) && !actions.isProof()) return choose(actions.itemAt(key - 1));
  if (withTheNextItem) {
    withTheNextItem = null;
    return say("");
  }
  const keys = { ...MOVES, ...ON_ANY_ANSWER, ...(actions.isProof() ? ON_A_PROOF : WITH_A_RUBRIC) };
  const needsAnAnswer = ["c", "p"].includes(key);
  if (key in keys && (actions.hasAnswer() || !needsAnAnswer)) return keys[key]();
  if (key === "Escape") return;
  turns.waitForAPause(); // it may be the start of a comment that was typed outside its field
  say(`The key ${key} does nothing here.`);
}

function savePoints() {
  const text = byId("points").value.trim();
  const points = text ? parsePoints(text) : null;
  const isUsable = points === null || (points >= 0 && points <= maxScore);
  if (isUsable) actions.givePoints(points);
  else actions.refuse(`Give the points as a number from 0 to ${maxScore}.`);
  return isUsable;
}

function inAField(event) {
  const isDone = event.key === "Escape" || (event.key === "Enter" && !event.shiftKey);
  if (!isDone || event.isComposing) return;
  event.preventDefault();
  if (event.target === byId("points") && event.key === "Enter" && !savePoints()) return;
  byId("work").focus({ preventScroll: true }); // which saves a field that has changed
}

document.addEventListener("keydown", event => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.closest("#editor")) return;
  if (event.target.matches("input, textarea")) return inAField(event);
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const isTheBrowsers = key === " " || (key === "Enter" && event.target.matches("a, button, summary"));
  if (key === " " && event.target.matches("#work") && !admits(true)) event.preventDefault();
  if (isTheBrowsers || (key.length > 1 && key !== "Enter" && key !== "Escape")) return;
  event.preventDefault();
  if (!event.repeat) press(key);
});

document.addEventListener("click", ({ target, detail }) => {
  const button = target.closest("[data-key], .item button");
  if (!button) return;
  // After a click with the mouse, Enter goes on rather than pressing this again.
  if (detail > 0) byId("work").focus({ preventScroll: true });
  if (button.dataset.key) return press(button.dataset.key);
  if (!admits(true)) return;
  const item = actions.itemWith(button.closest(".item").dataset.id);
  if (button.matches(".edit")) edit(item);
  else choose(item);
});

byId("points").addEventListener("change", savePoints);
byId("comment").addEventListener("input", actions.noteComment);
byId("comment").addEventListener("blur", actions.saveComment);

// The answer stays this tab's only while a person is at work in it.
let wasUsed = false;
for (const name of ["keydown", "pointermove", "wheel"]) {
  addEventListener(name, () => (wasUsed = true), { passive: true });
}
setInterval(() => {
  if (wasUsed) actions.keepClaim();
  wasUsed = false;
}, MILLISECONDS_BETWEEN_RENEWALS);
addEventListener("pagehide", leave);
addEventListener("pageshow", event => event.persisted && location.reload());
addEventListener("hashchange", actions.start);
addEventListener("beforeunload", event => actions.isSaving() && event.preventDefault());

actions.start();

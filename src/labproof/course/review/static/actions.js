// What a marker can do, and the state of their screen.
import { draftOf, forgetDraft, keepDraft } from "./drafts.js";
import * as screen from "./screen.js";
import { ask } from "./server.js";
import { Turns } from "./turns.js";

const { byId } = screen;
const NOT_SAVED = "Not saved.";
const UNMARKED = { mark: null, accept: null };

let answer = null; // on the screen
let saved = null; // its mark, as the server last gave it
let wanted = UNMARKED; // its mark after the keys so far
let scoreWhenOpened = null;
let items = [];
let showsNames = false;
let hasJustFailed = false; // so the next move only points to the message
const trail = []; // the answers that were on the screen before

export const turns = new Turns({ onFailure: recover, onChange: drawStatus });
export const itemAt = place => items[place];
export const itemWith = id => items.find(item => item.id === id);
export const hasAnswer = () => answer !== null;
export const isSaving = () => turns.waiting > turns.changingTheScreen;
export const isProof = () => byId("rubric").hidden;

const comment = () => byId("comment").value.trim();
const isMarked = ({ mark, accept }) => (isProof() ? accept !== null : mark !== null);
const hasUnsavedComment = () => saved !== null && comment() !== saved.comment.trim();

function drawStatus() {
  const isBusy = turns.changingTheScreen > 0;
  byId("marking").toggleAttribute("data-busy", isBusy);
  byId("marking").toggleAttribute("data-saving", turns.waiting > 0);
  byId("panel").inert = isBusy;
  let status = saved && isMarked(saved) ? "saved" : "";
  if (hasUnsavedComment()) status = "the comment is not saved yet";
  byId("saving").textContent = turns.waiting ? "…" : status;
  // A word that is typed outside the comment's field can be a key that changes the mark.
  const hasChanged = scoreWhenOpened !== null && saved !== null && saved.score !== scoreWhenOpened;
  byId("was").textContent = hasChanged ? `was ${scoreWhenOpened}; u undoes` : "";
}

function showState(reply) {
  items = reply.items.map(each => each.item);
  screen.drawItems(reply.items);
  screen.drawProgress(reply);
}

function showAnswer(reply) {
  if (answer?.rows[0] !== reply.answer?.rows[0]) byId("panel").scrollTop = 0;
  answer = reply.answer;
  saved = reply.saved ?? null;
  wanted = saved ?? UNMARKED;
  scoreWhenOpened = saved?.score ?? null;
  showState(reply);
  screen.drawAnswer(reply);
  screen.drawMark(wanted, saved);
  byId("comment").value = answer ? (draftOf(answer) ?? saved.comment) : "";
  history.replaceState(null, "", location.search + (answer ? `#${answer.rows[0]}` : ""));
}

async function open(move, row = answer?.rows[0]) {
  showAnswer(await ask("open", { move, rows: row ? [row] : [], names: showsNames }));
}

// Shows the answer as it now is. If even that fails, the screen stays, with what was typed.
async function recover(problem) {
  wanted = saved ?? UNMARKED;
  screen.drawMark(wanted, saved);
  const typingIn = document.activeElement;
  screen.complain(problem);
  if (answer) await open("to").catch(() => {});
  hasJustFailed = problem.startsWith(NOT_SAVED);
  setTimeout(() => typingIn.matches("textarea") && typingIn.focus());
}

function changeScreen(action, ifItFails = "") {
  const withoutOldNews = () => {
    screen.complain("");
    return action();
  };
  screen.say("");
  turns.add(withoutOldNews, { changesTheScreen: true, ifItFails });
}

// Another answer in its place could be taken for it and marked, so then none is shown.
async function openThatOrNone(row) {
  try {
    await open(row ? "to" : "waiting", row);
  } catch (error) {
    await open("nowhere");
    screen.complain(error.message);
  }
}

export function start() {
  changeScreen(() => openThatOrNone(location.hash.slice(1)));
}

export function refuse(problem) {
  screen.complain(`${NOT_SAVED} ${problem}`);
  hasJustFailed = true;
}

export function move(direction) {
  if (hasJustFailed) {
    hasJustFailed = false;
    return screen.say("Your last change was not saved. Make it again, or press that key again.");
  }
  changeScreen(async () => {
    const from = answer?.rows[0];
    const leavesAComment = hasUnsavedComment();
    await open(direction);
    if (from && from === answer?.rows[0]) return screen.say("No other answer is free.");
    if (from) trail.push(from);
    if (leavesAComment) screen.say("The last answer's comment is not saved. Press b to see it.");
  });
}

export function back() {
  changeScreen(() => (trail.length ? open("to", trail.pop()) : open("previous")));
}

export function toggleNames() {
  showsNames = !showsNames;
  if (answer) changeScreen(() => open("to"));
}

export function undo() {
  changeScreen(async () => {
    const { row, wasRubric, elsewhere } = await ask("undo");
    if (elsewhere) {
      location.assign(`${elsewhere}#${row}`);
      return new Promise(() => {}); // no key counts until that page has loaded
    }
    await openThatOrNone(wasRubric ? answer?.rows[0] : row);
    screen.say(wasRubric ? "The rubric's change is undone." : "Undone.");
  }, "Not undone.");
}

function save(change) {
  if (!answer) return;
  const target = answer;
  const sent = { ...wanted, ...change };
  const text = comment();
  // A comment stays on the screen when the mark that it was saved with is taken off.
  if (text) keepDraft(target, text);
  wanted = sent;
  screen.drawMark(wanted, saved);
  screen.say("");
  const action = async () => {
    const seen = { rows: target.rows, version: saved.version, names: showsNames };
    const reply = target.isProof
      ? await ask("decide", { ...seen, accept: sent.accept, comment: text })
      : await ask("give", { ...seen, mark: sent.mark && { ...sent.mark, comment: text } });
    screen.complain("");
    hasJustFailed = false;
    if (isMarked(sent)) forgetDraft(target, text);
    // A test that has a score of its own leaves the pile when its mark is taken off.
    if (!reply.saved) return move("waiting");
    saved = reply.saved;
    if (wanted === sent) wanted = saved;
    showState(reply);
    screen.drawMark(wanted, saved);
  };
  turns.add(action, { ifItFails: NOT_SAVED });
}

// Typed points give way, or the item would seem to do nothing.
export function toggleItem({ id }) {
  const before = wanted.mark?.items.filter(itemWith) ?? [];
  const after = before.includes(id) ? before.filter(each => each !== id) : [...before, id];
  save({ mark: after.length ? { items: after, points: null } : null });
}

export function givePoints(points) {
  const kept = wanted.mark?.items ?? [];
  if (points === (wanted.mark?.points ?? null)) return;
  save({ mark: points === null && !kept.length ? null : { items: kept, points } });
}

export const giveZero = () => save({ mark: { items: [], points: null } });
export const decide = accept => save({ accept });

export function takeMarkOff() {
  if (wanted.mark || isMarked(wanted)) save(UNMARKED);
}

export function noteComment() {
  keepDraft(answer, byId("comment").value);
  drawStatus();
}

// A comment alone would be stored as a mark of 0, so it waits for one.
export function saveComment() {
  // A save that is on its way may hold another text than the one that was last saved.
  if (!hasUnsavedComment() && !isSaving()) return;
  if (isMarked(wanted)) save({});
  else if (comment()) screen.say("The comment is saved when you give a mark.");
}

export function changeItem(old, changed, onSaved = () => {}) {
  changeScreen(async () => {
    showState(await ask("item", { rows: answer?.rows ?? [], old, new: changed }));
    onSaved();
    await open(answer ? "to" : "waiting");
  }, "The rubric is not changed.");
}

export function toggleNotebook(asGraded) {
  const title = `The whole notebook, as ${asGraded ? "the grader ran it" : "it was handed in"}`;
  if (!answer || isProof()) return;
  if (!byId("notebook").hidden && byId("notebook-title").textContent === title) {
    byId("notebook").hidden = true;
    return;
  }
  const fields = { rows: answer.rows, names: showsNames, as_graded: asGraded };
  turns.add(async () => screen.drawNotebook(title, (await ask("notebook", fields)).html));
}

export function keepClaim() {
  if (answer && !turns.waiting) turns.add(() => ask("keep", { rows: answer.rows }));
}

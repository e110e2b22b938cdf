// The form that adds or changes an item of the rubric.
import { changeItem } from "./actions.js";
import { byId, complain } from "./screen.js";

const form = byId("editor");
const fields = form.elements;
let edited = null; // the item, or null for a new one

// Returns NaN for all but a plain number, which may have a decimal comma.
export function parsePoints(text) {
  const plain = text.trim().replace("−", "-").replace(",", ".");
  return /^[-+]?(\d+\.?\d*|\.\d+)$/.test(plain) ? Number(plain) : NaN;
}

export function edit(item) {
  edited = item;
  form.hidden = false;
  fields.remove.hidden = !item;
  fields.words.value = item?.text ?? "";
  fields.points.value = item?.points ?? "";
  form.scrollIntoView({ block: "nearest" });
  fields.points.focus();
  fields.points.select();
}

function close() {
  form.hidden = true;
  byId("work").focus({ preventScroll: true });
}

function send(changed) {
  byId("work").focus({ preventScroll: true });
  changeItem(edited, changed, close); // after a failure it stays open, with what was typed
}

form.addEventListener("submit", event => {
  event.preventDefault();
  const points = parsePoints(fields.points.value);
  if (Number.isNaN(points)) complain("Give the item's points as a number, such as 1.5 or -1.");
  else send({ id: "", text: fields.words.value.trim(), points });
});
fields.remove.addEventListener("click", () => send(null));
form.addEventListener("reset", close);
form.addEventListener("keydown", event => {
  if (event.key === "Escape") close();
  if (event.key === "Enter" && event.target === fields.words && !event.isComposing) {
    event.preventDefault();
    form.requestSubmit();
  }
});

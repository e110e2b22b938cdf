// Drawing the marking screen. Only HTML that the server has rendered is ever set as HTML.
export const byId = id => document.getElementById(id);
export const maxScore = Number(byId("marking").dataset.maxScore);

const signed = points => (points < 0 ? `−${-points}` : `+${points}`);
let drawnItems = "";

function setHtml(element, html) {
  element.innerHTML = html;
  element.dispatchEvent(new Event("labproof-formulas", { bubbles: true }));
}

export function say(notice) {
  byId("notice").textContent = notice;
}

export function complain(problem) {
  byId("problem").textContent = problem;
}

export function drawProgress({ total, waiting, trouble }) {
  Object.assign(byId("bar"), { max: total || 1, value: total - waiting });
  byId("progress").textContent = `${total - waiting} of ${total} marked`;
  if (trouble) complain(trouble);
}

export function drawAnswer({ answer, total, waiting, withOthers, onward }) {
  byId("done").hidden = Boolean(answer);
  byId("notebook").hidden = true;
  byId("decision").hidden = !answer?.isProof;
  byId("rubric").hidden = answer ? answer.isProof : byId("marking").matches(".of-proofs");
  byId("place").textContent = answer ? `Answer ${answer.place} of ${total}` : "No answer is open";
  byId("who").textContent = answer?.who ?? "";
  const copies = answer?.rows.length;
  byId("shared").textContent = copies > 1 ? `${copies} identical answers, marked as one` : "";
  byId("readers").textContent = copies > 1 ? `all ${copies} students` : "the student";
  byId("if-accepted").textContent = answer?.ifAccepted ?? "";
  setHtml(byId("answer"), answer?.html ?? "");
  drawTasks(answer?.tasks ?? "");
  for (const id of ["comment", "points", "zero"]) byId(id).disabled = !answer;
  if (!answer) {
    byId("why-done").textContent = waiting
      ? `Still unmarked: ${waiting}. Open on another screen: ${withOthers}. Press n to look again.`
      : "Every answer to this question has a mark.";
    Object.assign(byId("onward"), { href: onward.address, textContent: `Go to ${onward.title}` });
  }
  byId("work").scrollTop = 0;
  scrollTo(0, 0);
  byId("work").focus({ preventScroll: true });
}

function drawTasks(html) {
  const tasks = () => [...byId("tasks").querySelectorAll("details")];
  const wereOpen = tasks().map(task => task.open);
  setHtml(byId("tasks"), html);
  tasks().forEach((task, place) => (task.open = wereOpen[place] ?? false));
}

export function drawNotebook(title, html) {
  byId("notebook-title").textContent = title;
  setHtml(byId("notebook-cells"), html);
  byId("notebook").hidden = false;
  byId("notebook").scrollIntoView();
}

// Only when they have changed, so that the keyboard's focus stays on its item.
export function drawItems(items) {
  if (JSON.stringify(items) === drawnItems) return;
  drawnItems = JSON.stringify(items);
  const rows = items.map(({ item }, place) => {
    const row = byId("item").content.firstElementChild.cloneNode(true);
    row.dataset.id = item.id;
    row.querySelector("kbd").textContent = place < 9 ? place + 1 : "";
    row.querySelector("b").textContent = signed(item.points);
    return row;
  });
  byId("items").replaceChildren(...rows);
  rows.forEach((row, place) => setHtml(row.querySelector("span"), items[place].html));
}

// `wanted` is the mark after the keys so far, which may be ahead of `saved`.
export function drawMark(wanted, saved) {
  const press = (button, isPressed) => button.setAttribute("aria-pressed", isPressed);
  const { mark, accept } = wanted;
  for (const row of byId("items").children) {
    press(row.querySelector(".choice"), Boolean(mark?.items.includes(row.dataset.id)));
  }
  press(byId("zero"), Boolean(mark) && !mark.items.length && !mark.points);
  press(byId("accept"), accept === true);
  press(byId("reject"), accept === false);
  if (document.activeElement !== byId("points")) byId("points").value = mark?.points ?? "";

  const extra = saved?.extraCredit ? `, and ${saved.extraCredit} extra` : "";
  const score = saved?.score == null ? "Not marked" : `${saved.score} of ${maxScore} points${extra}`;
  byId("score").textContent = saved ? score : `Out of ${maxScore}`;
  const asParagraph = textContent => Object.assign(document.createElement("p"), { textContent });
  byId("remarks").replaceChildren(...(saved?.remarks ?? []).map(asParagraph));
}

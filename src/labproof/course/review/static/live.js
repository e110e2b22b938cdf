// Keeps a list up to date: while the server is still reading, and when its window is used again.
const MILLISECONDS_BETWEEN_ASKS = 700;
const main = document.querySelector("main");
const problem = document.getElementById("problem");
let lastHtml = main.innerHTML;
let timer;

async function update({ again }) {
  clearTimeout(timer);
  const address = new URL(location);
  if (again) address.searchParams.set("again", "1");
  let text;
  try {
    const response = await fetch(address);
    text = await response.text();
    problem.textContent = response.ok ? "" : `This is out of date. ${text}`;
    if (!response.ok) return;
  } catch {
    problem.textContent = "This is out of date: labproof review cannot be reached.";
    return;
  }
  const fresh = new DOMParser().parseFromString(text, "text/html").querySelector("main");
  // Nothing is taken from under a person's hands; the next round brings it.
  const isInUse = document.activeElement.matches("input") || main.matches(":active");
  if (fresh.innerHTML !== lastHtml && !isInUse) show(fresh);
  main.toggleAttribute("data-pending", fresh.hasAttribute("data-pending") || isInUse);
  askAgainIfPending();
}

function show(fresh) {
  const focused = document.activeElement.href;
  lastHtml = fresh.innerHTML;
  main.replaceChildren(...fresh.childNodes);
  [...main.querySelectorAll("a")].find(link => link.href === focused)?.focus({ preventScroll: true });
}

function askAgainIfPending() {
  if (!main.hasAttribute("data-pending")) return;
  timer = setTimeout(() => update({ again: true }), MILLISECONDS_BETWEEN_ASKS);
}

addEventListener("focus", () => update({ again: false }));
askAgainIfPending();

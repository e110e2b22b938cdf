// Asking `labproof review`. The page's own query holds the marker's key and names the question.
const MILLISECONDS_TO_WAIT = 120_000;
// New at each loading, since a tab that is duplicated would share anything that was stored.
const tab = crypto.getRandomValues(new Uint32Array(3)).join("-");

const addressOf = action => `do-${action}${location.search}`;

// Resolves to the reply, or fails with a sentence for the marker.
export async function ask(action, fields = {}) {
  let response, text;
  try {
    response = await fetch(addressOf(action), {
      method: "POST",
      body: JSON.stringify({ tab, ...fields }),
      signal: AbortSignal.timeout(MILLISECONDS_TO_WAIT),
    });
    text = await response.text();
  } catch {
    throw new Error("labproof review cannot be reached. Check that it runs, and your connection.");
  }
  const kind = response.headers.get("Content-Type") ?? "";
  if (response.ok && kind.startsWith("application/json")) return JSON.parse(text);
  if (kind.startsWith("text/plain")) throw new Error(text);
  throw new Error(`A proxy answered in place of labproof review (${response.status}). Reload.`);
}

export function leave() {
  const body = JSON.stringify({ tab });
  fetch(addressOf("leave"), { method: "POST", body, keepalive: true }).catch(() => {});
}

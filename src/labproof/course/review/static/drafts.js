// Comments that are typed and not yet saved, by answer. They outlast a failed save and a reload.
const nameOf = answer => `labproof-comment-${answer.rows[0]}`;

export const draftOf = answer => sessionStorage.getItem(nameOf(answer));

export function keepDraft(answer, text) {
  sessionStorage.setItem(nameOf(answer), text);
}

export function forgetDraft(answer, savedText) {
  if (draftOf(answer)?.trim() === savedText.trim()) sessionStorage.removeItem(nameOf(answer));
}

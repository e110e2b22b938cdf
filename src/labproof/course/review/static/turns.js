// Runs a marker's actions in the order of their keys, and says when a key must not count.
//
// A key that marks is for the answer that is on the screen. So it is ignored while that is being
// replaced, and so is all that follows it until a pause: it may be the text of a comment whose `c`
// was lost. After a failure the same holds, and the actions that were waiting are dropped.
const MILLISECONDS_OF_A_PAUSE = 400;

export class Turns {
  #last = Promise.resolve();
  #failures = 0;
  #deafUntil = 0;
  waiting = 0;
  changingTheScreen = 0;

  constructor({ onFailure, onChange }) {
    this.onFailure = onFailure;
    this.onChange = onChange;
  }

  add(action, { changesTheScreen = false, ifItFails = "" } = {}) {
    const failures = this.#failures;
    this.#count(+1, changesTheScreen);
    this.#last = this.#last.then(async () => {
      try {
        if (failures === this.#failures) await action();
      } catch (error) {
        this.#count(+1, true);
        await this.onFailure(`${ifItFails} ${error.message}`.trim());
        this.#failures += 1;
        this.waitForAPause();
        this.#count(-1, true);
      } finally {
        this.#count(-1, changesTheScreen);
      }
    });
  }

  // A key that only moves, or undoes, needs no answer on the screen.
  admits({ needsTheScreen }) {
    const isBlind = needsTheScreen && this.changingTheScreen > 0;
    if (!isBlind && performance.now() >= this.#deafUntil) return true;
    this.waitForAPause();
    return false;
  }

  waitForAPause() {
    this.#deafUntil = performance.now() + MILLISECONDS_OF_A_PAUSE;
  }

  #count(step, changesTheScreen) {
    this.waiting += step;
    if (changesTheScreen) this.changingTheScreen += step;
    this.onChange();
  }
}

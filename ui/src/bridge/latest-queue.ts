// Runs jobs one at a time, in order. A job that still waits gives way to a newer one with its key.

interface Waiting {
  key: string;
  job: () => Promise<unknown>;
  outcome: Promise<unknown>;
}

export class LatestQueue {
  #last: Waiting | undefined;
  #tail: Promise<unknown> = Promise.resolve();

  /** A job that gave way settles as its successor does. */
  push<T>(key: string, job: () => Promise<T>): Promise<T> {
    if (this.#last?.key === key) {
      this.#last.job = job;
      return this.#last.outcome as Promise<T>;
    }
    const waiting: Waiting = {
      key,
      job,
      outcome: this.#tail.then(() => {
        if (this.#last === waiting) this.#last = undefined;
        return waiting.job();
      }),
    };
    this.#last = waiting;
    this.#tail = waiting.outcome.catch(() => undefined);
    return waiting.outcome as Promise<T>;
  }

  /** Resolves when every job pushed so far has ended, well or badly. */
  async idle(): Promise<void> {
    await this.#tail;
  }
}

// The API's settings as the view shows them. Every change sends all of them, so none is left behind.

import { asFailure, call } from '../../bridge';
import type { ApiSettings, ApiView } from '../../bridge/types';

export type Switches = Partial<Pick<ApiSettings, 'is_on' | 'is_pinned'>>;

/** What the user has entered stays until that one setting changes in Rust. */
class Field<T> {
  readonly #inForce: T;
  value: T;

  constructor(inForce: () => T) {
    this.#inForce = $derived(inForce());
    this.value = $derived(this.#inForce);
  }

  revert(): void {
    this.value = this.#inForce;
  }
}

export class ApiForm {
  readonly isOn = new Field(() => this.#api().settings.is_on);
  readonly isPinned = new Field(() => this.#api().settings.is_pinned);
  readonly host = new Field(() => this.#api().settings.host);
  readonly port = new Field(() => String(this.#api().settings.port));
  readonly key = new Field(() => this.#api().settings.key);
  readonly origins = new Field(() => this.#api().settings.origins.join(', '));
  /** Why the last change was refused. */
  error = $state<string>();
  /** How many changes have no answer yet. */
  waiting = $state(0);
  readonly #api: () => ApiView;
  #last: Promise<unknown> = Promise.resolve();

  constructor(api: () => ApiView) {
    this.#api = api;
  }

  /** Changes go one at a time, since leaving a field and clicking a switch make two. Answers with a refusal. */
  apply(switches: Switches = {}): Promise<string | undefined> {
    this.waiting += 1;
    const refusal = this.#last.then(() => this.#send(switches));
    this.#last = refusal;
    return refusal;
  }

  async #send(switches: Switches) {
    try {
      await call('set_api', { settings: { ...this.#shown(), ...switches } });
      this.error = undefined;
    } catch (failure) {
      this.error = asFailure(failure).message;
      // While nothing is served the text may stay to be mended, and until it is, the switch is refused too.
      const typed = this.#api().url ? [this.host, this.port, this.key, this.origins] : [];
      for (const field of [this.isOn, this.isPinned, ...typed]) field.revert();
    }
    this.waiting -= 1;
    return this.error;
  }

  #shown(): ApiSettings {
    const port = this.port.value.trim();
    if (!/^\d+$/.test(port) || Number(port) > 65_535) throw new Error('A port is a number up to 65,535.');
    this.key.value = this.key.value.trim();
    return {
      is_on: this.isOn.value,
      is_pinned: this.isPinned.value,
      host: this.host.value.trim(),
      port: Number(port),
      key: this.key.value,
      origins: this.origins.value.split(/[\s,]+/).filter(Boolean),
    };
  }
}

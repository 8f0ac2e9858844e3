// What the user has asked the hub, kept while they look at other views.

import { asFailure, call } from '../../bridge';
import type { Failure, Offer, SearchPage } from '../../bridge/types';
import { layout } from '../../shell/layout.svelte';

class Hub {
  query = $state('');
  results = $state.raw<SearchPage & { words: string }>();
  offer = $state.raw<Offer>();
  failure = $state.raw<Failure>();
  /** What a failure of the last question is called. Nothing was being downloaded yet. */
  failureTitle = $state('');
  isBusy = $state(false);
  #last: (() => Promise<() => void>) | undefined;

  /** Words are searched for. `OWNER/NAME` or a URL is opened. */
  submit(): Promise<void> {
    const text = this.query.trim();
    return /^\S+\/\S+$/.test(text) ? this.open(text) : this.#search(text, null);
  }

  showMore(): Promise<void> {
    return this.#search(this.results?.words ?? '', this.results?.cursor ?? null);
  }

  open(address: string): Promise<void> {
    layout.showModels('hub');
    this.failureTitle = 'The repository could not be opened';
    return this.#ask(async () => {
      const offer = await call('hub_offer', { address });
      return () => (this.offer = offer);
    });
  }

  async retry(): Promise<void> {
    if (this.#last) await this.#ask(this.#last);
  }

  #search(words: string, cursor: string | null): Promise<void> {
    this.failureTitle = 'The search failed';
    const earlier = cursor === null ? [] : (this.results?.hits ?? []);
    return this.#ask(async () => {
      const page = await call('search_hub', { words, cursor });
      return () => (this.results = { words, cursor: page.cursor, hits: [...earlier, ...page.hits] });
    });
  }

  /** `question` answers with how to show its result, which is done only if no newer one was asked. */
  async #ask(question: () => Promise<() => void>): Promise<void> {
    this.#last = question;
    this.isBusy = true;
    this.failure = this.offer = undefined;
    const show = await question().catch((error: unknown) => () => (this.failure = asFailure(error)));
    if (this.#last !== question) return;
    show();
    this.isBusy = false;
  }
}

export const hub = new Hub();

// What has been typed and not sent, by chat. It lives here so that it outlasts the composer.

import { SvelteMap } from 'svelte/reactivity';

/** The key null is the new chat, which has no id until its first message. */
export const unsent = new SvelteMap<number | null, string>();

// Colours code blocks.

import { sanitize } from './html';

/** Longer code stays uncoloured, as colouring it would stall the window. */
const MAX_CODE_LENGTH = 50_000;

const coloured = new WeakMap<Element, string>();

/** A block that is still being written waits, as it would be coloured again on every token. */
export async function highlightCode(root: Element, isFinished: boolean): Promise<void> {
  const selector = `pre > code:not([data-language=""])${isFinished ? '' : '[data-closed]'}`;
  for (const block of root.querySelectorAll<HTMLElement>(selector)) {
    const { grammarFor } = await import('./grammars');
    const grammar = await grammarFor(block.dataset.language ?? '');
    const code = block.textContent;
    if (!grammar || coloured.get(block) === code || code.length > MAX_CODE_LENGTH) continue;
    const { hljs, language } = grammar;
    coloured.set(block, code);
    block.replaceChildren(sanitize(hljs.highlight(code, { language, ignoreIllegals: true }).value));
  }
}

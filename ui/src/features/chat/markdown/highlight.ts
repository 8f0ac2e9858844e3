// Colours code blocks. The grammars are loaded with the first block that needs them.

import { sanitize } from './html';

/** Longer code stays uncoloured, as colouring it would stall the window. */
const MAX_CODE_LENGTH = 50_000;

const coloured = new WeakMap<Element, string>();

/** A block that is still being written waits, as it would be coloured again on every token. */
export async function highlightCode(root: Element, isFinished: boolean): Promise<void> {
  const selector = `pre > code:not([data-language=""])${isFinished ? '' : '[data-closed]'}`;
  const blocks = root.querySelectorAll<HTMLElement>(selector);
  if (blocks.length === 0) return;
  const { default: hljs } = await import('highlight.js/lib/common');
  for (const block of blocks) {
    const [code, language = ''] = [block.textContent, block.dataset.language];
    if (coloured.get(block) === code || code.length > MAX_CODE_LENGTH || !hljs.getLanguage(language))
      continue;
    coloured.set(block, code);
    block.replaceChildren(sanitize(hljs.highlight(code, { language, ignoreIllegals: true }).value));
  }
}

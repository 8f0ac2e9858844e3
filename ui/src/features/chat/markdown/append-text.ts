// The cheapest update of a streaming block: more characters in its last text node.

const CLOSING_TAGS = /(?:<\/\w+>\n?)+$/;
/** Enough to hold the closing tags of deeply nested lists. */
const CLOSING_TAGS_LENGTH = 300;
const ESCAPED: Record<string, string> = {
  '&amp;': '&',
  '&lt;': '<',
  '&gt;': '>',
  '&quot;': '"',
  '&#39;': "'",
};

/** Where `after` is `before` with more plain text at its end, adds that text and answers true. */
export function appendText(block: Element, before: string, after: string): boolean {
  const closing = CLOSING_TAGS.exec(before.slice(-CLOSING_TAGS_LENGTH))?.[0] ?? '';
  const start = before.slice(0, before.length - closing.length);
  if (after.length <= before.length || !after.startsWith(start) || !after.endsWith(closing)) return false;
  const added = after.slice(start.length, after.length - closing.length);
  if (/>\n?$/.test(start.slice(-2)) || /<|&(?!amp;|lt;|gt;|quot;|#39;)/.test(added)) return false;

  let innermost: Element | null = block;
  for (let depth = closing.split('<').length - 1; depth > 1; depth--) {
    innermost = innermost?.lastElementChild ?? null;
  }
  if (!(innermost?.lastChild instanceof Text)) return false;
  innermost.lastChild.appendData(added.replace(/&[#\w]+;/g, (entity) => ESCAPED[entity] ?? entity));
  return true;
}

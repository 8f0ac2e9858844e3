import { expect, test } from 'vitest';

import { grammarFor } from './grammars';

test('a grammar is found by any of its names, and brings only those that it embeds', async () => {
  const grammar = await grammarFor('HTML');
  expect(grammar?.hljs.listLanguages()).toEqual(['xml', 'css', 'javascript']);
  expect((await grammarFor('py'))?.hljs.highlight('def f(): pass', { language: 'python' }).value).toContain(
    'hljs-keyword',
  );
  expect(await grammarFor('constructor')).toBeUndefined();
});

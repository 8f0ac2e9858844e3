// Long files and projects, through the command line.

import assert from 'node:assert/strict';
import {
  copyFileSync,
  mkdirSync,
  readFileSync,
  readdirSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fixture, openChat, plimsoll, scratchFolder, setFlags } from '../lib/programs.js';
import { docx, epub, logPage, pdf, xlsx, zip } from '../lib/sample-files.js';

const FACT = 'The keeper of the lighthouse is called Morag Sinclair.';
const QUESTION = 'What is the keeper of the lighthouse called?';
const tiny = (more) =>
  setFlags({ model: fixture('tiny-llama'), 'ctx-size': 4096, temp: 0, 'n-predict': 8, ...more });
const pages = (count, factPage) =>
  Array.from({ length: count }, (_, index) => `${logPage(index)}\n${index + 1 === factPage ? FACT : ''}`);

function write(home, name, content) {
  mkdirSync(path.dirname(path.join(home, name)), { recursive: true });
  writeFileSync(path.join(home, name), content);
  return path.join(home, name);
}

const found = (home, question, ...more) =>
  plimsoll(home, ['projects', 'search', 'Harbour', question, ...more]).results[0].sources;

test('a file that fits is read whole, and a longer one is searched or read in parts', () => {
  const home = scratchFolder();
  const ask = (file, ...more) => plimsoll(home, ['chat', ...tiny(), '--attach', file, ...more, QUESTION]);
  const whole = ask(write(home, 'short.pdf', pdf(...pages(1, 1))));
  assert.ok(whole.sources.length === 0 && whole.prompt_tokens > logPage(0).length);

  const searched = ask(write(home, 'long.pdf', pdf(...pages(40, 27))));
  const [{ file, page, text }] = searched.sources;
  assert.deepEqual([file, page, text.includes(FACT)], ['long.pdf', 27, true]);
  assert.ok(searched.prompt_tokens > text.length);

  const { sources } = ask(write(home, 'six.pdf', pdf(...pages(6))), '--read-all');
  assert.ok(sources.length >= 5 && sources.every(({ is_notes }) => is_notes), JSON.stringify(sources));
  assert.ok(sources[0].page === 1 && sources.at(-1).page >= 5);

  plimsoll(home, ['contexts', '--clear']);
  assert.deepEqual(readdirSync(path.join(home, 'indexes')), []);
});

test('each kind of document gives its text, and each bad one its cause', () => {
  const home = scratchFolder();
  const good = {
    'a.docx': zip(docx('High water &lt;b&gt;at noon')),
    'b.xlsx': zip(xlsx('High water at Cork')),
    'c.epub': zip(epub('High water at Leith')),
    'd.html': '<html><script>secret()</script><style>p{}</style><p>High water at caf&eacute;</p>',
    'e.html': String.raw`<p>High water: AT&amp;T's max_size [$5] C:\*, <code>a\_b</code></p><pre><code>c\.d</code></pre>`,
  };
  const encrypted = pdf('High water')
    .toString()
    .replace(
      '/Root',
      '/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O (01234567890123456789012345678901) /U (01234567890123456789012345678901) >> /ID [(a) (a)] /Root',
    );
  const bad = {
    'cut.pdf': [pdf('High water').subarray(0, 200), 'is a PDF that is damaged'],
    'locked.pdf': [encrypted, 'needs a password'],
    'scan.pdf': [pdf(''), 'has no text'],
    'cut.docx': [zip(docx('High water')).subarray(0, 300), 'is a document that is damaged'],
    'locked.docx': [zip(docx('High water'), { flags: 1 }), 'needs a password'],
    'blank.docx': [zip(docx('')), 'has no text'],
    'empty.txt': ['', 'is empty'],
    'huge.docx': [
      zip(docx('High water'), { statedBytes: 2 ** 31 }),
      'unpacks to more than the limit of 256 MiB',
    ],
    'lying.docx': [
      zip({ ...docx('x'), zeros: Buffer.alloc(300 << 20) }, { statedBytes: 9999 }),
      '(unpacks to more|is a document that is damaged)',
    ],
    'plain.zip': [zip({ 'a.txt': 'High water' }), 'is an archive'],
  };
  for (const [name, content] of Object.entries(good)) write(home, `files/${name}`, content);
  for (const [name, [content]] of Object.entries(bad)) write(home, `files/${name}`, content);
  const { index } = plimsoll(home, ['projects', 'save', 'Harbour', '--add', path.join(home, 'files')]);
  for (const [name, [, cause]] of Object.entries(bad))
    assert.match(index.problems.join('\n'), new RegExp(`^${name} ${cause}`, 'm'));

  const texts = Object.fromEntries(found(home, 'high water').map(({ file, text }) => [file, text]));
  assert.match(texts['files/a.docx'], /High water <b>at noon/);
  assert.match(texts['files/b.xlsx'], /High water at Cork.*14/);
  assert.equal(texts['files/e.html'], "High water: AT&T's max_size [$5] C:\\*, `a\\_b`\n\n```\nc\\.d\n```");
  assert.deepEqual(
    [texts['files/c.epub'], texts['files/d.html']],
    ['High water at Leith', 'High water at café'],
  );
});

test('a project follows its files, finds other words with an embedding model, and leaves nothing behind', () => {
  const home = scratchFolder();
  const notes = write(home, 'files/notes.md', 'The physician lives beside the chapel.');
  const log = write(home, 'files/log.txt', pages(3).join('\n\n'));
  write(home, 'files/.gitignore', 'ignored.txt');
  write(home, 'files/ignored.txt', 'The physician is in debt.');
  assert.equal(plimsoll(home, ['projects', 'save', 'Harbour', '--add', path.dirname(log)]).index.files, 2);
  assert.deepEqual(found(home, 'Which doctor?', '--by', 'words'), []);
  copyFileSync(fixture('mini-lm'), write(home, 'models/mini.gguf', ''));
  assert.equal(found(home, 'Which doctor?')[0].file, 'files/notes.md');

  writeFileSync(notes, FACT);
  assert.equal(found(home, QUESTION)[0].text, FACT);
  assert.deepEqual(found(home, 'physician', '--by', 'words'), []);
  const reply = plimsoll(home, ['chat', ...tiny(), '--project', 'harbour', QUESTION]);
  assert.equal(reply.sources[0].text, FACT);

  rmSync(notes);
  plimsoll(home, ['projects', 'delete', 'Harbour']);
  for (const entry of readdirSync(home, { recursive: true, withFileTypes: true }).filter((it) =>
    it.isFile(),
  )) {
    assert.doesNotMatch(entry.name, /\.(context|index-.*)$/);
    assert.ok(!readFileSync(path.join(entry.parentPath, entry.name)).includes('Sinclair'), entry.name);
  }
});

test('an interactive chat goes on through summaries', async (t) => {
  const chat = openChat(fixture('tiny-llama'), {
    'ctx-size': 2048,
    temp: 0,
    'n-predict': 20,
    'context-overflow': 'summarize',
  });
  t.after(chat.close);
  const said = Array.from({ length: 21 }, (_, index) => ({
    role: index % 2 ? 'assistant' : 'user',
    content: logPage(index, 6),
  }));
  const reply = await chat.replyTo(said);
  assert.ok(reply.summary.length > 0 && reply.prompt_tokens < 2048 && reply.generated_tokens === 20);
  assert.equal(reply.left_out_messages, 0);
});

test('a file that could not be read is tried again at the next start, although it looks the same', () => {
  const home = scratchFolder();
  const whole = pdf('High water');
  const save = (content) => {
    const file = write(home, 'files/tides.pdf', content);
    utimesSync(file, 1000, 1000);
    return plimsoll(home, ['projects', 'save', 'Harbour', '--add', path.dirname(file)]).index.problems.length;
  };
  assert.deepEqual([save(Buffer.alloc(whole.length)), save(whole)], [1, 0]);
});

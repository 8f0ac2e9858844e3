// Indexing and searching long texts, and how often a search finds the passage with the answer.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { fixture, plimsoll, scratchFolder } from '../lib/programs.js';
import { logPage } from '../lib/sample-files.js';
import { built } from '../lib/shell.js';
import { median } from './results.js';

const [PAGES_A_FILE, LINES] = [500, 45];

/** @param {number} pages */
function folderOfLogs(pages) {
  const folder = scratchFolder();
  for (let first = 0; first < pages; first += PAGES_A_FILE) {
    const text = Array.from({ length: PAGES_A_FILE }, (_, page) => logPage(first + page, LINES));
    writeFileSync(path.join(folder, `${first}.txt`), text.join('\f'));
  }
  return folder;
}

/** @param {string} folder */
async function indexAndSearch(folder) {
  const [home, started] = [scratchFolder(), performance.now()];
  const env = { ...process.env, PLIMSOLL_HOME: home };
  const saving = spawn(built('plimsoll'), ['projects', 'save', 'Logs', '--add', folder], {
    env,
    stdio: 'ignore',
  });
  let peak = NaN;
  const watch = setInterval(() => {
    const kib = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${saving.pid}/status`, 'utf8'))?.[1];
    if (kib) peak = Number(kib) / 1024;
  }, 20);
  const [status] = await once(saving, 'exit');
  clearInterval(watch);
  if (status !== 0) throw new Error('The project could not be saved.');
  const seconds = (performance.now() - started) / 1000;
  const questions = Array.from({ length: 50 }, (_, page) => `Is it true that ${logPage(page * 19, 1)}`);
  /** @type {{ results: { seconds: number }[] }} */
  const { results } = plimsoll(
    home,
    ['projects', 'search', 'Logs', '-', '--by', 'words'],
    questions.join('\n'),
  );
  const searches = results.map((result) => 1000 * result.seconds);
  return { seconds, peak, search: median(searches), slowest: Math.max(...searches) };
}

export async function indexingSpeed() {
  const folders = [folderOfLogs(10_000), folderOfLogs(1000)];
  /** @type {Awaited<ReturnType<typeof indexAndSearch>>[][]} */
  const runs = [[], []];
  for (let round = 0; round < 3; round++)
    for (const [place, folder] of folders.entries()) runs[place].push(await indexAndSearch(folder));
  const [large, small] = runs;
  const both = (/** @type {'seconds' | 'peak'} */ part) => ({
    ours: large.map((run) => run[part]),
    peer: small.map((run) => run[part]),
  });
  return [
    { name: 'Indexing 10,000 pages', unit: 's', ours: both('seconds').ours, atMost: 30 },
    { name: 'That against 1,000 pages', unit: 's', ...both('seconds'), atMost: 12 },
    { name: 'Its peak memory against 1,000 pages', unit: 'MiB', ...both('peak'), atMost: 1.25 },
    { name: 'A search of 10,000 pages', unit: 'ms', ours: large.map((run) => run.search), atMost: 100 },
    { name: 'The slowest of 50', unit: 'ms', ours: large.map((run) => run.slowest), atMost: 100 },
  ];
}

/** QUESTIONS names a file in SQuAD's format. A passage counts if it is from the question's paragraph and has the answer. */
export async function recall() {
  if (!process.env.QUESTIONS) {
    console.log('Recall was NOT measured: set QUESTIONS to a file in the format of SQuAD.');
    return [];
  }
  /** @type {{ data: { paragraphs: { context: string, qas: { question: string, answers: { text: string }[] }[] }[] }[] }} */
  const { data } = JSON.parse(readFileSync(process.env.QUESTIONS, 'utf8'));
  const home = scratchFolder();
  const folder = path.join(home, 'articles');
  mkdirSync(folder);
  const asked = data.flatMap(({ paragraphs }, article) => {
    writeFileSync(
      path.join(folder, `${article}.txt`),
      paragraphs.map(({ context }) => `${context}\f`).join(''),
    );
    return paragraphs.flatMap(({ qas }, index) =>
      qas.map((it) => ({ ...it, file: `articles/${article}.txt`, page: index + 1 })),
    );
  });
  plimsoll(home, ['projects', 'save', 'Articles', '--add', folder]);
  const [words, meaning, both] = ['words', 'meaning', 'both'].map((method) => {
    const args = [
      'projects',
      'search',
      'Articles',
      '-',
      '--by',
      method,
      '--set',
      `embedding-model=${fixture('mini-lm')}`,
    ];
    /** @type {{ results: { sources: { file: string, page: number, text: string }[] }[] }} */
    const { results } = plimsoll(
      home,
      args,
      asked.map(({ question }) => question.replaceAll('\n', ' ')).join('\n'),
    );
    const hits = asked.filter(({ file, page, answers }, place) =>
      results[place].sources.some(
        (it) => it.file === file && it.page === page && answers.some(({ text }) => it.text.includes(text)),
      ),
    );
    return [(100 * hits.length) / asked.length];
  });
  return [
    {
      name: `Recall of five passages for ${asked.length} questions: both against words`,
      unit: '%',
      ours: both,
      peer: words,
      atLeast: 1,
    },
    { name: 'Both against meaning', unit: '%', ours: both, peer: meaning, atLeast: 1 },
  ];
}

// Loads highlight.js's grammars one at a time: its usual set of 36 takes megabytes.

import type { HLJSApi, LanguageFn } from 'highlight.js';

const FILES = import.meta.glob<LanguageFn>(
  ['../../../../../node_modules/highlight.js/es/languages/*.js', '!**/*.js.js'],
  { import: 'default' },
);
const LOADERS = new Map(Object.entries(FILES).map(([file, load]) => [/([^/]+)\.js$/.exec(file)?.[1], load]));

/** A grammar knows its other names only once it is loaded. */
const OTHER_NAMES = {
  bash: 'sh zsh',
  c: 'h',
  cpp: 'c++ cc cxx hpp',
  csharp: 'c# cs',
  diff: 'patch',
  dos: 'bat cmd',
  go: 'golang',
  graphql: 'gql',
  ini: 'toml',
  javascript: 'js jsx mjs cjs',
  json: 'jsonc json5',
  kotlin: 'kt kts',
  makefile: 'make mk',
  markdown: 'md',
  objectivec: 'objc',
  perl: 'pl',
  powershell: 'ps1 pwsh',
  python: 'py',
  'python-repl': 'pycon',
  ruby: 'rb',
  rust: 'rs',
  shell: 'console',
  typescript: 'ts tsx',
  vbnet: 'vb',
  xml: 'html xhtml svg',
  yaml: 'yml',
};
const EMBEDDED = new Map([
  ['xml', ['css', 'javascript']],
  ['javascript', ['xml']],
  ['typescript', ['xml']],
  ['shell', ['bash']],
  ['python-repl', ['python']],
]);

/** Undefined for a language that has no grammar. */
export async function grammarFor(label: string): Promise<{ hljs: HLJSApi; language: string } | undefined> {
  const word = label.toLowerCase();
  const language =
    Object.entries(OTHER_NAMES).find(([, names]) => names.split(' ').includes(word))?.[0] ?? word;
  if (!LOADERS.has(language)) return undefined;
  const { default: hljs } = await import('highlight.js/lib/core');
  for (const name of [language, ...(EMBEDDED.get(language) ?? [])]) {
    const load = hljs.getLanguage(name) ? undefined : LOADERS.get(name);
    if (load) hljs.registerLanguage(name, await load());
  }
  return { hljs, language };
}

// `npm run test:agents`: the real Claude Code, Codex and opencode, with no network but loopback. Linux only.

import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { build } from './lib/cargo.js';
import { setUp } from './lib/setup.js';
import { built, cacheDir, hideGpus, npm, run, whenChanged } from './lib/shell.js';

const AGENTS = ['@anthropic-ai/claude-code@2.1.358', '@openai/codex@0.177.4', 'opencode-ai@1.19.5'];
/** The schema's types, as generated from its OpenAPI file. */
const OPEN_RESPONSES = 'openresponses-types==2.4.0';
const PRINT_SCHEMA = `import json, typing, pydantic, openresponses_types.types as types
events = tuple(it for name, it in vars(types).items() if name.endswith('StreamingEvent'))
print(json.dumps(pydantic.TypeAdapter(typing.Union[events]).json_schema()))`;

hideGpus();
setUp({ testing: true });
build();
run(built('plimsoll-fixtures'), ['smol-135m']);

const folder = path.join(cacheDir, 'agents');
const schema = path.join(folder, 'open-responses.json');
mkdirSync(folder, { recursive: true });
whenChanged(path.join(folder, 'installed'), [...AGENTS, OPEN_RESPONSES].join(), () => {
  npm('install', '--prefix', folder, '--no-audit', '--no-fund', ...AGENTS);
  const PYTHONPATH = path.join(folder, 'python');
  run('python3', ['-m', 'pip', 'install', '--quiet', '--upgrade', '--target', PYTHONPATH, OPEN_RESPONSES]);
  writeFileSync(
    schema,
    execFileSync('python3', ['-c', PRINT_SCHEMA], { env: { ...process.env, PYTHONPATH } }),
  );
});

const tests = [
  process.execPath,
  '--test',
  '--test-concurrency=1',
  '--test-reporter=spec',
  ...process.argv.slice(2),
];
const isolated = [
  '--net',
  ...(process.getuid?.() === 0 ? [] : ['--map-root-user']),
  'sh',
  '-c',
  'ip link set lo up && exec "$@"',
  'sh',
];
run('unshare', [...isolated, ...tests, 'scripts/api/responses.test.js', 'scripts/agents/agents.test.js'], {
  AGENT_PROGRAMS: path.join(folder, 'node_modules/.bin'),
  OPEN_RESPONSES: schema,
});

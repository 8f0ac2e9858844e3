// Runs every command that prints JSON. Snapshots know a case by its name: add cases, and change none.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { WEATHER, asking } from '../api/harness.js';
import { fixture, scratchFolder, setFlags } from '../lib/programs.js';
import { NOT_INHERITED, built } from '../lib/shell.js';
import { shapeOf } from './shapes.js';

const OUT_OF_MEMORY = `load_tensors: loading model tensors, this can take a while...
ggml_backend_cuda_buffer_type_alloc_buffer: allocating 9000.00 MiB on device 0: cudaMalloc failed: out of memory
llama_model_load: error loading model: unable to allocate CUDA0 buffer`;

/**
 * @param {{ endpoint: string, repository: string }} hub A stand-in for Hugging Face.
 * @returns {Promise<import('./shapes.js').Shapes>}
 */
export async function commandLine({ endpoint, repository }) {
  const home = scratchFolder();
  const env = { ...process.env, ...NOT_INHERITED, HOME: home, PLIMSOLL_HOME: home, HF_ENDPOINT: endpoint };
  const start = (/** @type {string[]} */ args) => spawn(built('plimsoll'), args, { env });

  /** @type {import('./shapes.js').Shapes} */
  const shapes = {};
  /**
   * Not `spawnSync`, under which the hub could not answer.
   * @type {(name: string, args: string[], input?: string) => Promise<any>}
   */
  async function record(name, args, input = '') {
    const child = start(args);
    child.stderr.resume();
    child.stdin.on('error', () => {}).end(input);
    const [output, [status]] = await Promise.all([text(child.stdout), once(child, 'exit')]);
    const object = args.includes('--json') && output ? JSON.parse(output) : {};
    shapes[name] = { '(exit status)': String(status), ...shapeOf(object) };
    return object;
  }
  /** @type {typeof record} */
  const json = (name, args, input) => record(name, [...args, '--json'], input);

  const model = fixture('tiny-llama');
  const tiny = setFlags({ model, 'ctx-size': 2048, threads: 1, temp: 0, 'n-predict': 20 });
  const tooLarge = setFlags({ model, 'ctx-size': 1_000_000, 'memory-budget': 'CPU:300', 'fit-target': 0 });
  const missing = ['--model', path.join(home, 'missing.gguf')];

  const { text: said } = await json('chat', ['chat', 'hi', ...tiny]);
  const drafted = { 'spec-type': 'draft-simple', 'spec-draft-model': fixture('tiny-llama-draft') };
  const stopped = setFlags({ ...drafted, 'spec-draft-p-min': 0, stop: said?.slice(-4) });
  await json('chat, drafted and up to a stop string', ['chat', '-', ...tiny, ...stopped], 'hi');
  const forced = {
    messages: asking('hi'),
    tools: [{ type: 'function', function: WEATHER }],
    tool_choice: 'required',
    parallel_tool_calls: false,
  };
  const roomy = [...tiny, '--set', 'n-predict=400'];
  await json('chat, with a tool call', ['chat', '--messages', '-', ...roomy], JSON.stringify(forced));
  await json('contexts', ['contexts']);
  await json('contexts --clear', ['contexts', '--clear']);

  const { settings = {} } = await json('plan', ['plan', '--model', model]);
  shapes['plan, its settings'] = shapeOf({ 'ctx-size': settings['ctx-size'], model: settings.model });
  await json('plan, not fitting', ['plan', ...tooLarge]);
  await json('check', ['check', ...tiny, '--set', 'ctx-size=512']);
  await json('check, failed', ['check', ...missing]);
  // With nothing to vary, the race ends by itself, and no row depends on how far the budget went.
  const race = ['--workload', 'prose', '--vary', 'device', '--budget', '60', '--save', 'Tuned'];
  await json('tune', ['tune', ...race, ...tiny]);
  await json('devices', ['devices']);
  await json('report', ['report']);
  await json('explain', ['explain', '-'], OUT_OF_MEMORY);

  const kinds = setFlags({ model, temp: 0.2, 'ctx-size': 'max', 'swa-full': true, stop: 'end' });
  const saved = await json('presets save', ['presets', 'save', 'One', ...kinds]);
  shapes['presets save, its settings'] = shapeOf(saved.settings ?? {});
  await json('presets duplicate', ['presets', 'duplicate', 'One', 'Two']);
  await json('presets rename', ['presets', 'rename', 'Two', 'Three']);
  await json('presets delete', ['presets', 'delete', 'Three']);
  await json('presets', ['presets']);
  await json('presets list', ['presets', 'list']);
  await json('presets show', ['presets', 'show', 'One']);
  await json('export', ['export', 'One']);
  writeFileSync(saved.path, 'temp = [');
  await json('presets show, damaged', ['presets', 'show', 'One']);
  await json('import', ['import', '-'], `llama-server -hf ${repository} -c 4096 --no-such-flag`);

  await json('models search', ['models', 'search', 'tiny']);
  await json('models get --plan', ['models', 'get', repository, '--plan']);
  await json('models get', ['models', 'get', repository]);
  // Each listing has a word, since the library also finds the models of a system-wide app.
  await json('models list --fit', ['models', 'list', 'tiny-Q8_0', '--fit']);
  const shelf = scratchFolder();
  const copies = { whole: 'tiny-llama', 'mmproj-whole': 'tiny-projector', 'whole-eagle3': 'tiny-eagle3' };
  for (const [name, source] of Object.entries(copies))
    copyFileSync(fixture(source), path.join(shelf, `${name}.gguf`));
  writeFileSync(path.join(shelf, 'cut-short.gguf'), 'GGUF');
  await json('models folders', ['models', 'folders', '--add', shelf]);
  await json('models list, with companions', ['models', 'list', path.join(shelf, 'whole')]);
  await json('models list, with a problem', ['models', 'list', path.join(shelf, 'cut-short')]);
  await json('models convert', ['models', 'convert', checkpoint()]);
  // An empty token, with none kept, leaves the keyring alone.
  await json('models token', ['models', 'token']);

  await json('a failure', ['plan', ...missing]);
  await json('a failure with fixes', ['chat', 'hi', ...tooLarge]);
  await json('a wrong setting', ['plan', '--model', model, '--set', 'temp=hot']);
  await json('a wrong call', ['plan', '--no-such-flag']);
  await record('a failure, without --json', ['plan', ...missing]);
  await record('a wrong call, without --json', ['plan', '--no-such-flag']);

  const server = start(['serve', '--json', '--port', '0', '--skip-check', ...tiny]);
  const ended = once(server, 'exit');
  server.stderr.resume();
  const { value: line } = await createInterface(server.stdout)[Symbol.asyncIterator]().next();
  server.kill('SIGINT');
  await ended;
  shapes['serve, its first line'] = shapeOf(JSON.parse(line ?? '{}'));
  return shapes;
}

/** The smallest folder that `models convert` takes: one layer, with weights of zero. */
function checkpoint() {
  const [width, vocabulary, layer] = [32, 32, 'model.layers.0'];
  const square = ['q', 'k', 'v', 'o']
    .map((name) => `self_attn.${name}`)
    .concat(['gate', 'up', 'down'].map((name) => `mlp.${name}`));
  const tensors = {
    'model.embed_tokens': [vocabulary, width],
    'model.norm': [width],
    [`${layer}.input_layernorm`]: [width],
    [`${layer}.post_attention_layernorm`]: [width],
    ...Object.fromEntries(square.map((name) => [`${layer}.${name}_proj`, [width, width]])),
  };
  let end = 0;
  const entries = Object.entries(tensors).map(([name, shape]) => {
    const data_offsets = [end, (end += shape.reduce((bytes, size) => bytes * size, 4))];
    return [`${name}.weight`, { dtype: 'F32', shape, data_offsets }];
  });
  const header = Buffer.from(JSON.stringify(Object.fromEntries(entries)));
  const length = Buffer.alloc(8);
  length.writeUInt32LE(header.length);

  const letters = Array.from({ length: vocabulary - 1 }, (_, at) => String.fromCharCode(65 + at));
  const vocab = Object.fromEntries([...letters, 'AB'].map((token, id) => [token, id]));
  const files = {
    'model.safetensors': Buffer.concat([length, header, Buffer.alloc(end)]),
    'config.json': JSON.stringify({
      architectures: ['LlamaForCausalLM'],
      hidden_size: width,
      intermediate_size: width,
      num_hidden_layers: 1,
      num_attention_heads: 1,
      max_position_embeddings: 256,
      rms_norm_eps: 1e-5,
      vocab_size: vocabulary,
      tie_word_embeddings: true,
      eos_token_id: 0,
    }),
    'tokenizer.json': JSON.stringify({
      added_tokens: [],
      pre_tokenizer: { type: 'ByteLevel', add_prefix_space: false, use_regex: true },
      decoder: { type: 'ByteLevel' },
      model: { type: 'BPE', vocab, merges: ['A B'] },
    }),
  };
  const folder = path.join(scratchFolder(), 'checkpoint');
  mkdirSync(folder);
  for (const [name, contents] of Object.entries(files)) writeFileSync(path.join(folder, name), contents);
  return folder;
}

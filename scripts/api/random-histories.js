// Seeded histories of the kinds that agents make: with parallel calls, interruptions, broken arguments and summaries.

/**
 * @typedef {{ id: string, name: string, arguments: string }} Call
 * @typedef {{ role: 'system' | 'user' | 'assistant' | 'tool', text: string, calls?: Call[], id?: string }} Step
 */

export const PARAMETERS = { type: 'object', properties: { path: { type: 'string' } }, required: ['path'] };
const NAMES = ['read', 'list'];

/**
 * Every text in it is a word that occurs once, and `words` lists them.
 * @param {() => number} random
 */
export function randomHistory(random) {
  let count = 0;
  const word = () => `w${++count}w`;
  /** @type {<T>(options: T[]) => T} */
  const pick = (options) => options[Math.floor(random() * options.length)];
  const idOf = pick([
    () => `call_${++count}`,
    () => `toolu_01${'x'.repeat(20)}${++count}`,
    () => `abcde${1000 + ++count}`,
  ]);
  /** @type {Step[]} */
  let steps = [{ role: 'user', text: word() }];
  for (let round = Math.floor(random() * 6); round >= 0; round--) {
    const calls = Array.from({ length: pick([0, 1, 1, 3]) }, () => ({
      id: idOf(),
      name: pick(NAMES),
      arguments: random() < 0.15 ? `{"path": "${word()}` : JSON.stringify({ path: word() }),
    }));
    steps.push({ role: 'assistant', text: random() < 0.5 ? '' : word(), calls });
    const answered = calls.filter(() => random() < 0.85);
    for (const { id } of random() < 0.3 ? answered.reverse() : answered)
      steps.push({ role: 'tool', text: word(), id });
    if (calls.length === 0 || random() < 0.3) steps.push({ role: 'user', text: word() });
    if (random() < 0.2)
      steps.push({ role: pick(/** @type {const} */ (['system', 'user']).slice()), text: word() });
  }
  // A summary takes the place of the oldest steps, and may part a call from its result.
  if (random() < 0.4)
    steps = [
      { role: random() < 0.5 ? 'user' : 'assistant', text: word() },
      ...steps.slice(Math.floor(random() * steps.length)),
    ];
  if (steps.at(-1)?.role === 'assistant') steps.push({ role: 'user', text: word() });
  if (random() < 0.8) steps.unshift({ role: 'system', text: word() });
  return { steps, words: JSON.stringify(steps).match(/w\d+w/g) ?? [] };
}

/** @param {Step[]} steps */
export const asChat = (steps) => ({
  tools: NAMES.map((name) => ({
    type: 'function',
    function: { name, description: 'A tool.', parameters: PARAMETERS },
  })),
  messages: steps.map(({ role, text, calls, id }) => ({
    role,
    content: text,
    tool_call_id: id,
    tool_calls: calls?.map(({ id, ...call }) => ({ id, type: 'function', function: call })),
  })),
});

/** @param {Step[]} steps */
export const asResponses = (steps) => ({
  tools: NAMES.map((name) => ({ type: 'function', name, description: 'A tool.', parameters: PARAMETERS })),
  input: steps.flatMap(({ role, text, calls = [], id }) => [
    role === 'tool' ? { type: 'function_call_output', call_id: id, output: text } : { role, content: text },
    ...calls.map(({ id, ...call }) => ({ type: 'function_call', call_id: id, ...call })),
  ]),
});

/** @param {Step[]} steps */
export const asAnthropic = (steps) => ({
  tools: NAMES.map((name) => ({ name, description: 'A tool.', input_schema: PARAMETERS })),
  messages: steps.map(({ role, text, calls = [], id }) => ({
    role: role === 'tool' ? 'user' : role,
    content: [
      role === 'tool' ? { type: 'tool_result', tool_use_id: id, content: text } : { type: 'text', text },
      ...calls.map(({ id, name, arguments: given }) => ({
        type: 'tool_use',
        id,
        name,
        input: given.endsWith('}') ? JSON.parse(given) : given,
      })),
    ],
  })),
});

// The first request of a session, in the shape that each agent gives it. The words are our own.

import { WEATHER } from './harness.js';

/** @type {(name: string, count: number) => string} */
const rules = (name, count) =>
  Array.from({ length: count }, (_, number) => `${name} rule ${number * 37} holds.`).join(' ');
/** @param {string} text */
const block = (text) => ({ type: 'text', text });
const SCHEMA = { $schema: 'https://json-schema.org/draft/2020-12/schema', ...WEATHER.parameters };
const TOOL = { name: WEATHER.name, description: rules('Tool', 20) };

/**
 * `tokens` gives the prompt's length and how much of it was reused, from the `usage` of a stream's events.
 * @type {Record<string, { route: string, request: (session: string, question: string) => object, tokens: (usage: any) => number[] }>}
 */
export const AGENTS = {
  'Claude Code': {
    route: '/v1/messages?beta=true',
    request: (session, question) => ({
      system: [
        block(`x-anthropic-billing-header: cc_version=${session};`),
        { ...block(rules('System', 40)), cache_control: { type: 'ephemeral' } },
      ],
      messages: [
        { role: 'user', content: [block(rules('Reminder', 15)), block(rules('Other', 15)), block(question)] },
        { role: 'system', content: rules('Late', 30) },
      ],
      tools: [
        { ...TOOL, input_schema: SCHEMA },
        { name: 'later', input_schema: SCHEMA, defer_loading: true },
      ],
      max_tokens: 4,
      thinking: { type: 'adaptive', display: 'omitted' },
      output_config: { effort: 'high' },
      context_management: { edits: [{ type: 'clear_thinking_20251015', keep: 'all' }] },
      metadata: { user_id: session },
    }),
    tokens: (usage) => [usage.input_tokens + usage.cache_read_input_tokens, usage.cache_read_input_tokens],
  },
  Codex: {
    route: '/v1/responses',
    request: (session, question) => ({
      input: [
        ['developer', rules('System', 50)],
        ['developer', rules('Sandbox', 20)],
        ['user', rules('Folder', 10)],
        ['user', question],
      ].map(([role, text], place) => ({
        type: 'message',
        id: `msg_${session}_${place}`,
        role,
        content: [{ type: 'input_text', text }],
      })),
      tools: [
        { type: 'function', ...TOOL, strict: false, parameters: SCHEMA },
        {
          type: 'namespace',
          name: 'team',
          description: 'More tools.',
          tools: [{ type: 'function', name: 'ask', parameters: SCHEMA }],
        },
        { type: 'web_search', external_web_access: false },
      ],
      tool_choice: 'auto',
      parallel_tool_calls: true,
      reasoning: { summary: 'auto' },
      include: ['reasoning.encrypted_content'],
      store: false,
      prompt_cache_key: session,
      client_metadata: { session_id: session },
    }),
    tokens: (usage) => [usage.input_tokens, usage.input_tokens_details.cached_tokens],
  },
  opencode: {
    route: '/v1/chat/completions',
    request: (_, question) => ({
      messages: [
        { role: 'system', content: rules('System', 80) },
        { role: 'user', content: question },
      ],
      tools: [{ type: 'function', function: { ...TOOL, parameters: SCHEMA } }],
      tool_choice: 'auto',
      stream_options: { include_usage: true },
    }),
    tokens: (usage) => [usage.prompt_tokens, usage.prompt_tokens_details.cached_tokens],
  },
};

// A small chat template for each family of tool-call syntax. llama.cpp knows some families by words in a
// template's source, and works out the others from what the template writes.

const CHATML = {
  open: '<|im_start|>{{ m.role }}\n',
  close: '<|im_end|>\n',
  reply: '<|im_start|>assistant\n',
};
/** llama.cpp gives Ministral's template a list of blocks. */
const CONTENT =
  '{% if m.content is string %}{{ m.content }}{% else %}{% for part in m.content or [] %}{{ part.text }}{% endfor %}{% endif %}';
const NAME = '{{ c.function.name }}';
const ARGUMENTS = '{{ c.function.arguments | tojson }}';
const VALUE = '{{ v if v is string else v | tojson }}';
const each = (/** @type {string} */ text) => `{% for c in m.tool_calls %}${text}{% endfor %}`;
const eachArgument = (/** @type {string} */ text) =>
  `{% for k, v in c.function.arguments.items() %}${text}{% endfor %}`;
const between = (/** @type {string} */ text) => `{% if not loop.last %}${text}{% endif %}`;

/**
 * Line breaks are written as expressions, since Jinja drops the one that follows a tag.
 * @param {{ calls: string, signs?: string, open?: string, close?: string, reply?: string, thought?: string }} parts
 */
function template({
  calls,
  signs = '',
  open = CHATML.open,
  close = CHATML.close,
  reply = CHATML.reply,
  thought,
}) {
  const reasoning = thought ? `{% if m.reasoning_content %}${thought}{% endif %}` : '';
  const source =
    `{# ${signs} #}{% for tool in tools or [] %}{{ tool | tojson }}\n{% endfor %}` +
    `{% for m in messages %}${open}${reasoning}${CONTENT}{% if m.tool_calls %}${calls}{% endif %}${close}{% endfor %}` +
    `{% if add_generation_prompt %}${reply}{% endif %}`;
  return source.replaceAll('\n', '{{ "\\n" }}');
}

const THOUGHT = '<think>\n{{ m.reasoning_content }}\n</think>\n\n';
const NO_THOUGHT = '{% if not enable_thinking %}<think>\n\n</think>\n\n{% endif %}';

/** `begun` is how a reply starts once its model has chosen to call the tool `first`. */
export const FAMILIES = {
  'JSON in tags (Hermes, Qwen 3)': {
    begun: 'Let me see.\n<tool_call>',
    source: template({
      calls: each(`<tool_call>\n{"name": "${NAME}", "arguments": ${ARGUMENTS}}\n</tool_call>`),
      thought: THOUGHT,
      reply: CHATML.reply + NO_THOUGHT,
    }),
  },
  'bare JSON (Llama 3)': {
    begun: '{"name": "first"',
    source: template({ calls: each(`{"name": "${NAME}", "parameters": ${ARGUMENTS}}`) }),
  },
  'a JSON list with ids (Mistral Nemo)': {
    begun: '[CALLS]',
    source: template({
      calls: `[CALLS][${each(`{"name": "${NAME}", "arguments": ${ARGUMENTS}, "id": "{{ c.id }}"}${between(', ')}`)}]`,
    }),
  },
  'a name and then JSON (Ministral 3)': {
    begun: '[TOOL_CALLS]',
    source: template({
      signs: '[SYSTEM_PROMPT]',
      calls: each(`[TOOL_CALLS]${NAME}[ARGS]${ARGUMENTS}`),
      reply: '',
    }),
  },
  'XML parameters (Qwen3-Coder, Qwen3.5)': {
    begun: '<tool_call>',
    source: template({
      calls: each(
        `<tool_call>\n<function=${NAME}>\n${eachArgument(`<parameter={{ k }}>\n${VALUE}\n</parameter>\n`)}</function>\n</tool_call>`,
      ),
      thought: THOUGHT,
      reply: CHATML.reply + NO_THOUGHT,
    }),
  },
  'tagged keys and values (GLM)': {
    begun: '<tool_call>',
    source: template({
      calls: each(
        `<tool_call>${NAME}\n${eachArgument(`<arg_key>{{ k }}</arg_key>\n<arg_value>${VALUE}</arg_value>\n`)}</tool_call>`,
      ),
    }),
  },
  'tagged keys and values on one line (GLM-4.7)': {
    begun: '<tool_call>',
    source: template({
      calls: each(
        `<tool_call>${NAME}${eachArgument(`<arg_key>{{ k }}</arg_key><arg_value>${VALUE}</arg_value>`)}</tool_call>`,
      ),
    }),
  },
  'XML that may leave out any parameter (MiniCPM5)': {
    begun: '<function',
    source: template({
      signs: 'Tool usage guidelines:',
      calls: each(
        `<function name="${NAME}">${eachArgument(`<param name="{{ k }}">${VALUE}</param>`)}</function>`,
      ),
      reply: `${CHATML.reply}<think>\n\n</think>\n\n`,
    }),
  },
  'typed XML (DeepSeek V3.2)': {
    begun: '<｜DSML｜function_calls>',
    source: template({
      signs: 'dsml_token DSML function_calls',
      calls: each(`<｜DSML｜invoke name="${NAME}">${ARGUMENTS}</｜DSML｜invoke>`),
      reply: '<｜Assistant｜>',
    }),
  },
  'nested XML (MiniMax M3)': {
    begun: ']<]minimax[>[<tool_call>',
    source: template({
      calls: each(`]<]minimax[>[<tool_call><invoke name="${NAME}">${ARGUMENTS}`),
      reply: ']~b]ai\n',
    }),
  },
  'dictionaries with bare keys (Gemma 4)': {
    begun: '<|tool_call>',
    source:
      '{#- OpenAI Chat Completions: -#}' +
      template({
        open: '<|turn>{{ "model" if m.role == "assistant" else m.role }}\n',
        close: '<turn|>\n',
        calls: each(`{{ '<|tool_call>call:' }}${NAME}${ARGUMENTS}<tool_call|>`),
        reply: '<|turn>model\n',
      }),
  },
  'Python calls (LFM2)': {
    begun: '<|tool_call_start|>',
    source: template({
      signs: 'List of tools: [',
      calls: `<|tool_call_start|>[${each(`${NAME}(${eachArgument('{{ k }}={{ v | tojson }}')})`)}]<|tool_call_end|>`,
    }),
  },
  'a section of calls (Kimi K2)': {
    begun: '<|tool_calls_section_begin|><|tool_call_begin|>',
    source: template({
      calls: `<|tool_calls_section_begin|>${each(`<|tool_call_begin|>functions.${NAME}:0<|tool_call_argument_begin|>${ARGUMENTS}<|tool_call_end|>`)}`,
      reply: '<|im_assistant|>assistant<|im_middle|>',
    }),
  },
  'channels (gpt-oss)': {
    begun: '<|channel|>commentary to=functions',
    source: template({
      open: '<|start|>{{ m.role }}',
      close: '<|end|>',
      calls: each(` to=functions.${NAME}<|channel|>commentary<|message|>${ARGUMENTS}`),
      reply: '<|start|>assistant',
    }),
  },
  'recipients (Functionary 3.2)': {
    begun: 'first\n',
    source: template({
      signs: '>>>all >>>${recipient}',
      calls: each(`>>>${NAME}\n${ARGUMENTS}`),
      reply: '<|start_header_id|>assistant<|end_header_id|>\n\n>>>',
    }),
  },
  'a message for the call (GigaChat 3)': {
    begun: '<|message_sep|>\n\nfunction call<|role_sep|>\n',
    source: template({
      open: '{{ m.role }}<|role_sep|>\n',
      close: '<|message_sep|>\n\n',
      calls: each(
        `<|message_sep|>\n\nfunction call<|role_sep|>\n{"name": "${NAME}", "arguments": ${ARGUMENTS}}`,
      ),
      reply: 'assistant<|role_sep|>\n',
    }),
  },
  'no place for tools': {
    begun: '<tool_call>',
    source: `{% for m in messages %}${CHATML.open}{{ m.content }}${CHATML.close}{% endfor %}${CHATML.reply}`,
  },
};

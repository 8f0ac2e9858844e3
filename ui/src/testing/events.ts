// Events for tests, as Rust would send them.

import type {
  CheckStatus,
  EngineState,
  Failure,
  Field,
  LiveReply,
  LoadedModel,
  Message,
  ModelInfo,
  Plan,
  Spec,
  State,
  StepName,
  StepOutcome,
  Usage,
  Value,
  Verdict,
} from '../bridge/types';

const MODEL: ModelInfo = {
  path: 'tiny.gguf',
  name: 'Tiny',
  architecture: 'llama',
  quantization: 'Q8_0',
  size_bytes: 1000,
  trained_context: 8192,
  layers: 4,
  mtp_layers: 0,
  hidden_size: 128,
  target_hidden_size: 128,
  target_layers: [],
  drafter_kind: null,
  longest_draft: null,
  lacks_confidence: false,
  has_experts: false,
  has_chat_template: true,
  takes_tools: false,
  reasons: false,
  is_embedder: false,
  is_adapter: false,
  sampling: {},
  has_sliding_window: false,
  has_latent_attention: false,
  attention_width: 128,
  key_head_sizes: [64],
  value_head_sizes: [64],
  ollama: null,
};

export const PLAN: Plan = {
  fits: true,
  settings: {},
  devices: [],
  notes: [],
  warnings: [],
  shortfall: null,
  speed: null,
  fixes: [],
};

export const READY: EngineState = {
  status: 'ready',
  model: MODEL,
  loaded: { backend: 'cpu', context_tokens: 2048, allocations: [], takes_images: false },
  plan: PLAN,
};

export function state(changes: Partial<State> = {}): State {
  return {
    engine: READY,
    model: MODEL,
    settings: { model: MODEL.path },
    unapplied: [],
    unavailable: [],
    preset: null,
    preset_modified: false,
    replaced: [],
    recent_models: [],
    problem: null,
    can_load_anyway: false,
    preparing: false,
    survey: null,
    speculation: { offers: [], slowdown: null },
    check: null,
    reads_ahead: true,
    idle_seconds: null,
    zoom_percent: 100,
    is_held_back: false,
    new_pack: null,
    update: null,
    checks_for_updates: false,
    is_dozing: false,
    ...changes,
  };
}

export function failure(changes: Partial<Failure> = {}): Failure {
  return {
    code: 'engine-crashed',
    message: 'It was killed.',
    evidence: [],
    fixes: [],
    phase: null,
    ...changes,
  };
}

/** `outcomes` are those of the first steps. The others have not run. */
export function check(
  changes: Partial<CheckStatus> = {},
  outcomes: StepOutcome[] = [],
  verdict: Verdict | null = null,
): CheckStatus {
  const names: StepName[] = ['weights', 'decode', 'long-prompt', 'recall', 'memory'];
  const steps = names.map((name, index) => ({
    name,
    title: name,
    outcome: outcomes[index] ?? 'not-run',
    detail: index < outcomes.length ? `Found by ${name}.` : '',
  }));
  return {
    stage: verdict ? 'done' : 'running',
    report: { verdict, steps, is_full: false },
    fraction: 0,
    seconds: null,
    is_remembered: false,
    trying: null,
    ...changes,
  };
}

export function usage(changes: Partial<Usage> = {}): Usage {
  return {
    prompt_tokens: 0,
    reused_tokens: 0,
    reread: null,
    left_out_messages: 0,
    generated_tokens: 0,
    drafted_tokens: 0,
    accepted_tokens: 0,
    prompt_seconds: 0,
    generation_seconds: 0,
    drafted_by_position: [],
    accepted_by_position: [],
    estimated_gain: null,
    ...changes,
  };
}

export function reply(changes: Partial<Message> = {}): Message {
  return {
    id: 2,
    parent: 1,
    role: 'assistant',
    text: 'Hello',
    reasoning: '',
    finish_reason: 'stop',
    usage: null,
    failure: null,
    model: MODEL.name,
    preset: null,
    created_at: 0,
    is_edited: false,
    calls: [],
    attachments: [],
    sources: [],
    reads_all: false,
    summary: null,
    versions: [2],
    ...changes,
  };
}

export function liveReply(changes: Partial<LiveReply> = {}): LiveReply {
  return {
    chat: 1,
    message: 2,
    is_waiting: false,
    step: null,
    text: '',
    reasoning: '',
    read_tokens: 0,
    seconds_left: null,
    usage: usage(),
    ...changes,
  };
}

export function loadedModel(changes: Partial<LoadedModel> = {}): LoadedModel {
  return {
    id: 1,
    name: MODEL.name,
    path: MODEL.path,
    preset: null,
    can_chat: true,
    is_embedder: false,
    is_chat_model: false,
    state: { status: 'ready' },
    memory: [],
    context_tokens: 2048,
    check: null,
    is_pinned: false,
    users: [],
    waiting_requests: 0,
    last_user: null,
    last_used_at: null,
    ...changes,
  };
}

export function field(key: string, changes: Partial<Spec> = {}, value: Value = 0): Field {
  const spec: Spec = {
    key,
    label: key,
    group: 'Sampling',
    kind: { type: 'number', min: 0, max: 10 },
    words: [],
    unit: '',
    help: '',
    flags: [],
    slider: null,
    needs_reload: false,
    belongs_to_model: false,
    advanced: false,
    ...changes,
  };
  return { spec, default: value };
}

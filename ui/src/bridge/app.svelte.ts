// The latest event of each kind from Rust. Events are replaced whole, so none is deeply reactive.

import type {
  ApiView,
  Chat,
  ChatSummary,
  Comparison,
  Constants,
  Draft,
  Event,
  LibraryView,
  Live,
  LiveReply,
  Planning,
  Preset,
  QueuedDownload,
  Retry,
  State,
  ToolsView,
  Tuning,
} from './types';

class App {
  #constants = $state.raw<Constants>();
  #state = $state.raw<State>();
  planning = $state.raw<Planning>({ plan: null, stage: 'exact', failure: null, chart: null });
  presets = $state.raw<Preset[]>([]);
  chats = $state.raw<ChatSummary[]>([]);
  hasMoreChats = $state(false);
  chat = $state.raw<Chat | null>(null);
  draft = $state.raw<Draft>({ chat: null, text: '', attachments: [], system_prompt: null });
  comparison = $state.raw<Comparison | null>(null);
  tools = $state.raw<ToolsView>({ servers: [], calling: null, must_call: false });
  api = $state.raw<ApiView>();
  reply = $state.raw<LiveReply | null>(null);
  live = $state.raw<Live>({
    bars: [],
    cached_tokens: null,
    context_tokens: null,
    reading_ahead: null,
    tokens_per_second: null,
  });
  tuning = $state.raw<Tuning>({
    stage: 'idle',
    model: '',
    running: null,
    reloads: false,
    report: null,
    failure: null,
  });

  library = $state.raw<LibraryView>({
    listing: { models: [], folders: [] },
    is_scanning: true,
    models_folder: '',
    deletable: [],
  });
  downloads = $state.raw<QueuedDownload[]>([]);
  hubRetry = $state.raw<Retry | null>(null);

  /** No view is drawn before this, so `constants` and `state` are never missing in one. */
  readonly isConnected = $derived(this.#constants !== undefined && this.#state !== undefined);
  // Unlike `reply`, these stay the same while text streams, and so wake nothing.
  readonly writingMessage = $derived(this.reply?.message);
  readonly writingChat = $derived(this.reply?.chat);
  /** A model is loaded, or the next message loads it again. */
  readonly hasModel = $derived(this.#state?.engine.status === 'ready' || this.#state?.is_dozing === true);
  readonly canWrite = $derived(this.hasModel && this.writingMessage === undefined);
  /** Differs from one loaded model to another, and is undefined with none. */
  readonly loadedKey = $derived(
    this.#state?.engine.status === 'ready' ? JSON.stringify(this.#state.engine.plan.settings) : undefined,
  );
  readonly isTuning = $derived(this.tuning.stage !== 'idle');
  /** The output was wrong, and no model is loaded while other settings are tried. */
  readonly isSearching = $derived(this.#state?.check?.stage === 'searching');

  get constants(): Constants {
    return received(this.#constants);
  }

  get state(): State {
    return received(this.#state);
  }

  /** The path in the form, whether or not its file can be read. */
  get modelPath(): string | undefined {
    const path = this.state.settings.model;
    return typeof path === 'string' && path !== '' ? path : undefined;
  }

  receive(event: Event): void {
    if (event.type === 'constants') this.#constants = event.data;
    else if (event.type === 'state') this.#state = event.data;
    else if (event.type === 'plan') this.planning = event.data;
    else if (event.type === 'presets') this.presets = event.data;
    else if (event.type === 'chats') this.chats = event.data;
    else if (event.type === 'chat') this.chat = event.data;
    else if (event.type === 'more-chats') this.hasMoreChats = event.data;
    else if (event.type === 'draft') this.draft = event.data;
    else if (event.type === 'comparison') this.comparison = event.data;
    else if (event.type === 'tools') this.tools = event.data;
    else if (event.type === 'api') this.api = event.data;
    else if (event.type === 'reply') this.reply = event.data;
    else if (event.type === 'tune') this.tuning = event.data;
    else if (event.type === 'library') this.library = event.data;
    else if (event.type === 'downloads') this.downloads = event.data;
    else if (event.type === 'hub-retry') this.hubRetry = event.data;
    else if (event.type === 'live') this.live = event.data;
  }
}

function received<T>(value: T | undefined): T {
  if (value === undefined) throw new Error('A view was drawn before the first state arrived.');
  return value;
}

export const app = new App();

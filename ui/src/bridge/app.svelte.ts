// What Rust has told the page. Each value is replaced whole, so none is deeply reactive.

import { changedChat, grownReply } from './changes';
import type {
  ApiView,
  Chat,
  ChatSummary,
  Comparison,
  Constants,
  Draft,
  Event,
  IndexView,
  LibraryView,
  Live,
  LiveReply,
  LoadedModel,
  Planning,
  Preset,
  Project,
  QueuedDownload,
  Retry,
  State,
  ToolsView,
  Tuning,
} from './types';

class App {
  #constants = $state.raw<Constants>();
  #state = $state.raw<State>();
  planning = $state.raw<Planning>({
    plan: null,
    stage: 'exact',
    unloads: [],
    failure: null,
    chart: null,
    speeds: { empty: null, full: null, charts: [], is_coming: false },
  });
  presets = $state.raw<Preset[]>([]);
  chats = $state.raw<ChatSummary[]>([]);
  hasMoreChats = $state(false);
  chat = $state.raw<Chat | null>(null);
  draft = $state.raw<Draft>({ chat: null, text: '', attachments: [], system_prompt: null, project: null });
  projects = $state.raw<Project[]>([]);
  indexes = $state.raw<IndexView[]>([]);
  /** That of the open chat. */
  readonly project = $derived(this.projects.find(({ id }) => id === this.draft.project));
  comparison = $state.raw<Comparison | null>(null);
  tools = $state.raw<ToolsView>({ servers: [], calling: [], must_call: false });
  api = $state.raw<ApiView>();
  models = $state.raw<LoadedModel[]>([]);
  /** Those being written, in any chat. A comparison has two. */
  #replies = $state.raw<LiveReply[]>([]);
  live = $state.raw<Live>({
    bars: [],
    cached_tokens: null,
    context_tokens: null,
    cache_map: null,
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
    listing: { models: [], adapters: [], folders: [] },
    is_scanning: true,
    models_folder: '',
    deletable: [],
  });
  downloads = $state.raw<QueuedDownload[]>([]);
  hubRetry = $state.raw<Retry | null>(null);

  /** No view is drawn before this, so `constants` and `state` are never missing in one. */
  readonly isConnected = $derived(this.#constants !== undefined && this.#state !== undefined);
  // Unlike the replies, these stay the same while text streams, and so wake nothing.
  readonly isWritingAnywhere = $derived(this.#replies.length > 0);
  readonly #writingChats = $derived(this.#replies.map(({ chat }) => `(${chat})`).join(''));
  readonly #writingMessages = $derived(this.#replies.map(({ message }) => `(${message})`).join(''));
  /** In the open chat. */
  readonly isWriting = $derived(this.chat !== null && this.isWritingIn(this.chat.id));
  /** A model is loaded, or the next message loads it again. */
  readonly hasModel = $derived(this.#state?.engine.status === 'ready' || this.#state?.is_dozing === true);
  readonly canWrite = $derived(this.hasModel && !this.isWriting);
  /** Differs whenever tokens may be counted differently, and is undefined while no model is chosen. */
  readonly countingKey = $derived.by(() => {
    if (!this.#state) return undefined;
    const { engine, settings } = this.#state;
    if (engine.status === 'ready') return JSON.stringify(engine.plan.settings);
    return this.modelPath && JSON.stringify([this.modelPath, settings['chat-template-file']]);
  });
  /** The load that was asked for cannot begin until other models have ended their replies. */
  readonly waitsForRoom = $derived(
    this.#state?.preparing === true && this.models.some(({ state }) => state.status === 'waiting'),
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

  isWritingIn(chat: number): boolean {
    return this.#writingChats.includes(`(${chat})`);
  }

  /** A reply is being written there, or one of its calls of a tool is running. */
  isBusyIn(chat: number | null): boolean {
    return chat !== null && (this.isWritingIn(chat) || this.tools.calling.some((call) => call.chat === chat));
  }

  /** Whoever asks about a stored message is not woken as another one grows. */
  liveReply(id: number): LiveReply | undefined {
    if (!this.#writingMessages.includes(`(${id})`)) return undefined;
    return this.#replies.find(({ message }) => message === id);
  }

  receive(event: Event): void {
    if (event.type === 'constants') this.#constants = event.data;
    else if (event.type === 'state') this.#state = event.data;
    else if (event.type === 'plan') this.planning = event.data;
    else if (event.type === 'presets') this.presets = event.data;
    else if (event.type === 'chats') this.chats = event.data;
    else if (event.type === 'chat') this.chat = event.data;
    else if (event.type === 'chat-changed') this.chat &&= changedChat(this.chat, event.data);
    else if (event.type === 'more-chats') this.hasMoreChats = event.data;
    else if (event.type === 'draft') this.draft = event.data;
    else if (event.type === 'projects') this.projects = event.data;
    else if (event.type === 'indexes') this.indexes = event.data;
    else if (event.type === 'comparison') this.comparison = event.data;
    else if (event.type === 'tools') this.tools = event.data;
    else if (event.type === 'api') this.api = event.data;
    else if (event.type === 'models') this.models = event.data;
    else if (event.type === 'reply') this.#replies = [...this.#repliesBut(event.data.message), event.data];
    else if (event.type === 'reply-grew') this.#grow(event.data);
    else if (event.type === 'reply-ended') this.#replies = this.#repliesBut(event.data);
    else if (event.type === 'tune') this.tuning = event.data;
    else if (event.type === 'library') this.library = event.data;
    else if (event.type === 'downloads') this.downloads = event.data;
    else if (event.type === 'hub-retry') this.hubRetry = event.data;
    else if (event.type === 'live') this.live = event.data;
  }

  #repliesBut(id: number): LiveReply[] {
    return this.#replies.filter(({ message }) => message !== id);
  }

  #grow(growth: LiveReply): void {
    this.#replies = this.#replies.map((reply) =>
      reply.message === growth.message ? grownReply(reply, growth) : reply,
    );
  }
}

function received<T>(value: T | undefined): T {
  if (value === undefined) throw new Error('A view was drawn before the first state arrived.');
  return value;
}

export const app = new App();

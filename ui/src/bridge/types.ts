// Written by `npm run generate` from the Rust types.

export type Ability = "mtp" | "vision" | "tools" | "reasoning" | "embeddings" | "reranking";

export type Adapter = { path: string, name: string, architecture: string, size_bytes: number,
/**
 * The `path` of each row that has the architecture and the sizes that it was made for.
 */
models: Array<string>, };

export type Agent = "claude" | "codex" | "opencode";

export type AgentReport = { is_ready: boolean, steps: Array<AgentStep>, };

export type AgentStep = { name: string, title: string, outcome: StepOutcome, detail: string, fault: Fault | null, };

/**
 * The engine's buffers on one device, from its own allocator.
 */
export type Allocation = { name: string, weights_bytes: number,
/**
 * The model's KV cache and recurrent state.
 */
cache_bytes: number, compute_bytes: number,
/**
 * Everything that the drafter holds, but for MTP layers that are among the model's own weights.
 */
draft_bytes: number,
/**
 * The part of `draft_bytes` that is KV cache.
 */
draft_cache_bytes: number,
/**
 * The part of `weights_bytes` that is mapped from the file, which the system can drop and read again.
 */
mapped_bytes: number,
/**
 * What one checkpoint would take of RAM. It is no buffer, and 0 for a model that needs none.
 */
checkpoint_bytes: number,
/**
 * The part of `weights_bytes` that is the projector, with its working space.
 */
projector_bytes: number,
/**
 * The part of `projector_bytes` that is only taken once a large image is read.
 */
reserved_bytes: number,
/**
 * The room that is kept for an embedding model that is not loaded yet. It is no buffer of this engine.
 */
embedding_bytes: number,
/**
 * The most tokens that the projector on it makes of one image, if that is less than it could.
 */
image_token_cap: number | null, };

/**
 * What each command answers.
 */
export type Answers = { open_model: null, forget_model: null, get_starter: null, get_embedder: null, load: null, load_anyway: null, unload: null, apply_fix: null, dismiss_problem: null, dismiss_held_back: null, start_check: null, skip_check: null, unload_model: null, pin_model: null, chat_with: null, scan_library: null, add_folder: null, remove_folder: null, set_models_folder: null, delete_model: null, model_fit: Plan, preview_plan: Plan, suggested_models: Array<Suggestion>, search_hub: SearchPage, hub_offer: Offer, download_fit: Plan, set_hub_token: TokenKept, start_download: string, pause_download: null, remove_download: null, download_pack: null, install_pack: null, remove_pack: null, race_backends: null, dismiss_race: null, check_for_update: Update | null, set_update_checks: null, dismiss_update: null, import_text: Import, import_file: Import, save_imported: string, export_preset: Exported, set_setting: null, revert_settings: null, restore_replaced: null, forget_replaced: null, refresh_presets: null, apply_preset: null, save_preset: PresetSaved, rename_preset: null, duplicate_preset: null, delete_preset: null, open_chat: null, rename_chat: null, pin_chat: null, list_more_chats: null, search_chats: Array<ChatHit>, open_message: null, chat_as_markdown: string, chats_as_json: string, import_chats: number, delete_chat: null, restore_chat: null, show_version: null, send: null, read_all: null, estimate_reading: Estimate, edit_question: null, edit_reply: null, regenerate: null, continue_reply: null, shorten_chat: null, edit_summary: null, stop: null, stop_chat: null, compare: null, end_comparison: null, save_draft: null, set_system_prompt: null, attach_file: null, attach_pasted: null, detach: null, attachment_cost: Count, prepare_documents: Searched, cancel_indexing: null, resume_indexing: null, save_project: number, delete_project: null, open_project: null, move_to_project: null, project_chats: Array<ChatSummary>, add_tool_servers: null, remove_tool_server: null, reveal_tool_server: string, switch_tool_server: null, sign_in_tool_server: string, sign_out_tool_server: null, switch_tool: null, allow_tool: null, set_must_call: null, tools_cost: Count, answer_call: null, set_api: null, cancel_request: null, prepare_agent: null, launch_agent: null, check_for_agents: AgentReport, stop_agent_check: null, override_wrong_output: null, set_idle_unload: null, set_zoom: null, read_ahead: null, set_read_ahead: null, saved_contexts: SavedContexts, clear_contexts: null, explain_log: Failure, engine_log: LogLines, bug_report: string, charts: Array<Chart>, watch_context_chart: null, replan: null, start_tune: null, cancel_tune: null, use_tuned: null, save_tuned: null, tune_chart: Chart | null, };

export type ApiSettings = { is_on: boolean, host: string,
/**
 * 0 is any that is free.
 */
port: number,
/**
 * Empty is none.
 */
key: string,
/**
 * The web pages that may call it.
 */
origins: Array<string>,
/**
 * Requests get the loaded model, whichever they name.
 */
is_pinned: boolean, };

export type ApiView = {
/**
 * A key that has not been read from the keyring is its reference, which `set_api` takes back.
 */
settings: ApiSettings, key_kept: SecretKept | null,
/**
 * While it listens.
 */
url: string | null,
/**
 * Why it is on and does not listen.
 */
failure: Failure | null,
/**
 * The name that clients give for the form's model.
 */
model: string | null,
/**
 * Being served, or waiting. The oldest is first.
 */
open_requests: Array<OpenRequest>,
/**
 * Requests get `wrong-output` until the user overrides it.
 */
is_blocked: boolean,
/**
 * Newest first.
 */
log: Array<LoggedRequest>, };

export type Approval = "once" | "always" | "deny";

export type Attachment = { id: number, name: string,
/**
 * Of an image: a small PNG, in Base64.
 */
preview: string | null,
/**
 * Set while it is too long to be read whole. It names its index.
 */
index_key: string | null, };

/**
 * One device's load bar. What is not known is none, never zero.
 */
export type Bar = {
/**
 * The engine's name for it, if the engine can use it.
 */
name: string | null, is_gpu: boolean,
/**
 * "RAM", or the card's name.
 */
label: string, total_bytes: number | null,
/**
 * The parts below, together.
 */
used_bytes: number | null,
/**
 * How far the device can safely be loaded.
 */
safe_limit_bytes: number | null,
/**
 * This and the next six are the chat's model's.
 */
weights_bytes: number, cache_bytes: number,
/**
 * The part of `cache_bytes` that holds tokens.
 */
cache_filled_bytes: number, compute_bytes: number, draft_bytes: number,
/**
 * What the system says that the engine holds beyond those buffers.
 */
overhead_bytes: number | null,
/**
 * What the system says that the engine holds in all.
 */
measured_bytes: number | null,
/**
 * Every other loaded model that has anything here.
 */
models: Array<BarModel>,
/**
 * What the form's model would hold, once it is applied or loaded.
 */
planned_bytes: number | null,
/**
 * What the models that would stay loaded beside it hold now.
 */
staying_bytes: number,
/**
 * Memory has spilled into RAM, or the margin is gone.
 */
warning: string | null,
/**
 * Other programs, the system and Plimsoll's own window.
 */
others_bytes: number | null, load_percent: number | null, temperature_celsius: number | null, };

export type BarModel = { id: number, name: string,
/**
 * Its buffers, and what the system says that it holds beyond them.
 */
bytes: number, };

export type Basis = "rough" | "predicted" | "measured";

export type CacheMap = { context_tokens: number,
/**
 * A token that several sequences share counts once.
 */
used_tokens: number, slots: number,
/**
 * Those that hold tokens or are about to, by slot.
 */
sequences: Array<MappedSequence>,
/**
 * Requests that the engine has, and that wait for a slot or for room.
 */
waiting_requests: number, in_ram: SavedShare,
/**
 * Of this model with these settings. None if it writes no files.
 */
on_disk: SavedShare | null, };

/**
 * A reply's call of a tool.
 */
export type Call = {
/**
 * None until it has been run or denied.
 */
result: CallResult | null, id: string, name: string,
/**
 * A JSON object.
 */
arguments: string, };

export type CallResult = { status: CallStatus,
/**
 * What the model is told.
 */
text: string,
/**
 * How many of its reply's attachments, in the order of the calls, are images that it gave.
 */
images: number, };

export type CallStatus = "done" | "failed" | "denied";

export type Chart = { id: string, title: string,
/**
 * Safe to inline: it holds no text from outside, and takes its colours and font from the page.
 */
svg: string, legend: Array<Legend>, };

export type Chat = { id: number, title: string,
/**
 * From the root to the current leaf.
 */
messages: Array<Message>, };

/**
 * Of the open chat.
 */
export type ChatChange = { title: string,
/**
 * How many messages it has now. Any beyond that are gone.
 */
length: number,
/**
 * Those that are new or different, each with its place.
 */
rows: Array<[number, Message]>, };

export type ChatEvent = { "type": "chats", "data": Array<ChatSummary> } | { "type": "more-chats", "data": boolean } | { "type": "projects", "data": Array<Project> } | { "type": "indexes", "data": Array<IndexView> } | { "type": "draft", "data": Draft } | { "type": "chat", "data": Chat | null } | { "type": "chat-changed", "data": ChatChange } | { "type": "reply", "data": LiveReply } | { "type": "reply-grew", "data": LiveReply } | { "type": "reply-ended", "data": number } | { "type": "comparison", "data": Comparison | null } | { "type": "tools", "data": ToolsView };

export type ChatHit = { chat: number, title: string,
/**
 * The newest that has every word. None if the title has them.
 */
message: number | null, excerpt: string, };

export type ChatSummary = { id: number, title: string, updated_at: number, is_pinned: boolean, project: number | null, };

export type CheckReport = {
/**
 * None until a step has failed or all have run.
 */
verdict: Verdict | null, steps: Array<CheckStep>, error?: Failure,
/**
 * The long prompt fills the whole context.
 */
is_full: boolean, };

export type CheckStage = "running" | "waiting" | "deferred" | "searching" | "skipped" | "done";

export type CheckStatus = { stage: CheckStage,
/**
 * While it runs, the step in hand is the first that is `not-run`.
 */
report: CheckReport,
/**
 * How far the check is, or that of the setting being tried.
 */
fraction: number,
/**
 * About how long all of it takes, once that is known.
 */
seconds: number | null,
/**
 * The verdict is that of an earlier load of the same settings, engine and driver.
 */
is_remembered: boolean,
/**
 * While searching: the label of the fix being tried.
 */
trying: string | null, };

export type CheckStep = { name: StepName, title: string, outcome: StepOutcome,
/**
 * What was measured, in a sentence or two. Empty until it has run.
 */
detail: string, };

/**
 * Scripts match on these names, so a code is never renamed or removed.
 */
export type Code = "model-missing" | "model-not-gguf" | "model-truncated" | "model-shard-missing" | "model-unsupported" | "model-is-companion" | "invalid-setting" | "mtp-missing" | "draft-mismatch" | "cache-type-unsupported" | "out-of-memory" | "context-full" | "template-error" | "wrong-output" | "engine-crashed" | "engine-stalled" | "device-lost" | "backend-unavailable" | "cpu-unsupported" | "download-failed" | "pack-refused" | "token-needed" | "storage-failed" | "tool-failed" | "wrong-key" | "forbidden" | "busy" | "invalid-request" | "invalid-reply" | "cancelled" | "unknown";

export type Command = { "name": "open_model", "args": { path: string, } } | { "name": "forget_model", "args": { path: string, } } | { "name": "get_starter", "args": Record<symbol, never> } | { "name": "get_embedder", "args": Record<symbol, never> } | { "name": "load", "args": Record<symbol, never> } | { "name": "load_anyway", "args": Record<symbol, never> } | { "name": "unload", "args": Record<symbol, never> } | { "name": "apply_fix", "args": { set: Settings, retry: number | null, } } | { "name": "dismiss_problem", "args": Record<symbol, never> } | { "name": "dismiss_held_back", "args": Record<symbol, never> } | { "name": "start_check", "args": { full: boolean, } } | { "name": "skip_check", "args": Record<symbol, never> } | { "name": "unload_model", "args": { id: number, } } | { "name": "pin_model", "args": { id: number, is_pinned: boolean, } } | { "name": "chat_with", "args": { id: number, } } | { "name": "scan_library", "args": Record<symbol, never> } | { "name": "add_folder", "args": { path: string, } } | { "name": "remove_folder", "args": { path: string, } } | { "name": "set_models_folder", "args": { path: string | null, } } | { "name": "delete_model", "args": { path: string, } } | { "name": "model_fit", "args": { path: string, } } | { "name": "preview_plan", "args": { settings: Settings, } } | { "name": "suggested_models", "args": Record<symbol, never> } | { "name": "search_hub", "args": { words: string, cursor: string | null, } } | { "name": "hub_offer", "args": { address: string, } } | { "name": "download_fit", "args": { order: Order, } } | { "name": "set_hub_token", "args": { token: string, } } | { "name": "start_download", "args": { order: Order, } } | { "name": "pause_download", "args": { path: string, is_paused: boolean, } } | { "name": "remove_download", "args": { path: string, } } | { "name": "download_pack", "args": { name: string, } } | { "name": "install_pack", "args": { path: string, } } | { "name": "remove_pack", "args": { name: string, } } | { "name": "race_backends", "args": Record<symbol, never> } | { "name": "dismiss_race", "args": Record<symbol, never> } | { "name": "check_for_update", "args": Record<symbol, never> } | { "name": "set_update_checks", "args": { is_on: boolean, } } | { "name": "dismiss_update", "args": Record<symbol, never> } | { "name": "import_text", "args": { text: string, } } | { "name": "import_file", "args": { path: string, } } | { "name": "save_imported", "args": { name: string, settings: Settings, replace: boolean, } } | { "name": "export_preset", "args": { name: string | null, format: ExportFormat, } } | { "name": "set_setting", "args": { key: string, value: Value | null, } } | { "name": "revert_settings", "args": Record<symbol, never> } | { "name": "restore_replaced", "args": Record<symbol, never> } | { "name": "forget_replaced", "args": Record<symbol, never> } | { "name": "refresh_presets", "args": Record<symbol, never> } | { "name": "apply_preset", "args": { name: string | null, } } | { "name": "save_preset", "args": { name: string, replace: boolean, overwrite_changes: boolean, } } | { "name": "rename_preset", "args": { name: string, new_name: string, } } | { "name": "duplicate_preset", "args": { name: string, } } | { "name": "delete_preset", "args": { name: string, } } | { "name": "open_chat", "args": { id: number | null, } } | { "name": "rename_chat", "args": { id: number, title: string, } } | { "name": "pin_chat", "args": { id: number, is_pinned: boolean, } } | { "name": "list_more_chats", "args": Record<symbol, never> } | { "name": "search_chats", "args": { words: string, } } | { "name": "open_message", "args": { chat: number, message: number, } } | { "name": "chat_as_markdown", "args": { id: number, } } | { "name": "chats_as_json", "args": { id: number | null, } } | { "name": "import_chats", "args": { path: string, } } | { "name": "delete_chat", "args": { id: number, } } | { "name": "restore_chat", "args": { id: number, } } | { "name": "show_version", "args": { message: number, } } | { "name": "send", "args": { text: string, } } | { "name": "read_all", "args": { text: string, } } | { "name": "estimate_reading", "args": Record<symbol, never> } | { "name": "edit_question", "args": { message: number, text: string, } } | { "name": "edit_reply", "args": { message: number, text: string, } } | { "name": "regenerate", "args": { message: number, } } | { "name": "continue_reply", "args": { message: number, } } | { "name": "shorten_chat", "args": { message: number, how: Shortening, } } | { "name": "edit_summary", "args": { message: number, text: string | null, } } | { "name": "stop", "args": Record<symbol, never> } | { "name": "stop_chat", "args": { chat: number, } } | { "name": "compare", "args": { message: number, presets: [string, string], } } | { "name": "end_comparison", "args": { keep: number | null, } } | { "name": "save_draft", "args": { chat: number | null, text: string, } } | { "name": "set_system_prompt", "args": { text: string | null, } } | { "name": "attach_file", "args": { path: string, } } | { "name": "attach_pasted", "args": { name: string, data: string, } } | { "name": "detach", "args": { id: number, } } | { "name": "attachment_cost", "args": { id: number, } } | { "name": "prepare_documents", "args": Record<symbol, never> } | { "name": "cancel_indexing", "args": { key: string, } } | { "name": "resume_indexing", "args": { key: string, } } | { "name": "save_project", "args": { project: Project, } } | { "name": "delete_project", "args": { id: number, } } | { "name": "open_project", "args": { id: number, } } | { "name": "move_to_project", "args": { project: number | null, } } | { "name": "project_chats", "args": { id: number, } } | { "name": "add_tool_servers", "args": { json: string, } } | { "name": "remove_tool_server", "args": { name: string, } } | { "name": "reveal_tool_server", "args": { name: string, } } | { "name": "switch_tool_server", "args": { name: string, is_on: boolean, } } | { "name": "sign_in_tool_server", "args": { name: string, } } | { "name": "sign_out_tool_server", "args": { name: string, } } | { "name": "switch_tool", "args": { name: string, is_on: boolean, } } | { "name": "allow_tool", "args": { name: string, is_allowed: boolean, } } | { "name": "set_must_call", "args": { must_call: boolean, } } | { "name": "tools_cost", "args": Record<symbol, never> } | { "name": "answer_call", "args": { message: number, index: number, approval: Approval, } } | { "name": "set_api", "args": { settings: ApiSettings, } } | { "name": "cancel_request", "args": { id: number, } } | { "name": "prepare_agent", "args": { agent: Agent, name: string, } } | { "name": "launch_agent", "args": { agent: Agent, name: string, folder: string, } } | { "name": "check_for_agents", "args": { name: string, } } | { "name": "stop_agent_check", "args": Record<symbol, never> } | { "name": "override_wrong_output", "args": Record<symbol, never> } | { "name": "set_idle_unload", "args": { seconds: number | null, } } | { "name": "set_zoom", "args": { percent: number, } } | { "name": "read_ahead", "args": { typed: string, } } | { "name": "set_read_ahead", "args": { is_on: boolean, } } | { "name": "saved_contexts", "args": Record<symbol, never> } | { "name": "clear_contexts", "args": Record<symbol, never> } | { "name": "explain_log", "args": { text: string, } } | { "name": "engine_log", "args": { search: string, } } | { "name": "bug_report", "args": { failure: Failure | null, } } | { "name": "charts", "args": { width: number, height: number, } } | { "name": "watch_context_chart", "args": { size: [number, number] | null, } } | { "name": "replan", "args": Record<symbol, never> } | { "name": "start_tune", "args": { workloads: Array<Workload>, budget_seconds: number, } } | { "name": "cancel_tune", "args": Record<symbol, never> } | { "name": "use_tuned", "args": { number: number, } } | { "name": "save_tuned", "args": { number: number, name: string, replace: boolean, } } | { "name": "tune_chart", "args": { width: number, height: number, } };

export type Comparison = { chat: number,
/**
 * The message that is answered.
 */
question: number, presets: [string, string],
/**
 * In the presets' order.
 */
replies: Array<Message>, };

export type Constants = { version: string, hardware: Hardware, fields: Array<Field>, starter_name: string, embedder_name: string, data_folder: string,
/**
 * Whether this build knows where releases are published.
 */
knows_releases: boolean, zoom_percents: Array<number>, most_chat_hits: number, max_attachment_bytes: number, };

export type Contents = {
/**
 * Those that could be read.
 */
files: number, passages: number, text_bytes: number,
/**
 * Why each of the others could not.
 */
problems: Array<string>, };

/**
 * What a conversation would take of the context.
 */
export type Count = { tokens: number,
/**
 * See [`crate::tools::fallback`].
 */
uses_fallback: boolean, };

/**
 * A device as one backend sees it. A card that two backends see is two of these with one address.
 */
export type Device = { name: string, description: string,
/**
 * The module that drives it, such as `cpu-zen4` or `vulkan`.
 */
backend: string, kind: DeviceKind, pci_address: string | null, total_bytes: number | null, free_bytes: number | null,
/**
 * Of an integrated GPU's free memory, the part that its firmware set aside and that is not RAM.
 */
free_carve_out_bytes: number | null,
/**
 * What its driver took beyond the engine's buffers, when that was last measured.
 */
overhead_bytes: number | null,
/**
 * The pairs of K and V cache types that its flash attention cannot read.
 */
unsupported_cache_types: Array<[string, string]>,
/**
 * The most that its driver lets one tensor take, if there is a limit.
 */
largest_tensor_bytes: number | null,
/**
 * Its backend's pack was not built for this card.
 */
lacks_kernels: boolean, };

export type DeviceKind = "cpu" | "discrete" | "integrated" | "software" | "remote";

export type DevicePlan = { description: string, free_bytes: number | null,
/**
 * The lesser of free memory and `memory-budget`, less `fit-target` and `other_models_bytes`.
 */
budget_bytes: number | null,
/**
 * What the models that stay loaded beside this one take.
 */
other_models_bytes: number,
/**
 * What the driver or the process takes beyond the buffers.
 */
overhead_bytes: number,
/**
 * The part of `overhead_bytes` that is taken only as the context fills.
 */
scratch_bytes: number,
/**
 * The part of `overhead_bytes` that checkpoints and the contexts of other chats may take.
 */
saved_bytes: number,
/**
 * If not, it is an allowance.
 */
overhead_is_measured: boolean, total_bytes: number, name: string, weights_bytes: number,
/**
 * The model's KV cache and recurrent state.
 */
cache_bytes: number, compute_bytes: number,
/**
 * Everything that the drafter holds, but for MTP layers that are among the model's own weights.
 */
draft_bytes: number,
/**
 * The part of `draft_bytes` that is KV cache.
 */
draft_cache_bytes: number,
/**
 * The part of `weights_bytes` that is mapped from the file, which the system can drop and read again.
 */
mapped_bytes: number,
/**
 * What one checkpoint would take of RAM. It is no buffer, and 0 for a model that needs none.
 */
checkpoint_bytes: number,
/**
 * The part of `weights_bytes` that is the projector, with its working space.
 */
projector_bytes: number,
/**
 * The part of `projector_bytes` that is only taken once a large image is read.
 */
reserved_bytes: number,
/**
 * The room that is kept for an embedding model that is not loaded yet. It is no buffer of this engine.
 */
embedding_bytes: number,
/**
 * The most tokens that the projector on it makes of one image, if that is less than it could.
 */
image_token_cap: number | null, };

export type DeviceShare = {
/**
 * "RAM", or the card's name.
 */
label: string, is_gpu: boolean, bytes: number, };

/**
 * Where a program's prompt left an earlier one, so that much which they have in common was read again.
 */
export type Divergence = {
/**
 * How many tokens at their start are the same.
 */
shared_tokens: number,
/**
 * About how many of the later ones the earlier prompt had too.
 */
repeated_tokens: number,
/**
 * None for a prompt that is not this user's own.
 */
excerpt: DivergenceExcerpt | null, };

/**
 * The end of what two prompts share, and how each goes on.
 */
export type DivergenceExcerpt = { shared: string, earlier: string, now: string, };

export type DownloadStatus = "waiting" | "running" | "paused" | "failed" | "done";

export type Draft = { chat: number | null, text: string, attachments: Array<Attachment>,
/**
 * The chat's own, in place of the settings'.
 */
system_prompt: string | null, project: number | null, };

/**
 * A kind of speculation that runs a network of its own, and so takes memory.
 */
export type Drafter = "draft-simple" | "draft-mtp" | "draft-eagle3" | "draft-dflash" | "draft-dspark";

export type DrafterOffer = { kind: Drafter, path: string, size_bytes: number, };

export type EngineState = { "status": "off" } | { "status": "loading", model: ModelInfo, fraction: number, } | { "status": "ready", model: ModelInfo, loaded: Loaded, plan: Plan, } | { "status": "failed", failure: Failure, };

export type Entry = {
/**
 * What opens it: its first shard, or its manifest in Ollama.
 */
path: string,
/**
 * The GGUF file. It differs from `path` only for an Ollama model.
 */
file: string,
/**
 * Links to it, and its other tags in Ollama.
 */
other_paths: Array<string>, name: string,
/**
 * What other apps, or other tags of one, call the same file.
 */
other_names: Array<string>,
/**
 * On the hub, where its folder tells.
 */
repository: string | null, sources: Array<Source>, size_bytes: number, modified_seconds: number, architecture: string | null, quantization: string | null, trained_context: number | null, abilities: Array<Ability>, projector: string | null, drafter: string | null,
/**
 * What it has in its own app and lacks here.
 */
warnings: Array<string>,
/**
 * Why it cannot be loaded.
 */
problem: Failure | null, };

export type Estimate = { parts: number,
/**
 * If every note is as long as it may be. None while the model is not loaded, or its speed cannot be told.
 */
seconds: number | null, };

/**
 * Each event but those of the chats replaces the last of its kind. A new subscriber gets the current one of each.
 */
export type Event = { "type": "constants", "data": Constants } | { "type": "state", "data": State } | { "type": "plan", "data": Planning } | { "type": "presets", "data": Array<Preset> } | { "type": "api", "data": ApiView } | { "type": "models", "data": Array<LoadedModel> } | { "type": "live", "data": Live } | { "type": "tune", "data": Tuning } | { "type": "library", "data": LibraryView } | { "type": "downloads", "data": Array<QueuedDownload> } | { "type": "hub-retry", "data": Retry | null } | { "type": "dropped", "data": string | null } | ChatEvent;

export type ExportFormat = "toml" | "bash" | "cmd" | "powershell" | "ini";

export type Exported = { text: string,
/**
 * What llama-server will not get, or gets only in some shells.
 */
notes: Array<string>, };

export type Failure = { code: Code,
/**
 * What happened and why, in plain sentences.
 */
message: string,
/**
 * The engine's or the system's own lines.
 */
evidence: Array<string>, fixes: Array<Fix>,
/**
 * None where the engine had no part in it, or a log does not say.
 */
phase: Phase | null,
/**
 * It was found in another program's log, so nothing of this machine or its settings bears on it.
 */
is_foreign?: boolean,
/**
 * Of `context-full`, for clients that read these figures.
 */
overflow?: Overflow, };

/**
 * What would have to change for a step to pass.
 */
export type Fault = "template" | "settings" | "model";

export type Field = { spec: Spec, default: Value, };

export type FinishReason = "stop" | "length" | "cancelled";

/**
 * A change of settings that answers a failure. With no change, it is a restart.
 */
export type Fix = { label: string, set: Settings,
/**
 * What the user gives up for it.
 */
cost: string | null, };

export type Folder = { path: string, source: Source,
/**
 * Why its models, or some of them, are not listed.
 */
problem: string | null, };

export type Group = "Model" | "Devices" | "Context" | "Cache type" | "Speculation" | "Reasoning" | "Sampling";

export type Hardware = { cpu: string, physical_cores: number, ram_total_bytes: number, gpus: Array<string>, };

export type Hit = { id: string, downloads: number | null, likes: number | null, };

export type HubFile = {
/**
 * Its path in the repository.
 */
name: string, size_bytes: number,
/**
 * None where the hub gives none. Only the size is checked then.
 */
sha256: string | null, };

export type Import = {
/**
 * What the text was read as, to follow "read as".
 */
format: string, presets: Array<Imported>, };

export type ImportNote = { input: string, outcome: ImportOutcome, message: string, };

export type ImportOutcome = "translated" | "ignored" | "unknown" | "invalid" | "missing";

export type Imported = { name: string, settings: Settings, notes: Array<ImportNote>,
/**
 * A model on the hub, as `models get` takes it.
 */
download: string | null, };

export type IndexView = { key: string,
/**
 * Of the project, or of the file.
 */
name: string,
/**
 * While there is work.
 */
step: Step | null,
/**
 * The user has cancelled it.
 */
is_stopped: boolean, failure: Failure | null,
/**
 * Once its words are indexed.
 */
contents: Contents | null, };

export type Kind = { "type": "flag" } | { "type": "integer", min: number, max: number, } | { "type": "number", min: number, max: number, } | { "type": "choice" } | { "type": "choices" } | { "type": "file", extensions: Array<string>, } | { "type": "files", is_scaled: boolean, } | { "type": "text" } | { "type": "json-object" } | { "type": "list" } | { "type": "line", example: string, } | { "type": "devices" };

export type Legend = { label: string,
/**
 * The latest value, formatted, or a word such as "unknown".
 */
value: string,
/**
 * The CSS colour of the line.
 */
color: string, };

export type LibraryView = { listing: Listing, is_scanning: boolean,
/**
 * Where downloads go.
 */
models_folder: string,
/**
 * Plimsoll's own downloads.
 */
deletable: Array<string>, };

export type Listing = { models: Array<Entry>, adapters: Array<Adapter>, folders: Array<Folder>, };

/**
 * Sent every second, and when a load or a reply ends or the plan changes.
 */
export type Live = {
/**
 * RAM first. With no GPU bar, VRAM is unknown.
 */
bars: Array<Bar>, cached_tokens: number | null, context_tokens: number | null,
/**
 * Of the chat's model.
 */
cache_map: CacheMap | null, reading_ahead: Reading | null,
/**
 * Of all the replies that the chat's model is writing, or else of its last one.
 */
tokens_per_second: number | null, };

export type LiveReply = { chat: number, message: number,
/**
 * Its model is being loaded, or has no room for it yet.
 */
is_waiting: boolean,
/**
 * What is being done before its prompt can be read.
 */
step: Step | null, text: string, reasoning: string,
/**
 * Prompt tokens read so far. Reading is over when this reaches `usage.prompt_tokens`.
 */
read_tokens: number,
/**
 * Until then, if it can be told.
 */
seconds_left: number | null, usage: Usage, };

/**
 * The engine's report of a finished load.
 */
export type Loaded = { backend: string, context_tokens: number, allocations: Array<Allocation>, takes_images: boolean, };

/**
 * A model that the runtime holds, is loading, or has lost.
 */
export type LoadedModel = { id: number, name: string, path: string,
/**
 * A preset that loads just this.
 */
preset: string | null,
/**
 * Whether `chat_with` takes it.
 */
can_chat: boolean, is_embedder: boolean,
/**
 * It is the one that the window chats with.
 */
is_chat_model: boolean, state: ModelState,
/**
 * As in the load bars. It is empty while nothing is known.
 */
memory: Array<DeviceShare>, context_tokens: number | null, check: CheckStatus | null,
/**
 * It is unloaded neither to make room nor for being idle.
 */
is_pinned: boolean,
/**
 * Who it is working for now: the window, or an API client by the name that it gives.
 */
users: Array<string>, waiting_requests: number, last_user: string | null,
/**
 * In milliseconds since 1970.
 */
last_used_at: number | null, };

export type LogLines = {
/**
 * The newest 2,000 matches, oldest first.
 */
lines: Array<string>, matches: number,
/**
 * The file that is being written.
 */
file: string, };

export type LoggedRequest = { number: number, ended_at: number, route: string, status: number, seconds: number,
/**
 * The one that answered.
 */
model: string | null, prompt_tokens: number | null, reused_tokens: number | null, generated_tokens: number | null, tokens_per_second: number | null, reread: Reread | null, divergence: Divergence | null, code: Code | null,
/**
 * A failure's message, or a note.
 */
remark: string | null, };

export type MappedSequence = { slot: number, state: SequenceState,
/**
 * Whom it was last read for.
 */
client: string, chat: number | null, tokens: number,
/**
 * How many of its first tokens lie in cells that another sequence uses too.
 */
shared_tokens: number, };

export type Message = { id: number, parent: number | null, role: Role, text: string, reasoning: string,
/**
 * A reply without one is unfinished: streaming now, or cut by a crash.
 */
finish_reason: FinishReason | null, usage: Usage | null, failure: Failure | null, model: string | null, preset: string | null, created_at: number,
/**
 * Of a reply: the user has changed its text.
 */
is_edited: boolean, calls: Array<Call>, attachments: Array<Attachment>,
/**
 * Of a reply: the parts of long files that it was given.
 */
sources: Array<ReplySource>,
/**
 * Of a question: the long files are read from end to end for it, and not searched.
 */
reads_all: boolean,
/**
 * What the model is given in place of this message and all before it.
 */
summary: string | null,
/**
 * The ids of this message and its siblings, oldest first.
 */
versions: Array<number>, };

export type ModelInfo = {
/**
 * What the setting `model` names it by: its first shard, or its manifest in Ollama. See [`Self::file`].
 */
path: string, name: string, architecture: string, quantization: string | null, size_bytes: number, trained_context: number | null,
/**
 * MTP layers included.
 */
layers: number, mtp_layers: number, hidden_size: number,
/**
 * As a companion: the size of its model's hidden states, and the layers that it takes them from.
 */
target_hidden_size: number, target_layers: Array<number>,
/**
 * Set for a file that holds a drafter and no model of its own.
 */
drafter_kind: Drafter | null,
/**
 * A LoRA adapter. Its `layers` and `target_hidden_size` are those that its tensors imply, or 0.
 */
is_adapter: boolean,
/**
 * As a drafter: the most tokens that it was trained to guess at once, if there is such a limit.
 */
longest_draft: number | null,
/**
 * As a drafter: it cannot say how sure it is, so `spec-draft-p-min` must be 0.
 */
lacks_confidence: boolean, has_experts: boolean, has_chat_template: boolean,
/**
 * By what its chat template provides for.
 */
takes_tools: boolean, reasons: boolean,
/**
 * It gives one vector for a text, and no reply.
 */
is_embedder: boolean,
/**
 * It is an embedder whose vector is a score: how well a document answers a query.
 */
is_reranker: boolean,
/**
 * What its makers recommend. It stands in for the defaults of these settings.
 */
sampling: Settings, has_sliding_window: boolean,
/**
 * Whether K and V share one latent cache (MLA), and so one cache type.
 */
has_latent_attention: boolean,
/**
 * The keys and values that one token takes in a layer that sees the whole context.
 */
attention_width: number, key_head_sizes: Array<number>, value_head_sizes: Array<number>, ollama: OllamaModel | null, };

export type ModelState = { "status": "planning" } | { "status": "waiting" } | { "status": "loading", fraction: number, } | { "status": "ready" } | { "status": "stopping" } | { "status": "failed", failure: Failure, };

export type Offer = { repository: string,
/**
 * The smallest first.
 */
variants: Array<Variant>,
/**
 * The place in `variants` of the one that the address named, or else of the usual one.
 */
chosen: number, };

/**
 * What an Ollama model adds to its GGUF file. Its system prompt and sampling are in [`ModelInfo::sampling`].
 */
export type OllamaModel = { weights: string,
/**
 * These stand in for the defaults of the settings that need a load.
 */
loading: Settings,
/**
 * What it has in Ollama and lacks here, so that it may answer differently.
 */
warnings: Array<string>,
/**
 * What it has in Ollama, where something else does the same job here.
 */
notes: Array<string>, };

export type OpenRequest = { id: number, route: string, client: string,
/**
 * Once its model is loaded.
 */
model: string | null, seconds: number, stage: RequestStage, };

export type Order = { repository: string, revision: string,
/**
 * The model's shards, in order.
 */
files: Array<HubFile>,
/**
 * Its projector and its drafter.
 */
companions: Array<HubFile>, };

export type Overflow = { prompt_tokens: number, context_tokens: number, };

export type Pack = { name: string, label: string, state: PackState,
/**
 * Why it is not used, if it is there.
 */
problem: string | null,
/**
 * None if this build cannot download it.
 */
download_bytes: number | null,
/**
 * What it takes of the disk, or would.
 */
installed_bytes: number | null,
/**
 * A card of this computer that it is made for.
 */
suits: string | null, };

export type PackState = "absent" | "installed" | "stale" | "damaged" | "unusable";

/**
 * What was being done when a failure came.
 */
export type Phase = { "name": "starting" } | { "name": "probing" } | { "name": "planning" } | { "name": "loading" } | { "name": "reading", token: number | null, } | { "name": "drafting" } | { "name": "generating" } | { "name": "idle" };

export type Plan = { fits: boolean,
/**
 * With `auto` and `max` resolved.
 */
settings: Settings,
/**
 * The CPU, and then each device in use.
 */
devices: Array<DevicePlan>,
/**
 * What was chosen for the user, a sentence each.
 */
notes: Array<string>,
/**
 * What will make it slow, or could not be checked.
 */
warnings: Array<string>,
/**
 * If it does not fit: by how much, and where.
 */
shortfall: string | null,
/**
 * Ranked by cost, and each planned to fit. [`Planner::fixes`] finds them.
 */
fixes: Array<Fix>,
/**
 * None where it cannot be told, or the devices have not been timed.
 */
speed: Speed | null, };

/**
 * The plan for the form's settings. With nothing to apply, it is the one that the model was loaded by.
 */
export type Planning = { plan: Plan | null, stage: Stage,
/**
 * The names of the loaded models that would be unloaded to make room for it.
 */
unloads: Array<string>,
/**
 * Why there is no plan.
 */
failure: Failure | null,
/**
 * Memory against context, while the window asks for it with `watch_context_chart`.
 */
chart: Chart | null, speeds: Speeds, };

export type Preset = { name: string, settings: Settings, problems: Array<Problem>, };

export type PresetSaved = "saved" | "changed-on-disk";

/**
 * Something in a preset's file that was not used. Without a line, it is the whole file.
 */
export type Problem = { key: string | null, line: number | null, message: string, };

export type Project = {
/**
 * 0 until it is saved.
 */
id: number, name: string, preset: string | null, instructions: string,
/**
 * Files and folders. They are read where they are.
 */
paths: Array<string>, };

export type QueuedDownload = {
/**
 * Where the model or the archive will be. It also names the download in commands.
 */
path: string, name: string,
/**
 * The backend pack that it is, if it is no model.
 */
pack: string | null,
/**
 * It is opened once it has arrived.
 */
is_starter: boolean, status: DownloadStatus,
/**
 * The starter has come as a checkpoint, and the bytes now count its conversion.
 */
is_converting: boolean, done_bytes: number, total_bytes: number, bytes_per_second: number | null,
/**
 * What cancelling it would delete.
 */
discardable_bytes: number,
/**
 * Set while a running one waits to try again.
 */
retry: Retry | null,
/**
 * Where its new files go, if the repository has changed since an earlier download.
 */
newer_folder: string | null, failure: Failure | null, };

/**
 * How far the reading of a prompt is.
 */
export type Reading = { read_tokens: number, prompt_tokens: number,
/**
 * At the pace of the last batch. None until one has been timed.
 */
seconds_left: number | null, };

/**
 * A part of a document that a reply was given.
 */
export type ReplySource = { file: string,
/**
 * Counted from 1. None in a file that has no pages.
 */
page: number | null, text: string,
/**
 * The text is not the file's own, but the model's notes on the part that starts at `page`.
 */
is_notes: boolean, };

export type RequestStage = { "status": "waiting" } | { "status": "reading", read_tokens: number, prompt_tokens: number, seconds_left: number | null, } | { "status": "writing", generated_tokens: number, tokens_per_second: number | null, } | { "status": "embedding" };

/**
 * Why most of what had been said before was read again.
 */
export type Reread = "not-saved" | "other-settings" | "damaged" | "quicker-to-read" | "no-checkpoint" | "changed" | "turns-left-out";

/**
 * A wait for the next try, after a fault that may pass.
 */
export type Retry = {
/**
 * To follow a colon, as in "the server answered 503 Service Unavailable".
 */
cause: string,
/**
 * The length of the whole wait.
 */
seconds: number, seconds_left: number, };

export type Role = "system" | "user" | "assistant" | "tool";

/**
 * A reply whose call of a tool is running.
 */
export type RunningCall = { chat: number, message: number, };

/**
 * What is on disk, for every model.
 */
export type SavedContexts = { files: number, bytes: number, };

export type SavedShare = { contexts: number, tokens: number, bytes: number, most_bytes: number, };

export type SearchPage = { hits: Array<Hit>,
/**
 * What to give for the next page, if there is one.
 */
cursor: string | null, };

/**
 * How the next message of the open chat will be given its files.
 */
export type Searched = {
/**
 * The keys of the indexes that will be searched. Any other file is read whole.
 */
keys: Array<string>, has_project: boolean, has_attachment: boolean,
/**
 * The model that finds passages by their meaning, if there is one.
 */
embedder: string | null, };

export type SecretKept = "in-keyring" | "in-file";

export type SequenceState = "reading" | "writing" | "idle";

/**
 * The keys that were set, even to their default, and no others. Every value in it is valid.
 */
export type Settings = { [key in string]: Value };

export type Shortening = "summarize" | "drop-oldest";

export type SignIn = "needed" | "waiting" | "done";

/**
 * The usual part of a number's range. Values outside it can still be typed.
 */
export type Slider = { min: number, max: number, step: number, };

export type Slowdown = { message: string, fix: Fix, };

export type Source = "plimsoll" | "hugging-face" | "llama-cpp" | "lm-studio" | "ollama" | "jan" | "folder" | "opened";

export type Spec = { key: string, label: string, group: Group, kind: Kind,
/**
 * A choice's options, or what may stand in place of a number.
 */
words: Array<string>, unit: string, help: string,
/**
 * llama-server's short flags, for search.
 */
flags: Array<string>, slider: Slider | null, needs_reload: boolean,
/**
 * Its value suits one model only, so it stays behind when another is opened.
 */
belongs_to_model: boolean, advanced: boolean, };

export type SpeculationView = {
/**
 * The files beside the form's model that can draft for it.
 */
offers: Array<DrafterOffer>,
/**
 * The loaded setting was measured to be slower than no speculation.
 */
slowdown: Slowdown | null, };

/**
 * Before speculation, and for one reply at a time.
 */
export type Speed = {
/**
 * How many tokens the context holds already.
 */
depth: number, prompt_tokens_per_second: number, generation_tokens_per_second: number, prompt_range: [number, number], generation_range: [number, number],
/**
 * For reading a prompt of `depth` tokens, or of 512 if that is more, into an empty context.
 */
first_token_seconds: number, basis: Basis, };

export type Speeds = { empty: Speed | null, full: Speed | null,
/**
 * Of writing and of reading, while the window asks for them with `watch_context_chart`.
 */
charts: Array<Chart>,
/**
 * The devices are being timed, or will be once no model has work.
 */
is_coming: boolean, };

export type Stage = "outdated" | "estimated" | "finding-fixes" | "exact";

export type State = { engine: EngineState,
/**
 * The header of the form's model, which is not always the loaded one.
 */
model: ModelInfo | null,
/**
 * The form: only the keys that were set.
 */
settings: Settings,
/**
 * The keys whose change waits for Apply.
 */
unapplied: Array<string>, unavailable: Array<Unavailable>, preset: string | null, preset_modified: boolean,
/**
 * The keys whose unsaved values a switch of model or preset has replaced. `restore_replaced` undoes it.
 */
replaced: Array<string>, recent_models: Array<string>,
/**
 * Something that the user asked for failed, and whatever was loaded still is.
 */
problem: Failure | null,
/**
 * `problem` is a plan's refusal, which `load_anyway` overrides.
 */
can_load_anyway: boolean,
/**
 * A load was asked for and has not begun: it is being planned, or waits for room. Until then, `engine` is the old one.
 */
preparing: boolean,
/**
 * None until the first probe has answered.
 */
survey: Survey | null, speculation: SpeculationView,
/**
 * The check of the loaded model, or of the one whose check ended its engine.
 */
check: CheckStatus | null,
/**
 * The preference.
 */
reads_ahead: boolean,
/**
 * The preference.
 */
idle_seconds: number | null,
/**
 * The preference, which the shell applies.
 */
zoom_percent: number,
/**
 * The last model was not loaded at this start, since its settings have not been seen to work.
 */
is_held_back: boolean,
/**
 * The pack that has just been installed, and has not been raced against Vulkan.
 */
new_pack: string | null,
/**
 * A newer version, once a check has found one.
 */
update: Update | null, checks_for_updates: boolean,
/**
 * The model was unloaded for being idle or to make room, and the next message loads it again.
 */
is_dozing: boolean, };

/**
 * Work that goes before a reply, or on in the background.
 */
export type Step = { kind: StepKind, done: number,
/**
 * 0 if it is not known.
 */
total: number, };

export type StepKind = "indexing-words" | "indexing-meaning" | "searching" | "taking-notes" | "summarizing";

/**
 * In the order in which they run.
 */
export type StepName = "weights" | "decode" | "sequences" | "long-prompt" | "recall" | "memory";

export type StepOutcome = "not-run" | "passed" | "inconclusive" | "failed";

export type Suggestion = { name: string, address: string,
/**
 * Rounded, with its companions.
 */
size_bytes: number, summary: string, };

/**
 * What this process's own engines hold counts as free.
 */
export type Survey = { devices: Array<Device>,
/**
 * Why a GPU that is in the machine, or a pack that is installed, cannot be used.
 */
warnings: Array<string>, packs: Array<Pack>, };

export type TokenKept = "in-keyring" | "until-exit" | "nowhere";

export type ToolServerView = { name: string,
/**
 * Without its secrets.
 */
command: string, secrets_kept: SecretKept | null, is_remote: boolean, is_on: boolean, is_starting: boolean, failure: Failure | null,
/**
 * None for a server that has never asked for it.
 */
sign_in: SignIn | null, tools: Array<ToolView>, };

export type ToolView = { name: string, description: string,
/**
 * The model is told of it.
 */
is_on: boolean, is_allowed: boolean, };

export type ToolsView = { servers: Array<ToolServerView>, calling: Array<RunningCall>,
/**
 * The next reply must call a tool.
 */
must_call: boolean, };

export type TuneReport = {
/**
 * The present settings come first.
 */
candidates: Array<TuneRow>,
/**
 * None if no run has ended.
 */
best: TuneRow | null, summary: string, notes: Array<string>, workloads: Array<Workload>, context_tokens: number, seconds: number, budget_seconds: number, cancelled: boolean, };

export type TuneRow = {
/**
 * From 1.
 */
number: number, label: string,
/**
 * All of them, as a preset would hold them.
 */
settings: Settings, changes: Settings, status: TuneStatus,
/**
 * Why it was skipped or stopped.
 */
failure: Failure | null,
/**
 * Its plan's.
 */
warnings: Array<string>, backend: string | null,
/**
 * Planned, on all devices together.
 */
memory_bytes: number | null,
/**
 * The part of `memory_bytes` that is not on the CPU.
 */
gpu_bytes: number | null,
/**
 * With the machine's drift taken out. `runs` has them as they were timed.
 */
speeds: { [key in Workload]?: number },
/**
 * The geometric mean of `speeds`.
 */
tokens_per_second: number | null,
/**
 * That as a multiple of the yardstick's, and the range in which noise leaves it.
 */
gain: number | null, gain_range: [number, number] | null, verdict: TuneVerdict | null,
/**
 * From an f16 cache, in nats.
 */
kl_divergence: number | null,
/**
 * Its cache is less precise than the present one, so it is never `best`.
 */
lowers_quality: boolean, runs: Array<TuneRun>, };

export type TuneRun = {
/**
 * The middle of its workloads, counted from the start of the race.
 */
at_seconds: number,
/**
 * What it took of the budget, its load included.
 */
seconds: number, speeds: { [key in Workload]?: number }, };

export type TuneStage = "idle" | "running" | "stopping";

export type TuneStatus = "not-reached" | "measured" | "skipped" | "crashed" | "too-slow";

export type TuneVerdict = "yardstick" | "faster" | "tie" | "slower" | "unsettled";

/**
 * The race that is on, or else the last one.
 */
export type Tuning = { stage: TuneStage,
/**
 * The name of the model that is raced.
 */
model: string,
/**
 * The number of the row that is being timed.
 */
running: number | null,
/**
 * A model was unloaded for the race, and is loaded again after it.
 */
reloads: boolean, report: TuneReport | null,
/**
 * Why there was no race.
 */
failure: Failure | null, };

/**
 * Options of one field, or with no options the whole field, that the form should disable.
 */
export type Unavailable = { key: string, options: Array<string>, reason: string, };

export type Update = { version: string, page: string, };

export type Usage = {
/**
 * Includes `reused_tokens`.
 */
prompt_tokens: number, reused_tokens: number, reread: Reread | null,
/**
 * How many of the oldest messages did not fit in the context. The system prompt is never among them.
 */
left_out_messages: number, generated_tokens: number, drafted_tokens: number, accepted_tokens: number, prompt_seconds: number,
/**
 * From the end of prompt reading to the last token, drafting and sampling included.
 */
generation_seconds: number,
/**
 * How many drafts reached each position, and how many were kept up to it.
 */
drafted_by_position: Array<number>, accepted_by_position: Array<number>,
/**
 * The speed as a multiple of that without speculation, going by the steps that had no draft.
 * None without speculation, and until such steps have been timed.
 */
estimated_gain: number | null,
/**
 * If it came at under half of its predicted speed: by how much, and the likely cause.
 */
slowness?: string,
/**
 * What the model did not get of the conversation, or was not held to, as sentences for the user.
 */
notes?: Array<string>, };

export type Value = boolean | number | number | string | Array<string>;

export type Variant = { name: string,
/**
 * Without the companions.
 */
size_bytes: number, order: Order, };

export type Verdict = "verified" | "inconclusive" | "failed";

export type Workload = "editing" | "prose" | "long-prompt" | "chat";

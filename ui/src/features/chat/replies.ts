// What is said about a stored reply: its figures, why it ended, and the context that it used.

import type { Chat, Code, EngineState, Message, Reread, Usage } from '../../bridge/types';
import { counted, grouped, percent, speed } from '../../components/format';

export function figures(usage: Usage): string[] {
  const parts = [counted(usage.generated_tokens, 'token')];
  // The first token comes from reading the prompt, and so is not timed.
  if (usage.generated_tokens > 1 && usage.generation_seconds > 0) {
    parts.push(speed((usage.generated_tokens - 1) / usage.generation_seconds));
  }
  if (usage.reused_tokens > 0) {
    parts.push(`${grouped(usage.reused_tokens)} reused`);
  }
  if (usage.drafted_tokens > 0) {
    const kept = percent(usage.accepted_tokens / usage.drafted_tokens);
    parts.push(`${kept} of drafts kept`);
    if (usage.estimated_gain !== null) parts.push(gain(usage.estimated_gain));
  }
  return parts;
}

/** An estimate does not deserve a second decimal. */
function gain(ratio: number): string {
  const rounded = ratio.toFixed(1);
  return rounded === '1.0' ? 'about the same speed with drafts' : `about ${rounded}× as fast with drafts`;
}

const REREAD_CAUSES: Record<Reread, string> = {
  'not-saved': 'no context of this chat was saved, or it has made way for others',
  'other-settings': 'its context was saved with another model, other settings or another version',
  damaged: 'its saved context was damaged, and has been dropped',
  'quicker-to-read': 'that was quicker than restoring its saved context',
  'no-checkpoint': 'this model cannot go back, and had no checkpoint near the change',
  changed: 'something near its start has changed, such as the system prompt',
  'turns-left-out': 'the oldest turns were left out',
};

export function rereadRemark({ reread }: Usage): string | undefined {
  return reread === null ? undefined : `The chat was read again: ${REREAD_CAUSES[reread]}.`;
}

/** How many of the oldest messages the last reply that was measured did not see. */
export function leftOut(messages: Message[]): number {
  return messages.findLast((message) => message.usage !== null)?.usage?.left_out_messages ?? 0;
}

/** The counts behind the figures, for their tooltip. */
export function details(usage: Usage): string {
  const { prompt_tokens: prompt, reused_tokens: reused, drafted_tokens: drafted } = usage;
  const reading = `The prompt had ${counted(prompt, 'token')}; ${grouped(reused)} were reused from the cache.`;
  if (drafted === 0) return reading;
  const kept = `${grouped(usage.accepted_tokens)} of ${counted(drafted, 'drafted token')} were kept.`;
  const estimate = 'The gain over no speculation is estimated from steps that had no draft.';
  return [reading, kept, ...(usage.estimated_gain === null ? [] : [estimate])].join('\n');
}

/** For a reply that is not being written. One that the model itself ended needs no remark. */
export function ending({ finish_reason, failure, text, reasoning, calls }: Message): string | undefined {
  if (finish_reason === 'length') return 'Cut off at the length or context limit';
  if (finish_reason === 'cancelled') return 'Stopped';
  if (finish_reason === 'stop')
    return text === '' && calls.length === 0 ? 'The model gave no answer' : undefined;
  return failure && text === '' && reasoning === '' ? undefined : 'Interrupted';
}

/** Whether there is a start to go on from, which the model did not end itself, or results that it has not seen. */
export function isUnfinished({ text, reasoning, finish_reason, is_edited, calls }: Message): boolean {
  if (calls.length > 0) return calls.every(({ result }) => result !== null);
  return text + reasoning !== '' && (finish_reason !== 'stop' || is_edited);
}

/** As of the last reply that was measured. Unknown when there are messages and none was. */
export function contextUsed(chat: Chat | null): number | undefined {
  if (!chat) return 0;
  const usage = chat.messages.findLast((message) => message.usage !== null)?.usage;
  return usage ? usage.prompt_tokens + usage.generated_tokens : undefined;
}

/** A death in mid-reply is recorded on both the reply and the engine, and should be shown once. */
export function endedWithEngine(message: Message | undefined, engine: EngineState): boolean {
  if (engine.status !== 'failed' || !message?.failure) return false;
  return message.failure.code === engine.failure.code && message.failure.message === engine.failure.message;
}

const DEATHS: Code[] = ['engine-crashed', 'engine-stalled', 'device-lost'];

/** A death is history once the engine is back; any other failure still waits for its fix. */
export function awaitsFix(message: Message, engine: EngineState): boolean {
  return (
    message.failure !== null && (!DEATHS.includes(message.failure.code) || endedWithEngine(message, engine))
  );
}

// What a row of the library says about its model.

import type { Ability, Entry, Source } from '../../bridge/types';
import { bytes, counted } from '../../components/format';

export const SOURCES: Record<Source, string> = {
  plimsoll: 'Plimsoll',
  'hugging-face': 'Hugging Face cache',
  'llama-cpp': 'llama.cpp',
  'lm-studio': 'LM Studio',
  ollama: 'Ollama',
  jan: 'Jan',
  folder: 'Your folder',
  opened: 'Opened file',
};

export const ABILITIES: Record<Ability, { label: string; meaning: string }> = {
  mtp: { label: 'MTP', meaning: 'It can guess several tokens at once, which can speed it up' },
  vision: { label: 'Vision', meaning: 'It has a projector for images or sound' },
  tools: { label: 'Tools', meaning: 'Its chat template provides for calling tools' },
  reasoning: { label: 'Reasoning', meaning: 'It can think before it answers' },
  embeddings: {
    label: 'Embeddings',
    meaning: 'It turns texts into vectors, for searching documents and for the API, and cannot chat',
  },
  reranking: {
    label: 'Reranking',
    meaning: 'It sorts documents by how well they match a query, for the API, and cannot chat',
  },
};

export function factsOf(entry: Entry): string[] {
  const otherNames = entry.other_names.filter((name) => !entry.name.endsWith(`/${name}`));
  return [
    entry.quantization,
    bytes(entry.size_bytes),
    entry.trained_context !== null && `made for up to ${counted(entry.trained_context, 'token')}`,
    entry.drafter !== null && 'with a drafter',
    otherNames.length > 0 && `also called ${otherNames.join(', ')}`,
    entry.sources.map((source) => SOURCES[source]).join(', '),
  ].filter((fact) => typeof fact === 'string');
}

// A plan's speed in words.

import type { Basis, Speed } from '../../bridge/types';
import { speed } from '../../components/format';

export const CHART_HEIGHT = 220;
/** The prompt whose wait is given for an empty context. */
export const USUAL_PROMPT_TOKENS = 512;

export const BASES: Record<Basis, string> = {
  rough:
    "This is a rough prediction, since other programs were busy while this computer's devices were timed.",
  predicted: "This is predicted from the speed of this computer's devices, and real replies will correct it.",
  measured: 'This is measured from earlier replies with these settings.',
};

export function writes({ generation_tokens_per_second }: Speed): string {
  return `about ${speed(generation_tokens_per_second)}`;
}

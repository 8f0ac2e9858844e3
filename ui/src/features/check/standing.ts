// Where the loaded model stands with its check, in a word and in a few sentences.

import type { CheckStatus, Verdict } from '../../bridge/types';
import { duration } from '../../components/format';

export type Standing = Verdict | 'checking' | 'deferred' | 'searching' | 'unchecked';

export function standing(check: CheckStatus | null): Standing {
  if (check?.stage === 'searching' || check?.stage === 'deferred') return check.stage;
  if (check?.stage === 'running' || check?.stage === 'waiting') return 'checking';
  return check?.report.verdict ?? 'unchecked';
}

export const WORDING: Record<Standing, { word: string; meaning: string }> = {
  checking: {
    word: 'Checking',
    meaning:
      'These settings are being tried on this computer. You can chat meanwhile: your message goes first.',
  },
  deferred: {
    word: 'Partly checked',
    meaning:
      'The quick steps have passed, and you can chat. The others would keep this laptop busy, so they ' +
      'wait until you choose Check now, or until a program sends a request that needs them.',
  },
  searching: {
    word: 'Searching',
    meaning: 'The output was wrong, so the model is unloaded while other settings are tried.',
  },
  verified: {
    word: 'Verified',
    meaning: 'The model passed every step with these settings on this computer.',
  },
  inconclusive: {
    word: 'No fault found',
    meaning:
      'Nothing went wrong, and you can chat as usual. A step could not tell right from wrong here, ' +
      'as can happen with a very small model.',
  },
  failed: {
    word: 'Failed',
    meaning: 'A step failed. With these settings, replies may be wrong or may break off.',
  },
  unchecked: {
    word: 'Not checked',
    meaning: 'You can chat, but the check of these settings has not run to its end.',
  },
};

/** What is being done at this moment. Nothing once the check has ended. */
export function activity({ stage, trying, report }: CheckStatus): string | undefined {
  if (stage === 'searching') return trying === null ? 'Choosing settings to try' : `Trying: ${trying}`;
  if (stage === 'waiting') return 'Paused until the reply has ended';
  if (stage !== 'running') return undefined;
  const done = report.steps.filter(({ outcome }) => outcome !== 'not-run').length;
  return `${done} of ${report.steps.length} steps done`;
}

/** What the rest of the check will take, once that is known. */
export function cost({ stage, seconds, fraction }: CheckStatus): string | undefined {
  if (seconds === null || !['running', 'waiting', 'deferred'].includes(stage)) return undefined;
  return `The rest takes about ${duration(seconds * (1 - fraction))} at full load.`;
}

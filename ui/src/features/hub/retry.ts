// A wait for the next try, in words.

import type { Retry } from '../../bridge/types';
import { duration } from '../../components/format';

export function describeRetry({ cause, seconds_left }: Retry): string {
  return `Trying again in ${duration(seconds_left)}: ${cause}.`;
}

// When the charts are worth drawing again. Level lines only slide along, so an idle app draws them seldom.

import type { Live } from '../../bridge/types';
import { roughBytes } from '../../components/format';

const READINGS_BETWEEN_IDLE_DRAWS = 5;

/** Answers a function that says, for each reading in turn, whether to draw. `isCalm` keeps to the idle pace. */
export function chartPace(): (live: Live, isCalm?: boolean) => boolean {
  let last = '';
  let unchanged = 0;
  return ({ bars, ...engine }, isCalm = false) => {
    const summary = JSON.stringify([engine, bars.map((bar) => roughBytes(bar.used_bytes))]);
    unchanged = summary === last || (isCalm && last !== '') ? unchanged + 1 : 0;
    last = summary;
    // The reading after a change too: the end of a load or a reply is told before it is in the history.
    return unchanged === 1 || unchanged % READINGS_BETWEEN_IDLE_DRAWS === 0;
  };
}

import { scratchFolder } from '../../scripts/lib/programs.js';
import { Window } from './driver.js';

/** Opens a window that closes with the test, by default on a new data folder. */
export async function open(t, options = {}) {
  const home = options.home ?? scratchFolder();
  const window = await Window.open({ ...options, home });
  t.after(() => window.close());
  return { window, home };
}

// One model has one name everywhere.

import { app } from '../../bridge/app.svelte';
import { fileName } from '../../components/format';

/** The library's name for it, which also tells two files of one name apart. `own` serves until it is listed. */
export function modelName(path: string, own = fileName(path).replace(/\.gguf$/, '')): string {
  return app.library.listing.models.find((entry) => entry.path === path)?.name ?? own;
}

// What is said of the work that goes before a reply, and of the passages that it was given.

import type { ReplySource, Step } from '../../bridge/types';
import { counted, grouped } from '../../components/format';

export function describeStep({ kind, done, total }: Step): string {
  switch (kind) {
    case 'indexing-words':
      return 'Indexing the words';
    case 'indexing-meaning':
      return `Indexing the meaning: ${grouped(done)} of ${counted(total, 'passage')}`;
    case 'searching':
      return 'Searching the files';
    case 'taking-notes':
      return `Reading part ${grouped(done + 1)} of ${grouped(total)}`;
    case 'summarizing':
      return `Summarizing the oldest turns${done > 0 ? `: ${counted(done, 'token')} written` : ''}`;
  }
}

export function fractionOf({ done, total }: Step): number | null {
  return total > 0 ? done / total : null;
}

export function placeOf({ file, page, is_notes }: ReplySource): string {
  return page === null ? file : `${file}, ${is_notes ? 'from ' : ''}page ${grouped(page)}`;
}

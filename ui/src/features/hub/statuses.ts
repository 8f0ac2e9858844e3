// Where a download stands, in a word.

import type { DownloadStatus } from '../../bridge/types';

export const STATUSES: Record<DownloadStatus, string> = {
  waiting: 'Queued',
  running: 'Downloading',
  paused: 'Paused',
  failed: 'Failed',
  done: 'Downloaded',
};

import { app } from '../../bridge/app.svelte';
import { attempt } from '../../components/toasts.svelte';

export function zoomBy(steps: 1 | -1): void {
  const all = app.constants.zoom_percents;
  const percent = all[all.indexOf(app.state.zoom_percent) + steps];
  if (percent !== undefined) void attempt('set_zoom', { percent });
}

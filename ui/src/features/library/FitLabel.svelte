<!-- Whether a row's model fits this computer. It is planned once the row comes into sight. -->
<script lang="ts">
  import type { Plan } from '../../bridge/types';
  import { describeFit, fitOf, isSettled, type Fit, type RowFit } from './fits';

  interface Props {
    key: string;
    ask: () => Promise<Plan>;
    onfit?: (fit: Fit) => void;
  }

  const { key, ask, onfit }: Props = $props();
  let fit = $state.raw<RowFit>();
  const needsPlan = $derived(!isSettled(fit));
  const shown = $derived(fit && describeFit(fit));

  async function plan(isWanted: () => boolean) {
    const answer = await fitOf(key, ask, isWanted);
    if (!answer) return;
    fit = answer;
    onfit?.(answer);
    // The models may have ended their work while it was planned.
    if (needsPlan && isWanted()) await plan(isWanted);
  }

  function planOnSight(label: HTMLElement) {
    let isInSight = false;
    const observer = new IntersectionObserver((changes) => {
      isInSight = changes.at(-1)?.isIntersecting ?? false;
      if (isInSight) void plan(() => isInSight && label.isConnected && needsPlan);
    });
    observer.observe(label);
    return () => observer.disconnect();
  }
</script>

<div
  data-testid="fit"
  title={fit?.plan?.warnings.join(' ') || shown?.detail}
  {@attach needsPlan && planOnSight}
>
  <p class="truncate" style:color="var(--{shown?.tone ?? 'muted'})">{shown?.text ?? 'Planning…'}</p>
  <p class="facts truncate">{shown?.context ?? shown?.detail ?? '\u00a0'}</p>
  <p class="facts truncate">{shown?.context ? shown.detail : '\u00a0'}</p>
</div>

<style>
  div {
    flex: none;
    width: 200px;
    text-align: right;
  }
</style>

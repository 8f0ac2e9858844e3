<!-- The icon of a check or of one step. Its shape tells as much as its colour, and it never spins. -->
<script lang="ts">
  import type { LucideIcon } from '@lucide/svelte';
  import CircleCheck from '@lucide/svelte/icons/circle-check';
  import CircleDashed from '@lucide/svelte/icons/circle-dashed';
  import CircleDot from '@lucide/svelte/icons/circle-dot';
  import CircleQuestionMark from '@lucide/svelte/icons/circle-question-mark';
  import CircleX from '@lucide/svelte/icons/circle-x';

  import type { Standing } from './standing';

  const MARKS: Record<Standing, { icon: LucideIcon; tone: string }> = {
    checking: { icon: CircleDot, tone: 'accent' },
    deferred: { icon: CircleDashed, tone: 'good' },
    searching: { icon: CircleDot, tone: 'warn' },
    verified: { icon: CircleCheck, tone: 'good' },
    inconclusive: { icon: CircleQuestionMark, tone: 'muted' },
    failed: { icon: CircleX, tone: 'bad' },
    unchecked: { icon: CircleDashed, tone: 'muted' },
  };

  const { standing }: { standing: Standing } = $props();
  const { icon: Icon, tone } = $derived(MARKS[standing]);
</script>

<Icon color="var(--{tone})" />

<!-- The queue of downloads. -->
<script lang="ts">
  import X from '@lucide/svelte/icons/x';

  import { app } from '../../bridge/app.svelte';
  import type { QueuedDownload } from '../../bridge/types';
  import { bytes, duration, fileName, percent } from '../../components/format';
  import IconButton from '../../components/IconButton.svelte';
  import Progress from '../../components/Progress.svelte';
  import { attempt } from '../../components/toasts.svelte';
  import LoadButton from '../library/LoadButton.svelte';
  import CancelDownload from './CancelDownload.svelte';
  import HubFailure from './HubFailure.svelte';
  import { describeRetry } from './retry';

  const { onlyPacks = false }: { onlyPacks?: boolean } = $props();
  const shown = $derived(app.downloads.filter(({ pack }) => pack !== null || !onlyPacks));

  let askedAbout = $state<string>();
  // It goes on behind the question, which is dropped if it finishes.
  const doomed = $derived(app.downloads.find(({ path, status }) => path === askedAbout && status !== 'done'));

  function remove({ path, status, discardable_bytes }: QueuedDownload) {
    const hasBytes = status === 'running' || (status !== 'done' && discardable_bytes > 0);
    if (hasBytes) askedAbout = path;
    else void attempt('remove_download', { path });
  }

  function describe({
    status,
    pack,
    is_converting,
    done_bytes,
    total_bytes,
    bytes_per_second,
    retry,
  }: QueuedDownload): string {
    const amount = `${bytes(done_bytes)} of ${bytes(total_bytes)}`;
    if (status === 'done') return `${bytes(total_bytes)} · downloaded and checked`;
    if (status !== 'running') return `${amount} · ${status}`;
    if (is_converting) return `Downloaded · converting: ${percent(done_bytes / total_bytes)}`;
    if (retry) return `${amount} · ${describeRetry(retry)}`;
    if (done_bytes === total_bytes) return `${amount} · ${pack ? 'checking and unpacking' : 'checking'}`;
    if (!bytes_per_second) return amount;
    return `${amount} · ${bytes(bytes_per_second)}/s · ${duration((total_bytes - done_bytes) / bytes_per_second)} left`;
  }
</script>

{#if shown.length > 0}
  <ul class="card list" aria-label="Downloads">
    {#each shown as download (download.path)}
      {const { path, name, status, newer_folder, failure } = $derived(download)}
      {const pause = (is_paused: boolean) => attempt('pause_download', { path, is_paused })}
      <li class="stack" data-testid="queued" data-status={status} data-starter={download.is_starter}>
        <div class="row">
          <div class="grow">
            <p class="name truncate">{name}</p>
            <p class="facts">{describe(download)}</p>
          </div>
          {#if status === 'done'}
            <LoadButton isPrimary {path} {name} />
          {:else}
            <Progress label="Downloading {name}" fraction={download.done_bytes / download.total_bytes} />
            {const isGoing = $derived(status === 'running' || status === 'waiting')}
            <button class="button" onclick={() => pause(isGoing)}>{isGoing ? 'Pause' : 'Resume'}</button>
          {/if}
          <IconButton
            icon={X}
            label={status === 'done' ? 'Dismiss' : `Cancel ${name}`}
            onclick={() => remove(download)}
          />
        </div>
        {#if newer_folder}
          <p class="facts" title={newer_folder}>
            The repository has changed since your earlier download, which stays as it is. The new files are in
            its folder {fileName(newer_folder)}.
          </p>
        {/if}
        {#if failure}<HubFailure {failure} onretry={() => pause(false)} />{/if}
      </li>
    {/each}
  </ul>
{/if}

{#if doomed}<CancelDownload download={doomed} onclose={() => (askedAbout = undefined)} />{/if}

<style>
  li {
    --progress-width: 160px;
  }

  .button {
    width: 76px;
    padding: 0;
  }
</style>

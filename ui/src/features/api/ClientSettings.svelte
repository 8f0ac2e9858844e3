<!-- What to enter in a client. -->
<script lang="ts">
  import CopyButton from '../../components/CopyButton.svelte';

  interface Props {
    url: string;
    apiKey: string;
    model: string | null;
    /** Given to clients in place of the model's name. */
    preset: string | null;
  }

  const { url, apiKey, model, preset }: Props = $props();
  const name = $derived(preset ?? model);
  // Clients insist on some key.
  const key = $derived(apiKey || 'none');
  const rows = $derived([
    { label: 'OpenAI base URL', text: `${url}/v1` },
    { label: 'Anthropic base URL', text: url },
    { label: 'Key', text: key, shown: apiKey ? '••••••••' : 'any text' },
    ...(name === null ? [] : [{ label: 'Model', text: name }]),
    {
      label: 'As variables',
      text: `OPENAI_BASE_URL=${url}/v1\nOPENAI_API_KEY=${key}\nANTHROPIC_BASE_URL=${url}\nANTHROPIC_API_KEY=${key}\n`,
      shown: 'OPENAI_BASE_URL=… and three more',
    },
  ]);
</script>

<ul class="card list" aria-label="Client settings">
  {#each rows as { label, text, shown } (label)}
    <li class="row">
      <span class="name">{label}</span>
      <code class="grow truncate selectable">{shown ?? text}</code>
      <CopyButton {text} label="Copy {label}" />
    </li>
  {/each}
  {#if name !== null}
    <li class="row facts" data-testid="runs-with">
      {#if preset === null}
        A request with this name shares the chat’s loaded model and runs with that model’s saved preset, if it
        has one, never with your unsaved sampling or your system prompt, seed and stop strings.
      {:else}
        A request with this name runs with the preset as it is saved, and never with changes that you have not
        saved.
      {/if}
    </li>
  {/if}
</ul>

<style>
  .name {
    flex: none;
    width: 150px;
  }

  code {
    font-family: var(--font-mono);
    font-size: var(--text-sm);
  }
</style>

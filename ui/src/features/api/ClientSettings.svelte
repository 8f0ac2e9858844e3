<!-- What to enter in a client. -->
<script lang="ts">
  import CopyRow from './CopyRow.svelte';
  import { isWindows, quoted } from './shell';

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
  const curl = $derived.by(() => {
    const body = JSON.stringify({ model: name ?? undefined, messages: [{ role: 'user', content: 'Hello' }] });
    const header = apiKey ? ` -H ${quoted(`Authorization: Bearer ${apiKey}`)}` : '';
    const request = quoted(`${url}/v1/chat/completions`) + header;
    // Windows PowerShell takes the double quotes out of a program's arguments.
    return isWindows()
      ? `${quoted(body)} | curl.exe ${request} -d '@-'`
      : `curl ${request} -d ${quoted(body)}`;
  });
  const rows = $derived([
    { label: 'OpenAI base URL', text: `${url}/v1` },
    { label: 'Anthropic base URL', text: url },
    { label: 'Ollama address', text: url },
    { label: 'Key', text: key, shown: apiKey ? '••••••••' : 'any text' },
    ...(name === null ? [] : [{ label: 'Model', text: name }]),
    {
      label: 'Environment variables',
      text: `OPENAI_BASE_URL=${url}/v1\nOPENAI_API_KEY=${key}\nANTHROPIC_BASE_URL=${url}\nANTHROPIC_API_KEY=${key}\n`,
      shown: 'OPENAI_BASE_URL=… and three more',
    },
    { label: 'A request with curl', text: curl, shown: `curl ${url}/v1/chat/completions …` },
  ]);
</script>

<ul class="card list" aria-label="Client settings">
  {#each rows as { label, text, shown } (label)}
    <CopyRow name={label} {text} {shown} copyLabel="Copy {label}" />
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

<!-- The API's switch, what clients need to know, who may call, and its log. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import type { ApiView } from '../../bridge/types';
  import FailureCard from '../../components/FailureCard.svelte';
  import OptionCard from '../../components/OptionCard.svelte';
  import Page from '../../components/Page.svelte';
  import { attempt, showError } from '../../components/toasts.svelte';
  import NoModel from '../models/NoModel.svelte';
  import IdleUnload from '../preferences/IdleUnload.svelte';
  import AccessForm from './AccessForm.svelte';
  import { ApiForm, type Switches } from './api-form.svelte';
  import Agents from './Agents.svelte';
  import ClientSettings from './ClientSettings.svelte';
  import LargestContext from './LargestContext.svelte';
  import RequestLog from './RequestLog.svelte';
  import { servedPreset } from './served-name';

  const { api } = $derived(app);
  const preset = $derived(servedPreset());

  // Nothing reads it before the first event.
  const form = new ApiForm(() => app.api as ApiView);

  function describe({ url, settings }: ApiView) {
    if (url)
      return `It listens at ${url}, ${settings.key ? 'with a key' : 'with no key'}, also after a restart. If your desktop has a tray, closing the window leaves it serving from there.`;
    return settings.is_on ? 'It is not listening, and no port is open.' : 'It is off, and no port is open.';
  }

  /** The form that shows a refusal may be out of sight. */
  async function toggle(switches: Switches) {
    const refusal = await form.apply(switches);
    if (refusal) showError(refusal);
  }
</script>

<Page
  title="API"
  lead="Lets coding agents, editors and other programs use your models, through OpenAI's, Anthropic's and Ollama's APIs."
>
  {#if api}
    <OptionCard title="Serve the API" control="api-on" help={describe(api)}>
      <input
        id="api-on"
        type="checkbox"
        role="switch"
        data-url={api.url}
        bind:checked={form.isOn.value}
        onchange={({ currentTarget }) => toggle({ is_on: currentTarget.checked })}
      />
    </OptionCard>
    {#if api.failure}
      <FailureCard failure={api.failure}>
        {#snippet otherWays()}
          <button class="button" data-testid="serve-again" onclick={() => toggle({ is_on: true })}>
            Try again
          </button>
        {/snippet}
      </FailureCard>
    {/if}
    {#if api.url}
      {#if api.is_blocked}
        <OptionCard
          title="Requests for a model are refused"
          help="A loaded model gave wrong output in its check, so every request for it gets that error."
        >
          <button
            class="button danger"
            data-testid="serve-anyway"
            onclick={() => attempt('override_wrong_output', {})}
          >
            Serve anyway
          </button>
        </OptionCard>
      {/if}
      {#if !app.modelPath}<NoModel
          text="No model is chosen, so a request must name one of your models or presets."
        />{/if}
      <LargestContext />
      {#if api.model !== null}<Agents name={preset ?? api.model} {preset} />{/if}
      <ClientSettings url={api.url} apiKey={api.settings.key} model={api.model} {preset} />
      <RequestLog log={api.log} open={api.open_requests} />
    {/if}
    <OptionCard
      title="Answer every request with the chat’s model"
      control="api-pin"
      help="Whichever model a request names, no other is loaded to answer it. Otherwise the preset or model that it names is loaded, beside the chat’s if both fit."
    >
      <input
        id="api-pin"
        type="checkbox"
        role="switch"
        bind:checked={form.isPinned.value}
        onchange={({ currentTarget }) => toggle({ is_pinned: currentTarget.checked })}
      />
    </OptionCard>
    <IdleUnload />
    <AccessForm {form} keyKept={api.key_kept} />
  {/if}
</Page>

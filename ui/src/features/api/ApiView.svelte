<!-- The API's switch, what clients need to know, who may call, and its log. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import type { ApiSettings } from '../../bridge/types';
  import FailureCard from '../../components/FailureCard.svelte';
  import OptionCard from '../../components/OptionCard.svelte';
  import Page from '../../components/Page.svelte';
  import { attempt } from '../../components/toasts.svelte';
  import NoModel from '../models/NoModel.svelte';
  import IdleUnload from '../preferences/IdleUnload.svelte';
  import AccessForm from './AccessForm.svelte';
  import ClientSettings from './ClientSettings.svelte';
  import LargestContext from './LargestContext.svelte';
  import RequestLog from './RequestLog.svelte';

  const { api } = $derived(app);

  async function toggle(settings: ApiSettings, key: 'is_on' | 'is_pinned', box: HTMLInputElement) {
    if (!(await attempt('set_api', { settings: { ...settings, [key]: box.checked } })))
      box.checked = settings[key];
  }
</script>

<Page
  title="API"
  lead="Lets coding agents and other programs use your models, through OpenAI's and Anthropic's APIs."
>
  {#if api}
    <OptionCard
      title="Serve the API"
      control="api-on"
      help={api.url
        ? `It listens at ${api.url}, also after a restart. If your desktop has a tray, closing the window leaves it serving from there.`
        : 'It is off, and no port is open.'}
    >
      <input
        id="api-on"
        type="checkbox"
        role="switch"
        data-url={api.url}
        checked={api.settings.is_on}
        onchange={({ currentTarget }) => toggle(api.settings, 'is_on', currentTarget)}
      />
    </OptionCard>
    {#if api.failure}<FailureCard failure={api.failure} />{/if}
    {#if api.url}
      {#if api.is_blocked}
        <OptionCard
          title="Requests are refused"
          help="These settings gave wrong output in their check, so every request gets that error."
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
      <ClientSettings url={api.url} apiKey={api.settings.key} model={app.state.preset ?? api.model} />
      <RequestLog log={api.log} open={api.open_requests} />
    {/if}
    <OptionCard
      title="Pin the loaded model"
      control="api-pin"
      help="Requests then get it whichever model they name. Otherwise the preset or model that a request names is loaded."
    >
      <input
        id="api-pin"
        type="checkbox"
        role="switch"
        checked={api.settings.is_pinned}
        onchange={({ currentTarget }) => toggle(api.settings, 'is_pinned', currentTarget)}
      />
    </OptionCard>
    <IdleUnload />
    <AccessForm settings={api.settings} />
  {/if}
</Page>

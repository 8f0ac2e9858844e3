<!-- The MCP servers whose tools the model may call in a chat. -->
<script lang="ts">
  import Plus from '@lucide/svelte/icons/plus';

  import { call } from '../../bridge';
  import { app } from '../../bridge/app.svelte';
  import Dialog from '../../components/Dialog.svelte';
  import Page from '../../components/Page.svelte';
  import ServerCard from './ServerCard.svelte';
  import ToolsCost from './ToolsCost.svelte';

  const EXAMPLE = JSON.stringify(
    { mcpServers: { name: { command: 'npx', args: ['-y', 'the-server'] } } },
    null,
    2,
  );

  let json = $state<string>();
</script>

<Page
  title="Tools"
  lead="An MCP server is a program that gives the model tools in a chat, such as reading files. Each call waits for your approval, unless you have allowed its tool."
>
  <div class="row">
    <div class="grow muted">
      {#if app.tools.servers.length === 0}
        No server yet. Paste the JSON from a server's instructions to add it.
      {:else}<ToolsCost />{/if}
    </div>
    <button class="button primary" data-testid="add-servers" onclick={() => (json = '')}>
      <Plus /> Add servers
    </button>
  </div>
  {#each app.tools.servers as server (server.name)}<ServerCard {server} />{/each}
</Page>

{#if json !== undefined}
  <Dialog
    title="Add MCP servers"
    confirm="Add"
    isWide
    canConfirm={json.trim() !== ''}
    onclose={() => (json = undefined)}
    onconfirm={() => call('add_tool_servers', { json: json ?? '' })}
  >
    <textarea
      class="input"
      rows="12"
      spellcheck="false"
      aria-label="mcpServers JSON"
      placeholder={EXAMPLE}
      bind:value={json}></textarea>
    <p class="muted">
      Nothing is run yet: you see each command first. A server of the same name is replaced.
    </p>
  </Dialog>
{/if}

<style>
  textarea {
    font-family: var(--font-mono);
    font-size: var(--text-sm);
  }
</style>

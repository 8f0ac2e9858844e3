<!-- One MCP server: what it runs, whether it runs, and which of its tools the model has and may run unasked. -->
<script lang="ts">
  import Eye from '@lucide/svelte/icons/eye';
  import EyeOff from '@lucide/svelte/icons/eye-off';
  import Trash from '@lucide/svelte/icons/trash';

  import { call, openLink } from '../../bridge';
  import type { ToolServerView } from '../../bridge/types';
  import FailureCard from '../../components/FailureCard.svelte';
  import { counted } from '../../components/format';
  import IconButton from '../../components/IconButton.svelte';
  import { attempt, showError } from '../../components/toasts.svelte';

  const SECRET_FACTS = {
    'in-keyring': "Its secrets are kept in your system's keyring.",
    'in-file': 'No keyring has taken its secrets, so they are kept as plain text in your data folder.',
  };

  const { server }: { server: ToolServerView } = $props();
  const { name, is_on: isOn, is_remote: isRemote, tools } = $derived(server);
  const needsSignIn = $derived(server.sign_in === 'needed' || server.sign_in === 'waiting');
  const failure = $derived(needsSignIn ? null : server.failure);
  const signIn = () => call('sign_in_tool_server', { name }).then(openLink).catch(showError);
  const turn = (is_on: boolean) => attempt('switch_tool_server', { name, is_on });

  let isRevealed = $state(false);
  let withSecrets = $state<string>();

  // Any news of the server has them read again, as its entry may have changed.
  $effect(() => {
    if (!isRevealed) return;
    call('reveal_tool_server', { name: server.name }).then(
      (command) => (withSecrets = command),
      (failure: unknown) => {
        isRevealed = false;
        showError(failure);
      },
    );
  });

  function toggleSecrets() {
    withSecrets = undefined;
    isRevealed = !isRevealed;
  }
</script>

<section class="card stack" aria-label={name} data-testid="tool-server">
  <div class="row">
    <h2 class="truncate">{name}</h2>
    {#if isOn && !server.failure}<span class="badge">
        {server.is_starting ? 'Starting…' : counted(tools.length, 'tool')}
      </span>{/if}
    <span class="grow"></span>
    {#if !isOn || failure}
      <button class="button primary" data-testid="start-server" onclick={() => turn(true)}>
        {failure ? 'Try again' : isRemote ? 'Connect' : 'Run this command'}
      </button>
    {/if}
    {#if needsSignIn}
      <button class="button primary" data-testid="sign-in" onclick={signIn}>Sign in</button>
    {:else if server.sign_in === 'done'}
      <button class="button" onclick={() => attempt('sign_out_tool_server', { name })}>Sign out</button>
    {/if}
    {#if isOn}<button class="button" onclick={() => turn(false)}>Turn off</button>{/if}
    {#if server.secrets_kept}
      <IconButton
        icon={isRevealed ? EyeOff : Eye}
        label="{isRevealed ? 'Hide' : 'Show'} the secrets of {name}"
        onclick={toggleSecrets}
      />
    {/if}
    <IconButton icon={Trash} label="Remove {name}" onclick={() => attempt('remove_tool_server', { name })} />
  </div>
  <pre class="snippet selectable" data-testid="server-command">{(isRevealed && withSecrets) ||
      server.command}</pre>
  {#if server.secrets_kept}<p class="facts" data-testid="secrets-kept">
      {SECRET_FACTS[server.secrets_kept]}
    </p>{/if}
  {#if !isOn}
    <p class="facts">
      {isRemote
        ? 'It is sent whatever the model puts in a call.'
        : 'This program gets the same access to your files as you have.'}
      Once on, it starts with Plimsoll.
    </p>
  {/if}
  {#if needsSignIn}
    <p role="status" data-testid="sign-in-status">
      {server.sign_in === 'waiting'
        ? 'Finish signing in in your browser. Plimsoll connects as soon as you have.'
        : 'This server wants you to sign in. That opens its page in your browser.'}
    </p>
  {/if}
  {#if failure}<FailureCard {failure} />{/if}
  {#each tools as tool, index (index)}
    <div class="tool row" data-testid="tool">
      <input
        type="checkbox"
        role="switch"
        aria-label="Give the model {tool.name}"
        title="A tool that is off takes no room in the prompt."
        checked={tool.is_on}
        onchange={({ currentTarget }) =>
          attempt('switch_tool', { name: tool.name, is_on: currentTarget.checked })}
      />
      <div class="grow">
        <p class="name truncate">{tool.name}</p>
        <p class="facts truncate" title={tool.description}>{tool.description}</p>
      </div>
      <label class="row facts">
        Run without asking
        <input
          type="checkbox"
          role="switch"
          aria-label="Run {tool.name} without asking"
          disabled={!tool.is_on}
          checked={tool.is_allowed}
          onchange={({ currentTarget }) =>
            attempt('allow_tool', { name: tool.name, is_allowed: currentTarget.checked })}
        />
      </label>
    </div>
  {/each}
</section>

<style>
  h2 {
    font-size: var(--text-md);
  }

  .tool {
    gap: var(--space-4);
  }

  .name {
    font-weight: 500;
  }

  label {
    flex: none;
  }
</style>

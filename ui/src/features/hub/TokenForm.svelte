<!-- Takes a Hugging Face token, or removes it. -->
<script lang="ts">
  import { call, openLink } from '../../bridge';
  import type { TokenKept } from '../../bridge/types';
  import { showError, toasts } from '../../components/toasts.svelte';

  const KEPT: Record<TokenKept, string> = {
    'in-keyring': 'The token is in your system’s keyring.',
    'until-exit': 'No keyring took the token, so it is kept only until Plimsoll closes.',
    nowhere: 'No token is kept now.',
  };

  const { onsaved, canRemove = false }: { onsaved?: () => unknown; canRemove?: boolean } = $props();
  let typed = $state('');

  async function save(token: string) {
    const kept = await call('set_hub_token', { token }).catch(showError);
    if (!kept) return;
    typed = '';
    toasts.show({ text: KEPT[kept] });
    onsaved?.();
  }

  function onsubmit(event: SubmitEvent) {
    event.preventDefault();
    void save(typed);
  }
</script>

<form class="row grow" {onsubmit}>
  <input
    class="input grow"
    type="password"
    aria-label="Hugging Face token"
    placeholder="hf_…"
    autocomplete="off"
    bind:value={typed}
  />
  <button class="button" disabled={typed.trim() === ''}>Use this token</button>
  {#if canRemove}<button type="button" class="button" onclick={() => save('')}>Remove</button>{/if}
  <button
    type="button"
    class="button quiet"
    onclick={() => openLink('https://huggingface.co/settings/tokens').catch(showError)}
  >
    Get a token
  </button>
</form>

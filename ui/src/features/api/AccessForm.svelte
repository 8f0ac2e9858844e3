<!-- Where the API listens, and who may call it. A field takes effect on Enter, or when it is left. -->
<script lang="ts">
  import type { SecretKept } from '../../bridge/types';
  import type { ApiForm } from './api-form.svelte';

  const KEY_FACTS = {
    'in-keyring': "It is kept in your system's keyring.",
    'in-file': 'No keyring has taken it, so it is kept as plain text in your data folder.',
  };

  const { form, keyKept }: { form: ApiForm; keyKept: SecretKept | null } = $props();
  const { host, port, key, origins } = $derived(form);
  const onchange = () => form.apply();

  function makeKey() {
    key.value = [...crypto.getRandomValues(new Uint8Array(20))]
      .map((byte) => byte.toString(16).padStart(2, '0'))
      .join('');
    void form.apply();
  }
</script>

<section class="card stack" aria-label="Access" aria-busy={form.waiting > 0}>
  <div class="row">
    <h2 class="grow">Access</h2>
    {#if form.waiting > 0}<p class="facts">Applying…</p>{/if}
  </div>
  <div class="fields">
    <label for="api-host">Address</label>
    <div class="row">
      <input id="api-host" class="input" spellcheck="false" bind:value={host.value} {onchange} />
      <label for="api-port">Port</label>
      <input id="api-port" class="input port" inputmode="numeric" bind:value={port.value} {onchange} />
    </div>
    <p class="facts">
      127.0.0.1 is this machine alone. Docker and other machines need 0.0.0.0, and a key. Nothing is
      encrypted.
    </p>
    <label for="api-key">Key</label>
    <div class="row">
      <input
        id="api-key"
        class="input"
        type="password"
        placeholder="None"
        autocomplete="off"
        bind:value={key.value}
        {onchange}
      />
      <button type="button" class="button" data-testid="make-key" onclick={makeKey}>Generate a key</button>
    </div>
    <p class="facts" data-testid="key-kept">
      {keyKept ? KEY_FACTS[keyKept] : 'With no key, every program on this machine may call it.'}
    </p>
    <label for="api-origins">Allowed origins</label>
    <input
      id="api-origins"
      class="input"
      spellcheck="false"
      placeholder="None"
      bind:value={origins.value}
      {onchange}
    />
    <p class="facts">The web pages that may call it from a browser, such as http://localhost:3000.</p>
  </div>
  {#if form.error}<p class="error-text" role="alert">{form.error}</p>{/if}
</section>

<style>
  h2 {
    font-size: var(--text-md);
  }

  .fields {
    display: grid;
    grid-template-columns: auto minmax(0, 1fr);
    align-items: center;
    gap: var(--space-2) var(--space-4);
  }

  .facts {
    grid-column: 2;
  }

  .port {
    flex: none;
    width: 80px;
  }
</style>

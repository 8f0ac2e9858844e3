<!-- Short facts in a grid, each under its name. -->
<script lang="ts">
  const { facts }: { facts: Record<string, string | undefined> } = $props();
</script>

<dl>
  {#each Object.entries(facts).filter(([, value]) => value) as [name, value] (name)}
    <div>
      <dt class="muted">{name}</dt>
      <dd>{value}</dd>
    </div>
  {/each}
</dl>

<style>
  dl {
    display: grid;
    grid-template-columns: repeat(auto-fill, minmax(160px, 1fr));
    gap: var(--space-3);
    overflow-wrap: anywhere;
  }

  dt {
    font-size: var(--text-sm);
  }

  dd {
    font-weight: 500;
  }
</style>

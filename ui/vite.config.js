// Builds the window's page, and runs its unit tests.

import { svelte } from '@sveltejs/vite-plugin-svelte';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  plugins: [svelte()],
  cacheDir: '../node_modules/.vite',
  // The content security policy refuses data: URLs.
  build: { assetsInlineLimit: 0, modulePreload: false },
  // Tests mount components, which Svelte's server build cannot do.
  resolve: process.env.VITEST ? { conditions: ['browser'] } : {},
  test: {
    include: ['src/**/*.test.ts'],
    environment: 'jsdom',
    setupFiles: 'src/testing/media.ts',
    testTimeout: 60_000,
  },
});

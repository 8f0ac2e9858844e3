// Type-aware strict rules for the window; plain rules for the scripts that Node runs.

import js from '@eslint/js';
import svelte from 'eslint-plugin-svelte';
import { defineConfig, globalIgnores } from 'eslint/config';
import globals from 'globals';
import ts from 'typescript-eslint';

export default defineConfig(
  globalIgnores(['target/', 'src-tauri/', 'ui/dist/', 'ui/src/bridge/types.ts']),
  js.configs.recommended,
  {
    files: ['*.js', 'ui/*.js', 'scripts/**/*.{js,mjs}', 'ui/e2e/**/*.{js,mjs}'],
    languageOptions: { globals: globals.node },
  },
  {
    files: ['ui/src/**/*.{ts,svelte}'],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: {
      globals: globals.browser,
      parserOptions: {
        project: 'ui/tsconfig.test.json',
        tsconfigRootDir: import.meta.dirname,
        extraFileExtensions: ['.svelte'],
      },
    },
    rules: {
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      // It takes Svelte's `{@render}` and one-line event handlers for mistakes.
      '@typescript-eslint/no-confusing-void-expression': 'off',
    },
  },
  {
    files: ['ui/src/**/*.{svelte,svelte.ts}'],
    extends: [svelte.configs.recommended],
    languageOptions: { parserOptions: { parser: ts.parser } },
    // The content security policy drops `style` attributes, so one would fail only in the real window.
    rules: { 'svelte/prefer-style-directive': 'error' },
  },
);

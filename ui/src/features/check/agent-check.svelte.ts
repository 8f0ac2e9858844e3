// The last check for agents. It holds only for the settings that it ran with.

import { asFailure, call } from '../../bridge';
import { app } from '../../bridge/app.svelte';
import type { AgentReport } from '../../bridge/types';
import { showError } from '../../components/toasts.svelte';
import { servedName } from '../api/served-name';

class AgentCheck {
  isRunning = $state(false);
  #last = $state.raw<{ subject: string; report: AgentReport }>();

  get report(): AgentReport | undefined {
    return this.#last?.subject === subject() ? this.#last.report : undefined;
  }

  async run(): Promise<void> {
    const checked = subject();
    [this.isRunning, this.#last] = [true, undefined];
    try {
      this.#last = { subject: checked, report: await call('check_for_agents', { name: servedName() ?? '' }) };
    } catch (error) {
      if (asFailure(error).code !== 'cancelled') showError(error);
    } finally {
      this.isRunning = false;
    }
  }
}

function subject(): string {
  return JSON.stringify([servedName(), app.state.settings, app.state.unapplied]);
}

export const agentCheck = new AgentCheck();

// Short notices, and running a command whose failure has no better place to be shown.

import { asFailure, call, type Args, type Name } from '../bridge';

export interface Toast {
  text: string;
  isError?: boolean;
  action?: { label: string; run: () => unknown };
}

const SHOWN_MS = 12_000;
const MOST_SHOWN = 4;

class Toasts {
  shown = $state.raw<Toast[]>([]);

  show(toast: Toast): void {
    const others = this.shown.filter((other) => other.action ?? other.text !== toast.text);
    this.shown = [...others, toast].slice(-MOST_SHOWN);
    setTimeout(() => this.dismiss(toast), SHOWN_MS);
  }

  dismiss(toast: Toast): void {
    this.shown = this.shown.filter((other) => other !== toast);
  }
}

export const toasts = new Toasts();

export function showError(error: unknown): void {
  toasts.show({ text: asFailure(error).message, isError: true });
}

/** Answers whether the command succeeded. */
export async function attempt<N extends Name>(name: N, args: Args<N>): Promise<boolean> {
  try {
    await call(name, args);
    return true;
  } catch (error) {
    showError(error);
    return false;
  }
}

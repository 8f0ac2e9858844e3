// Loads the parts of the window that its first picture does not need.

class Later {
  parts = $state.raw<typeof import('./later-parts')>();

  async load(): Promise<void> {
    this.parts = await import('./later-parts');
  }
}

export const later = new Later();

// Text for the user's terminal: PowerShell on Windows, and a POSIX shell elsewhere.

export function isWindows(): boolean {
  return navigator.userAgent.includes('Windows');
}

/** So that a name stays one word, and nothing in it is run. PowerShell also ends a text at a curly quote. */
export function quoted(word: string): string {
  if (/^\w[\w.:/-]*$/.test(word)) return word;
  return `'${isWindows() ? word.replace(/['‘’‚‛]/g, '$&$&') : word.replaceAll("'", "'\\''")}'`;
}

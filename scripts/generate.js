import { run } from './lib/shell.js';

run('cargo', ['test', '--package', 'plimsoll-app', '--test', 'generated'], { PLIMSOLL_GENERATE: '1' });

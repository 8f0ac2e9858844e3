import { THE_REST } from './lib/cargo.js';
import { setUp } from './lib/setup.js';
import { run } from './lib/shell.js';

setUp();
run('cargo', ['test', ...THE_REST, '--test', 'generated'], { PLIMSOLL_GENERATE: '1' });

import { THE_REST, build } from './lib/cargo.js';
import { setUp } from './lib/setup.js';
import { run } from './lib/shell.js';

setUp();
// The table of tensor types comes from the engine.
build();
run('cargo', ['test', ...THE_REST, '--test', 'generated'], { PLIMSOLL_GENERATE: '1' });

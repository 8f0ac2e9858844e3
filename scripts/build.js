import { build } from './lib/cargo.js';
import { setUp } from './lib/setup.js';
import { built } from './lib/shell.js';

setUp();
build();
console.log(`\nBuilt ${built('plimsoll-desktop')}, with plimsoll and plimsoll-engine beside it.`);

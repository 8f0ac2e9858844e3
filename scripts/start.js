import path from 'node:path';
import { build } from './lib/cargo.js';
import { setUp } from './lib/setup.js';
import { built, run } from './lib/shell.js';

setUp();
build();
// npm runs scripts in the project's folder; INIT_CWD is where the user typed the model's path.
const models = process.argv.slice(2).map((file) => path.resolve(process.env.INIT_CWD ?? '.', file));
run(built('plimsoll-desktop'), models);

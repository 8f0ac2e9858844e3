// The page's entry point.

import { mount } from 'svelte';

import './styles/tokens.css';
import './styles/base.css';
import './styles/controls.css';
import App from './shell/App.svelte';

mount(App, { target: document.body });

// jsdom has no media queries. Tests get a window that is wide enough for everything.

window.matchMedia = (media) => Object.assign(new EventTarget(), { media, matches: true }) as MediaQueryList;

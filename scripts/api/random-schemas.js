// Seeded JSON schemas of the kinds that clients send. Every value in them has a limit, so that even a model
// that writes at random comes to an end.

/**
 * Numbers from 0 up to 1, by the generator Mulberry32.
 * @param {number} seed
 */
export function seeded(seed) {
  return () => {
    seed = (seed + 0x6d2b79f5) | 0;
    let mixed = Math.imul(seed ^ (seed >>> 15), seed | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

const NAMES = ['path', 'Zone', 'old_text', 'n', 'dry-run', 'größe', 'type', 'items'];
const PATTERNS = ['^\\d{3}-\\w{2}$', '^hello\\!$', '^[a-c]{1,4}\\.(js|rs)$', '^a/b\\s?\\$$', '^(yes|no)$'];
const DEFINITIONS = {
  Colour: { enum: ['red', 'dark blue'] },
  Point: { type: 'object', properties: { x: { type: 'integer', minimum: 0, maximum: 9 } }, required: ['x'] },
};

/** @param {() => number} random */
export function randomObject(random) {
  /** @type {<Item>(items: Item[]) => Item} */
  const pick = (items) => items[Math.floor(random() * items.length)];
  /** @type {(least: number, most: number) => number} */
  const whole = (least, most) => least + Math.floor(random() * (most - least + 1));
  /** @type {(() => object)[]} */
  const leaves = [
    () => ({ type: 'string', minLength: whole(0, 2), maxLength: whole(2, 6) }),
    () => ({ type: 'string', pattern: pick(PATTERNS) }),
    () => ({ type: 'string', enum: ['red', 'a "b"', 'c\\d', '7', 'né'].slice(whole(0, 4)) }),
    () => ({ type: 'string', format: pick(['uuid', 'ipv4']) }),
    () => ({ type: 'integer', minimum: whole(-30, 5), maximum: whole(6, 400) }),
    () => ({ type: 'integer', exclusiveMinimum: 0, maximum: 100, multipleOf: whole(2, 9) }),
    () => ({ type: 'number', minimum: -0.5, exclusiveMaximum: 2.25, multipleOf: 0.25 }),
    () => ({ type: 'boolean' }),
    () => ({ const: pick([true, 42, 'only', null]) }),
    () => ({ enum: [1, 'two', false] }),
    () => ({ type: ['integer', 'null'], minimum: 1, maximum: 5 }),
    () => ({ anyOf: [{ $ref: '#/$defs/Colour' }, { type: 'null' }] }),
    () => ({ $ref: pick(['#/$defs/Colour', '#/$defs/Point']) }),
    () => ({ allOf: [{ $ref: '#/$defs/Colour' }], description: 'A colour.' }),
  ];
  /** @type {(depth: number) => object} */
  const array = (depth) => ({
    type: 'array',
    items: value(depth + 1),
    minItems: whole(0, 1),
    maxItems: whole(1, 3),
  });
  /** @type {(depth: number) => object} */
  const value = (depth) => (depth < 2 && random() < 0.25 ? pick([array, object])(depth) : pick(leaves)());
  /** @param {number} depth */
  function object(depth) {
    const names = [...new Set(Array.from({ length: whole(1, 4 - depth) }, () => pick(NAMES)))];
    return {
      type: 'object',
      properties: Object.fromEntries(names.map((name) => [name, value(depth + 1)])),
      required: names.filter(() => random() < 0.7),
      ...(random() < 0.5 && { additionalProperties: false }),
    };
  }
  return { ...object(0), $defs: DEFINITIONS };
}

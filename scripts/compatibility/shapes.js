// What a program can rely on in a JSON value, as one line a field, and whether that still holds.

/** @typedef {Record<string, string>} Shape Alternatives are joined by ` | `. */
/** @typedef {Record<string, Shape>} Shapes By the name of the case. */

/** Programs branch on these, so their values are kept and not only their type. */
const WORDS = new Set(['type', 'object', 'role', 'code', 'finish_reason', 'stop_reason']);

/** Their contents depend on the machine, or on what was chosen for it. */
const OPAQUE = new Set(['settings', 'set', 'changes', 'sampling', 'gpus']);

/** Null on one machine or in one run, and of this type in another. */
const UNSTEADY = new Map(
  Object.entries({
    better_edition: 'string',
    context_length: 'number',
    cost: 'string',
    estimated_gain: 'number',
    free_carve_out_bytes: 'number',
    gain_range: 'array',
    max_input_tokens: 'number',
    measured_bytes: 'number',
    pci_address: 'string',
  }),
);

/** @param {unknown} value */
const typeOf = (value) => (value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value);

/**
 * A field that only some items of an array have is also `absent`. Items with a `type` are kept apart
 * by it, as in `content[text].text`.
 * @param {object} root
 * @returns {Shape}
 */
export function shapeOf(root) {
  /** @type {Shape} */
  const shape = {};
  /** @type {(path: string, values: any[], key?: string) => void} */
  function visit(path, values, key = '') {
    const types = values.map((value) => {
      if (value === undefined) return 'absent';
      return WORDS.has(key) && typeof value === 'string' ? `'${value}'` : typeOf(value);
    });
    if (path) shape[path] = [...new Set(types)].sort().join(' | ');
    if (OPAQUE.has(key)) return;

    const objects = values.filter((value) => typeOf(value) === 'object');
    for (const field of [...new Set(objects.flatMap(Object.keys))].sort()) {
      const inner = objects.map((object) => object[field]);
      visit(path ? `${path}.${field}` : field, inner, field);
    }
    const items = values.filter(Array.isArray).flat();
    const kindOf = (/** @type {any} */ item) => item?.type ?? '';
    for (const kind of [...new Set(items.map(kindOf))].sort()) {
      const alike = items.filter((item) => kindOf(item) === kind);
      visit(`${path}[${kind}]`, alike);
    }
  }
  visit('', [root]);
  return shape;
}

/**
 * The shapes as a snapshot promises them, which must hold on every machine.
 * @param {Shapes} shapes
 * @returns {Shapes}
 */
export function promised(shapes) {
  /** @type {(line: [string, string]) => [string, string]} */
  const loosen = ([path, types]) => {
    const type = UNSTEADY.get(path.split('.').at(-1) ?? '');
    return [path, type ? `${type} | null` : types];
  };
  return Object.fromEntries(
    Object.entries(shapes).map(([name, shape]) => [
      name,
      Object.fromEntries(Object.entries(shape).map(loosen)),
    ]),
  );
}

/**
 * Each promise of the snapshot that is no longer kept. Additions are no breach.
 * @param {Shapes} snapshot
 * @param {Shapes} present
 */
export function breaches(snapshot, present) {
  return Object.entries(snapshot).flatMap(([name, was]) => {
    const now = present[name];
    if (!now) return [`${name}: is gone`];
    return Object.entries(was).flatMap(([path, types]) => {
      if (!(path in now)) return mayLack(path, was, now) ? [] : [`${name}: ${path} is gone`];
      // A field that was only ever null had no type to keep.
      if (types === 'null') return [];
      const allowed = types.split(' | ');
      const isKept = now[path].split(' | ').every((type) => allowed.includes(type));
      return isKept ? [] : [`${name}: ${path} was ${types}, and is ${now[path]}`];
    });
  });
}

/**
 * A null has no fields, and whether it may be null is judged on its own line. A list of plain values,
 * such as warnings, may be empty; an empty list of objects would hide the loss of their fields.
 * @param {string} path
 * @param {Shape} was
 * @param {Shape} now
 */
function mayLack(path, was, now) {
  const isInNull = Object.keys(now).some(
    (outer) => now[outer] === 'null' && (path.startsWith(`${outer}.`) || path.startsWith(`${outer}[`)),
  );
  const list = path.endsWith('[]') && was[path] !== 'object' ? path.slice(0, -2) : undefined;
  const isInEmptyList =
    list !== undefined && list in now && !Object.keys(now).some((other) => other.startsWith(`${list}[`));
  return isInNull || isInEmptyList;
}

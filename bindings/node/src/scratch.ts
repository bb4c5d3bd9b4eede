// Small plain values as JSON in a buffer that the addon reads. For a few hundred bytes,
// `JSON.stringify` and the copy of its string cost as much as the whole digest.

const CAPACITY = 2048;
/** Any position from here on means that the value was not written. */
const FAILED = CAPACITY + 1;

/** Writes past its end are dropped. */
const units = new Uint16Array(CAPACITY);

export { units as scratch };

const isOwn = Object.prototype.hasOwnProperty;
let uses = 0;

/** The length of the value's JSON in `scratch`, or `undefined` if it is large or not plain. */
export function writeToScratch(value: unknown): number | undefined {
  const use = ++uses;
  const end = write(value, 0);
  // A getter may have had another value written meanwhile.
  return end < FAILED && use === uses ? end : undefined;
}

/** Each of these writes at `at`, and gives the position after. */
function write(value: unknown, at: number): number {
  if (typeof value === "string") return quoted(value, at);
  if (value === null || typeof value === "boolean" || Number.isFinite(value)) {
    return copied(String(value), at);
  }
  if (typeof value !== "object" || (value as { toJSON?: unknown }).toJSON) return FAILED;
  if (Array.isArray(value)) return items(value, at);
  const isPlain = Object.getPrototypeOf(value) === Object.prototype;
  return isPlain ? members(value as Record<string, unknown>, at) : FAILED;
}

function items(list: unknown[], start: number): number {
  let at = put("[", start);
  for (let index = 0; index < list.length && at < FAILED; index++) {
    at = write(list[index], index === 0 ? at : put(",", at));
  }
  return put("]", at);
}

function members(object: Record<string, unknown>, start: number): number {
  let at = put("{", start);
  // V8 reads members fastest in this form of the loop.
  for (const key in object) {
    if (at >= FAILED || !isOwn.call(object, key)) return FAILED;
    at = quoted(key, at === start + 1 ? at : put(",", at));
    at = write(object[key], put(":", at));
  }
  return put("}", at);
}

function quoted(text: string, start: number): number {
  if (start + text.length > CAPACITY) return FAILED;
  let at = put('"', start);
  for (let index = 0; index < text.length; index++) {
    const unit = text.charCodeAt(index);
    const mayNeedEscape = unit < 0x20 || unit === 0x22 || unit === 0x5c || unit >= 0xd800;
    if (mayNeedEscape) return copied(JSON.stringify(text), start);
    units[at++] = unit;
  }
  return put('"', at);
}

function copied(text: string, at: number): number {
  for (let index = 0; index < text.length; index++) units[at + index] = text.charCodeAt(index);
  return at + text.length;
}

function put(character: string, at: number): number {
  units[at] = character.charCodeAt(0);
  return at + 1;
}

// The `expect` of docs/testing-policies.md.

const isMapping = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

export function matches(expected, actual) {
  if (Array.isArray(expected)) {
    const isSame = (item, index) => matches(item, actual[index]);
    return Array.isArray(actual) && actual.length === expected.length && expected.every(isSame);
  }
  if (!isMapping(expected)) return expected === actual;
  const fields = Object.entries(expected);
  if (fields.length === 0) return JSON.stringify(actual) === "{}";
  return fields.every(([key, wanted]) => {
    if (key === "$contains") return holds(actual, wanted);
    if (key === "$lacks") return !holds(actual, wanted);
    return (
      isMapping(actual) && matches(wanted, key === "error" ? (actual[key] ?? null) : actual[key])
    );
  });
}

function holds(whole, part) {
  return typeof whole === "string"
    ? whole.includes(part)
    : whole.some((item) => matches(part, item));
}

// Timing and reporting for the benchmarks that are written in JavaScript.

export const OURS = "ours";
export const INPUTS = new URL("../inputs/", import.meta.url);

const SHORTEST_BATCH_MS = 1;
const MS_PER_MEASUREMENT = 400;
const FEWEST_BATCHES = 5;

/** Holds the last result, so that the compiler cannot drop the work. */
export let sink;

/** Nanoseconds for one call of `work`, in the batch of calls that was least disturbed. */
export function bestNs(work) {
  const batch = (calls) => {
    const start = performance.now();
    for (let call = 0; call < calls; call++) sink = work();
    return performance.now() - start;
  };
  const deadline = performance.now() + MS_PER_MEASUREMENT;
  let best = Number.POSITIVE_INFINITY;
  let calls = 1;
  // Calls get faster as the compiler warms up, so a batch can become too short at any time.
  for (let batches = 0; batches < FEWEST_BATCHES || performance.now() < deadline;) {
    const elapsed = batch(calls);
    if (elapsed < SHORTEST_BATCH_MS) {
      calls *= 2;
    } else {
      best = Math.min(best, elapsed / calls);
      batches++;
    }
  }
  return best * 1e6;
}

/** Sentences that each close with `ending`, cut to `length`. */
export function prose(length, ending = ". ") {
  const sentence = `The order was shipped to a customer in Lyon after payment had cleared${ending}`;
  return Buffer.alloc(length, sentence).toString();
}

/** Prints one side of a row. The run fails unless all sides that give an `answer` agree. */
export function report(row, side, value, { unit = "ns", target = "", answer } = {}) {
  console.log(["row", row, side, value, unit, target, JSON.stringify(answer) ?? ""].join("\t"));
}

/** The built-in catalogue, as a server's module. It reports its slow calls, and holds a what-if until the test lets it go. */
import { isMainThread } from "node:worker_threads";
import { createCatalogue as builtIn } from "../../dist/cli/catalogue.js";

/** Places in the shared `Int32Array`: slow calls on the main thread, explanations, what-ifs, and 1 while those are held. */
export const [ON_MAIN, EXPLAINED, CHANGED, HELD] = [0, 1, 2, 3];

export async function createCatalogue(shared) {
  const catalogue = await builtIn();
  const count = (place) => {
    Atomics.add(shared, isMainThread ? ON_MAIN : place, 1);
    if (place === CHANGED && !isMainThread) Atomics.wait(shared, HELD, 1);
  };
  return {
    ...catalogue,
    make(id, options) {
      if (options.whatIf) count(CHANGED);
      return catalogue.make(id, options);
    },
    imagine(source, options) {
      if (options.whatIf ?? source.spec.whatIf) count(CHANGED);
      return catalogue.imagine(source, options);
    },
    explain(id) {
      count(EXPLAINED);
      return catalogue.explain(id);
    },
  };
}

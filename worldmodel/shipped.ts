/** The models that come with the package. `npm run ship` makes them. */
import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const FOLDER = join(dirname(createRequire(import.meta.url).resolve("#package.json")), "worldmodel", "shipped");

/** Each model's folder, by the id of its real environment. */
export function shippedModels(): ReadonlyMap<string, string> {
  return new Map(readdirSync(FOLDER).map((id) => [id, join(FOLDER, id)]));
}

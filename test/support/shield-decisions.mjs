/** Reads a proof's folder, observations and actions as JSON, and prints what the TypeScript shield decides for each. */
import { readFileSync } from "node:fs";
import { loadModel } from "../../dist/worldmodel/model/model-file.js";
import { Shield } from "../../dist/worldmodel/verify/shield/index.js";

const { folder, observations, actions } = JSON.parse(readFileSync(0, "utf8"));
const env = {
  spec: (await loadModel(folder)).structure,
  rows: observations.length,
  reset: () => ({ observation: Float32Array.from(observations.flat()) }),
};
const shield = await Shield.open(env, folder);
const { covered } = shield.reset().shield;
console.log(JSON.stringify({ covered: [...covered], allowed: [...shield.allows(actions.flat())] }));

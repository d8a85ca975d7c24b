// Makes the shipped models and agents anew: `npm run ship`, or `npm run ship -- ID` for one of them.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const FLAGS = { "CartPole-v1": ["--real-steps", "1500"] };

const asked = process.argv.slice(2);
for (const id of asked.length > 0 ? asked : Object.keys(FLAGS)) {
  if (!FLAGS[id]) throw new Error(`${id} is not shipped: choose from ${Object.keys(FLAGS).join(", ")}`);
  const made = mkdtempSync(join(tmpdir(), "lucidgym-"));
  execFileSync(process.execPath, ["dist/cli/main.js", "learn", id, ...FLAGS[id], "--out", made], { stdio: "inherit" });
  const shipped = join("worldmodel", "shipped", id);
  rmSync(shipped, { recursive: true, force: true });
  cpSync(made, shipped, { recursive: true, filter: (path) => !path.endsWith(".parquet") });
  rmSync(made, { recursive: true });
}

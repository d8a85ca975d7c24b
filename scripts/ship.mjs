// Makes the shipped models and agents anew: `npm run ship`, or `npm run ship -- ID` for one of them.
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const FLAGS = {
  "CartPole-v1": ["--real-steps", "1500"],
  "LunarLander-v3": ["--real-steps", "50000"],
  "LunarLanderContinuous-v3": ["--real-steps", "50000"],
};

const asked = process.argv.slice(2);
for (const id of asked.length > 0 ? asked : Object.keys(FLAGS)) {
  if (!FLAGS[id]) throw new Error(`${id} is not shipped: choose from ${Object.keys(FLAGS).join(", ")}`);
  const made = mkdtempSync(join(tmpdir(), "lucidgym-"));
  execFileSync(process.execPath, ["dist/cli/main.js", "learn", id, ...FLAGS[id], "--out", made], { stdio: "inherit" });
  const shipped = join("worldmodel", "shipped", id);
  rmSync(shipped, { recursive: true, force: true });
  mkdirSync(shipped);
  for (const name of readdirSync(made).filter((each) => each === "model.json" || each.endsWith(".safetensors"))) {
    copyFileSync(join(made, name), join(shipped, name));
  }
  rmSync(made, { recursive: true });
}

// Installs and builds whatever is missing or stale, so that `npm start` and `npm test` work on a fresh clone.
// Every npm script that needs dist/ starts with it. It runs before any dependency exists, so it uses Node alone.
import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const INSTALLED = "node_modules/.package-lock.json";
const BUILT = "dist/.built";
const SOURCE = /\.(ts|html|css|svg)$/;

const changedAt = (path) => (existsSync(path) ? statSync(path).mtimeMs : 0);

function npm(...args) {
  // The child's output goes to stderr: stdout belongs to the command that follows.
  const { status } = spawnSync(process.execPath, [process.env.npm_execpath, ...args], { stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

function sources() {
  const folders = JSON.parse(readFileSync("tsconfig.json", "utf8")).include.filter(existsSync);
  const files = folders.flatMap((folder) => readdirSync(folder, { recursive: true }).map((file) => join(folder, file)));
  return ["tsconfig.json", "scripts/bundle-page.mjs", INSTALLED, ...files.filter((file) => SOURCE.test(file))];
}

if (changedAt("package-lock.json") > changedAt(INSTALLED)) npm("ci", "--include=dev", "--ignore-scripts");

if (process.argv.includes("--rebuild") || sources().some((file) => changedAt(file) > changedAt(BUILT))) {
  rmSync("dist", { recursive: true, force: true });
  npm("run", "compile");
  // npx sets this only when it first links the package, so a later build must.
  chmodSync("dist/cli/main.js", 0o755);
  writeFileSync(BUILT, "");
}

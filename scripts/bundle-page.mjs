// Bundles clients/web into dist/page, which `serve` reads.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";

const OUT = "dist/page";

const { metafile } = await build({
  entryPoints: ["main.ts", "style.css", "index.html", "icon.svg"].map((name) => `clients/web/${name}`),
  outdir: OUT,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  loader: { ".html": "copy", ".svg": "copy" },
  // The page's Content-Security-Policy forbids eval. The client imports ws under Node alone.
  alias: { msgpackr: "msgpackr/index-no-eval" },
  external: ["ws"],
  banner: { js: "/* The licences of the bundled libraries are in licences.txt. */" },
  metafile: true,
  logLevel: "warning",
});

const libraries = new Set(Object.keys(metafile.inputs).flatMap((file) => /^.*node_modules\/[^/]+/.exec(file) ?? []));
const licences = [...libraries].map((folder) => {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  return `${folder.split("/").at(-1)}\n\n${readFileSync(join(folder, file), "utf8")}`;
});
writeFileSync(join(OUT, "licences.txt"), licences.join("\n\n"));

/**
 * The layers, and which others each may import. A file belongs to the last layer whose pattern it matches. CONTRIBUTING.md has
 * the same table.
 */
const BASE = ["protocol", "numerics"];
const MODEL = [...BASE, "envs", "worldmodel"];
const TRAINING = [...MODEL, "agent", "verification", "training"];
const LAYERS = {
  protocol: { path: "protocol/", mayImport: [] },
  numerics: { path: "numerics/", mayImport: [] },
  server: { path: "server/", mayImport: ["protocol"] },
  clients: { path: "clients/", mayImport: BASE },
  envs: { path: "envs/", mayImport: BASE },
  worldmodel: { path: "worldmodel/", mayImport: MODEL },
  "plugin checks": { path: "envs/check/", mayImport: MODEL },
  training: { path: "training/", mayImport: TRAINING },
  agent: { path: "training/agent/", mayImport: BASE },
  verification: { path: "worldmodel/verify/", mayImport: [...MODEL, "agent"] },
  // These two play real episodes, so they stand above training.
  comparison: { path: "worldmodel/validate/compare/", mayImport: TRAINING },
  study: { path: "worldmodel/paper/study/", mayImport: [...TRAINING, "comparison"] },
};

const names = Object.keys(LAYERS);
/** The pattern of a layer's own files. */
function filesOf(name) {
  const later = names.slice(names.indexOf(name) + 1).map((other) => `(?!${LAYERS[other].path})`);
  return `^${later.join("")}${LAYERS[name].path}`;
}

const layers = names.map((name) => ({
  name: `${name.replace(" ", "-")}-imports`,
  from: { path: filesOf(name) },
  to: { dependencyTypes: ["local"], pathNot: [name, ...LAYERS[name].mayImport].map(filesOf) },
}));

module.exports = {
  forbidden: [
    ...layers,
    { name: "the-product-imports-no-benchmark", from: { path: "^cli/" }, to: { path: "^(benchmarks|test)/" } },
    {
      name: "models-and-agents-never-reach-a-simulator",
      from: { path: ["worldmodel", "agent", "verification", "clients"].map(filesOf) },
      to: { path: "^envs/(builtin/|core/real\\.ts)", reachable: true },
    },
    {
      name: "a-model-and-its-dream-import-no-fitter",
      from: { path: "^worldmodel/(model|runtime)/" },
      to: { path: "^worldmodel/(identify/|.*/(fit|train)-)", reachable: true },
    },
    {
      name: "the-checker-shares-no-search-code",
      from: { path: "^worldmodel/verify/(check|proof-file)\\.ts$" },
      to: { path: "^worldmodel/verify/search/", reachable: true },
    },
    { name: "ops-import-no-transport", from: { path: "^server/ops/" }, to: { path: "^server/transport/" } },
    { name: "workers-import-no-ops", from: { path: "^server/workers/" }, to: { path: "^server/(ops|transport)/" } },
    {
      name: "observability-stands-alone",
      from: { path: "^server/observability/" },
      to: { path: "^server/(ops|transport|workers)/" },
    },
    { name: "protocol-runs-in-a-browser", from: { path: "^protocol/" }, to: { dependencyTypes: ["core"] } },
    {
      name: "back-end-is-chosen-in-one-place",
      from: { pathNot: "^numerics/tensor(flow)?\\.ts$" },
      to: { path: "node_modules/@tensorflow/" },
    },
    { name: "no-cycles", from: {}, to: { circular: true } },
  ].map((rule) => ({ ...rule, severity: "error" })),
  options: {
    doNotFollow: { path: "node_modules" },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "node", "default"] },
  },
};

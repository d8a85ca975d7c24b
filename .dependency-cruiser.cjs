/** Which of our folders each folder may import, besides itself. docs/development.md has the same table. */
const MAY_IMPORT = {
  protocol: [],
  numerics: [],
  envs: ["protocol", "numerics"],
  worldmodel: ["protocol", "numerics", "envs"],
  server: ["protocol"],
  clients: ["protocol", "numerics"],
  experiments: ["protocol", "numerics", "envs", "worldmodel", "server", "clients"],
  cli: ["protocol", "numerics", "envs", "worldmodel", "server", "clients", "experiments"],
};

const layers = Object.entries(MAY_IMPORT).map(([folder, allowed]) => ({
  name: `${folder}-imports`,
  from: { path: `^${folder}/` },
  to: { dependencyTypes: ["local"], pathNot: [`^(${[folder, ...allowed].join("|")})/`] },
}));

module.exports = {
  forbidden: [
    ...layers,
    {
      name: "models-never-reach-a-simulator",
      from: { path: "^(worldmodel|clients)/" },
      to: { path: "^envs/(builtin/|real\\.ts)", reachable: true },
    },
    { name: "protocol-runs-in-a-browser", from: { path: "^protocol/" }, to: { dependencyTypes: ["core"] } },
    {
      name: "back-end-is-chosen-in-one-place",
      from: { pathNot: "^numerics/tensorflow\\.ts$" },
      to: { path: "node_modules/@tensorflow/" },
    },
    { name: "no-cycles", from: {}, to: { circular: true, viaOnly: { dependencyTypesNot: ["type-only"] } } },
  ].map((rule) => ({ ...rule, severity: "error" })),
  options: {
    doNotFollow: { path: "node_modules" },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "node", "default"] },
  },
};

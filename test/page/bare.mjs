/** A plugin that declares only what it must: no drawing, variables, time step, names for its actions or snapshots. */
export default {
  id: "Bare-v0",
  describe: () => ({
    observationSpace: { type: "box", low: [-Infinity, -Infinity], high: [Infinity, Infinity] },
    actionSpace: { type: "discrete", n: 3 },
    maxEpisodeSteps: 80,
  }),
  simulate: ({ state, action, random }) => ({
    reset: () => state.fill(0),
    step() {
      if (state[0] >= 12 && state[1] === 0) throw new Error("the spring <b>snapped</b>");
      state[0] += action[0];
      state[1] += action[0] === 2 ? 0 : random.uniform(-1, 1);
      return { reward: 1 };
    },
  }),
};

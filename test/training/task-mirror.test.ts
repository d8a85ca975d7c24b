import { expect } from "chai";
import cartPole from "../../envs/builtin/cartpole.ts";
import lander, { continuousLander } from "../../envs/builtin/lander/index.ts";
import { describe as descriptionOf, makeReal } from "../../envs/core/real.ts";
import { Random } from "../../numerics/random.ts";
import { Agent, Ppo } from "../../training/agent/index.ts";
import { isEquivariant, withImages } from "../../training/agent/mirror.ts";
import { mirrorOf } from "../../training/task-mirror.ts";
import { reflectActions } from "../../worldmodel/data/reflection.ts";

async function trained(plugin, agent, mirror) {
  const ppo = await Ppo.start(agent, makeReal(plugin, { rows: 8 }), 0, { mirror, rate: 0.01 });
  for (let i = 0; i < 4; i++) await ppo.iterate();
  return agent;
}

describe("an agent's mirror", () => {
  const pole = descriptionOf(cartPole);

  it("negates the lander's sideways components, and swaps its legs and its side engines", () => {
    const { inputs, outputs } = mirrorOf(descriptionOf(lander));
    expect(inputs).to.deep.equal({ sources: [0, 1, 2, 3, 4, 5, 7, 6], signs: [-1, 1, -1, 1, -1, -1, 1, 1] });
    expect(outputs.sources).to.deep.equal([0, 3, 2, 1]);
  });

  for (const [what, change] of Object.entries({
    "a reward that is off centre": { task: { reward: (_before, _action, [x]) => -((x - 1) ** 2) } },
    "a bonus in one narrow place": { task: { reward: (_before, _action, [x]) => +(Math.abs(x - 2) < 0.1) } },
    "a cost on one action": { task: { reward: (_before, [action]) => -action } },
    "an ending on one side": { task: { terminates: (_before, _action, [x]) => x > 5000 } },
    "an ending with two conditions": {
      task: { terminates: (_before, _action, [x, v]) => x > 20 && Math.abs(v) < 0.05 },
    },
    "uneven bounds": { task: { bounds: { x: [-1, 2] } } },
    "a reading that is clipped on one side": {
      variables: pole.variables.with(0, { ...pole.variables[0], clip: [null, 1] }),
    },
    "no declared mirror": { symmetries: undefined },
  })) {
    it(`is not used with ${what}`, () => {
      expect(mirrorOf(pole)).not.to.equal(undefined);
      expect(mirrorOf({ ...pole, ...change })).to.equal(undefined);
    });
  }

  for (const [plugin, hidden] of [
    [cartPole, [5]],
    [lander, [8, 8]],
    [continuousLander, [8, 8]],
  ]) {
    it(`gives mirrored actions for mirrored observations of ${plugin.id}`, async () => {
      const [description, random] = [descriptionOf(plugin), new Random(0)];
      const mirror = mirrorOf(description);
      const agent = await trained(plugin, Agent.create(description, 0, hidden), mirror);
      const observations = new Float32Array(50 * agent.shape.observationWidth).map(() => 0.1 * random.gaussian());
      const actions = agent.policy.actor()(withImages(observations, mirror.inputs));
      const own = actions.slice(0, actions.length / 2);
      expect(new Set(own).size).to.be.above(1);
      for (const [i, image] of reflectActions(description, own).entries())
        expect(actions[own.length + i]).to.be.closeTo(image, 1e-4);
    });
  }

  it("is not forced on an agent that was trained without it", async () => {
    const [plain, offered] = await Promise.all(
      [undefined, mirrorOf(pole)].map(async (mirror) =>
        trained(cartPole, await trained(cartPole, Agent.create(pole, 0, [8])), mirror),
      ),
    );
    expect(offered.tensors()).to.deep.equal(plain.tensors());
    expect(isEquivariant(offered.policy.network, mirrorOf(pole))).to.equal(false);
  });
});

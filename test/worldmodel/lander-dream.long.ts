import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import fc from "fast-check";
import { landingActor } from "../../benchmarks/lander-controller.ts";
import { compareFlight, compareReturns } from "../../benchmarks/lander-fidelity/measure.ts";
import { createCatalogue } from "../../cli/catalogue.ts";
import { openDream } from "../../cli/models.ts";
import { loadPlugins } from "../../cli/plugins.ts";
import lander, { continuousLander } from "../../envs/builtin/lander/index.ts";
import { makeReal } from "../../envs/core/real.ts";
import { deviation, mean } from "../../numerics/moments.ts";
import { Random } from "../../numerics/random.ts";
import { evaluate, loadAgent } from "../../training/agent/index.ts";
import { columnOf } from "../../worldmodel/data/transitions.ts";
import type { Dream } from "../../worldmodel/runtime/dream.ts";
import { MODES } from "../../worldmodel/runtime/imagined-world.ts";
import { shippedModels } from "../../worldmodel/shipped.ts";
import { coefficientsOf, fitDream, largestGap } from "../support/models.ts";

const valuesOf = (dream) => Object.fromEntries(dream.explain().constants.map(({ name, value }) => [name, value]));

/** Each step of one episode under `actor`, copied out. */
function episodeOf(env, seed, actor) {
  const steps = [];
  for (let step = env.reset({ seed }); !step.terminated?.[0] && !step.truncated?.[0]; ) {
    step = env.step(actor(step.observation));
    steps.push(structuredClone(step));
  }
  return steps;
}

for (const plugin of [lander, continuousLander]) {
  describe(`the dream of ${plugin.id}`, () => {
    const folder = shippedModels().get(plugin.id);
    const [off, main] =
      plugin === lander
        ? [[0], [2]]
        : [
            [0, 0],
            [1, 0],
          ];
    let dream: Dream;
    before(async () => {
      dream = await openDream(await loadPlugins(), folder);
    });

    it("is shipped with an agent that lands for real, in under 1 MB, from at most 100,000 real steps", async () => {
      expect(readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0)).to.be.below(1e6);
      expect(dream.explain().realSteps).to.be.at.most(100_000);
      const { policy } = (await loadAgent(folder)).agent;
      expect(mean(await evaluate(makeReal(plugin, { rows: 100 }), policy.actor(), 77))).to.be.above(240);
    });

    it("finds another gravity within 2%, and the engines, from 1,000 random steps", () => {
      const found = valuesOf(fitDream(plugin, 1000, { settings: { gravity: -6 } }));
      expect(found.gravity).to.be.closeTo(6, 0.12);
      // Each engine's impulse over the lander's 4.96 kg and the step's 0.02 s.
      expect(found.main_engine_acceleration).to.be.closeTo((13 * (4 / 30)) / 4.96 / 0.02, 1.2);
      expect(found.side_engine_acceleration).to.be.closeTo((0.6 * (12 / 30)) / 4.96 / 0.02, 0.2);
    });

    it("explains its contact and its endings in words", () => {
      const rules = dream.explain().rules.join("\n");
      expect(rules).to.contain("crash when near the ground and hull gap < 0.0");
      expect(rules).to.contain("rest when near the ground and steps still > 24.5");
      // Box2D takes the geometric mean of the leg's friction and the ground's.
      expect(Number(/leg0 has friction ([\d.]+)/.exec(rules)[1])).to.be.closeTo(Math.sqrt(0.2 * 0.1), 0.015);
    });

    it("flies as the real one does, and scatters as much", () => {
      const { error, scatter } = compareFlight(plugin, dream, 0.3, 600, 1);
      for (const ratio of error) expect(ratio).to.be.at.most(1.25);
      for (const ratio of scatter) expect(ratio).to.be.within(0.8, 1.25);
    });

    for (const mixed of [0, 0.1, 1]) {
      it(`is within 25 of the real return for a controller with ${100 * mixed}% random actions`, async () => {
        const { real, imagined } = await compareReturns(plugin, dream, mixed, 600, 1);
        expect(imagined).to.be.closeTo(real, 25);
      });
    }

    it("is within 15 of the real return where random actions keep disturbing its rest", async () => {
      const { real, imagined } = await compareReturns(plugin, dream, 0.35, 1500, 1);
      expect(imagined).to.be.closeTo(real, 15);
    });

    it("crashes in free fall, with a reward of exactly -100", () => {
      for (let seed = 0; seed < 20; seed++) {
        const { terminated, reward } = episodeOf(dream.make(), seed, () => off).at(-1);
        expect([terminated[0], reward[0]]).to.deep.equal([1, -100]);
      }
    });

    it("never ends in mid-air, however fast it falls", () => {
      const env = dream.make({ rows: 100, autoreset: "disabled" });
      env.reset({ seed: 0, state: new Array(100).fill([0, 12, 0, 0, 0, 0, 0, 0]).flat() });
      const { observation, terminated } = env.rollout(new Array(100 * 300).fill(off).flat());
      expect(Math.min(...terminated.slice(-100))).to.equal(1);
      expect(Math.max(...observation.slice(-800).filter((_, at) => at % 8 === 1))).to.be.below(0.2);
    });

    it("draws only terrains that the real one could", () => {
      const [real, imagined] = [makeReal.bind(null, plugin), dream.make.bind(dream)].map(
        (make) => make({ rows: 2000, outputs: ["scene"] }).reset({ seed: 0 }).info.scene,
      );
      for (let i = 0; i < 11; i++) {
        const [truth, drawn] = [real, imagined].map((scenes) => columnOf(scenes, 11, i));
        expect(Math.min(...drawn)).to.be.above(Math.min(...truth) - 0.3);
        expect(Math.max(...drawn)).to.be.below(Math.max(...truth) + 0.3);
        expect(deviation(drawn)).to.be.closeTo(deviation(truth), 0.12);
      }
    });

    it("goes from flight through contact to rest, on familiar ground, and pays 100 after half a second of it", () => {
      const env = dream.make({ outputs: ["mode", "unfamiliar"] });
      const steps = episodeOf(env, 0, landingActor(env.spec, 0, new Random(0)));
      const modes = steps.map(({ info }) => MODES[info.mode[0]]);
      expect([...new Set(modes)]).to.deep.equal(["flight", "contact", "rest"]);
      expect(modes.length - 1 - modes.findLastIndex((mode) => mode !== "rest")).to.be.within(24, 28);
      expect(steps.at(-1).reward[0]).to.equal(100);
      expect(mean(steps.map(({ info }) => info.unfamiliar[0]))).to.equal(0);
    });

    it("climbs past the observation space unclipped, and says that it has never flown so fast", () => {
      const env = dream.make({ outputs: ["unfamiliar"] });
      env.reset({ seed: 0, state: [0, 2.2, 0, 0, 0, 0, 0, 0] });
      const { observation, terminated, info } = env.rollout(new Array(60).fill(main).flat());
      expect(observation.at(-7)).to.be.above(2.5);
      expect([terminated.includes(1), info.unfamiliar[0], info.unfamiliar.at(-1)]).to.deep.equal([false, 0, 1]);
    });

    it("stays finite from any state, under any actions", () => {
      const value = fc.oneof(fc.float({ min: -3, max: 3, noNaN: true }), fc.constantFrom(-1e20, -1e3, 1e3, 1e20));
      const choices = plugin === lander ? fc.integer({ min: 0, max: 3 }) : value;
      const flag = fc.constantFrom(0, 1);
      const held = fc.array(choices, { minLength: off.length, maxLength: off.length });
      const property = fc.property(fc.tuple(...new Array(6).fill(value), flag, flag), held, (state, action) => {
        const env = dream.make({ outputs: ["uncertainty", "latent"] });
        env.reset({ seed: 0, state });
        const { observation, reward, info } = env.rollout(new Array(150).fill(action).flat());
        expect([observation, reward, info.uncertainty].every((array) => array.every(Number.isFinite))).to.equal(true);
      });
      fc.assert(property, { seed: 1, numRuns: 40 });
    });

    it("restores exactly with a leg down, rest timer included", () => {
      const [env, other] = [0, 1].map(() => dream.make({ outputs: ["mode"] }));
      const actor = landingActor(env.spec, 0, new Random(0));
      for (let step = env.reset({ seed: 0 }); MODES[step.info.mode[0]] !== "rest"; )
        step = env.step(actor(step.observation));
      env.rollout(new Array(5).fill(off).flat());
      other.restore(env.snapshot());
      const actions = new Array(50).fill(off).flat();
      expect(other.rollout(actions)).to.deep.equal(env.rollout(actions));
    });

    it("takes over a real episode with its terrain, and refuses one in wind", async () => {
      const catalogue = await createCatalogue();
      const real = catalogue.make(plugin.id, { outputs: ["scene"] });
      real.reset({ seed: 3 });
      const { env, observed } = catalogue.imagine(real, { seed: 0 });
      expect(observed.info.scene).to.deep.equal(real.situation().scene);
      const [fell, imagined] = [real, env].map((each) => each.rollout(new Array(200).fill(off).flat()));
      expect(imagined.terminated.indexOf(1)).to.be.closeTo(fell.terminated.indexOf(1), 2);
      expect(largestGap(imagined.observation.slice(0, 240), fell.observation.slice(0, 240))).to.be.below(0.01);

      const windy = catalogue.make(plugin.id, { settings: { enable_wind: true } });
      windy.reset();
      expect(() => catalogue.imagine(windy)).to.throw("settings.enable_wind");
    });
  });
}

describe("lander dreams under other settings", () => {
  it("are found for either id by the setting `continuous`", async () => {
    const catalogue = await createCatalogue();
    const real = catalogue.make("LunarLander-v3", { settings: { continuous: true } });
    real.reset();
    expect(catalogue.imagine(real).env.spec.id).to.equal("dream/LunarLanderContinuous-v3");
    expect(catalogue.make("dream/LunarLanderContinuous-v3", { settings: { continuous: false } }).spec.id).to.equal(
      "dream/LunarLander-v3",
    );
    expect(() => catalogue.imagine(real, { dream: "dream/CartPole-v1" })).to.throw("names a model of CartPole-v1");
  });

  it("still give gravity in wind, and do not pile up terms to chase it", () => {
    const dream = fitDream(lander, 2000, { settings: { enable_wind: true } });
    expect(Object.keys(coefficientsOf(dream).vx)).to.have.length.within(2, 3);
    expect(valuesOf(dream).gravity).to.be.closeTo(10, 0.05);
  });
});

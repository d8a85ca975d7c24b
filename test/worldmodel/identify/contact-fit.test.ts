import { expect } from "chai";
import { landingActor } from "../../../benchmarks/lander-controller.ts";
import { shippedDream } from "../../../benchmarks/shipped-play.ts";
import { continuousLander as lander } from "../../../envs/builtin/lander/index.ts";
import { describe as describePlugin, settingsOf } from "../../../envs/core/real.ts";
import { Random } from "../../../numerics/random.ts";
import { setThreads } from "../../../numerics/threads/pool.ts";
import { collect } from "../../../training/collect/collect.ts";
import { transitionsOf } from "../../../worldmodel/data/transitions.ts";
import { withCalibratedStillness } from "../../../worldmodel/identify/contact/calibrate-stillness.ts";
import { fitContact } from "../../../worldmodel/identify/contact/fit-contact.ts";
import { Geometry } from "../../../worldmodel/model/contact/geometry.ts";
import { recordedSurroundings } from "../../../worldmodel/model/contact/surroundings.ts";
import type { WorldModel } from "../../../worldmodel/model/model.ts";

const description = describePlugin(lander);

function played(steps, randomShare) {
  const actor = landingActor(description, randomShare, new Random(0));
  return collect(lander, { settings: settingsOf(lander), steps, actor, seed: 0 });
}

describe("the fit of contact", () => {
  let model: WorldModel;
  before(async () => {
    ({ model } = await shippedDream(lander));
  });
  afterEach(() => setThreads(1));

  it("gives the same numbers on any number of threads", () => {
    const data = transitionsOf(played(1500, 0), description);
    const around = recordedSurroundings(Geometry.of(description), data, 0.01);
    const [one, ...more] = [1, 3, 2].map((threads) => {
      setThreads(threads);
      return fitContact(model.structure, model, data, around, new Random(0));
    });
    expect(one.responses[0].materials[1].fitted).to.equal(true);
    for (const each of more) expect(each).to.deep.equal(one);
  });

  describe("the threshold of stillness", () => {
    const calibrated = (given, episodes) => withCalibratedStillness(given, description, episodes, new Random(0));
    let [calm, nudged, recorded] = [];
    before(() => {
      calm = played(6000, 0);
      nudged = [...calm, ...played(8000, 0.3)];
      recorded = calibrated(model, calm).contact.stillness;
    });

    it("is that of the recorded rests where nothing disturbs them", () => {
      // Box2D lets a body rest under 0.01 m/s.
      expect(recorded).to.be.closeTo(0.01, 0.003);
    });

    it("is lower where the law absorbs pushes that disturbed real rests", () => {
      expect(calibrated(model, nudged).contact.stillness).to.be.below(0.6 * recorded);
    });

    it("is not lowered for a law that never holds the body still", () => {
      const responses = model.contact.responses.map((response) => ({
        ...response,
        materials: response.materials.map((material) => ({ ...material, strength: 1, preload: 1 })),
      }));
      const sinking = { ...model, contact: { ...model.contact, responses } };
      expect(calibrated(sinking, nudged).contact.stillness).to.be.closeTo(0.01, 0.003);
    });
  });
});

import { expect } from "chai";
import { describe as describePlugin } from "../../../envs/core/real.ts";
import { structureOf } from "../../../envs/core/schema.ts";
import { transitionsOf } from "../../../worldmodel/data/transitions.ts";
import { bareModel } from "../../../worldmodel/identify/estimator/model.ts";
import { smoothedSteps } from "../../../worldmodel/identify/estimator/smoothed-steps.ts";
import { force } from "../../support/equations.ts";
import { recordSpring, springPlugin } from "../../support/hidden-systems.ts";

describe("smoothing under equations that blow up", () => {
  it("keeps the readings", () => {
    const description = describePlugin(springPlugin({ sensor: 0.01 }));
    const steps = transitionsOf(recordSpring({ sensor: 0.01 }, { steps: 300 }), description);
    const recording = { structure: structureOf(description), steps, rows: [...steps.elapsed.keys()] };
    const bare = bareModel(recording, { method: "rk4", substeps: 4 });
    const terms = [...bare.equations.terms, force("v", ["^", "v", 3], 1e6)];
    const model = { ...bare, equations: { ...bare.equations, terms } };
    expect(smoothedSteps({ model, noise: new Map(), isNoisy: true }, recording).next).to.deep.equal(steps.next);
  });
});

import { expect } from "chai";
import fc from "fast-check";
import cartPole from "../../../envs/builtin/cartpole.ts";
import { divideUnits } from "../../../worldmodel/model/equations/units.ts";
import { coefficientsOf, fitDream, largestGap } from "../../support/models.ts";
import pendulum from "../../support/pendulum.mjs";

const between = (min, max) => fc.integer({ min: 100 * min, max: 100 * max }).map((value) => value / 100);
const constantsOf = (dream) => Object.fromEntries(dream.explain().constants.map((each) => [each.name, each]));

describe("discovering equations", () => {
  it("writes CartPole as a textbook does, from 50 random steps", async () => {
    const { equations, controls, warnings } = fitDream(cartPole, 50).explain();
    expect(equations.map(({ text }) => text.replace(/(\.\d{3})\d+/g, "$1"))).to.deep.equal([
      "x' = x_dot",
      "x_dot' = 9.090*u - 0.045*cos(theta)*theta_dot' + 0.045*theta_dot^2*sin(theta)",
      "theta' = theta_dot",
      "theta_dot' = 14.7*sin(theta) - 1.5*cos(theta)*x_dot'",
    ]);
    expect(equations.flatMap(({ terms }) => terms.map(({ unit }) => unit))).to.deep.equal([
      "",
      "m/s^2",
      "m",
      "m",
      "",
      "1/s^2",
      "1/m",
    ]);
    expect(controls).to.deep.equal([{ name: "u", meaning: "+1 for right, -1 for left" }]);
    expect(warnings).to.deep.equal([
      "The starts come from few episodes (2), and may cover less than the real ones do.",
    ]);
  });

  it("recovers any gravity and length within 1%, and needs no network for it", async () => {
    const physics = fc.record({
      gravity: between(1, 25),
      length: between(0.2, 2),
      masscart: between(0.5, 4),
      masspole: between(0.5, 10).map((mass) => mass / 10),
      force_mag: between(3, 30),
    });
    const property = fc.property(physics, fc.nat(), (settings, seed) => {
      const dream = fitDream(cartPole, 200, { seed, settings });
      const found = constantsOf(dream);
      const mass = settings.masscart + settings.masspole;
      const truth = {
        ...settings,
        force_over_total_mass: settings.force_mag / mass,
        pole_share_of_mass: settings.masspole / mass,
      };
      expect(found).to.have.keys("gravity", "length", "force_over_total_mass", "pole_share_of_mass");
      for (const { name, value } of Object.values(found)) expect(value / truth[name], name).to.be.closeTo(1, 0.01);
      expect(dream.model.residuals.filter(Boolean)).to.have.length(0);
    });
    fc.assert(property, { seed: 1, numRuns: 10 });
  });

  it("reads the constants off whichever form the equations take", () => {
    const violent = constantsOf(fitDream(cartPole, 200, { settings: { force_mag: 500 } }));
    expect(violent.force_over_total_mass.value).to.be.closeTo(500 / 1.1, 1);
    const weightless = constantsOf(fitDream(cartPole, 200, { settings: { masspole: 0 } }));
    expect(largestGap([weightless.gravity.value, weightless.length.value], [9.8, 0.5])).to.be.below(1e-4);
  });

  it("lets a scene variable into the equations", () => {
    const windy = {
      ...pendulum,
      describe: () => ({ ...pendulum.describe(), scene: [{ name: "wind", unit: "m/s" }], symmetries: undefined }),
      simulate(row, settings) {
        const { reset, step, draw } = pendulum.simulate(row, settings);
        return {
          draw,
          reset: () => [reset(), row.scene.fill(row.random.uniform(-1, 1))],
          step() {
            row.state[1] += 0.05 * 2 * row.scene[0];
            step();
          },
        };
      },
    };
    const { omega } = coefficientsOf(fitDream(windy, 600));
    expect(omega).to.have.keys("torque", "wind", "sin(theta)");
    expect(omega.wind).to.be.closeTo(2, 1e-4);
  });

  it("finds a continuous action's dead zone, and invents none where there is none", () => {
    const sticky = {
      ...pendulum,
      simulate(row, settings) {
        const { reset, step, draw } = pendulum.simulate(row, settings);
        return { reset, draw, step: () => void [Math.abs(row.action[0]) < 0.7 && row.action.fill(0), step()] };
      },
    };
    const settings = { jitter: 0.1 };
    const dream = fitDream(sticky, 1000, { settings });
    expect(coefficientsOf(dream).omega["level[torque]"]).to.be.closeTo(3, 0.02);
    expect(dream.model.controls.at(-1).threshold.at).to.equal(0.7);
    expect(fitDream(pendulum, 1000, { settings }).model.controls).to.have.length(1);
  });

  it("finds the same physics without the declared symmetries", async () => {
    const plain = { ...cartPole, describe: (options) => ({ ...cartPole.describe(options), symmetries: undefined }) };
    expect(constantsOf(fitDream(plain, 100)).gravity.value).to.be.closeTo(9.8, 1e-3);
  });

  it("says what too little data cannot identify, and does not guess it", async () => {
    const { constants, warnings } = fitDream(cartPole, 3).explain();
    expect(constants.map(({ name }) => name)).not.to.include("gravity");
    expect(warnings.join()).to.contain("gravity is not identified");
    expect(fitDream(cartPole, 1).explain().warnings).to.include("No equation depends on the action.");
  });

  it("finds a pendulum's sine, torque and integrator through the wrap of its angle", async () => {
    const dream = fitDream(pendulum, 300, { settings: { gravity: 4 } });
    const { theta, omega } = coefficientsOf(dream);
    expect(omega).to.have.keys("torque", "sin(theta)");
    expect(theta).to.deep.equal({ omega: 1 });
    expect(dream.model.members[0].integrator).to.deep.equal({ method: "semi-implicit", substeps: 1 });
    expect(largestGap([omega.torque, omega["sin(theta)"]], [3, 6])).to.be.below(1e-4);
  });

  it("gives standard errors of the right size under noise", async () => {
    const dream = fitDream(pendulum, 190, { settings: { jitter: 1 } });
    const sine = dream.explain().equations[1].terms.find(({ term }) => term === "sin(theta)");
    // Unit noise over 190 rows, in which the sine's root mean square is near 0.7.
    expect(sine.stderr).to.be.within(0.07, 0.2);
    expect(sine.value).to.be.closeTo(15, 3 * sine.stderr);
  });
});

describe("units", () => {
  it("divides units", () => {
    expect(divideUnits("kg*m/s^2", ["m/s", "m/s"])).to.equal("kg/m");
    expect(divideUnits("", ["step"])).to.equal("1/step");
  });
});

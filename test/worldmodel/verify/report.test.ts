import { expect } from "chai";
import { shippedDream } from "../../../benchmarks/shipped-play.ts";
import cartPole from "../../../envs/builtin/cartpole.ts";
import { Random } from "../../../numerics/random.ts";
import { loadAgent } from "../../../training/agent/agent-file.ts";
import { Dream } from "../../../worldmodel/runtime/dream.ts";
import { shippedModels } from "../../../worldmodel/shipped.ts";
import { assumptionsOf } from "../../../worldmodel/verify/assumptions.ts";
import { claimOf } from "../../../worldmodel/verify/default-claim.ts";
import { axesOf, squaredRadius } from "../../../worldmodel/verify/ellipsoid.ts";
import { failureChanceOf, tallyOf } from "../../../worldmodel/verify/failure-chance.ts";
import { loadInvariant } from "../../../worldmodel/verify/invariant-file.ts";
import { projectionOf, sliceOf } from "../../../worldmodel/verify/report/outlines.ts";
import { verificationReportOf } from "../../../worldmodel/verify/report/page.ts";
import { verify } from "../../../worldmodel/verify/verify.ts";

const headingsOf = (html) => [...html.matchAll(/<h2>(.*?)<\/h2>/g)].map(([, title]) => title);
const pathsOf = (html, look) => html.split(`<path class="${look}"`).length - 1;

describe("the report of verify", () => {
  let [dream, agent, claim, argument, assumptions] = [];
  const reportOf = (verification, own = dream) => {
    const html = verificationReportOf({
      dream: own,
      agent,
      seed: 0,
      verification: { reason: "So.", claim, ...verification },
    });
    expect(html).not.to.match(/NaN|Infinity|undefined|<script|https?:/);
    return html;
  };

  before(async () => {
    const folder = shippedModels().get(cartPole.id);
    [dream, { agent }, argument] = [await shippedDream(cartPole), await loadAgent(folder), await loadInvariant(folder)];
    [claim, assumptions] = [claimOf(dream), assumptionsOf(dream.model)];
  });

  it("shows a proof with its assumptions, and a slice and a projection in each plane", () => {
    const html = reportOf({ status: "proved", argument, assumptions });
    const [answer, ...rest] = headingsOf(html);
    expect(answer).to.match(/^Proved: .* for ever/);
    expect(rest).to.eql(["The claim", "What the proof rests on", "The proved set", "Sample runs"]);
    expect(pathsOf(html, "area real")).to.equal(2 * 6);
    expect(html).to.include("None fails.").and.include("credible range");
  });

  it("replays a counterexample", async () => {
    const narrow = { ...claim, safe: { theta: [-0.051, 0.051] }, steps: 100 };
    const { verification } = await verify(dream, agent, narrow, { seed: 0, threads: 1 });
    const { steps, state } = verification.counterexample;
    const html = reportOf(verification);
    expect(html).to.include(`In this run from it, theta is outside its safe range after ${steps} step`);
    expect(html).to.include(`<td>${state.theta}</td>`);
    expect(pathsOf(html, "line real")).to.equal(4 + 6);
  });

  it("draws open cells, and does not call the set that was tried proved", () => {
    const openCells = { count: 9, share: 0.01, cells: [claim.start, claim.start] };
    const html = reportOf({ status: "unknown", argument, assumptions, closedCells: 5, openCells });
    expect(headingsOf(html)).to.include("Where the proof stayed open").and.not.include("What the proof rests on");
    expect([pathsOf(html, "area dream"), pathsOf(html, "area real")]).to.eql([2 * 6, 0]);
    expect(html)
      .to.include("2 of them are drawn")
      .and.not.match(/proved set/i);
  });

  it("names a statistical bound as such", () => {
    const failureChance = failureChanceOf(20, tallyOf(new Array(100).fill({ steps: 20 })), null);
    const html = reportOf({ status: "unknown", failureChance });
    expect(headingsOf(html)[0]).to.equal("Not proved: there is only a statistical bound");
    expect(html).to.include("at most 3%").and.include("No real episode was played");
  });

  it("keeps a user's text as text", () => {
    const { spec, model, description } = dream;
    const named = new Dream(spec.id, { ...model, origin: { ...model.origin, env: "<b>mine</b>" } }, description);
    const html = reportOf({ status: "unknown", reason: "<b>why</b>" }, named);
    expect(html).to.include("&lt;b>mine").and.include("&lt;b>why").and.not.include("<b>");
  });

  it("outlines a slice on the ellipsoid's boundary, and a projection that reaches as far as it does", () => {
    const [{ ellipsoid }, random] = [argument, new Random(0)];
    for (const [x, y] of sliceOf(ellipsoid, [2, 1]))
      expect(squaredRadius(ellipsoid, ellipsoid.centre.with(2, x).with(1, y))).to.be.closeTo(1, 1e-9);
    const [axes, outline] = [axesOf(ellipsoid), projectionOf(ellipsoid, [1, 3])];
    for (let k = 0; k < 20; k++) {
      const [a, b] = [random.uniform(-1, 1), random.uniform(-1, 1)];
      const reach = Math.hypot(...axes[1].map((each, j) => a * each + b * axes[3][j]));
      const drawn = outline.map(([x, y]) => a * (x - ellipsoid.centre[1]) + b * (y - ellipsoid.centre[3]));
      expect(Math.max(...drawn) / reach).to.be.closeTo(1, 1e-3);
    }
  });
});

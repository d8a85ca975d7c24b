import { expect } from "chai";
import { evolve } from "../../numerics/evolution.ts";
import { Random } from "../../numerics/random.ts";
import { chanceOf, growTree, leavesOf, rankRows } from "../../numerics/tree.ts";
import { largestGap } from "../support/models.ts";

function grown(rule, rows = 2000) {
  const random = new Random(0);
  const columns = [0, 1, 2, 3].map(() => Float64Array.from({ length: rows }, () => random.random()));
  const happened = columns[0].map(
    (_, row) =>
      +rule(
        columns.map((column) => column[row]),
        random,
      ),
  );
  return growTree(columns, rankRows(columns), happened, 1);
}

describe("decision trees", () => {
  it("find a sharp rule, and no more", () => {
    const tree = grown(([, b, c]) => b > 0.7 && c < 0.2);
    const leaves = leavesOf(tree);
    expect(leaves.map(({ chance }) => chance).sort()).to.deep.equal([0, 0, 1]);
    const { bounds } = leaves.find(({ chance }) => chance === 1);
    expect(largestGap([bounds.get(1).low, bounds.get(2).high], [0.7, 0.2])).to.be.below(0.01);
    expect(
      chanceOf(
        tree,
        [0, 0.8, 0.1, 0].map((value) => () => value),
        0,
      ),
    ).to.equal(1);
  });

  it("leave pure chance as a chance", () => {
    expect(grown((_, random) => random.random() < 0.3).chance).to.be.closeTo(0.3, 0.03);
  });
});

describe("differential evolution", () => {
  it("finds the least of a function with kinks and false minima", () => {
    const [random, goal] = [new Random(0), [0.2, 0.9, 0.5]];
    const loss = (point) =>
      point.reduce((sum, x, i) => sum + Math.abs(x - goal[i]) - 0.1 * Math.cos(40 * (x - goal[i])), 0);
    const start = Array.from({ length: 30 }, () => Float64Array.from(goal, () => random.random()));
    expect(largestGap(evolve(loss, start, 100, random)[0].point, goal)).to.be.below(1e-3);
  });

  it("takes the same path when the loss stops at its limit", () => {
    const loss = (point) => point.reduce((sum, x) => sum + Math.abs(x - 0.3), 0);
    const stopping = (point, limit = Infinity) => Math.min(loss(point), limit + 1e-6);
    const [whole, stopped] = [loss, stopping].map((each) => {
      const random = new Random(0);
      const start = Array.from({ length: 10 }, () => Float64Array.of(random.random(), random.random()));
      return evolve(each, start, 20, random);
    });
    expect(stopped).to.deep.equal(whole);
  });
});

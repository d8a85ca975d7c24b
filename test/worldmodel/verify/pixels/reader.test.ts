import { expect } from "chai";
import { simulatorFrames } from "../../../../cli/verify-pixels.ts";
import cartPole from "../../../../envs/builtin/cartpole.ts";
import { pointEvaluator } from "../../../../numerics/bounds/tape.ts";
import { Random } from "../../../../numerics/random.ts";
import { FRAME_BYTES, WIDTH } from "../../../../worldmodel/perception/camera.ts";
import { framesIn } from "../../../../worldmodel/verify/pixels/fit-pipeline.ts";
import { fitFilters, fitReader } from "../../../../worldmodel/verify/pixels/fit-reader.ts";
import { PartDecoders } from "../../../../worldmodel/verify/pixels/frame-bounds.ts";
import { conformalMargin, coverageOf } from "../../../../worldmodel/verify/pixels/margin.ts";
import { poseIn } from "../../../../worldmodel/verify/pixels/poses.ts";
import {
  featureTape,
  headTape,
  momentsOf,
  poseReader,
  type ReaderWeights,
} from "../../../../worldmodel/verify/pixels/reader.ts";
import { ReaderBounds } from "../../../../worldmodel/verify/pixels/reader-bounds.ts";
import { boundReaderError } from "../../../../worldmodel/verify/pixels/reader-error.ts";
import { shippedDream } from "../../../support/frames.ts";

const BOX = [
  [-1, 1],
  [-0.2, 0.2],
];

describe("image moments", () => {
  const pooling = { filters: [[1, 0, 0]], threshold: 0.25, order: 3 };
  const featuresOf = (moments) => [...pointEvaluator(featureTape(pooling))(moments)];

  it("are the centroid and central moments of the weights past the threshold, about any origin", () => {
    const frame = new Float64Array(FRAME_BYTES);
    frame[3 * (5 * WIDTH + 10)] = 1;
    frame[3 * (9 * WIDTH + 10)] = 0.5;
    frame[0] = 0.2;
    // Three quarters lie one row above the centroid, and a quarter three rows below it.
    const expected = [1, 10, 6, 3, 6, 0, 0, 0, 0, 0];
    expect(featuresOf(momentsOf(frame, new Float64Array(FRAME_BYTES), pooling))).to.deep.equal(expected);
    expect(featuresOf([9, 5, 1, 1, 4, 16, 1, 1, 4, 1, 1, 1])).to.deep.equal(expected);
  });
});

describe("the pose reader", () => {
  let decoders: PartDecoders;
  let weights: ReaderWeights;
  let read: (frame: Float64Array) => number[];
  const realFrames = (count, random) => [
    ...framesIn(simulatorFrames(cartPole), { start: Array(4).fill([0, 0]) }, [0, 2], { box: BOX, count }, random),
  ];
  const errorsAt = (pose) => read(decoders.draw(pose)).map((reading, k) => Math.abs(reading - pose[k]));

  before(async () => {
    const random = new Random(0);
    decoders = new PartDecoders((await shippedDream(cartPole)).model.perception.networks.decoder);
    weights = fitReader(decoders, fitFilters(decoders, BOX, random), BOX, realFrames(60, random), random);
    read = poseReader(weights, decoders.backdrop);
  });

  it("is within a cell's bound at every sampled pose, and that bound closes in on a small cell", () => {
    const [random, bounds] = [new Random(1), new ReaderBounds(decoders, weights)];
    for (let trial = 0; trial < 150; trial++) {
      const half = 10 ** -(2 + (trial % 5));
      const cell = poseIn(BOX, random).map((value) => [value - half * random.random(), value + half * random.random()]);
      const bound = bounds.errorOver(cell);
      for (const pose of [poseIn(cell, random), ...[0, 1].map(() => cell.map((ends) => ends[random.integer(0, 2)]))]) {
        for (const [k, error] of errorsAt(pose).entries()) {
          expect(error).to.be.at.most(bound[k]);
          if (half < 2e-6) expect(bound[k] - error).to.be.below(1e-4);
        }
      }
    }
  });

  it("has a bound over a box that no sample exceeds, and that the worst one nearly meets", () => {
    const [random, box] = [
      new Random(2),
      [
        [0, 0.02],
        [0, 0.05],
      ],
    ];
    const { bound, sampled } = boundReaderError(decoders, weights, box, random, { settings: { samples: 100 } });
    const errors = Array.from({ length: 300 }, () => errorsAt(poseIn(box, random)));
    for (const k of [0, 1]) {
      expect(Math.max(...errors.map((each) => each[k]))).to.be.at.most(bound[k]);
      expect(bound[k])
        .to.be.within(sampled[k], sampled[k] + 0.0015)
        .and.below(0.006);
    }
  });

  it("has no bound where a part leaves the frame, or the cells run out", () => {
    const boundOver = (box, settings) => boundReaderError(decoders, weights, box, new Random(3), { settings }).bound;
    expect(
      boundOver(
        [
          [2.9, 3],
          [0, 0.01],
        ],
        { samples: 0 },
      ),
    ).to.deep.equal([Infinity, Infinity]);
    expect(boundOver(BOX, { samples: 10, mostCells: 50 })).to.deep.equal([Infinity, Infinity]);
  });

  it("gets a margin that covers the real frames, and grows with their distortion", () => {
    const frames = realFrames(100, new Random(4));
    const { sizes } = conformalMargin(decoders, weights, frames);
    expect(Math.max(...sizes)).to.be.below(0.008);
    const shifted = frames.with(7, { ...frames[7], pose: [frames[7].pose[0] + 0.04, frames[7].pose[1]] });
    expect(conformalMargin(decoders, weights, shifted).sizes[0]).to.be.within(0.04, 0.05);

    expect(() => conformalMargin(decoders, weights, frames.slice(1))).to.throw(
      "at least 100 of them, and there are 99",
    );
    const blank = frames.with(0, { ...frames[0], frame: new Uint8Array(FRAME_BYTES).fill(255) });
    expect(() => conformalMargin(decoders, weights, blank)).to.throw("cannot be told from the backdrop");
  });

  it("refuses weights of the wrong shape", () => {
    expect(() => headTape({ ...weights, order: 2 })).to.throw("do not fit its filters, order and degree");
  });
});

describe("a conformal margin's coverage", () => {
  it("is missed no more often than its confidence allows", () => {
    const [random, trials] = [new Random(5), 2000];
    const greatest = () => Math.max(...Array.from({ length: 100 }, () => random.random()));
    const missed = (variables) =>
      Array.from({ length: trials }, () => Array.from({ length: variables }, greatest).reduce((a, b) => a * b)).filter(
        (covered) => covered < coverageOf(100, variables, 0.95),
      ).length;
    expect(missed(1) / trials).to.be.closeTo(0.05, 0.015);
    expect(missed(3) / trials).to.be.below(0.05);
  });
});

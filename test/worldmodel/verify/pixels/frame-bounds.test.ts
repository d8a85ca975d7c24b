import { expect } from "chai";
import cartPole from "../../../../envs/builtin/cartpole.ts";
import lander from "../../../../envs/builtin/lander/index.ts";
import { describe as describePlugin } from "../../../../envs/core/real.ts";
import { CENTRE, FIRST_SYMBOL, REMAINDER } from "../../../../numerics/bounds/affine.ts";
import { Random } from "../../../../numerics/random.ts";
import { Camera, HEIGHT, WIDTH } from "../../../../worldmodel/perception/camera.ts";
import { Decoder } from "../../../../worldmodel/perception/decoder/decoder.ts";
import { PartDecoders } from "../../../../worldmodel/verify/pixels/frame-bounds.ts";
import { inFrame, posePlaces } from "../../../../worldmodel/verify/pixels/poses.ts";

const CARTPOLE = describePlugin(cartPole);
const [RGB, MIXED] = [
  [
    [1, 0, 0],
    [0, 1, 0],
    [0, 0, 1],
  ],
  [[6, -8, 1.5]],
];

const cameraOf = (parts) => new Camera({ ...CARTPOLE, view: { left: -2.4, bottom: -1.6, width: 4.8, parts } });

/** Translucent images of noise, which jump at their edges. Three move in different ways, between two fixed ones. */
function noisyDecoders(random) {
  const camera = cameraOf([
    { name: "behind" },
    { name: "sliding", x: "x" },
    { name: "free", x: "x", y: "x_dot", angle: "theta", clockwise: true },
    { name: "rolling", x: "theta", y: 0.1, angle: "theta" },
    { name: "before" },
  ]);
  const fixed = { left: 52, bottom: 36, density: 1, columns: 14, rows: 6 };
  const moving = () => ({
    left: random.uniform(-5, 1),
    bottom: random.uniform(-5, 1),
    density: random.uniform(0.5, 2.5),
    columns: random.integer(2, 10),
    rows: random.integer(2, 10),
  });
  const decoder = new Decoder(camera, [fixed, moving(), moving(), moving(), fixed]);
  decoder.parameters.set(decoder.parameters.map(() => random.random()));
  return new PartDecoders(decoder);
}

/** How far the frames at some poses of the cell lie outside the bound, and the widest remainder. */
function measure(decoders, filters, { count, pixels, forms }, cell, random) {
  const stride = FIRST_SYMBOL + cell.length;
  const listed = new Int32Array(WIDTH * HEIGHT).fill(-1);
  for (let n = 0; n < count; n++) listed[pixels[n]] = n;
  let [outside, remainders] = [-Infinity, 0];
  for (let sample = 0; sample < 6; sample++) {
    const symbols = cell.map(() => (sample < 3 ? 2 * random.integer(0, 2) - 1 : random.uniform(-1, 1)));
    const frame = decoders.draw(cell.map(([low, high], k) => (low + high) / 2 + ((high - low) / 2) * symbols[k]));
    for (let pixel = 0; pixel < listed.length; pixel++) {
      for (let f = 0; f < filters.length; f++) {
        let miss = 0;
        for (let c = 0; c < 3; c++) miss += filters[f][c] * (frame[3 * pixel + c] - decoders.backdrop[3 * pixel + c]);
        const at = (listed[pixel] * filters.length + f) * stride;
        if (at >= 0)
          miss -= symbols.reduce((total, each, k) => total + each * forms[at + FIRST_SYMBOL + k], forms[at + CENTRE]);
        outside = Math.max(outside, Math.abs(miss) - (at >= 0 ? forms[at + REMAINDER] : 0));
        if (at >= 0) remainders += forms[at + REMAINDER];
      }
    }
  }
  return { outside, remainders };
}

describe("bounds on a decoded frame", () => {
  it("hold every pixel at every sampled pose, for cells from a point to most of the frame", () => {
    const random = new Random(0);
    for (let trial = 0; trial < 8; trial++) {
      const decoders = noisyDecoders(random);
      const filters = trial % 2 === 0 ? RGB : MIXED;
      const boundOver = decoders.bounds(filters);
      for (const size of [0, 1e-4, 1e-3, 0.003, 0.01, 0.03, 0.1, 1]) {
        const reach = trial === 7 ? 2.5 : 0.3;
        const cell = [reach, 0.2, trial < 4 ? 0.3 : 3].map((most) => {
          const [middle, half] = [random.uniform(-most, most), size * random.random()];
          return [middle - half, middle + half];
        });
        expect(measure(decoders, filters, boundOver(cell), cell, random).outside, `${cell}`).to.be.at.most(0);
        // The sliding part's bound is now reused.
        const turned = cell.with(2, [cell[2][0] + 0.1, cell[2][1] + 0.1]);
        expect(measure(decoders, filters, boundOver(turned), turned, random).outside).to.be.at.most(0);
      }
    }
  });

  it("are exact at one pose, but for rounding", () => {
    const random = new Random(1);
    const decoders = noisyDecoders(random);
    const cell = [0.013, 0.021, 0.4].map((value) => [value, value]);
    const bound = decoders.bounds(RGB)(cell);
    expect(bound.count).to.be.above(10);
    expect(measure(decoders, RGB, bound, cell, random).remainders).to.be.below(1e-4);
  });
});

describe("the poses of a view", () => {
  const camera = new Camera(CARTPOLE);
  const EVERY = [-Infinity, Infinity];

  it("are the variables that place its parts", () => {
    expect(posePlaces(camera)).to.deep.equal([0, 2]);
    expect(() => posePlaces(cameraOf([{ name: "still" }]))).to.throw("no variable places a part");
    expect(() => posePlaces(new Camera(describePlugin(lander)))).to.throw("needs a fixed scene");
  });

  it("keep the pivots, or the whole images, in the frame", () => {
    const [pivots, turn] = inFrame(camera, [EVERY, EVERY]);
    expect(pivots[1]).to.be.closeTo(2.4, 1e-12);
    expect(turn).to.deep.equal([-Math.PI, Math.PI]);

    // A rod of 1 m that leans right by up to 30 degrees, on a point.
    const dot = { left: 0, bottom: 0, density: 1000, columns: 2, rows: 2 };
    const rod = { ...dot, density: 1, rows: 26 };
    const [[low, high]] = inFrame(camera, [EVERY, [0, Math.PI / 6]], [dot, dot, rod]);
    expect(low).to.be.closeTo(-2.4, 1e-9);
    expect(high).to.be.closeTo(2.4 - 0.5 - Math.cos(Math.PI / 6) / 25, 1e-9);
    expect(() => inFrame(camera, [[3, 4], EVERY])).to.throw("at no safe value of x");
  });
});

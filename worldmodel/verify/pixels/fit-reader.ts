/** Fits the pose reader by least squares, one layer after another. */
import { pointEvaluator } from "../../../numerics/bounds/tape.ts";
import { leastSquares } from "../../../numerics/least-squares.ts";
import type { Random } from "../../../numerics/random.ts";
import { eachPixel } from "../../perception/decoder/decoder.ts";
import type { BoundedDecoder, Filter, PartDecoders } from "./frame-bounds.ts";
import type { RealFrame } from "./margin.ts";
import { type PoseBox, poseIn } from "./poses.ts";
import { exponentsOf, featureTape, headTape, levelsOf, momentsOf, type Pooling, type ReaderWeights } from "./reader.ts";
import { READER } from "./settings.ts";

type Row = readonly [inputs: readonly number[], targets: readonly number[]];

/** [targets, inputs] */
function regress(rows: readonly Row[]): number[][] {
  const columns = rows[0][0].map((_, i) => Float64Array.from(rows, ([inputs]) => inputs[i]));
  return rows[0][1].map((_, j) => {
    const target = Float64Array.from(rows, ([, targets]) => targets[j]);
    return [...leastSquares(columns, target).coefficients];
  });
}

/** For each moving part, the filter that best gives the share of a pixel in which that part shows. */
export function fitFilters(parts: PartDecoders, box: PoseBox, random: Random): Filter[] {
  const { layers } = parts.decoder;
  const rows: Row[] = [];
  for (let i = 0; i < READER.filterFrames; i++) {
    const frame = parts.draw(poseIn(box, random));
    for (const around of parts.moving) {
      eachPixel("small", around.box(), (x, y, pixel) => {
        const opacities = layers.map((layer) => (layer.look(x, y) ? layer.colour[3] : 0));
        const shown = (at: number): number =>
          opacities.slice(at + 1).reduce((rest, over) => rest * (1 - over), opacities[at]);
        const colour = [0, 1, 2].map((c) => frame[3 * pixel + c] - parts.backdrop[3 * pixel + c]);
        rows.push([
          colour.map((level) => level + READER.filterNoise * random.gaussian()),
          parts.moving.map((layer) => shown(layers.indexOf(layer))),
        ]);
      });
    }
  }
  if (rows.length === 0) throw new Error("no moving part lies in the frame");
  return regress(rows);
}

/** A decoded frame's moments under each pooling, and those of another frame that should be read alike. */
interface Pair {
  readonly pose: readonly number[];
  readonly decoded: readonly number[][];
  readonly other: readonly number[][];
}

/**
 * The head learns the pose from decoded frames. It also learns to read a decoded frame like the same frame with noise, and like the
 * real frame of its pose, so that it does not lean on the decoder's own faults. `at` is the pooling's place in each pair.
 */
function fitHead(pooling: Pooling, at: number, noisy: readonly Pair[], real: readonly Pair[]): ReaderWeights {
  const evaluate = pointEvaluator(featureTape(pooling));
  const featuresOf = (moments: readonly number[][]): number[] => [...evaluate(moments[at])];
  const alike = ({ pose, decoded, other }: Pair, weight: number): Row => {
    const theirs = featuresOf(other);
    return [featuresOf(decoded).map((value, i) => weight * (value - theirs[i])), pose.map(() => 0)];
  };
  const rows = noisy.map(({ pose, decoded }): Row => [featuresOf(decoded), pose]);
  // In all, the real frames weigh as much as the decoded ones.
  const weight = Math.sqrt(noisy.length / real.length);
  const linear = regress([...rows, ...noisy.map((pair) => alike(pair, 1)), ...real.map((pair) => alike(pair, weight))]);

  const exponents = exponentsOf(linear.length, READER.degree);
  const polynomial = regress(
    rows.map(([features, pose]) => {
      const estimate = linear.map((row) => row.reduce((total, each, i) => total + each * features[i], 0));
      return [exponents.map((powers) => powers.reduce((total, n, i) => total * estimate[i] ** n, 1)), pose];
    }),
  );
  return { ...pooling, degree: READER.degree, linear, polynomial };
}

/** Of the heads for each threshold, it keeps the one whose worst errors on its training frames move the parts least. */
export function fitReader(
  decoder: BoundedDecoder,
  filters: readonly Filter[],
  box: PoseBox,
  realFrames: readonly RealFrame[],
  random: Random,
): ReaderWeights {
  const poolings = READER.thresholds.map((threshold) => ({
    filters: filters.map((filter) => [...filter]),
    threshold,
    order: READER.order,
  }));
  const pairOf = (pose: readonly number[], other: (decoded: Float64Array) => Float64Array): Pair => {
    const pooled = (frame: Float64Array): number[][] =>
      poolings.map((each) => momentsOf(frame, decoder.backdrop, each));
    const frame = decoder.draw(pose);
    return { pose, decoded: pooled(frame), other: pooled(other(frame)) };
  };
  const withNoise = (frame: Float64Array): Float64Array => {
    for (let at = 0; at < frame.length; at++)
      if (frame[at] !== decoder.backdrop[at]) frame[at] += READER.pixelNoise * random.gaussian();
    return frame;
  };
  const noisy = Array.from({ length: READER.frames }, () => pairOf(poseIn(box, random), withNoise));
  const real = realFrames.map(({ pose, frame }) => pairOf(pose, () => levelsOf(frame)));

  const candidates = poolings.map((pooling, at) => {
    const weights = fitHead(pooling, at, noisy, real);
    const head = pointEvaluator(headTape(weights));
    const losses = decoder.pixelsPerUnit.map((pixels, k) => {
      const errors = noisy.map(({ pose, decoded }) => Math.abs(head(decoded[at])[k] - pose[k]));
      const scores = real.map(({ decoded, other }) => Math.abs(head(decoded[at])[k] - head(other[at])[k]));
      return pixels * (Math.max(...errors) + Math.max(0, ...scores));
    });
    return { weights, loss: losses.reduce((a, b) => a + b) };
  });
  const readable = candidates.filter(({ loss }) => Number.isFinite(loss));
  if (readable.length === 0)
    throw new Error("in some frames, a moving part cannot be told from the backdrop by its colour");
  return readable.reduce((best, each) => (each.loss < best.loss ? each : best)).weights;
}

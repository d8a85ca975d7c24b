/**
 * Searches for an invariant ellipsoid, by proximal steps on a soft maximum of the next squared radius. Particles climb towards
 * the states at which that is worst. Each update is made in the ellipsoid's own coordinates, so the units do not matter:
 * matrix ← (I + S) matrix, and centre ← centre + axes × d.
 */
import { addScaled, dot } from "../../../numerics/least-squares.ts";
import { type Linear, minimaxStep } from "../../../numerics/minimax.ts";
import type { Random } from "../../../numerics/random.ts";
import { cornersOf, middleOf } from "../claim.ts";
import { axesOf, type Ellipsoid } from "../ellipsoid.ts";
import type { Loop } from "../loop.ts";
import { VERIFY } from "../settings.ts";
import { type Particle, Particles, placeIn, type Scorer, slopesOf } from "./particles.ts";

const SETTINGS = VERIFY.ellipsoid;

/** Where a variable has no limit and one start value, its first half-width is this many SI units. */
const UNIT = 1;

/** It lies along the axes, about halfway between the start box and the limits on a logarithmic scale. */
function firstEllipsoid({ start, limits }: Loop): Ellipsoid {
  const centre = start.map(middleOf);
  const halfWidths = centre.map((middle, i) => {
    const least = Math.sqrt(centre.length) * (start[i][1] - middle);
    const room = Math.min(limits[i][1] - middle, middle - limits[i][0]);
    const most = Number.isFinite(room) ? room : 100 * least || UNIT;
    return Math.sqrt(Math.max(least, most / 100) * most) || UNIT;
  });
  return { centre, matrix: halfWidths.map((half, i) => halfWidths.map((_, j) => (i === j ? 1 / half : 0))) };
}

/** The gradient in S and d of `first`ᵀ S `first` × `ofShape` + d · `first` × `ofCentre`. S is symmetric, and has its lower triangle listed. */
function gradientOf(first: readonly number[], ofShape: number, ofCentre: number): Float64Array {
  const n = first.length;
  const gradient = new Float64Array((n * (n + 3)) / 2);
  for (let i = 0, at = n; i < n; i++) {
    gradient[i] = ofCentre * first[i];
    for (let j = 0; j <= i; j++) gradient[at++] = (i === j ? 1 : Math.SQRT2) * ofShape * first[i] * first[j];
  }
  return gradient;
}

/** That of `weight` times the squared radius of a fixed state, which is `z` in the ellipsoid's coordinates. */
const radiusGradient = (z: readonly number[], weight: number): Float64Array => gradientOf(z, 2 * weight, -2 * weight);

function moved(ellipsoid: Ellipsoid, step: Float64Array): Ellipsoid {
  const { centre, matrix } = ellipsoid;
  const [axes, n] = [axesOf(ellipsoid), centre.length];
  const shape = (i: number, j: number): number =>
    i < j ? shape(j, i) : step[n + (i * (i + 1)) / 2 + j] / (i === j ? 1 : Math.SQRT2);
  return {
    centre: centre.map((value, i) => axes[i].reduce((sum, weight, k) => sum + weight * step[k], value)),
    matrix: matrix.map((row, i) =>
      row.map((value, j) => matrix.reduce((sum, other, k) => sum + shape(i, k) * other[j], value)),
    ),
  };
}

export class EllipsoidFit {
  ellipsoid: Ellipsoid;
  readonly particles: Particles;
  private readonly loop: Loop;

  constructor(loop: Loop, random: Random, ellipsoid = firstEllipsoid(loop)) {
    this.ellipsoid = ellipsoid;
    this.particles = new Particles(loop.names.length, random);
    this.loop = loop;
  }

  /** Returns the worst squared radius that a state of the final ellipsoid comes back to. It begins `from` of the way along its schedule. */
  run(scorer: Scorer, from = 0, onProgress?: (done: number) => void): number {
    const climb = (generations: number): Particle[] => {
      for (let k = 1; k < generations; k++) this.particles.climb(this.ellipsoid, scorer);
      return this.particles.climb(this.ellipsoid, scorer);
    };
    for (let iteration = Math.floor(from * SETTINGS.iterations); iteration < SETTINGS.iterations; iteration++) {
      const ranked = climb(SETTINGS.generations).filter(({ score }) => score < Infinity);
      if (ranked.length === 0) return Infinity;
      this.update(ranked, slopesOf(this.ellipsoid, scorer, ranked), iteration / SETTINGS.iterations);
      onProgress?.(iteration / SETTINGS.iterations);
    }
    return climb(SETTINGS.lastGenerations)[0].score;
  }

  private update(ranked: readonly Particle[], slopes: readonly number[], done: number): void {
    const along = ([first, last]: readonly [number, number]): number => first * (last / first) ** done;
    const n = this.ellipsoid.centre.length;
    // By the envelope theorem, a maximum over the ellipsoid has the gradient of |z'|² - λ|z|², where λ is the slope of one against the other.
    const functions = ranked.map(({ z, ends, score }, k): Linear => {
      const gradient = radiusGradient(z, -slopes[k] / score);
      for (const end of ends) addScaled(gradient, 1, radiusGradient(end.z, end.weight / score));
      return { value: Math.log(score), gradient };
    });
    const level = { value: Math.log(SETTINGS.aim), gradient: radiusGradient(ranked[0].z, 0) };
    const tilt = level.gradient.slice();
    for (let i = 0; i < n && ranked[0].score < SETTINGS.aim; i++) tilt[n + (i * (i + 3)) / 2] = SETTINGS.growth;
    const step = minimaxStep({
      functions: [...functions, level].filter(({ value, gradient }) =>
        Number.isFinite(value + dot(gradient, gradient)),
      ),
      temperature: along(SETTINGS.temperature),
      constraints: this.constraints(),
      penalty: SETTINGS.penalty,
      tilt,
      stiffness: along(SETTINGS.stiffness),
    });
    const shortening = Math.min(SETTINGS.longestStep / Math.hypot(...step), 1);
    this.ellipsoid = moved(
      this.ellipsoid,
      step.map((value) => shortening * value),
    );
  }

  /** The start box must lie well within the ellipsoid, and the ellipsoid within the limits. */
  private constraints(): Linear[] {
    const { ellipsoid, loop } = this;
    const corners = cornersOf(loop.start).map((corner): Linear => {
      const z: number[] = [];
      const squares = placeIn(ellipsoid, Float64Array.from(corner), 0, z);
      return { value: squares / SETTINGS.start - 1, gradient: radiusGradient(z, 1 / SETTINGS.start) };
    });
    const limits = axesOf(ellipsoid).flatMap((axis, i) =>
      loop.limits[i].flatMap((limit, side): Linear[] => {
        const [half, outward] = [Math.hypot(...axis), 2 * side - 1];
        const beyond = (half + SETTINGS.limit * outward * (ellipsoid.centre[i] - limit)) / half;
        const gradient = gradientOf(axis, -1 / half ** 2, (SETTINGS.limit * outward) / half);
        return Number.isFinite(limit) ? [{ value: beyond, gradient }] : [];
      }),
    );
    return [...corners, ...limits];
  }
}

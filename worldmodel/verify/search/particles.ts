/** Points of an ellipsoid that climb, by random mutation, towards the states from which the loop ends farthest out. */
import type { Random } from "../../../numerics/random.ts";
import { axesOf, type Ellipsoid } from "../ellipsoid.ts";
import { VERIFY } from "../settings.ts";

const SETTINGS = VERIFY.ellipsoid;

/** The least and the greatest size of a mutation, in radii. */
const MUTATION = [0.003, 0.5];
/** A slope is measured over this share of the radius. */
const NUDGE = 1e-4;

export interface Point {
  /** In the ellipsoid's coordinates. */
  readonly z: readonly number[];
  /** Each is 1 or -1, and sets an error at one of its ends. */
  readonly signs: readonly number[];
}

export interface Particle extends Point {
  /** The squared radius that it comes back to. */
  readonly score: number;
  /** The states whose squared radii make that up, in the ellipsoid's coordinates, and how much each counts. */
  readonly ends: readonly { readonly z: readonly number[]; readonly weight: number }[];
  /** Its `actionSymbols` in each step. */
  readonly actions: readonly Float64Array[];
}

export interface Scorer {
  /** How many each point has. */
  readonly signs: number;
  /** With `held`, the points lie right next to those particles, and take their discrete actions. */
  score(ellipsoid: Ellipsoid, points: readonly Point[], held?: readonly Particle[]): Particle[];
}

export function statesAt(ellipsoid: Ellipsoid, points: readonly Pick<Point, "z">[]): Float64Array {
  const [axes, n] = [axesOf(ellipsoid), ellipsoid.centre.length];
  const states = new Float64Array(points.length * n);
  for (let at = 0; at < states.length; at++) {
    const [i, { z }] = [at % n, points[Math.floor(at / n)]];
    states[at] = ellipsoid.centre[i];
    for (let k = 0; k < n; k++) states[at] += axes[i][k] * z[k];
  }
  return states;
}

/** Writes row `row` of `states` in the ellipsoid's coordinates, and returns its squared radius. */
export function placeIn({ centre, matrix }: Ellipsoid, states: Float64Array, row: number, z: number[]): number {
  const n = centre.length;
  let squares = 0;
  for (let i = 0; i < n; i++) {
    z[i] = 0;
    for (let j = 0; j < n; j++) z[i] += matrix[i][j] * (states[row * n + j] - centre[j]);
    squares += z[i] * z[i];
  }
  return squares;
}

function withLength(z: readonly number[], wanted: (length: number) => number): number[] {
  const length = Math.sqrt(z.reduce((sum, value) => sum + value * value, 0));
  const factor = wanted(length) / length;
  return z.map((value) => value * factor);
}

export class Particles {
  private readonly variables: number;
  private readonly random: Random;
  private population: Point[] = [];

  constructor(variables: number, random: Random) {
    this.variables = variables;
    this.random = random;
  }

  /** Half of these lie on the surface, and the rest are uniform in the ball. */
  draw(): Point {
    const { random, variables } = this;
    const radius = Math.min(2 * random.random(), 1) ** (1 / variables);
    return {
      z: withLength(
        Array.from({ length: variables }, () => random.gaussian()),
        () => radius,
      ),
      signs: [],
    };
  }

  /** Puts states that are known to be bad in place of the last particles. */
  add(ellipsoid: Ellipsoid, states: readonly (readonly number[])[]): void {
    const added = states.map((state) => {
      const z: number[] = [];
      placeIn(ellipsoid, Float64Array.from(state), 0, z);
      return { z: withLength(z, (length) => Math.min(length, 1)), signs: [] };
    });
    this.population = [...added, ...this.population];
  }

  /** One generation. It returns the particles, the worst first. */
  climb(ellipsoid: Ellipsoid, scorer: Scorer): Particle[] {
    const { random } = this;
    const kept = this.population.slice(0, Math.round((1 - SETTINGS.renewed) * SETTINGS.particles));
    const signed = (signs: readonly number[], flips: number): number[] =>
      Array.from({ length: scorer.signs }, (_, k) =>
        k < signs.length && random.random() >= flips ? signs[k] : Math.sign(random.gaussian()),
      );
    const parents = Array.from({ length: SETTINGS.particles }, (_, i) => kept[i] ?? this.draw()).map(
      ({ z, signs }) => ({ z, signs: signed(signs, 0) }),
    );
    const children = parents.map(({ z, signs }) => {
      const size = MUTATION[0] * (MUTATION[1] / MUTATION[0]) ** random.random();
      // The worst states mostly lie on the surface, so a mutation leans outward.
      const moved = z.map((value) => value * (1 + size / 2) + size * random.gaussian());
      return { z: withLength(moved, (length) => Math.min(length, 1)), signs: signed(signs, size) };
    });
    const scored = scorer.score(ellipsoid, [...parents, ...children]);
    const ranked = parents
      .map((_, i) => (scored[parents.length + i].score > scored[i].score ? scored[parents.length + i] : scored[i]))
      .sort((a, b) => b.score - a.score);
    this.population = ranked;
    return ranked;
  }
}

/** For each particle: how fast its score grows with its own squared radius. */
export function slopesOf(ellipsoid: Ellipsoid, scorer: Scorer, particles: readonly Particle[]): number[] {
  const nudged = particles.map(({ z, signs }) => ({ z: z.map((value) => value * (1 - NUDGE)), signs }));
  const scored = scorer.score(ellipsoid, nudged, particles);
  return particles.map(({ score, z }, i) => {
    const squares = z.reduce((sum, value) => sum + value * value, 0);
    return Math.max((score - scored[i].score) / (2 * NUDGE * squares), 0);
  });
}

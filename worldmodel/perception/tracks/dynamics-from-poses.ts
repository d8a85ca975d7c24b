/**
 * Fits the smooth dynamics where no rate was labelled. It alternates two steps: the equations are identified from the
 * poses, and the poses are Kalman-smoothed under the equations, which gives the rates and the process noise.
 */
import type { Structure } from "../../../envs/core/description.ts";
import { deviation } from "../../../numerics/moments.ts";
import type { Random } from "../../../numerics/random.ts";
import { pickRows } from "../../../numerics/rows.ts";
import { concatenate, mapTransitions, pickTransitions, type Transitions } from "../../data/transitions.ts";
import { type Discovery, discover } from "../../identify/equations/discover.ts";
import { withThresholds } from "../../identify/equations/thresholds.ts";
import { fitNoise } from "../../identify/fit-noise.ts";
import { Geometry } from "../../model/contact/geometry.ts";
import { type Control, controlsFor } from "../../model/equations/controls.ts";
import { FeatureLibrary } from "../../model/equations/feature-library.ts";
import { type Equations, Motion } from "../../model/equations/motion.ts";
import { type Noise, noiseSpread } from "../../model/noise.ts";
import type { SmoothDynamics } from "../../model/smooth-dynamics.ts";
import { fromOneStepMaps } from "../../model/version1.ts";
import { type Gains, PoseDesignMatrix } from "./pose-design-matrix.ts";
import { smooth } from "./smoother.ts";
import type { Trajectories } from "./trajectories.ts";

/** The steps in a segment of free motion in view. Two frames go to finding its start. */
const [SHORTEST, LONGEST] = [4, 100];
/** Poses say less of an action than rates do, so its thresholds take more rows to find. */
const THRESHOLD_ROWS = 8000;
const [NOISE_PASSES, CONTACT_PASSES] = [5, 4];
/** No step is taken to be quieter than this share of the noise over all steps. */
const QUIETEST = 0.05;

/** A run of steps in one clip. */
interface Segment {
  readonly clip: number;
  readonly first: number;
  readonly length: number;
}

class PoseFit {
  private readonly structure: Structure;
  private readonly paths: Trajectories;
  /** For each clip, the row of its first step among all the steps. */
  private readonly offsets: number[] = [0];
  /** For each step: whether it begins or ends near the ground. */
  private readonly near: Uint8Array;
  readonly segments: Segment[] = [];
  /** The rows of the segments' steps. */
  private readonly free: number[] = [];

  constructor(structure: Structure, paths: Trajectories) {
    this.structure = structure;
    this.paths = paths;
    for (const { length } of paths.clips) this.offsets.push(this.offsets[this.offsets.length - 1] + length - 1);
    const { rows, state, next, scene } = this.steps(false);
    const [geometry, width] = [Geometry.of(structure), paths.camera.layout.stateWidth];
    const nearness = geometry?.nearness();
    const isNear = (states: Float64Array, row: number): boolean =>
      !!geometry &&
      !!nearness &&
      geometry.measure(states, row * width, scene, (row * scene.length) / rows, nearness).count > 0;
    this.near = Uint8Array.from({ length: rows }, (_, row) => +(isNear(state, row) || isNear(next, row)));

    for (const [clip, seen] of paths.seen.entries()) {
      for (let first = 0, t = 0; t < seen.length; t++) {
        const isFree = seen[t] && seen[t + 1] && !this.near[this.offsets[clip] + t];
        if (isFree && t - first < LONGEST) continue;
        if (t - first >= SHORTEST) this.segments.push({ clip, first, length: t - first });
        first = isFree ? t : t + 1;
      }
    }
    for (const { clip, first, length } of this.segments) {
      for (let t = first; t < first + length; t++) this.free.push(this.offsets[clip] + t);
    }
  }

  /** Every step of every clip, as the trajectories now stand. */
  steps(causal: boolean): Transitions {
    const { clips, scenes, camera } = this.paths;
    const { stateWidth, actionWidth } = camera.layout;
    const parts = clips.map(({ episode, first, length }, i): Partial<Transitions> => {
      const states = this.paths.statesOf(i, causal);
      return {
        state: states.subarray(0, -stateWidth),
        next: states.subarray(stateWidth),
        action: episode.actions.subarray(first * actionWidth, (first + length - 1) * actionWidth),
        scene: concatenate(new Array(length - 1).fill(scenes[i])),
      };
    });
    return mapTransitions(this.offsets[clips.length], (field) =>
      concatenate(parts.map((part, i) => part[field] ?? new Float64Array(clips[i].length - 1))),
    );
  }

  /** The factors are estimated from earlier frames alone, or they would hold the noise that they are meant to be blind to. */
  design(controls: readonly Control[], lead: number, earlier?: Equations): PoseDesignMatrix {
    const { paths, segments } = this;
    const { stateWidth, dt } = paths.camera.layout;
    const transitions = pickTransitions(this.steps(true), this.free);
    transitions.next.set(transitions.state);
    const gains: Gains[] = [];
    for (const trajectory of paths.all) {
      const { rate, byClip } = trajectory;
      const problems = byClip.map((series) => paths.problemOf(trajectory, series));
      let at = 0;
      const tracks = segments.map(({ clip, first, length }) => {
        const { position, drift, spread } = problems[clip];
        const [value, variance] = [position.value, position.variance].map((each) =>
          each.subarray(first, first + length + 1),
        );
        for (let t = 0; t < length; t++, at += stateWidth) {
          const middle = t + 1 - lead;
          const acceleration = (value[middle + 1] - 2 * value[middle] + value[middle - 1]) / (dt * dt) || 0;
          transitions.next[at + rate] += dt * acceleration;
        }
        return smooth({ dt, lead, position: { value, variance }, drift, spread: spread.subarray(first) });
      });
      const [gainP, gainV, weight] = (["gainP", "gainV", "weight"] as const).map((name) =>
        concatenate(tracks.map((track) => track[name].subarray(1))),
      );
      gains[rate] = { gainP, gainV, weight };
    }
    const filtering = {
      lead,
      gains,
      segments: concatenate(segments.map(({ length }, i) => new Float64Array(length).fill(i))),
    };
    const design = new PoseDesignMatrix(new FeatureLibrary(this.structure, controls), transitions, filtering);
    return earlier
      ? new PoseDesignMatrix(design.library, transitions, { ...filtering, residuals: design.residuals(earlier) })
      : design;
  }

  /** Smooths the trajectories under `equations`, and returns the noise that they then show. */
  smoothUnder(library: FeatureLibrary, equations: Equations): { noise: Noise; errors: number[] } {
    const { paths, structure, near, offsets } = this;
    const { controls, layout } = library;
    const steps = this.steps(false);
    const motion = new Motion(library, equations, steps.rows);
    motion.solveDynamic(steps);
    // What the ground does is not known yet, so near it there is only smoothness to go by.
    this.forSteps((rate, { drift }, t, row) => {
      drift[t] = near[row] ? 0 : motion.derivative[rate][row];
    });
    paths.refresh();

    const freeSteps = pickTransitions(steps, this.free);
    let [noise, errors]: [Noise, number[]] = [[], []];
    for (let pass = 0; pass < NOISE_PASSES; pass++) {
      const disturbances = layout.variables.map(() => new Float64Array(steps.rows));
      this.forSteps((rate, { track }, t, row) => {
        disturbances[rate][row] = track.standardDisturbance[t];
      });
      const residuals = disturbances.map((column) => pickRows(column, 1, this.free));
      noise = fitNoise(structure, controls, freeSteps, residuals);
      errors = residuals.map((column) => deviation(column, 0));
      const deviations = noiseSpread({ structure, controls, noise }, steps);
      this.forSteps((rate, { spread }, t, row) => {
        if (!near[row]) spread[t] = Math.max(deviations[rate][row], QUIETEST * errors[rate]) ** 2;
      });
      paths.reweigh((clip, frame) => !near[offsets[clip] + frame - 1]);
    }
    return { noise, errors };
  }

  /**
   * Near the ground, a few steps hold large impulses and most hold none. Heavy-tailed process noise keeps the impulses
   * sharp.
   */
  sharpenContact(errors: readonly number[]): void {
    for (let pass = 0; pass < CONTACT_PASSES; pass++) {
      this.forSteps((rate, { spread, track }, t, row) => {
        if (this.near[row])
          spread[t] = (errors[rate] ** 2 + track.disturbance[t] ** 2 + track.disturbanceVariance[t]) / 2;
      });
      for (const { byClip } of this.paths.all) {
        for (const [clip, { inflation }] of byClip.entries()) {
          for (let t = 1; t < inflation.length; t++) if (this.near[this.offsets[clip] + t - 1]) inflation[t] = 1;
        }
      }
      this.paths.refresh();
    }
  }

  private forSteps(
    visit: (rate: number, series: Trajectories["all"][0]["byClip"][0], t: number, row: number) => void,
  ): void {
    for (const { rate, byClip } of this.paths.all) {
      for (const [clip, series] of byClip.entries()) {
        for (let t = 0; t < series.drift.length; t++) visit(rate, series, t, this.offsets[clip] + t);
      }
    }
  }
}

/** How badly the equations fit, as a sum of log deviations. */
function misfitOf(design: PoseDesignMatrix, { equations }: Discovery): number {
  const residuals = design.residuals(equations);
  return design.library.dynamic.reduce((sum, i) => sum + Math.log(deviation(design.weighted(i, residuals[i]), 0)), 0);
}

/**
 * It leaves `paths` smoothed under the equations. Undefined if too little of the motion is in view. Without `ensemble`
 * there is one member.
 */
export function dynamicsFromPoses(
  structure: Structure,
  paths: Trajectories,
  ensemble: boolean,
  random: Random,
): SmoothDynamics | undefined {
  const fit = new PoseFit(structure, paths);
  if (fit.segments.length === 0) return undefined;
  let controls = controlsFor(structure);
  // An action shows in the very next pose if positions move with their new rates, and otherwise in the one after.
  const [first] = [0, 1]
    .map((lead) => {
      const design = fit.design(controls, lead);
      const best = discover(design, random);
      return { lead, design, best, misfit: misfitOf(design, best) };
    })
    .sort((a, b) => a.misfit - b.misfit);
  paths.lead = first.lead;
  let { design, best } = first;
  let noisy = fit.smoothUnder(design.library, best.equations);
  for (let pass = 0; pass < (ensemble ? 3 : 0); pass++) {
    if (pass === 0)
      controls = withThresholds(fit.design(controls, first.lead).sample(THRESHOLD_ROWS, random), controls);
    design = fit.design(controls, first.lead, best.equations);
    best = discover(design, random);
    noisy = fit.smoothUnder(design.library, best.equations);
  }
  fit.sharpenContact(noisy.errors);
  const members = [
    best.equations,
    ...(ensemble
      ? [1, 2, 3, 4].map(
          () => discover(design.sample(Math.ceil(design.transitions.rows / 2), random), random).equations,
        )
      : []),
  ];
  return fromOneStepMaps({
    ...noisy,
    controls,
    members,
    covariance: best.covariance(),
    limits: design.observed.map((column) => 1e4 * column.reduce((most, d) => Math.max(most, Math.abs(d)), 1)),
    residuals: members.map(() => undefined),
  });
}

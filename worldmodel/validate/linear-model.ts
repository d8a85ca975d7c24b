/** The baseline x[t + 1] = x[t] + A x[t] + B u[t] + c, fitted by least squares. It also says how far noise alone carries a forecast off. */
import { isGround, type Structure } from "../../envs/core/description.ts";
import { Layout, wrapAngle } from "../../envs/core/layout.ts";
import { dot, leastSquares } from "../../numerics/least-squares.ts";
import { mean } from "../../numerics/moments.ts";
import { type Input, inputsOf } from "./regressors.ts";
import type { NoiseLevels } from "./residuals.ts";
import { actionAt, difference, stateAt, type TrajectoryStep } from "./trajectories.ts";

export class LinearModel {
  private readonly layout: Layout;
  private readonly inputs: readonly Input[];
  private readonly scene: readonly number[];
  /** Each variable is taken from its mean, and an angle the short way round from its circular mean. */
  private readonly centres: readonly number[];
  /** For each variable, the weights of the regressors in its change. A flag's are zeros. */
  private readonly weights: readonly Float64Array[];

  constructor(structure: Structure, moments: readonly TrajectoryStep[]) {
    this.layout = new Layout(structure);
    this.inputs = inputsOf(structure);
    this.scene = this.layout.scene.flatMap(({ name }, i) => (isGround(structure, name) ? [] : [i]));
    this.centres = this.layout.variables.map(({ kind }, i) => {
      const values = moments.map((moment) => stateAt(moment)[i]);
      return kind === "angle" ? Math.atan2(mean(values.map(Math.sin)), mean(values.map(Math.cos))) : mean(values);
    });
    const rows = moments.map((moment) => this.regressors(stateAt(moment), moment, 0));
    const columns = Array.from(rows[0], (_, j) => Float64Array.from(rows, (row) => row[j]));
    this.weights = this.layout.variables.map((variable, i) => {
      if (variable.kind === "flag") return new Float64Array(columns.length);
      const changes = Float64Array.from(moments, (each) => difference(variable, stateAt(each, 1)[i], stateAt(each)[i]));
      return leastSquares(columns, changes).coefficients;
    });
  }

  /** The state so many steps after the moment. */
  forecast(moment: TrajectoryStep, steps: number): Float64Array {
    let state = stateAt(moment);
    for (let step = 0; step < steps; step++) {
      const regressors = this.regressors(state, moment, step);
      state = state.map((value, i) => value + dot(this.weights[i], regressors));
    }
    return state;
  }

  /**
   * For 1, 2, ... steps ahead: the root mean square error of each variable that noise alone causes, in a forecast that starts
   * from one reading and is held against another. The covariance follows P ← F P Fᵀ + Q, with F = I + A.
   */
  *noiseFloors({ sensor, process }: NoiseLevels): Generator<number[], never> {
    const F = this.weights.map((weights, i) => Float64Array.from(sensor, (_, j) => weights[1 + j] + +(i === j)));
    let P = F.map((row, i) => row.map((_, j) => (i === j ? sensor[i] : 0)));
    for (;;) {
      const FP = F.map((row) => row.map((_, j) => dot(row, P[j])));
      P = FP.map((row, i) => row.map((_, j) => dot(row, F[j]) + process[i][j]));
      yield P.map((row, i) => Math.sqrt(Math.max(row[i], 0) + sensor[i]));
    }
  }

  /** The constant and then the state's come first. A variable that never changes thus depends on an earlier one, and gets no weight. */
  private regressors(state: Float64Array, moment: TrajectoryStep, later: number): Float64Array {
    const action = actionAt(moment, later);
    return Float64Array.of(
      1,
      ...this.layout.variables.map(({ kind }, i) => {
        const offset = state[i] - this.centres[i];
        return kind === "flag" ? 0 : kind === "angle" ? wrapAngle(offset) : offset;
      }),
      ...this.inputs.map(({ of }) => of(action)),
      ...this.scene.map((i) => moment.trajectory.episode.scene[i]),
    );
  }
}

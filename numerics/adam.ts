/** Adam (Kingma and Ba, 2015) on a flat parameter vector. Its whole state is in plain arrays, so it can be saved. */

const [BETA_1, BETA_2, EPSILON] = [0.9, 0.999, 1e-6];

export class Adam {
  readonly parameters: Float32Array;
  /** The caller fills this before each step. */
  readonly gradient: Float32Array;
  readonly mean: Float32Array;
  readonly square: Float32Array;
  /** One element: the number of steps taken. */
  readonly steps = new Float64Array(1);

  constructor(parameters: Float32Array) {
    this.parameters = parameters;
    this.gradient = new Float32Array(parameters.length);
    this.mean = new Float32Array(parameters.length);
    this.square = new Float32Array(parameters.length);
  }

  /** A gradient longer than `maxNorm` is shortened to it. */
  step(rate: number, maxNorm: number): void {
    const { parameters, mean, square } = this;
    this.accumulate(maxNorm);
    const size = (rate * Math.sqrt(1 - BETA_2 ** this.steps[0])) / (1 - BETA_1 ** this.steps[0]);
    for (let i = 0; i < parameters.length; i++) parameters[i] -= (size * mean[i]) / (Math.sqrt(square[i]) + EPSILON);
  }

  /** Adds the gradient to the moments, and moves nothing. It returns the factor that shortened the gradient to `maxNorm`. */
  accumulate(maxNorm: number): number {
    const { gradient, mean, square } = this;
    let norm = 0;
    for (let i = 0; i < gradient.length; i++) norm += gradient[i] * gradient[i];
    if (!Number.isFinite(norm)) throw new Error("training diverged: a gradient is not finite");
    const scale = Math.min(1, maxNorm / Math.sqrt(norm));
    this.steps[0]++;
    for (let i = 0; i < gradient.length; i++) {
      const g = scale * gradient[i];
      mean[i] = BETA_1 * mean[i] + (1 - BETA_1) * g;
      square[i] = BETA_2 * square[i] + (1 - BETA_2) * g * g;
    }
    return scale;
  }
}

/** Moves a batch by a world model. It never touches a simulator. */
import { Layout } from "../envs/layout.ts";
import type { Batch, World } from "../envs/world.ts";
import type { Transitions } from "./data/transitions.ts";
import type { WorldModel } from "./model.ts";
import { addNoise, isSilent } from "./noise.ts";
import { Predictor } from "./predictor.ts";
import { drawStart } from "./starts.ts";

export class ImaginedWorld implements World {
  readonly info: { readonly uncertainty: Float64Array };
  private readonly model: WorldModel;
  private readonly layout: Layout;
  private readonly batch: Batch;
  /** The step in hand, as the model's parts read it. */
  private readonly step: Transitions;
  private readonly best: Predictor;
  /** The rest of the ensemble. It runs only where the uncertainty was asked for. */
  private readonly others: readonly Predictor[];
  /** For each variable, the noise on its derivative in each row. */
  private readonly push: readonly Float64Array[] | undefined;
  private readonly events: (() => Float32Array) | undefined;
  private readonly reward: (() => Float32Array) | undefined;

  constructor(model: WorldModel, batch: Batch, outputs: readonly string[]) {
    const { rows, before, action, state, scene, reward } = batch;
    this.model = model;
    this.layout = new Layout(model.structure);
    this.batch = batch;
    this.step = { rows, state: before, action, next: state, scene, reward, ending: new Float64Array(rows) };
    this.info = { uncertainty: new Float64Array(state.length) };
    const members = outputs.includes("uncertainty") ? model.members : [model.members[0]];
    [this.best, ...this.others] = members.map((_, member) => new Predictor(model, member, this.step));
    this.push = isSilent(model.noise) ? undefined : this.layout.variables.map(() => new Float64Array(rows));
    this.events = model.events?.head.predictor(this.step);
    this.reward = model.reward?.predictor(this.step);
  }

  start(row: number): void {
    const { random, views } = this.batch;
    const width = this.layout.stateWidth;
    drawStart(this.model.starts, this.layout, random[row], views.state[row], views.scene[row]);
    if (this.others.length > 0) this.info.uncertainty.fill(0, row * width, (row + 1) * width);
  }

  advance(): void {
    const { rows, moving, state } = this.batch;
    const { stateWidth, dt } = this.layout;
    if (this.others.length > 0) this.measureUncertainty();
    for (const [i, derivative] of this.best.derivatives(this.drawNoise()).entries()) {
      for (let row = 0; row < rows; row++) if (moving[row]) state[row * stateWidth + i] += dt * derivative[row];
    }
    if (this.events) this.drawEvents(this.events());
    if (this.reward) {
      this.step.ending.set(this.batch.ending);
      const reward = this.reward();
      for (let row = 0; row < rows; row++) if (moving[row]) this.batch.reward[row] = reward[row];
    }
  }

  save(): Float64Array[] {
    return [this.info.uncertainty];
  }

  load([uncertainty]: readonly Float64Array[]): void {
    this.info.uncertainty.set(uncertainty);
  }

  private drawNoise(): readonly Float64Array[] | undefined {
    const { push, model } = this;
    if (!push) return undefined;
    const { rows, moving, random, views } = this.batch;
    for (const column of push) column.fill(0);
    for (let row = 0; row < rows; row++)
      if (moving[row]) addNoise(model.noise, views.action[row], random[row], push, row);
    return push;
  }

  private drawEvents(output: Float32Array): void {
    const { rows, moving, random, views, ending } = this.batch;
    for (let row = 0; row < rows; row++) {
      if (moving[row]) ending[row] = this.model.events?.draw(output, row, random[row], views.state[row]) ?? 0;
    }
  }

  /** The root mean square distance of the other members' next states from the best one's. */
  private measureUncertainty(): void {
    const { rows, moving } = this.batch;
    const { stateWidth, dt } = this.layout;
    const others = this.others.map((member) => member.derivatives());
    for (const [i, best] of this.best.derivatives().entries()) {
      for (let row = 0; row < rows; row++) {
        if (!moving[row]) continue;
        const squares = others.reduce((sum, other) => sum + (other[i][row] - best[row]) ** 2, 0);
        this.info.uncertainty[row * stateWidth + i] = dt * Math.sqrt(squares / others.length);
      }
    }
  }
}

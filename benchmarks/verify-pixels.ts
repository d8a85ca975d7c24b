/** CartPole proved from pixels, the proved controller on real frames, and the parts' decoders against a whole-frame one. */
import { z } from "zod";
import { simulatorFrames } from "../cli/verify-pixels.ts";
import cartPole from "../envs/builtin/cartpole.ts";
import { makeReal } from "../envs/core/real.ts";
import { Random } from "../numerics/random.ts";
import { loadAgent, saveAgent } from "../training/agent/agent-file.ts";
import type { WorldModel } from "../worldmodel/model/model.ts";
import { shippedModels } from "../worldmodel/shipped.ts";
import { cornersOf } from "../worldmodel/verify/claim.ts";
import { claimOf } from "../worldmodel/verify/default-claim.ts";
import { loadInvariant } from "../worldmodel/verify/invariant-file.ts";
import { fitDecoders, framesIn } from "../worldmodel/verify/pixels/fit-pipeline.ts";
import { fitFilters, fitReader } from "../worldmodel/verify/pixels/fit-reader.ts";
import { type BoundedDecoder, PartDecoders } from "../worldmodel/verify/pixels/frame-bounds.ts";
import { loadController } from "../worldmodel/verify/pixels/index.ts";
import { conformalMargin } from "../worldmodel/verify/pixels/margin.ts";
import { decodersOf, type Pipeline } from "../worldmodel/verify/pixels/pipeline.ts";
import { saveReader } from "../worldmodel/verify/pixels/pipeline-file.ts";
import { type PoseBox, poseIn } from "../worldmodel/verify/pixels/poses.ts";
import { poseReader } from "../worldmodel/verify/pixels/reader.ts";
import { boundReaderError } from "../worldmodel/verify/pixels/reader-error.ts";
import { REAL_FRAMES } from "../worldmodel/verify/pixels/settings.ts";
import { verifyFromPixels } from "../worldmodel/verify/pixels/verify-pixels.ts";
import { checkProof, saveProof } from "../worldmodel/verify/proof-file.ts";
import { benchmark } from "./benchmark.ts";
import { inScratch } from "./processes.ts";
import { shippedDream } from "./shipped-play.ts";
import { WholeFrameDecoder } from "./verify-pixels-whole-frame.ts";

const EPISODES = 100;
/** Gymnasium's start box. */
const START: PoseBox = Array(4).fill([-0.05, 0.05]);
/** The decoders are compared on a tenth of the track, since the whole-frame one is slow to train and to bound. */
const COMPARED: PoseBox = START.with(0, [-0.2, 0.2]).with(2, [-0.21, 0.21]);

const numbers = z.array(z.number());

const schema = z.object({
  status: z.string(),
  /** For ever, if it is null. */
  steps: z.int().nullable(),
  readerCells: z.int(),
  loopCells: z.int(),
  cpuSeconds: z.number(),
  checkSeconds: z.number(),
  realFrames: z.object({ training: z.int(), calibration: z.int() }),
  coverage: z.number(),
  /** Of x and theta, and then of the whole state. */
  bounds: z.object({ reader: numbers, margin: numbers, observer: numbers }),
  /** The worst that the same errors were in those episodes. */
  play: z.object({
    episodes: z.int(),
    frames: z.int(),
    falls: z.int(),
    pastMargin: z.int(),
    reader: numbers,
    margin: numbers,
    observer: numbers,
  }),
  decoders: z.array(
    z.object({
      name: z.string(),
      parameters: z.int(),
      cells: z.int(),
      cpuSeconds: z.number(),
      sampled: numbers,
      bound: numbers,
      margin: numbers,
    }),
  ),
});

type Figures = z.infer<typeof schema>;

async function timed<T>(work: () => T | Promise<T>): Promise<[result: T, cpuSeconds: number]> {
  const before = process.cpuUsage();
  const result = await work();
  const { user, system } = process.cpuUsage(before);
  return [result, (user + system) / 1e6];
}

/** From each corner of the start box, and then from random starts. The controller is given nothing but the frames. */
async function play(folder: string, model: WorldModel, pipeline: Pipeline): Promise<Figures["play"]> {
  const [controller, decoders] = [await loadController(folder), decodersOf(model.structure, pipeline)];
  const [env, random, read] = [makeReal(cartPole), new Random(1), poseReader(pipeline.reader, decoders.backdrop)];
  const worst = { reader: [0, 0], margin: [0, 0], observer: [0, 0, 0, 0] };
  const note = (sizes: number[], a: ArrayLike<number>, b: ArrayLike<number>): void => {
    for (const i of sizes.keys()) sizes[i] = Math.max(sizes[i], Math.abs(a[i] - b[i]));
  };
  let [frames, falls, pastMargin] = [0, 0, 0];
  for (let episode = 0; episode < EPISODES; episode++) {
    env.reset({ state: cornersOf(START)[episode] ?? poseIn(START, random) });
    controller.reset();
    for (let isOver = false; !isOver; frames++) {
      const { state } = env.situation();
      const action = controller.act(env.render({ size: "small" }).data);
      const pose = decoders.places.map((place) => state[place]);
      const decoded = read(decoders.draw(pose));
      note(worst.reader, decoded, pose);
      note(worst.margin, decoded, controller.reading);
      note(worst.observer, state, controller.estimate);
      pastMargin += +decoded.some((value, k) => Math.abs(value - controller.reading[k]) > pipeline.margin.sizes[k]);
      const { terminated, truncated } = env.step(action);
      falls += terminated[0];
      isOver = terminated[0] + truncated[0] > 0;
    }
  }
  return { episodes: EPISODES, frames, falls, pastMargin, ...worst };
}

/** Each decoder gets a reader of its own, from the same filters and real frames, and is bounded with the same settings. */
async function compared({ structure, perception }: WorldModel): Promise<Figures["decoders"]> {
  if (!perception) throw new Error("the shipped dream of CartPole cannot draw");
  const [random, source, loop] = [new Random(2), simulatorFrames(cartPole), { start: START, limits: COMPARED }];
  const { decoders, box, frames } = fitDecoders(structure, loop, source, REAL_FRAMES.training, random);
  const [more, heldOut] = [0, 1].map(() => [
    ...framesIn(source, loop, decoders.places, { box, count: REAL_FRAMES.calibration }, random),
  ]);
  const [shipped, whole] = [perception.networks.decoder, new WholeFrameDecoder(decoders, box, more, random)];
  const filters = fitFilters(decoders, box, random);
  const cases: [string, BoundedDecoder, number][] = [
    ["Parts, fitted to the box", decoders, decoders.decoder.parameters.length],
    ["Parts, the shipped model's", new PartDecoders(shipped), shipped.parameters.length],
    ["Whole frame", whole, whole.parameters],
  ];
  const rows: Figures["decoders"] = [];
  for (const [name, decoder, parameters] of cases) {
    const reader = fitReader(decoder, filters, box, frames, new Random(3));
    const [error, cpuSeconds] = await timed(() => boundReaderError(decoder, reader, box, new Random(4)));
    rows.push({ name, parameters, cpuSeconds, ...error, margin: conformalMargin(decoder, reader, heldOut).sizes });
  }
  return rows;
}

export const fromPixels = benchmark({
  name: "verify-pixels",
  about: "the shipped CartPole agent proved from frames, with the parts bounded apart and with a whole-frame decoder",
  schema,
  measure: () =>
    inScratch(async (folder): Promise<Figures> => {
      const shipped = shippedModels().get(cartPole.id) ?? cartPole.id;
      const [dream, { agent, origin }] = [await shippedDream(cartPole), await loadAgent(shipped)];
      const start = Object.fromEntries(["x", "x_dot", "theta", "theta_dot"].map((name, i) => [name, START[i]]));
      const claim = claimOf(dream, { start });
      const options = {
        seed: 0,
        threads: 1,
        invariant: await loadInvariant(shipped),
        frames: simulatorFrames(cartPole),
      };
      const [{ verification, certificate, pipeline }, cpuSeconds] = await timed(() =>
        verifyFromPixels(dream, agent, claim, options),
      );
      if (!pipeline || !certificate) throw new Error(`CartPole was not proved from pixels. ${verification.reason}`);
      await dream.save(folder);
      await saveAgent(folder, agent, origin);
      await saveReader(folder, pipeline);
      await saveProof(folder, verification, certificate);
      const [, checkSeconds] = await timed(() => checkProof(folder));
      const { readerError, margin, observer, realFrames } = pipeline;
      return {
        status: verification.status,
        steps: claim.steps,
        readerCells: readerError.cells,
        loopCells: verification.closedCells ?? 0,
        cpuSeconds,
        checkSeconds,
        realFrames,
        coverage: margin.coverage,
        bounds: { reader: readerError.bound, margin: margin.sizes, observer: observer.errors },
        play: await play(folder, dream.model, pipeline),
        decoders: await compared(dream.model),
      };
    }),
});

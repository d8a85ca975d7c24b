/** The sentences that an answer from pixels adds. */

import { Layout } from "../../../envs/core/layout.ts";
import type { WorldModel } from "../../model/model.ts";
import { count } from "../../validate/wording.ts";
import { unitOf } from "../wording.ts";
import type { PixelFigures } from "./pipeline.ts";

/** Rounded up to two digits, since each is an upper bound. */
function sizesText(model: WorldModel, names: readonly string[], sizes: readonly number[]): string {
  const parts = sizes.map((size, i) => {
    const digit = 10 ** (Math.floor(Math.log10(size)) - 1);
    const rounded = size > 0 ? Number((Math.ceil(size / digit) * digit).toPrecision(2)) : 0;
    return `${names[i]} ${rounded} ${unitOf(model, names[i])}`.trim();
  });
  return parts.join(", ");
}

/** What was proved of the reader and the observer, by heading. */
export function pixelFacts(model: WorldModel, pixels: PixelFigures): [heading: string, fact: string][] {
  const { poses, readerError, observer, realFrames } = pixels;
  const names = new Layout(model.structure).variables.map(({ name }) => name);
  return [
    ["Pose reader", `off by at most ${sizesText(model, poses, readerError.bound)} on every decoded frame`],
    ["Observer", `off by at most ${sizesText(model, names, observer.errors)} at every step`],
    [
      "Real frames",
      `${count(realFrames.training)} for training and ${count(realFrames.calibration)} for the margin, with no real step`,
    ],
  ];
}

export function marginSentence(model: WorldModel, { poses, margin, realFrames }: PixelFigures): string {
  return (
    `A real frame is read like the decoded frame of its pose, to within ${sizesText(model, poses, margin.sizes)}. ` +
    `That margin comes from ${count(realFrames.calibration)} held-out frames of the simulator, at uniform poses. ` +
    `With ${100 * margin.confidence}% confidence, it holds in at least ${Math.floor(1000 * margin.coverage) / 10}% of frames like those, and the proof takes it to hold in all.`
  );
}

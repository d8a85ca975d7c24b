/** The tables of the proof from pixels. Errors are in thousandths of SI units. */
import { type Block, fixed, table, whole } from "./report/text.ts";
import { fromPixels } from "./verify-pixels.ts";

const thousandths = (value: number): string => fixed(1)(1000 * value);

export const PIXEL_PROOF_BLOCKS: Record<string, Block> = {
  "verify-pixels"(read) {
    const { status, steps, readerCells, loopCells, cpuSeconds, checkSeconds, realFrames, bounds, play, decoders } =
      read(fromPixels);
    const summary =
      `The answer is ${status}, ${steps === null ? "for ever" : `for ${whole(steps)} steps`}. It takes ${whole(cpuSeconds)} CPU seconds and ` +
      `${whole(realFrames.training + realFrames.calibration)} real frames, with ${whole(readerCells)} cells of poses and ${whole(loopCells)} of states.\n` +
      `The check takes ${whole(checkSeconds)} CPU seconds. The saved controller fell in ${whole(play.falls)} of ${whole(play.episodes)} episodes, ` +
      `and ${whole(play.pastMargin)} of their ${whole(play.frames)} frames were past the margin.`;
    const row = (name: string, key: keyof typeof bounds, places: readonly number[]): (string | undefined)[] => [
      name,
      ...[0, 1, 2, 3].map((place) => {
        const k = places.indexOf(place);
        return k < 0 ? undefined : `${thousandths(bounds[key][k])}, ${thousandths(play[key][k])}`;
      }),
    ];
    const errors = table(
      ["Bound, and the worst in those episodes", "x, mm", "x_dot, mm/s", "theta, mrad", "theta_dot, mrad/s"],
      [
        row("The reader on decoded frames", "reader", [0, 2]),
        row("Real frames against decoded ones", "margin", [0, 2]),
        row("The observer's estimate", "observer", [0, 1, 2, 3]),
      ],
    );
    const comparison = table(
      ["Decoder", "Parameters", "Cells", "CPU s to bound", "Worst sampled error: mm, mrad", "Proved bound", "Margin"],
      decoders.map(({ name, parameters, cells, cpuSeconds: seconds, sampled, bound, margin }) => [
        name,
        ...[parameters, cells, seconds].map(whole),
        ...[sampled, bound, margin].map((sizes) => sizes.map(thousandths).join(", ")),
      ]),
    );
    return [summary, errors, comparison].join("\n\n");
  },
};

/** Pictures of an environment. A frame is [height, width, 3] bytes of red, green and blue, from the top row down. */

export interface FrameSize {
  readonly height: number;
  readonly width: number;
}

/** Each pixel of a small frame is the mean of a square of pixels of the full one. */
export const FRAME_SIZES = Object.freeze({
  full: Object.freeze({ height: 400, width: 600 }),
  small: Object.freeze({ height: 80, width: 120 }),
}) satisfies Record<string, FrameSize>;

export type FrameSizeName = keyof typeof FRAME_SIZES;

export interface RenderOptions {
  /** Default `full`. */
  readonly size?: FrameSizeName;
  /** One of `spec.parts`, alone and whole, with a fourth channel for its opacity. Colours are not premultiplied. */
  readonly part?: string;
  /** In place of colours: [parts, height, width], how much of each pixel each part shows in, from 0 to 255. */
  readonly masks?: boolean;
  /** Default: every row. */
  readonly row?: number;
}

export interface Rendered {
  /** The first axis is the rows that were drawn. */
  readonly shape: readonly number[];
  readonly data: Uint8Array;
}

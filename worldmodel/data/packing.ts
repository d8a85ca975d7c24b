/** Frames and masks are kept as zlib streams, in memory and on disk. That makes them about a fortieth of their size. */
import { deflateSync, inflateSync } from "node:zlib";

/** No picture is larger, so a damaged stream cannot fill the memory. */
const MAX_BYTES = 2 ** 22;

/** The copy lets go of zlib's working buffer, which is many times larger than the result. */
export const pack = (bytes: Uint8Array): Uint8Array => new Uint8Array(deflateSync(bytes, { level: 3 }));

export const unpack = (packed: Uint8Array): Uint8Array =>
  inflateSync(packed, { chunkSize: 2 ** 15, maxOutputLength: MAX_BYTES });

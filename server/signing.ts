/** Clients hold snapshots, so each is signed: a simulator only ever loads bytes that this process saved. */
import { createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import { bytesOf } from "../protocol/codec.ts";
import { invalid } from "../protocol/errors.ts";

const KEY = randomBytes(32);
const SIGNATURE_BYTES = 32;

function signatureOf(snapshot: Uint8Array): Buffer {
  return createHmac("sha256", KEY).update(snapshot).digest();
}

export function signed(snapshot: Uint8Array): Uint8Array {
  const bytes = new Uint8Array(SIGNATURE_BYTES + snapshot.length);
  bytes.set(signatureOf(snapshot));
  bytes.set(snapshot, SIGNATURE_BYTES);
  return bytes;
}

/** The snapshot inside what a request carried, if its signature holds. */
export function verified(carried: Uint8Array | string): Uint8Array {
  const bytes = bytesOf(carried);
  if (bytes && bytes.length >= SIGNATURE_BYTES) {
    const snapshot = bytes.subarray(SIGNATURE_BYTES);
    if (timingSafeEqual(signatureOf(snapshot), bytes.subarray(0, SIGNATURE_BYTES))) return snapshot;
  }
  throw invalid("snapshot", "is damaged, or was not taken by this server since it started: take a new one");
}

/**
 * Equivariant networks by weight sharing (van der Pol et al., 2020). Hidden units come in pairs, of which each sees the mirror image
 * of what the other does. A mirrored observation then gets the mirrored action and the same value, so each sample teaches both sides.
 * The weights stay those of a plain network.
 */
import type { Network } from "../../numerics/network.ts";

/** Component i of a mirror image is `signs[i]` times component `sources[i]`. Applied twice, it changes nothing. */
export interface Reflection {
  readonly sources: readonly number[];
  readonly signs: readonly number[];
}

/** Of the observation, and of the actor's outputs. */
export type Mirror = Readonly<Record<"inputs" | "outputs", Reflection>>;

export const INVARIANT: Reflection = { sources: [0], signs: [1] };

/** An odd unit out is its own partner. */
function pairsOf(length: number): Reflection {
  const sources = Array.from({ length }, (_, i) => Math.min(i ^ 1, length - 1));
  return { sources, signs: sources.map(() => 1) };
}

/** Calls `visit` for each pair of parameters that must be equal, up to `sign`. Some are their own partners. */
function eachPair({ layers }: Network, mirror: Mirror, visit: (a: number, b: number, sign: number) => void): void {
  for (const [k, { inputs, outputs, weight, bias }] of layers.entries()) {
    const from = k === 0 ? mirror.inputs : pairsOf(inputs);
    const to = k === layers.length - 1 ? mirror.outputs : pairsOf(outputs);
    for (let j = 0; j < outputs; j++) {
      if (j <= to.sources[j]) visit(bias + j, bias + to.sources[j], to.signs[j]);
      for (let i = 0; i < inputs; i++) {
        const a = weight + i * outputs + j;
        const b = weight + from.sources[i] * outputs + to.sources[j];
        if (a <= b) visit(a, b, from.signs[i] * to.signs[j]);
      }
    }
  }
}

export function isEquivariant(network: Network, mirror: Mirror): boolean {
  const { parameters } = network;
  let holds = true;
  eachPair(network, mirror, (a, b, sign) => {
    holds &&= parameters[a] === sign * parameters[b];
  });
  return holds;
}

/** Gives each pair its sum times `share`. A half is the projection, and √½ keeps the variance of random weights. */
export function makeEquivariant(network: Network, mirror: Mirror, share = 0.5): void {
  const { parameters } = network;
  eachPair(network, mirror, (a, b, sign) => {
    parameters[a] = (a === b ? 0.5 : share) * (parameters[a] + sign * parameters[b]);
    parameters[b] = sign * parameters[a];
  });
}

/** Rows, followed by their mirror images. */
export function withImages(rows: Float32Array, { sources, signs }: Reflection): Float32Array {
  const both = new Float32Array(2 * rows.length);
  both.set(rows);
  for (let at = 0, width = sources.length; at < rows.length; at += width)
    for (let i = 0; i < width; i++) both[rows.length + at + i] = signs[i] * rows[at + sources[i]];
  return both;
}

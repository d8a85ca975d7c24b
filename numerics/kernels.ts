/** Loads the WASM SIMD kernels of `assembly/dense.ts`. */
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

/** Addresses and strides are in bytes. */
export interface Kernels {
  multiply(
    a: number,
    aStride: number,
    aStep: number,
    b: number,
    bStride: number,
    bias: number,
    biasStride: number,
    c: number,
    cStride: number,
    rows: number,
    depth: number,
    columns: number,
  ): void;
  relu(at: number, bytes: number): void;
  tanh(at: number, bytes: number): void;
  reluSlope(slope: number, values: number, bytes: number): void;
  tanhSlope(slope: number, values: number, bytes: number): void;
  addRows(sum: number, matrix: number, stride: number, rows: number): void;
}

const PAGE = 65536;

let compiled: WebAssembly.Module | undefined;

/** Kernels with a memory of their own. It never grows, so views of it stay valid, and it is freed with them. */
export function createKernels(floats: number): { kernels: Kernels; heap: Float32Array } {
  compiled ??= new WebAssembly.Module(readFileSync(createRequire(import.meta.url).resolve("#kernels.wasm")));
  const pages = Math.ceil((4 * floats) / PAGE);
  const memory = new WebAssembly.Memory({ initial: pages, maximum: pages });
  const { exports } = new WebAssembly.Instance(compiled, { env: { memory } });
  return { kernels: exports as unknown as Kernels, heap: new Float32Array(memory.buffer) };
}

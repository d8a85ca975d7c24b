/** Working memory for the float64 kernels of `assembly/columns.ts` and `assembly/kalman.ts`. */
import { createKernels } from "./kernels.ts";

type KernelName = "addInnerProducts" | "selectSeries" | "filterSeries" | "smoothSeries" | "whitenTwo" | "whitenEight";

/** Its arrays are handed out in order, and hold whatever was there before. Every thread has its own. */
export class Workspace {
  /** Their arguments are counts, and the `byteOffset`s of arrays. */
  kernels!: Record<KernelName, (...values: number[]) => void>;
  /** How many values have been handed out. Lowering it takes the latest arrays back. */
  used = 0;
  private heap: Float64Array = new Float64Array(0);

  /** Takes every array back, and makes room for `length` values. Returns whether the memory still has its contents. */
  reset(length: number): boolean {
    this.used = 0;
    if (length < this.heap.length) return true;
    const { kernels, heap } = createKernels(2 * Math.ceil(1.5 * length + 1));
    this.kernels = kernels as unknown as Workspace["kernels"];
    this.heap = new Float64Array(heap.buffer);
    return false;
  }

  take(length: number): Float64Array {
    if (this.used + length > this.heap.length) throw new RangeError("the workspace was reset with too little room");
    this.used += length;
    return this.heap.subarray(this.used - length, this.used);
  }

  copyOf(values: ArrayLike<number>): Float64Array {
    const copy = this.take(values.length);
    copy.set(values);
    return copy;
  }
}

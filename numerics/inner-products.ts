/** The inner products of many columns, by the kernel of `assembly/columns.ts`. Each equals `dot`'s to the last bit. */
import { Workspace } from "./workspace.ts";

/** Columns are copied in so many rows at a time, which the cache holds. */
const BLOCK_ROWS = 1020;

const workspace = new Workspace();

const padded = (count: number): number => 4 * Math.ceil(count / 4);

function copied(columns: readonly Float64Array[], first: number, rows: number): number {
  const block = workspace.take(padded(columns.length) * rows);
  for (let j = 0; j < columns.length; j++)
    block.set(rows === columns[j].length ? columns[j] : columns[j].subarray(first, first + rows), j * rows);
  block.fill(0, columns.length * rows);
  return block.byteOffset;
}

/** [i][j]: the inner product of `left[i]` and `right[j]`. */
export function innerProducts(left: readonly Float64Array[], right: readonly Float64Array[] = left): Float64Array[] {
  const [height, width, length] = [padded(left.length), padded(right.length), left[0]?.length ?? 0];
  workspace.reset(height * width + (height + width + 4) * BLOCK_ROWS);
  const [sums, panel] = [workspace.take(height * width).fill(0), workspace.take(4 * BLOCK_ROWS)];
  for (let first = 0, { used } = workspace; first < length; first += BLOCK_ROWS, workspace.used = used) {
    const rows = Math.min(BLOCK_ROWS, length - first);
    const own = copied(left, first, rows);
    const others = right === left ? own : copied(right, first, rows);
    workspace.kernels.addInnerProducts(own, height, others, width, rows, panel.byteOffset, sums.byteOffset);
  }
  if (right === left)
    for (let i = 0; i < height; i++) for (let j = 0; j < i; j++) sums[i * width + j] = sums[j * width + i];
  return left.map((_, i) => sums.slice(i * width, i * width + right.length));
}

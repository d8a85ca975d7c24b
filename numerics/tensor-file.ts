/** Weight files: safetensors, with our JSON description and a checksum among the metadata. */
import { z } from "zod";
import type { Network } from "./network.ts";
import { damaged, FileError, type Format, parseStored, readStored, sha256 } from "./stored.ts";

export interface StoredTensor {
  readonly shape: readonly number[];
  readonly data: Float32Array | Float64Array;
}

export type Tensors = Readonly<Record<string, StoredTensor>>;

export function vector(data: StoredTensor["data"]): StoredTensor {
  return { shape: [data.length], data };
}

/** Views of a network's parameters, named `<name>.<layer>.weight` and `<name>.<layer>.bias`. */
export function networkTensors(name: string, { layers, parameters }: Network): Tensors {
  return Object.fromEntries(
    layers.flatMap(({ inputs, outputs, weight, bias }, i) => [
      [`${name}.${i}.weight`, { shape: [inputs, outputs], data: parameters.subarray(weight, bias) }],
      [`${name}.${i}.bias`, vector(parameters.subarray(bias, bias + outputs))],
    ]),
  );
}

const bytesOf = ({ data }: StoredTensor): Uint8Array => new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
const dtypeOf = ({ data }: StoredTensor): string => `F${8 * data.BYTES_PER_ELEMENT}`;

export function encodeTensorFile(description: Format, tensors: Tensors): Buffer {
  // Wider types first, so that every tensor is aligned.
  const ordered = Object.entries(tensors).sort(([, a], [, b]) => b.data.BYTES_PER_ELEMENT - a.data.BYTES_PER_ELEMENT);
  const data = Buffer.concat(ordered.map(([, tensor]) => bytesOf(tensor)));
  const lucidgym = JSON.stringify(description);
  const header: Record<string, unknown> = { __metadata__: { lucidgym, sha256: sha256(lucidgym, data) } };
  let at = 0;
  for (const [name, tensor] of ordered) {
    header[name] = { dtype: dtypeOf(tensor), shape: tensor.shape, data_offsets: [at, at + tensor.data.byteLength] };
    at += tensor.data.byteLength;
  }
  const text = JSON.stringify(header);
  const head = Buffer.alloc(8 + Math.ceil(Buffer.byteLength(text) / 8) * 8, " ");
  head.writeBigUInt64LE(BigInt(head.length - 8));
  head.write(text, 8);
  return Buffer.concat([head, data]);
}

const metadataSchema = z.object({ lucidgym: z.string(), sha256: z.string() });
const entrySchema = z.object({
  dtype: z.string(),
  shape: z.array(z.int()),
  data_offsets: z.tuple([z.int().min(0), z.int()]),
});

export interface TensorFile<Description> {
  readonly description: Description;
  /** Fills each of `tensors` from the stored one of its name, which must have its type and shape. */
  readInto(tensors: Tensors): void;
}

export async function readTensorFile<T>(path: string, format: Format, schema: z.ZodType<T>): Promise<TensorFile<T>> {
  const bytes = await readStored(path);
  const dataStart = bytes.length < 8 ? Infinity : 8 + Number(bytes.readBigUInt64LE());
  if (dataStart > bytes.length) throw damaged(path, "it is cut short, or is not a safetensors file");
  let header: Record<string, unknown>;
  try {
    header = JSON.parse(bytes.toString("utf8", 8, dataStart));
  } catch (error) {
    throw damaged(path, error);
  }
  const metadata = metadataSchema.safeParse(header?.__metadata__).data;
  if (!metadata) throw new FileError(path, `is not a ${format.format} file`);
  const description = parseStored(path, metadata.lucidgym, format, schema);
  const data = bytes.subarray(dataStart);
  if (sha256(metadata.lucidgym, data) !== metadata.sha256) throw damaged(path, "its checksum does not match");

  function readInto(tensors: Tensors): void {
    const spans: number[][] = [];
    for (const [name, tensor] of Object.entries(tensors)) {
      const entry = entrySchema.safeParse(header[name]).data;
      const stored = entry && data.subarray(...entry.data_offsets);
      const fits = entry?.dtype === dtypeOf(tensor) && `${entry.shape}` === `${tensor.shape}`;
      if (!fits || stored?.length !== tensor.data.byteLength) {
        throw damaged(path, `it lacks the tensor ${name}, of shape [${tensor.shape}]`);
      }
      bytesOf(tensor).set(stored);
      spans.push(entry.data_offsets);
    }
    spans.sort(([a], [b]) => a - b);
    if (spans.some(([start], i) => i > 0 && start < spans[i - 1][1])) throw damaged(path, "its tensors overlap");
  }
  return { description, readInto };
}

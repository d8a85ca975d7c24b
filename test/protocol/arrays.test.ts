import { expect } from "chai";
import fc from "fast-check";
import { readArray, valuesShaped, writeArray } from "../../protocol/arrays.ts";
import { decode, encode } from "../../protocol/codec.ts";
import { LucidError } from "../../protocol/errors.ts";
import { ENCODINGS } from "../support/server.ts";

const valuesOf = (input) => Array.from(readArray(input, "actions").values);

/** Each dtype's little-endian bytes, and the values that they stand for. */
const SAMPLES = {
  bool: ["0001", [0, 1]],
  int8: ["ff7f", [-1, 127]],
  uint8: ["ff01", [255, 1]],
  int16: ["feff0001", [-2, 256]],
  uint16: ["feff0001", [65534, 256]],
  int32: ["feffffff00010000", [-2, 256]],
  uint32: ["feffffff00010000", [2 ** 32 - 2, 256]],
  int64: ["feffffffffffffff0100000001000000", [-2, 2 ** 32 + 1]],
  uint64: ["00000000000000800100000000000000", [2 ** 63, 1]],
  float16: ["003c00c10100ff7b00fc007e", [1, -2.5, 2 ** -24, 65504, -Infinity, NaN]],
  float32: ["0000803f000020c0", [1, -2.5]],
  float64: ["000000000000f03f9a9999999999b93f", [1, 0.1]],
};

describe("arrays on the wire", () => {
  for (const [dtype, [digits, values]] of Object.entries(SAMPLES)) {
    it(`reads ${dtype} at every alignment, and as a list`, () => {
      const bytes = Buffer.from(digits, "hex");
      for (let offset = 0; offset < 8; offset++) {
        const data = new Uint8Array(new ArrayBuffer(offset + bytes.length + 3), offset, bytes.length);
        data.set(bytes);
        expect(valuesOf({ dtype, shape: [values.length], data })).to.deep.equal(values);
      }
      expect(valuesOf({ dtype, shape: [values.length], data: values })).to.deep.equal(values);
    });
  }

  for (const encoding of ENCODINGS) {
    it(`gives back any part of any array in ${encoding}`, () => {
      const arrays = fc.oneof(fc.uint8Array(), fc.int32Array(), fc.float32Array(), fc.float64Array());
      fc.assert(
        fc.property(arrays, (whole) => {
          const part = whole.subarray(1);
          const { values } = readArray(decode(encode(writeArray(part, [part.length], encoding), encoding)), "result");
          // JSON drops the sign of zero.
          expect(values).to.deep.equal(encoding === "json" ? part.map((value) => value + 0) : part);
        }),
        { seed: 1, numRuns: 300 },
      );
    });
  }

  it("reads nested lists and lone values, with their shapes", () => {
    const lists = JSON.parse('[[1, true], ["-Infinity", 0.5], [0, 0]]');
    expect(readArray(lists, "state")).to.deep.equal({ values: [1, 1, -Infinity, 0.5, 0, 0], shape: [3, 2] });
    expect(readArray(3, "actions")).to.deep.equal({ values: [3], shape: [] });
  });

  for (const [what, input, problem] of [
    ["a ragged list", [[1, 2], [3]], /ragged/],
    ["a list among numbers", [1, [2]], /value 1 is a list/],
    ["a digit in a string", ["1"], /value 0 is "1"/],
    ["a null", [0, null], /value 1 is null/],
    ["too few bytes", { dtype: "int32", shape: [2], data: new Uint8Array(7) }, /8 bytes, not 7/],
    ["a vast shape", { dtype: "float64", shape: [2 ** 30, 2 ** 30], data: [] }, /values, not 0/],
    ["a value that would wrap", { dtype: "uint8", shape: [1], data: [257] }, /cannot hold/],
    ["a fraction as an integer", { dtype: "int64", shape: [1], data: [0.5] }, /cannot hold/],
  ]) {
    it(`refuses ${what}`, () => {
      expect(() => valuesOf(input))
        .to.throw(LucidError, problem)
        .that.includes({ code: "invalid_argument", field: "actions" });
    });
  }

  it("takes a flat array or one with spare axes of length 1, but not a transposed one", () => {
    const values = [1, 2, 3, 4, 5, 6];
    for (const shape of [[6], [3, 2], [1, 3, 2, 1]])
      expect(valuesShaped({ values, shape }, [3, 2], "a")).to.equal(values);
    expect(() => valuesShaped({ values, shape: [2, 3] }, [3, 2], "a")).to.throw(LucidError, /\[3,2\] or be flat/);
  });
});

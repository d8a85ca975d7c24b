/** Draws from each row's generator in a kernel. The streams are those of ../random.ts, which is the reference implementation. */
import { MULTIPLIER, WORD } from "../random.ts";
import { logarithm } from "./elementary.ts";
import { type Code, control, f64, i32, i64, local, v128 } from "./encoding.ts";
import type { Port } from "./storage.ts";
import type { Value } from "./value.ts";
import { LANES, type Writer } from "./writer.ts";

const upper = (value: Code): Code => i64.shr(value, i64.const(32n));
const lower = (value: Code): Code => i64.and(value, i64.const(0xffffffffn));

/** One step of PCG64 in each active row. It gives each lane's 64 bits. `words` holds the rows' `Random.words`. */
function advance(writer: Writer, words: Port): Code[] {
  const keep = (value: Code): Code => local.get(writer.local("i64", value));
  const [factorLow, factorHigh] = [MULTIPLIER, MULTIPLIER >> 64n].map(i64.const);
  const [factor0, factor1] = [MULTIPLIER, MULTIPLIER >> 32n].map((limb) => i64.const(limb & 0xffffffffn));
  return LANES.map((lane) => {
    const load = (word: number): Code => keep(i64.load(words.access(lane, word)));
    const [low, high, incrementLow, incrementHigh] = [WORD.state, WORD.increment].flatMap((at) => [
      load(at),
      load(at + 2),
    ]);
    // The upper half of low × factorLow, by long multiplication.
    const first = keep(i64.add(i64.mul(upper(low), factor0), upper(i64.mul(lower(low), factor0))));
    const second = i64.add(i64.mul(lower(low), factor1), lower(first));
    const overflow = [i64.mul(upper(low), factor1), upper(first), upper(second)];
    const nextLow = keep(i64.add(i64.mul(low, factorLow), incrementLow));
    const carry = i64.extend(i64.lt(nextLow, incrementLow));
    const terms = [i64.mul(low, factorHigh), i64.mul(high, factorLow), incrementHigh, carry, ...overflow];
    const nextHigh = keep(terms.reduce((total, term) => i64.add(total, term)));
    const output = keep(i64.rotr(i64.xor(nextHigh, nextLow), i64.shr(nextHigh, i64.const(58n))));

    const isActive = v128.extractI32(2 * lane, writer.mask.code);
    const store = (word: number, value: Code): void =>
      writer.emit(i64.store(words.access(lane, word), control.select(value, load(word), isActive)));
    store(WORD.state, nextLow);
    store(WORD.state + 2, nextHigh);
    store(WORD.output, output);
    return output;
  });
}

/** In [0, 1). */
export function drawUniform(writer: Writer, words: Port): Value {
  const bits = advance(writer, words);
  return writer.fromLanes((lane) => f64.fromI64(i64.shr(bits[lane], i64.const(11n)))).mul(2 ** -53);
}

/** By Marsaglia's polar method. */
export function drawGaussian(writer: Writer, words: Port): Value {
  const [first, square] = [writer.variable(0), writer.variable(1)];
  writer.while(
    () => square.get().ge(1).or(square.get().eq(0)),
    () => {
      const bits = advance(writer, words);
      const [u, v] = [bits, bits.map(upper)].map((halves) =>
        writer.fromLanes((lane) => f64.fromI32(i32.wrap(halves[lane]))).mul(2 ** -31),
      );
      first.set(u);
      square.set(u.mul(u).add(v.mul(v)));
    },
  );
  const accepted = square.get();
  return first.get().mul(logarithm(writer, accepted).mul(-2).div(accepted).sqrt());
}

/**
 * The environments and perceivers that one thread holds, and the jobs on them.
 *
 * A batch is split into pieces, each a small environment of its own. The split depends on the batch's id and rows
 * alone, so no result depends on the number of threads. A shard is the run of consecutive pieces that one thread holds.
 * Jobs yield between pieces.
 */
import type {
  BatchEnv,
  Catalogue,
  GivenState,
  ImagineOptions,
  MakeOptions,
  Observed,
  Original,
  ResetOptions,
  Rollout,
  Situation,
  Work,
} from "../../protocol/batch-env.ts";
import type { RenderOptions } from "../../protocol/frames.ts";
import type { Perceiver } from "../../protocol/perceiver.ts";
import type { ResultLayout } from "../../protocol/results.ts";
import { concatRows, type Span, sliceRows, spansOf, type Values, viewRows } from "./rows.ts";
import { StepBytes } from "./step-bytes.ts";

/** Which rows of its batch a shard holds. */
export interface ShardRange extends Span {
  /** Identifies the shard in its thread's store. */
  readonly key: number;
  readonly pieceRows: number;
  /** Whether the batch has more than one piece. */
  readonly isSplit: boolean;
}

/** The result of a job that moved the rows, with what the main thread needs to validate the next request. */
export interface Outcome<Result> {
  readonly result: Result;
  /** In a split batch with autoreset disabled, the first row that has ended. Otherwise, or if none has, Infinity. */
  readonly ended: number;
}

export type EnvInfo = Omit<ResultLayout, "rows">;

interface Shard extends ShardRange {
  /** The rows of each piece, counted from the shard's first row. */
  readonly spans: readonly Span[];
  readonly pieces: (BatchEnv | Perceiver)[];
  readonly stepBytes: StepBytes;
}

function firstEnded(env: BatchEnv): number {
  const { ending, truncated } = env.situation();
  const row = ending.findIndex((code, at) => code !== 0 || truncated[at] !== 0);
  return row < 0 ? Infinity : row;
}

const envInfoOf = ({ spec, autoreset, outputs }: BatchEnv): EnvInfo => ({ spec, autoreset, outputs });

export function environmentJobs(catalogue: Catalogue) {
  const shards = new Map<number, Shard>();
  const shardAt = (key: number): Shard => shards.get(key) as Shard;

  /** The shard is stored before its pieces are made, so that `close` also frees one that failed half way. */
  function* open<Piece extends BatchEnv | Perceiver>(range: ShardRange, make: (span: Span) => Work<Piece> | Piece) {
    const spans = spansOf(range.rows, range.pieceRows);
    const shard: Shard = { ...range, spans, pieces: [], stepBytes: new StepBytes(range.rows) };
    shards.set(shard.key, shard);
    for (const span of shard.spans) {
      const made = make(span);
      shard.pieces.push("rows" in made ? made : yield* made);
      yield;
    }
    return shard.pieces[0] as Piece;
  }

  /** Calls each piece with its own rows of `fields`, and concatenates the results. */
  function* each<Fields extends object, Result, Piece = BatchEnv>(
    key: number,
    fields: Fields,
    call: (piece: Piece, fields: Fields, index: number) => Result,
  ): Work<Result> {
    const { rows, spans, pieces } = shardAt(key);
    if (pieces.length === 1) return call(pieces[0] as Piece, fields, 0);
    const results: Result[] = [];
    for (const [i, span] of spans.entries()) {
      results.push(call(pieces[i] as Piece, yield* sliceRows(fields, rows, span), i));
      yield;
    }
    return yield* concatRows(results);
  }

  function* outcomeOf<Result>(key: number, result: Result): Work<Outcome<Result>> {
    const { isSplit, first, spans, pieces } = shardAt(key);
    if (!isSplit || (pieces[0] as BatchEnv).autoreset !== "disabled") return { result, ended: Infinity };
    return { result, ended: yield* each(key, {}, (env, _, i) => first + spans[i].first + firstEnded(env)) };
  }

  return {
    *make(range: ShardRange, id: string, options: MakeOptions): Work<EnvInfo> {
      const make = ({ first, rows }: Span) => catalogue.make(id, { ...options, rows, firstRow: range.first + first });
      return envInfoOf(yield* open(range, make));
    },

    *imagine(range: ShardRange, source: EnvInfo, options: ImagineOptions, from: Situation & { frames: Uint8Array }) {
      const seen: Observed[] = [];
      const dream = yield* open(range, function* (span) {
        const [{ frames, ...situation }, { seed }] = [
          yield* sliceRows(from, range.rows, span),
          yield* sliceRows({ seed: options.seed }, range.rows, span),
        ];
        const original: Original = {
          ...source,
          rows: span.rows,
          situation: () => situation,
          render: () => ({ data: frames }),
        };
        const { env, observed } = catalogue.imagine(original, {
          ...options,
          seed,
          firstRow: range.first + span.first,
        });
        seen.push(observed);
        return env;
      });
      return { envInfo: envInfoOf(dream), outcome: yield* outcomeOf(range.key, yield* concatRows(seen)) };
    },

    *perceive(range: ShardRange, id: string): Work<Perceiver["spec"]> {
      return (yield* open(range, ({ rows }) => catalogue.perceive(id, { rows }))).spec;
    },

    *reset(key: number, options: ResetOptions): Work<Outcome<Observed>> {
      return yield* outcomeOf(key, yield* each(key, options, (env, own) => env.reset(own)));
    },

    checkState: (key: number, given: GivenState): Work<void> => each(key, given, (env, own) => env.checkState(own)),

    /** `actions` has the right length if there are several pieces. The result is the shard's `StepBytes`. */
    *step(key: number, actions: Values): Work<Outcome<Uint8Array>> {
      const { rows, spans, pieces, stepBytes } = shardAt(key);
      for (let i = 0; i < spans.length; i++) {
        if (i > 0) yield;
        const piece = pieces[i] as BatchEnv;
        stepBytes.put(piece, piece.step(viewRows(actions, rows, spans[i])), spans[i]);
      }
      return yield* outcomeOf(key, stepBytes.bytes);
    },

    *rollout(key: number, fields: { actions: ArrayLike<number>; steps: number }): Work<Outcome<Rollout>> {
      const { rows, spans, pieces } = shardAt(key);
      const results: Rollout[] = [];
      for (const [i, span] of spans.entries()) {
        const { actions } = yield* sliceRows(fields, rows, span, fields.steps);
        results.push(yield* (pieces[i] as BatchEnv).rollOutSlowly(actions));
      }
      return yield* outcomeOf(key, yield* concatRows(results, fields.steps));
    },

    /** It stops once it has more than `most` bytes, which is enough for a refusal. */
    snapshot(key: number, { most }: { most: number }): Work<Uint8Array[]> {
      let bytes = 0;
      return each(key, {}, (env) => {
        if (bytes > most) return [];
        const snapshot = env.snapshot();
        bytes += snapshot.length;
        return [snapshot];
      });
    },

    *restore(key: number, { snapshots }: { snapshots: readonly Uint8Array[] }): Work<Outcome<Observed>> {
      return yield* outcomeOf(key, yield* each(key, {}, (env, _, i) => env.restore(snapshots[i])));
    },

    situation(key: number, { withHistory }: { withHistory?: boolean }): Work<Situation> {
      return each(key, {}, (env) => env.situation(withHistory));
    },

    /** `row` counts from the start of the batch. A shard that lacks that row draws nothing. */
    *render(key: number, { row: only, ...options }: RenderOptions): Work<Uint8Array> {
      const { first, rows, pieceRows, pieces } = shardAt(key);
      const [from, to] = only === undefined ? [0, rows] : [only - first, only - first + 1];
      let pictures = new Uint8Array(0);
      for (let row = Math.max(from, 0); row < Math.min(to, rows); row++) {
        const { data } = (pieces[Math.floor(row / pieceRows)] as BatchEnv).render({ ...options, row: row % pieceRows });
        if (row === from) pictures = new Uint8Array((to - from) * data.length);
        pictures.set(data, (row - from) * data.length);
        yield;
      }
      return pictures;
    },

    /** Steps a perceiver, or resets it if there are no `actions`. */
    estimate(key: number, fields: { frames: Uint8Array; actions?: ArrayLike<number>; starts?: ArrayLike<number> }) {
      return each(key, fields, (perceiver: Perceiver, { frames, actions, starts }) =>
        actions ? perceiver.step(actions, frames, starts) : perceiver.reset(frames),
      );
    },

    *close(key: number): Work<void> {
      const pieces = shards.get(key)?.pieces ?? [];
      shards.delete(key);
      for (const piece of pieces) {
        piece.close();
        yield;
      }
    },
  };
}

/** Stateless jobs. They use no environment that a client has open, so any thread can run them. */
// biome-ignore-all lint/correctness/useYield: a job is a generator even where it has nowhere to yield
import { AgentMemory, checkMemory } from "../../protocol/agent-memory.ts";
import type { Catalogue, Situation, Work } from "../../protocol/batch-env.ts";
import { checkEpisodeValues, type EpisodeScore, type PlayedEpisode } from "../../protocol/comparison.ts";
import type { Explanation } from "../../protocol/explanation.ts";
import type { Forecast, ForecastOptions } from "../../protocol/forecast.ts";
import type { Limits } from "../../protocol/limits.ts";
import { type Message, type ParseResult, parseRequest } from "../../protocol/parse-request.ts";
import type { EnvSpec } from "../../protocol/spec.ts";
import { concatRows, emptyLike, type Span, sliceRows, spansOf } from "./rows.ts";

/** A run of a forecast's sequences. Sequence i of the whole is plan `i % plans` of row `floor(i / plans)`. */
export interface Sequences extends Required<ForecastOptions> {
  readonly spec: EnvSpec;
  readonly steps: number;
  readonly count: number;
  /** How many are simulated as one batch. */
  readonly batchSize: number;
  /** The rows that they start from, and how many of the first row's plans come before them. */
  readonly from: Situation;
  readonly skipped: number;
  /** [steps, count, action] */
  readonly actions: ArrayLike<number>;
  readonly bands: boolean;
}

export interface Acted {
  readonly actions: Float64Array;
  readonly memory: Float32Array;
}

const ACT_BATCH_ROWS = 512;
const NO_BAND = new Float64Array(0);

/** A row for each sequence of `span`. */
function startsOf({ from, skipped, plans }: Sequences, span: Span): Situation {
  const repeated = Object.entries(from).map(([name, values]: [string, Float64Array]) => {
    const width = values.length / from.elapsed.length;
    const rows = emptyLike(values, span.rows * width);
    for (let i = 0; i < span.rows; i++) {
      const row = Math.floor((skipped + span.first + i) / plans);
      rows.set(values.subarray(row * width, (row + 1) * width), i * width);
    }
    return [name, rows];
  });
  return Object.fromEntries(repeated);
}

export function statelessJobs(catalogue: Catalogue) {
  return {
    *parse(message: Message, limits: Limits): Work<ParseResult> {
      return parseRequest(message, limits);
    },

    *explain(id: string): Work<Explanation> {
      return catalogue.explain(id);
    },

    /** Only for a catalogue that has `compare`. */
    *compare(id: string, episode: PlayedEpisode): Work<EpisodeScore> {
      checkEpisodeValues(episode);
      return (catalogue as Required<Catalogue>).compare(id, episode);
    },

    *act(listed: EnvSpec, given: Record<"observations" | "memory", ArrayLike<number>>, rows: number): Work<Acted> {
      const acted: Acted[] = [];
      for (const span of spansOf(rows, ACT_BATCH_ROWS)) {
        const share = yield* sliceRows(given, rows, span);
        const memory = AgentMemory.of(listed, span.rows);
        memory.values.set(share.memory);
        checkMemory(memory, listed.actionSpace, span.first);
        acted.push({ actions: catalogue.act(listed.id, share.observations, memory).slice(), memory: memory.values });
        yield;
      }
      return yield* concatRows(acted);
    },

    /** A plan has the result that it would have alone, so each is played as a row of a dream that is made for it. */
    *forecast(sequences: Sequences): Work<Forecast> {
      const { spec, steps, count, batchSize, level, latent, bands } = sequences;
      const forecasts: Forecast[] = [];
      for (const span of spansOf(count, batchSize)) {
        const { actions } = yield* sliceRows({ actions: sequences.actions }, count, span, steps);
        const env = catalogue.make(spec.id, { rows: span.rows, settings: spec.settings, whatIf: spec.whatIf });
        try {
          env.enter(startsOf(sequences, span), 0);
          const forecast = env.forecast(actions, { level, latent });
          forecasts.push(bands ? forecast : { ...forecast, mean: NO_BAND, low: NO_BAND, high: NO_BAND });
        } finally {
          env.close();
        }
        yield;
      }
      return yield* concatRows(forecasts, steps);
    },
  };
}

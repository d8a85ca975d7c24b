/** Series and estimates as plain data, from which another thread rebuilds them to the last bit. */
import { threadCount } from "../../../numerics/threads/pool.ts";
import { Estimate, type EstimateRecord } from "./estimate.ts";
import { type Recording, Series } from "./series.ts";

export interface PortableSeries {
  readonly recording: Recording;
  readonly rows: readonly number[];
}

export interface PortableEstimate extends EstimateRecord {
  readonly series: PortableSeries;
}

/** What each stands for on this thread. The thread that made one gets the original back, and any other rebuilds it once. */
const knownSeries = new WeakMap<PortableSeries, Series>();
const knownEstimates = new WeakMap<PortableEstimate, Estimate>();
const sharedSteps = new WeakMap<Recording["steps"], Recording["steps"]>();

function inSharedMemory<Value>(value: Value): Value {
  if (!(value instanceof Float64Array)) return value;
  const copy = new Float64Array(new SharedArrayBuffer(value.byteLength));
  copy.set(value);
  return copy as Value;
}

/** A recording can be far longer than a series of it, so its steps are copied once, into shared memory. */
function shared(recording: Recording): Recording {
  const { steps } = recording;
  if (threadCount() === 1) return recording;
  const fields = (): [string, unknown][] => Object.entries(steps).map(([name, value]) => [name, inSharedMemory(value)]);
  const copy = sharedSteps.get(steps) ?? { ...steps, ...Object.fromEntries(fields()) };
  sharedSteps.set(steps, copy);
  return { ...recording, steps: copy };
}

export function portableSeries(series: Series): PortableSeries {
  const portable = { recording: shared(series.recording), rows: series.rows };
  knownSeries.set(portable, series);
  return portable;
}

export function seriesOf(portable: PortableSeries): Series {
  const series = knownSeries.get(portable) ?? new Series(portable.recording, portable.rows);
  knownSeries.set(portable, series);
  return series;
}

export function portableEstimate(estimate: Estimate): PortableEstimate {
  const portable = { ...estimate.record, series: portableSeries(estimate.series) };
  knownEstimates.set(portable, estimate);
  return portable;
}

/** `series` is this thread's own object for it, where there is one. */
export function estimateOf(portable: PortableEstimate, series?: Series): Estimate {
  const estimate =
    knownEstimates.get(portable) ??
    new Estimate(series ?? seriesOf(portable.series), portable.start.model, {}, portable);
  knownEstimates.set(portable, estimate);
  return estimate;
}

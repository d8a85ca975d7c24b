/** What `verify` saves: the model, the agent, `proof.json` and, for a proof, its certificate. docs/formats.md has the layout. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { replaceFile } from "../../numerics/replace-file.ts";
import { FileError, parseStored, readStored, sha256 } from "../../numerics/stored.ts";
import { encodeTensorFile, readTensorFile, vector } from "../../numerics/tensor-file.ts";
import type { Agent } from "../../training/agent/agent.ts";
import { AGENT_FILE, loadAgent } from "../../training/agent/agent-file.ts";
import type { WorldModel } from "../model/model.ts";
import { loadModel, MODEL_FILE } from "../model/model-file.ts";
import { certificateProblem } from "./check.ts";
import { type Claim, claimSchema } from "./claim.ts";
import { type Argument, argumentSchema } from "./obligation.ts";
import { observerProblem, readerProblem } from "./pixels/check-pipeline.ts";
import { figuresSchema, type Pipeline, type PixelFigures } from "./pixels/pipeline.ts";
import { loadPipeline, READER_FILE } from "./pixels/pipeline-file.ts";
import { type Premises, premisesOf } from "./premises.ts";

export const [PROOF_FILE, CERTIFICATE_FILE] = ["proof.json", "certificate.safetensors"];

const FORMAT = { format: "lucidgym-proof", version: 1 };
const CERTIFICATE_FORMAT = { format: "lucidgym-certificate", version: 1 };

/** The files that a certificate belongs to. `model.json` pins the model's weights in turn. */
const pinnedFiles = (pixels?: PixelFigures): string[] => [
  PROOF_FILE,
  MODEL_FILE,
  AGENT_FILE,
  ...(pixels ? [READER_FILE] : []),
];

const schema = z.looseObject({
  status: z.enum(["proved", "refuted", "unknown"]),
  claim: claimSchema,
  argument: argumentSchema.optional(),
  pixels: figuresSchema.optional(),
});
const certificateSchema = z.object({
  length: z
    .int()
    .min(1)
    .max(2 ** 28),
  digests: z.record(z.string(), z.string()),
});

/** That of a JSON file leaves out its white space, which an editor or git may change. */
async function digestOf(folder: string, file: string): Promise<string> {
  const bytes = await readStored(join(folder, file));
  return sha256(file.endsWith(".json") ? new TextDecoder().decode(bytes).replace(/[ \t\r\n]/g, "") : bytes);
}

/** What a proof's file holds of its premises. A shield runs on `step`, whose inputs are the `variables` and then the action. */
function recordOf({ assumptions, limits, loop }: Premises): Record<string, unknown> {
  return JSON.parse(JSON.stringify({ assumptions, limits, variables: loop.names, step: loop.step }));
}

/** The model, the agent and any pose reader must be in `folder` already. Only a proof has a certificate. */
export async function saveProof(
  folder: string,
  verification: { readonly claim: Claim; readonly pixels?: PixelFigures },
  certificate?: Float32Array,
): Promise<void> {
  const premises =
    certificate && premisesOf(await loadModel(folder), (await loadAgent(folder)).agent, verification.claim);
  const record = typeof premises === "object" && recordOf(premises);
  await replaceFile(
    join(folder, PROOF_FILE),
    `${JSON.stringify({ ...FORMAT, ...verification, ...record }, null, 2)}\n`,
  );
  if (!certificate) return;
  const digests = Object.fromEntries(
    await Promise.all(pinnedFiles(verification.pixels).map(async (file) => [file, await digestOf(folder, file)])),
  );
  const description = { ...CERTIFICATE_FORMAT, length: certificate.length, digests };
  await replaceFile(join(folder, CERTIFICATE_FILE), encodeTensorFile(description, { cells: vector(certificate) }));
}

export interface Proof {
  readonly model: WorldModel;
  readonly agent: Agent;
  readonly claim: Claim;
  readonly argument: Argument;
  readonly premises: Premises;
  readonly certificate: Float32Array;
  /** Only of a proof from pixels. */
  readonly pipeline?: Pipeline;
}

/** It throws unless `folder` holds a proof, and none of its files has changed. It does not bound any cell. */
export async function loadProof(folder: string): Promise<Proof> {
  const path = join(folder, PROOF_FILE);
  if (!existsSync(path))
    throw new FileError(folder, `holds no ${PROOF_FILE}: name a folder that verify --out has written`);
  const stored = parseStored(path, new TextDecoder().decode(await readStored(path)), FORMAT, schema);
  const { status, claim, argument, pixels } = stored;
  if (status !== "proved" || !argument) throw new FileError(folder, `holds no proof: the answer there is ${status}`);
  const { description, readInto } = await readTensorFile(
    join(folder, CERTIFICATE_FILE),
    CERTIFICATE_FORMAT,
    certificateSchema,
  );
  const certificate = new Float32Array(description.length);
  readInto({ cells: vector(certificate) });
  for (const file of pinnedFiles(pixels)) {
    if (description.digests[file] !== (await digestOf(folder, file)))
      throw new FileError(join(folder, file), "has changed since the proof was made: run verify again");
  }
  const [model, { agent }] = [await loadModel(folder), await loadAgent(folder)];
  const premises = premisesOf(model, agent, claim);
  if (typeof premises === "string") throw new FileError(folder, `holds no valid proof. ${premises}`);
  const differing = Object.entries(recordOf(premises)).find(([key, value]) => !isDeepStrictEqual(stored[key], value));
  if (differing) throw new FileError(path, `states other ${differing[0]} than its model gives: run verify again`);
  const pipeline = pixels && (await loadPipeline(folder, pixels));
  return { model, agent, claim, argument, premises, certificate, pipeline };
}

/** Loads the proof, and bounds every cell of it anew. It throws, with the cause, unless the proof holds. */
export async function checkProof(folder: string, onProgress?: (done: number) => void): Promise<Proof> {
  const proof = await loadProof(folder);
  const { model, claim, argument, premises, certificate, pipeline } = proof;
  const isShort = argument.kind === "reachable sets" && argument.steps < (claim.steps ?? Infinity);
  const problem = isShort
    ? "it covers fewer steps than the claim"
    : ((pipeline && observerProblem(model.structure, premises.loop, claim, pipeline)) ??
      (pipeline && readerProblem(model.structure, pipeline, onProgress)) ??
      certificateProblem(premises.loop, argument, certificate, onProgress));
  if (problem) throw new FileError(folder, `holds no valid proof: ${problem}`);
  return proof;
}

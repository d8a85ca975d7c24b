/** Checks a plugin that the type checker has not seen. */
import { z } from "zod";
import { LucidError, messageOf } from "../../protocol/errors.ts";
import { checkAngleUnits } from "./angle-units.ts";
import { type Description, endingsOf, OUT_OF_BOUNDS, type Structure } from "./description.ts";
import { dropped } from "./description-keys.ts";
import { Layout } from "./layout.ts";
import type { Plugin } from "./plugin.ts";
import { describe } from "./real.ts";
import { quantitySchema, structureOf } from "./schema.ts";

const callable = z.custom((value) => typeof value === "function", "must be a function");

const settingSpecs = z
  .record(
    quantitySchema.shape.name,
    z.strictObject({
      default: z.union([z.number(), z.boolean()]),
      min: z.number().optional(),
      max: z.number().optional(),
      exclusive: z.boolean().optional(),
    }),
  )
  .optional();

const pluginSchema = z.strictObject({
  id: z.string().regex(/^[A-Za-z0-9][\w.-]*$/, "must be letters, digits, dots, dashes and underscores"),
  variantOf: z.string().optional(),
  options: settingSpecs,
  physics: settingSpecs,
  resetOptions: settingSpecs,
  checkResetOptions: callable.optional(),
  memory: z.enum(["none", "saved"]).optional(),
  describe: callable,
  simulate: callable,
});

const words = z.record(z.string(), z.string().trim().min(1, "must not be empty")).optional();

const rulesSchema = z.object({
  maxEpisodeSteps: z.int().min(1),
  rewardThreshold: z.number().optional(),
  labels: z.strictObject({ actions: words, endings: words }).optional(),
  task: z
    .strictObject({
      reward: callable.optional(),
      bounds: z
        .record(z.string(), z.tuple([z.number().or(z.literal(-Infinity)), z.number().or(z.literal(Infinity))]))
        .optional(),
      goals: z.array(z.string()).optional(),
      endings: z
        .array(z.string().refine((ending) => ending !== OUT_OF_BOUNDS, "is the name of leaving the bounds"))
        .max(250)
        .optional(),
    })
    .optional(),
  constants: z.array(quantitySchema.extend({ from: callable })).optional(),
});

function plainly(check: () => void): void {
  try {
    check();
  } catch (error) {
    if (!(error instanceof z.ZodError)) throw error;
    const [{ path, message }] = error.issues;
    throw new Error(path.length > 0 ? `${z.core.toDotPath(path)}: ${message}` : message);
  }
}

function checkDescription(description: Description): void {
  const [rules, structure] = [rulesSchema.parse(description), structureOf(description)];
  // A misspelt `dt` or `scale` would give a model with the wrong constants.
  const [misspelt] = dropped(description, { ...rules, ...structure });
  if (misspelt) throw new Error(`${misspelt} is not a field of a description: docs/plugins.md lists them`);
  checkAngleUnits(structure, true);
  const layout = new Layout(structure);
  const unknown = Object.keys(description.task?.bounds ?? {}).find((each) => layout.indexOf(each) < 0);
  if (unknown) throw new Error(`task.bounds names ${unknown}, which is not a variable`);
  const goal = description.task?.goals?.find((each) => !endingsOf(description.task).includes(each));
  if (goal !== undefined) throw new Error(`task.goals names ${goal}, which is not among task.endings`);
  const labelled = { actions: description.actions ?? [], endings: [OUT_OF_BOUNDS, ...endingsOf(description.task)] };
  for (const kind of ["actions", "endings"] as const) {
    const stray = Object.keys(description.labels?.[kind] ?? {}).find((name) => !labelled[kind].includes(name));
    if (stray !== undefined)
      throw new Error(`labels.${kind} names ${stray}, but the ${kind} are ${labelled[kind].join(", ") || "unnamed"}`);
  }
}

/**
 * Throws an error that says what is wrong, unless `candidate` is a well-formed plugin. Other options give other
 * descriptions, so the plugin that it returns checks each one that it gives. `checkTerms` throws if the candidate
 * terms cannot be parsed, which takes the symbols of a model.
 */
export function checkPlugin(candidate: unknown, checkTerms?: (structure: Structure) => void): Plugin {
  plainly(() => pluginSchema.parse(candidate));
  const plugin = candidate as Plugin;
  const checked: Plugin = {
    ...plugin,
    describe(options) {
      try {
        const description = plugin.describe(options);
        plainly(() => checkDescription(description));
        checkTerms?.(description);
        return description;
      } catch (error) {
        throw new LucidError("env_failed", `${plugin.id} gave no valid description: ${messageOf(error)}`);
      }
    },
  };
  describe(checked);
  return checked;
}

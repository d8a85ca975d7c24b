/** Runs the Java client's example against a real server, and holds what it saw equal to what the TypeScript client sees. */
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { pino } from "pino";
import { createCatalogue } from "../cli/catalogue.ts";
import { type Client, connect } from "../clients/typescript/index.ts";
import type { LucidError } from "../protocol/errors.ts";
import { startServer } from "../server/server.ts";
import { selfSigned } from "../test/support/server-tls.ts";

const GSON = process.env.GSON_JAR ?? "/usr/share/java/gson.jar";
const SOURCES = ["LucidGym", "Example"].map((name) =>
  fileURLToPath(new URL(`../clients/java/${name}.java`, import.meta.url)),
);

async function run(program: string, ...args: string[]): Promise<string> {
  try {
    return (await promisify(execFile)(program, args, { timeout: 120_000 })).stdout;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
    throw new Error(`${program} is not on the PATH: install a JDK, version 17 or later`);
  }
}

async function episode(client: Client): Promise<number[][]> {
  const env = await client.make("CartPole-v1");
  const seen = [Array.from((await env.reset({ seed: 42 })).observation)];
  for (;;) {
    const [, , theta, omega] = seen[seen.length - 1];
    const { observation, terminated, truncated } = await env.step([theta + omega > 0 ? 1 : 0]);
    seen.push(Array.from(observation));
    if (terminated[0] || truncated[0]) return seen;
  }
}

async function batch(client: Client): Promise<object[]> {
  const env = await client.make("dream/LunarLanderContinuous-v3", { rows: 3 });
  await env.reset({ seed: 2n ** 63n });
  const seen = [];
  for (let step = 0; step < 120; step++) {
    const { observation, reward, terminated, truncated } = await env.step([0, 0, 0.25, -0.75, -1, 0.75]);
    // Adding 0 drops the sign of zero, as JSON does.
    seen.push({
      observation: Array.from(observation, (value) => value + 0),
      reward: Array.from(reward, (value) => value + 0),
      terminated: Array.from(terminated, Boolean),
      truncated: Array.from(truncated, Boolean),
    });
  }
  return seen;
}

async function error(client: Client): Promise<object | undefined> {
  const env = await client.make("CartPole-v1");
  await env.reset({ seed: 0 });
  return env.step([2]).then(
    () => undefined,
    ({ code, field, message }: LucidError) => ({ code, field, message }),
  );
}

if (!existsSync(GSON))
  throw new Error(`${GSON} is missing: install libgoogle-gson-java, or set GSON_JAR to Gson's jar`);
const [tls, token] = [selfSigned(), "a-token-for-java"];
const server = await startServer({
  catalogue: await createCatalogue(),
  port: 0,
  logger: pino({ level: "silent" }),
  tls,
  token,
});
const classes = await mkdtemp(join(tmpdir(), "lucidgym-java-"));
try {
  await run("javac", "--release", "17", "-Xlint:all", "-Werror", "-cp", GSON, "-d", classes, ...SOURCES);
  const [cert, store] = [join(classes, "cert.pem"), join(classes, "trust.p12")];
  await writeFile(cert, tls.cert);
  await run("keytool", "-importcert", "-noprompt", "-file", cert, "-keystore", store, "-storepass", "changeit");
  const trust = [`-Djavax.net.ssl.trustStore=${store}`, "-Djavax.net.ssl.trustStorePassword=changeit"];
  const example = () => run("java", ...trust, "-cp", [GSON, classes].join(delimiter), "Example", server.url);
  process.env.LUCIDGYM_TOKEN = "another";
  await assert.rejects(example(), /HTTP 401: give its token/);
  process.env.LUCIDGYM_TOKEN = token;
  const seen = JSON.parse(await example());
  const client = await connect(server.url, { ca: tls.cert });
  assert.deepEqual(seen, { episode: await episode(client), batch: await batch(client), error: await error(client) });
  const steps = `an episode of ${seen.episode.length - 1} steps, a batch of ${seen.batch.length} steps`;
  console.log(`Java and TypeScript agree exactly on ${steps}, and the error ${seen.error.code}.`);
} finally {
  await Promise.all([server.close(), rm(classes, { recursive: true })]);
}

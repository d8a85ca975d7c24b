// A program that uses the installed package. Its argument is a server's URL.
import * as agent from "lucidgym/agent";
import { type Client, connect } from "lucidgym/client";
import * as conformance from "lucidgym/conformance";
import { loadController } from "lucidgym/pixels";
import { definePlugin } from "lucidgym/plugin";
import { Shield } from "lucidgym/shield";

export function misuse(client: Client): void {
  // @ts-expect-error: this would compile if the types were lost on the way.
  client.make("CartPole-v1", { rows: "two" });
}

const client = await connect(process.argv[2]);
const shapes: Record<string, readonly number[]> = {};
for (const { id } of await client.list()) {
  const env = await client.make(id);
  await env.reset({ seed: 0 });
  shapes[id] = (await env.render()).shape;
}
const actions = [...(await client.act("dream/CartPole-v1", [0, 0, -0.1, -1, 0, 0, 0.1, 1]))];
await client.close();

const exported = [agent, conformance, { definePlugin, Shield, loadController }].map(
  (module) => Object.keys(module).length,
);
console.log(JSON.stringify({ shapes, actions, exported }));

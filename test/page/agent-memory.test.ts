import { expect } from "chai";
import { createCatalogue } from "../../cli/catalogue.ts";
import { AgentMemory } from "../../protocol/agent-memory.ts";
import { scratchFolders } from "../support/files.ts";
import { saveRemembering } from "../support/hidden-state.ts";
import { pageHarness } from "./harness.ts";

describe("the page, with an agent that has memory", () => {
  const harness = pageHarness();
  const scratch = scratchFolders();

  it("gives it the steps that a person drove, and in the dream those before the branch", async () => {
    const folder = scratch();
    const { policy } = await saveRemembering(folder, "CartPole-v1", 3);
    const catalogue = await createCatalogue({ models: [["mine", folder]] });
    const asked = [];
    const act = (id, observation, memory) => {
      asked.push(`${[observation, memory.values]}`);
      return catalogue.act(id, observation, memory);
    };
    await harness.stopServer();
    await harness.startServer({ catalogue: { ...catalogue, act } });
    await harness.open(
      "env=CartPole-v1&model=dream/mine&seed=1&actions=1*1_0*1&drive=agent&branch=4&dream=agent&step=7",
    );

    const [real, memory] = [
      catalogue.make("CartPole-v1", { autoreset: "disabled" }),
      new AgentMemory(policy.memorySizes),
    ];
    const { observation } = real.reset({ seed: 1 });
    const play = (env, seen, steps) => {
      for (let step = 0; step < steps; step++) {
        expect(asked).to.include(`${[seen, memory.values]}`);
        env.step(policy.act(seen, memory));
      }
    };
    for (const action of [[1], [0]]) {
      memory.push(observation, action);
      real.step(action);
    }
    play(real, observation, 2);
    const { env, observed } = catalogue.imagine(real, { dream: "dream/mine", seed: 1 });
    play(env, observed.observation, 3);
  });
});

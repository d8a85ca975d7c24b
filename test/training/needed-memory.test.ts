import { expect } from "chai";
import cartPole from "../../envs/builtin/cartpole.ts";
import { describe as descriptionOf } from "../../envs/core/real.ts";
import { Agent } from "../../training/agent/agent.ts";
import { trainInImagination } from "../../training/imagination.ts";
import { memorySteps, neededMemory } from "../../training/needed-memory.ts";
import { loadModel } from "../../worldmodel/model/model-file.ts";
import { Dream } from "../../worldmodel/runtime/dream.ts";
import { shippedModels } from "../../worldmodel/shipped.ts";
import { scratchFolders } from "../support/files.ts";

describe("the memory that a dream calls for", () => {
  const scratch = scratchFolders();
  const dreamWith = async (changes) =>
    new Dream(
      "dream/pole",
      { ...(await loadModel(shippedModels().get(cartPole.id))), ...changes },
      descriptionOf(cartPole),
    );
  const delays = [{ component: 0, steps: 2, initial: 0 }];
  const agentFor = (dream) => Agent.create(dream.spec, 0, [8]).withMemory(neededMemory(dream));

  it("follows from the longest delay and the longest chain of hidden variables", () => {
    const steps = (links, late = []) =>
      memorySteps({
        hidden: Object.entries(links).map(([name, of]) => ({ name, of })),
        delays: late.map((steps) => ({ steps })),
      });
    expect(steps({})).to.equal(0);
    expect(steps({}, [1, 3])).to.equal(3);
    expect(steps({ x_dot: "x", y_dot: "y", u_lagged: "u" })).to.equal(4);
    expect(steps({ wind: "x_dot", x_dot: "x", y_dot: "y" }, [2])).to.equal(7);
  });

  it("is none for a model without either, and names the angles otherwise", async () => {
    expect(agentFor(await dreamWith({})).shape).not.to.have.property("memory");
    const { memory } = agentFor(await dreamWith({ delays })).shape;
    expect(memory).to.deep.equal({ steps: 2, angles: [{ index: 2, period: 2 * Math.PI }] });
  });

  it("is part of a checkpoint, and is trained under the model's sensor noise", async () => {
    const dream = await dreamWith({ delays, sensors: { errors: [0.5, 0, 0, 0], swamped: false, steps: 1 } });
    const train = async (options) => {
      const agent = agentFor(dream);
      const trained = await trainInImagination(agent, dream, { seed: 3, steps: 10 * 8192, ...options });
      return { trained, tensors: agent.tensors() };
    };
    const folder = scratch();
    const stop = (done) => expect(done, "stopped").to.be.below(0.85);
    expect(await train({ folder, onProgress: stop }).catch(({ message }) => message)).to.contain("stopped");
    const resumed = await train({ folder });
    expect(resumed).to.deep.equal(await train({}));
    expect(resumed.tensors["first_difference.deviation"].data[0]).to.be.closeTo(0.5 * Math.SQRT2, 0.02);
  });
});

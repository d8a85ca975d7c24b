/** What the package exports of the agent. */
export { Agent } from "./agent.ts";
export { type AgentOrigin, loadAgent, saveAgent } from "./agent-file.ts";
export { evaluate } from "./evaluate.ts";
export type { MemoryShape, ObservedAngle } from "./memory-inputs.ts";
export { type Actor, Policy, randomActor } from "./policy.ts";
export { PPO_DEFAULTS, Ppo, type PpoSettings } from "./ppo.ts";

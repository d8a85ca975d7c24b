/** The tables of agents' returns. */
import { tumbler, tumblerBaseline } from "../gap/tumbler.ts";
import {
  type Learned,
  learnEnv,
  learnEnvBaseline,
  learnEnvHopper,
  learnEnvLander,
  learnEnvSwimmer,
} from "../learn-env.ts";
import * as learning from "../learning.ts";
import { logAgent } from "../logs.ts";
import { sparseGoals } from "../sparse-goals.ts";
import { type Block, code, digits, list, percent, span, table, whole } from "./text.ts";

const HEADINGS = ["Real steps", "Seeds", "Return, by seed", "CPU seconds", "Peak memory"];

function cellsOf({ runs, failed, cpuSeconds, peakMegabytes }: learning.Runs): (string | undefined)[] {
  const outcomes = [
    ...runs.map(({ seed, gymnasiumReturn }) => ({ seed, text: whole(gymnasiumReturn) })),
    ...failed.map(({ seed }) => ({ seed, text: "failed" })),
  ].sort((a, b) => a.seed - b.seed);
  return [
    [...new Set(runs.map((run) => whole(run.realSteps)))].join("; "),
    span(outcomes.map(({ seed }) => seed)),
    outcomes.map(({ text }) => text).join(", "),
    cpuSeconds && span(cpuSeconds, cpuSeconds[1] < 10 ? digits(2) : whole),
    peakMegabytes === undefined ? undefined : `${whole(peakMegabytes)} MB`,
  ];
}

const formatFor = (size = Infinity): ((value: number) => string) => (Math.abs(size) < 10 ? digits(3) : whole);

function learnedTable(tasks: Learned): string {
  return table(
    [
      "Environment",
      "Real steps",
      "Random play",
      "Mark",
      "Return in Gymnasium",
      "Return in the dream",
      "Verdicts",
      "CPU seconds",
      "Peak memory",
    ],
    tasks.map(({ env, steps, mark, runs }) => {
      const format = formatFor(mark);
      return [
        code(env),
        whole(steps),
        format(runs[0].randomReturn),
        mark === undefined ? undefined : format(mark),
        list(
          runs.map((run) => run.gymnasiumReturn),
          format,
        ),
        list(
          runs.map((run) => run.imaginedReturn),
          format,
        ),
        runs.map(({ status }) => status).join(", "),
        span(runs.map((run) => run.cpuSeconds)),
        `${whole(Math.max(...runs.map((run) => run.peakMegabytes)))} MB`,
      ];
    }),
  );
}

export const LEARNING_BLOCKS: Record<string, Block> = {
  lander(read) {
    return table(
      ["Learner", ...HEADINGS],
      [
        [code("learn LunarLander-v3"), ...cellsOf(read(learning.lander))],
        ...learning.landerBudgets.map((each) => ["the same, with a smaller budget", ...cellsOf(read(each))]),
        [code("learn LunarLanderContinuous-v3"), ...cellsOf(read(learning.landerContinuous))],
        [code("learn LunarLander-v3 --no-equations"), ...cellsOf(read(learning.landerNetworks))],
        ["Stable-Baselines3 PPO, until it first scores 200", ...cellsOf(read(learning.landerBaseline))],
      ],
    );
  },

  cartpole(read) {
    const { untrained, budgets } = read(learning.cartPoleBudgets);
    return table(
      ["Agent", ...HEADINGS],
      [...budgets.map((each) => ["trained", ...cellsOf(each)]), ["untrained", ...cellsOf(untrained)]],
    );
  },

  sb3: (read) =>
    table(
      ["Environment", "Return, by seed from 0", "Imagined steps"],
      read(learning.sb3InDreams).map(({ env, returns, imaginedSteps }) => [
        code(env),
        list(returns),
        span(imaginedSteps),
      ]),
    ),

  pendulum: (read) => table(HEADINGS, [cellsOf(read(learning.pendulum))]),

  tumbler(read) {
    const [{ realSteps, runs }, { random, seeds, level, stepsToLevel }] = [read(tumbler), read(tumblerBaseline)];
    const returns = runs.map((run) => run.return);
    const shares = returns.map((each) => (each - random) / (level - random));
    return table(
      ["Player", "Real steps", "Return", "Share of the gap from random to PPO"],
      [
        ["Random", undefined, whole(random)],
        [`PPO, the mean of ${seeds} seeds`, whole(stepsToLevel), whole(level)],
        ["`learn`, by seed from 0", whole(realSteps), list(returns), list(shares, percent)],
      ],
    );
  },

  "log-agent"(read) {
    const { steps, imaginedReturn, gymnasiumReturn } = read(logAgent);
    return table(
      ["Logged steps", "Return in the dream", "Return in Gymnasium"],
      [[steps, imaginedReturn, gymnasiumReturn].map(whole)],
    );
  },

  "learn-env": (read) => learnedTable([...read(learnEnv), ...read(learnEnvLander)]),

  "learn-env-hopper": (read) => learnedTable(read(learnEnvHopper)),

  "learn-env-swimmer": (read) => learnedTable(read(learnEnvSwimmer)),

  "learn-env-baseline": (read) =>
    table(
      ["Environment", "Algorithm", "Real steps", "Best return", "CPU seconds"],
      read(learnEnvBaseline).map(({ env, algorithm, realSteps, gymnasiumReturn, cpuSeconds }) => [
        code(env),
        algorithm,
        whole(realSteps),
        formatFor(gymnasiumReturn)(gymnasiumReturn),
        whole(cpuSeconds),
      ]),
    ),

  "sparse-goals": (read) =>
    table(
      [
        "Environment",
        "Logged steps",
        "Goals in the log",
        "Agent's steps outside the data",
        "Return in the dream",
        "Return in Gymnasium",
      ],
      read(sparseGoals).map(({ env, steps, runs }) => [
        code(env),
        whole(steps),
        list(runs.map((run) => run.loggedGoals)),
        list(
          runs.map((run) => run.outsideData),
          percent,
        ),
        list(runs.map((run) => run.imaginedReturn)),
        list(runs.map((run) => run.gymnasiumReturn)),
      ]),
    ),

  "cartpole-pixels": (read) => table(HEADINGS, [cellsOf(read(learning.cartPolePixels))]),

  "lander-pixels": (read) => table(HEADINGS, [cellsOf(read(learning.landerPixels))]),
};

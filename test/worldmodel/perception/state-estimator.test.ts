import { expect } from "chai";
import { landingActor } from "../../../benchmarks/lander-controller.ts";
import { stateErrors } from "../../../benchmarks/principles/state-errors.ts";
import { mixedPlay } from "../../../benchmarks/shipped-play.ts";
import cartPole from "../../../envs/builtin/cartpole.ts";
import lander, { continuousLander } from "../../../envs/builtin/lander/index.ts";
import { makeReal } from "../../../envs/core/real.ts";
import { deviation, mean } from "../../../numerics/moments.ts";
import { Random } from "../../../numerics/random.ts";
import { LucidError } from "../../../protocol/errors.ts";
import { loadAgent } from "../../../training/agent/index.ts";
import { FRAME_BYTES, HEIGHT, WIDTH } from "../../../worldmodel/perception/camera.ts";
import { Filter } from "../../../worldmodel/perception/filter.ts";
import { shippedModels } from "../../../worldmodel/shipped.ts";
import { shippedDream } from "../../support/frames.ts";
import { fitDream, largestGap } from "../../support/models.ts";

/** The most root mean square error, in SI units and in the variables' order. */
const POLE_MARKS = { x: 0.008, x_dot: 0.05, theta: 0.01, theta_dot: 0.05 };
const LANDER_MARKS = { x: 0.04, y: 0.04, vx: 0.2, vy: 0.2, angle: 0.04 };
const SETTLING_STEPS = 10;

/** One real episode: each frame, with the state that it shows and the action that led to it. */
function recordFrames(plugin, seed, actor, { steps = Infinity, size = "small" } = {}) {
  const env = makeReal(plugin, { autoreset: "disabled" });
  const capture = (action) => ({ action, frame: env.render({ size }).data, ...env.situation() });
  let step = env.reset({ seed });
  const records = [capture()];
  while (records.length <= steps && !step.terminated?.[0] && !step.truncated?.[0]) {
    const action = [...actor(step.observation, records.length)];
    step = env.step(action);
    records.push(capture(action));
  }
  return records;
}

/** What a new perceiver says of each record. */
function watch(dream, records) {
  const estimator = dream.perceive();
  return records.map(({ action, frame }, t) =>
    structuredClone((t ? estimator.step(action, frame) : estimator.reset(frame)).info),
  );
}

const edited = (records, edit) => records.map((record) => ({ ...record, frame: edit(record.frame) }));
const asBgr = (frame) => frame.map((_, at) => frame[at + 2 - 2 * (at % 3)]);
/** In the top `rows` of a frame, each column shows the one that `source` names. */
const rearranged = (rows, source) => (frame) =>
  frame.map((level, at) => {
    const column = Math.floor(at / 3) % WIDTH;
    return at < 3 * rows * WIDTH ? frame[at + 3 * (source(column) - column)] : level;
  });

/** Holds the settled estimates of each marked variable to `truths`. */
function expectWithin(marks, infos, truths) {
  for (const [i, [name, mark]] of Object.entries(marks).entries()) {
    const errors = infos.map(({ latent }, t) => latent[i] - truths[t][i]).slice(SETTLING_STEPS + 1);
    expect(deviation(errors, 0), name).to.be.below(mark);
  }
}

const statesOf = (records) => records.map(({ state }) => state);
const latentsOf = (infos) => infos.map(({ latent }) => latent);
const countOf = (name, infos) => infos.filter((info) => info[name][0]).length;

describe("a perceiver", () => {
  /** For each environment: its dream, and the first steps of a well-flown episode with what is made of them. */
  const cases = {};
  before(async () => {
    const balance = (await loadAgent(shippedModels().get(cartPole.id))).agent.policy.actor();
    const land = landingActor(lander.describe({ continuous: false }), 0, new Random(0));
    for (const [plugin, actor] of [
      [cartPole, balance],
      [lander, land],
    ]) {
      const [dream, whole] = [await shippedDream(plugin), recordFrames(plugin, 7001, actor)];
      // The lander begins half out of the frame.
      const records = whole.slice(25, 65);
      cases[plugin.id] = { dream, whole, wholeInfos: watch(dream, whole), records, infos: watch(dream, records) };
    }
  });

  for (const [plugin, marks] of [
    [cartPole, POLE_MARKS],
    [lander, LANDER_MARKS],
    [continuousLander, LANDER_MARKS],
  ]) {
    it(`meets the marks on held-out play in ${plugin.id}`, async () => {
      const errors = stateErrors(await shippedDream(plugin), await mixedPlay(plugin, 400, { state: 1 }, 4243));
      for (const [name, mark] of Object.entries(marks)) expect(errors[name], name).to.be.below(mark);
    });
  }

  it("is as accurate and as sure at the end of 500 CartPole steps as near their start", () => {
    const { whole, wholeInfos } = cases[cartPole.id];
    expect(whole).to.have.length(501);
    expectWithin(POLE_MARKS, wholeInfos.slice(-100), statesOf(whole.slice(-100)));
    for (let i = 0; i < 4; i++) {
      const uncertaintyFrom = (from) =>
        mean(wholeInfos.slice(from, from + 50).map(({ uncertainty }) => uncertainty[i]));
      expect(uncertaintyFrom(450) / uncertaintyFrom(50)).to.be.within(0.5, 2);
    }
    expect([countOf("visible", wholeInfos), countOf("unfamiliar", wholeInfos)]).to.deep.equal([501, 0]);
  });

  it("follows the lander back after it has left the top of the frame, and says that it coasts meanwhile", () => {
    const { dream } = cases[lander.id];
    // It falls into view, climbs out of it, and falls back. Staying upright comes first.
    let hasLeft = false;
    const records = recordFrames(lander, 7002, ([, y, vx, , angle, spin], t) => {
      const turn = 4 * (0.4 * vx - angle) - 2.5 * spin;
      hasLeft ||= y > 1.6;
      if (Math.abs(turn) > 0.2) return [turn > 0 ? 1 : 3];
      return [t > 20 && !hasLeft ? 2 : 0];
    });
    const infos = watch(dream, records);
    const top = dream.model.structure.view.bottom + (20 * HEIGHT) / WIDTH;
    const away = [...records.keys()].filter((t) => records[t].state[1] > top + 1);
    expect(away).to.have.length.above(20);
    for (const t of away) {
      const { visible, unfamiliar, latent, uncertainty } = infos[t];
      expect([visible[0], unfamiliar[0]], `step ${t}`).to.deep.equal([0, 0]);
      for (const i of [0, 1]) {
        expect(uncertainty[i]).to.be.above(infos[t - 1].uncertainty[i]);
        expect(latent[i]).to.be.closeTo(records[t].state[i], 4 * uncertainty[i]);
      }
    }
    const back = records.findIndex(({ state }, t) => t > away.at(-1) && state[1] < top - 1.2);
    const after = infos.slice(back, back + 20);
    expect(countOf("visible", after)).to.equal(20);
    expectWithin(LANDER_MARKS, after, statesOf(records.slice(back)));
    expect(after.at(-1).uncertainty[1]).to.be.below(infos[away.at(-1)].uncertainty[1] / 5);
  });

  it("finds a frame in BGR unfamiliar even with the lander out of view", () => {
    const { dream } = cases[lander.id];
    const climb = recordFrames(lander, 7002, () => [2], { steps: 70 });
    expect(climb.at(-1).state[1]).to.be.above(10.5);
    const empty = climb.slice(-2);
    const [plain, swapped] = [empty, edited(empty, asBgr)].map((records) => watch(dream, records));
    expect([countOf("visible", plain), countOf("unfamiliar", plain)]).to.deep.equal([0, 0]);
    expect(countOf("unfamiliar", swapped)).to.equal(2);
  });

  it("reads the ground, no contact in flight, and both legs' once the lander rests", () => {
    const { whole, wholeInfos } = cases[lander.id];
    const flagsOf = (state) => [...state.subarray(6)];
    expect(flagsOf(whole.at(-1).state)).to.deep.equal([1, 1]);
    for (const { latent } of wholeInfos.slice(-20)) expect(flagsOf(latent)).to.deep.equal([1, 1]);
    for (const [t, { state }] of whole.entries()) {
      if (state[1] > 0.5) expect(flagsOf(wholeInfos[t].latent)).to.deep.equal([0, 0]);
    }
    expect(largestGap(wholeInfos.at(-1).latent.subarray(2, 4), [0, 0])).to.be.below(LANDER_MARKS.vy);
    expect(largestGap(wholeInfos.at(-1).scene, whole[0].scene)).to.be.below(LANDER_MARKS.y);
    expect(countOf("unfamiliar", wholeInfos)).to.equal(0);
  });

  for (const [plugin, other, marks, mirror] of [
    [cartPole, lander, POLE_MARKS, { signs: [-1, -1, -1, -1], actions: [1, 0] }],
    [lander, cartPole, LANDER_MARKS, { signs: [-1, 1, -1, 1, -1, -1], actions: [0, 3, 2, 1] }],
  ]) {
    describe(`of ${plugin.id}`, () => {
      let [dream, records, infos] = [];
      before(() => {
        ({ dream, records, infos } = cases[plugin.id]);
      });

      it("gives an uncertainty that covers its errors, and is within the marks itself", () => {
        const { whole, wholeInfos } = cases[plugin.id];
        const steps = [...whole.keys()].filter((t) => t > 35 && (plugin === cartPole || whole[t].state[1] > 1));
        for (const [i, [name, mark]] of Object.entries(marks).entries()) {
          const deviations = steps.map((t) => wholeInfos[t].uncertainty[i]);
          const ratios = steps.map((t, k) => (wholeInfos[t].latent[i] - whole[t].state[i]) / deviations[k]);
          // It allows for a coarser renderer than this one, so it may be too large here, by less than tenfold.
          expect(deviation(ratios, 0), name).to.be.within(0.1, 2);
          expect(mean(deviations), name).to.be.below(mark);
        }
      });

      for (const [name, edit] of Object.entries({
        BGR: asBgr,
        black: (frame) => frame.map(() => 0),
        white: (frame) => frame.map(() => 255),
        noise: (frame, random) => frame.map(() => random.integer(0, 256)),
        "another environment's": () => cases[other.id].records[0].frame,
      })) {
        it(`finds ${name} frames unfamiliar, and coasts through them on the dynamics alone`, () => {
          const random = new Random(1);
          const strange = edited(records.slice(15, 19), (frame) => edit(frame, random));
          const seen = watch(dream, [...records.slice(0, 15), ...strange, ...records.slice(19, 22)]);
          const during = seen.slice(15, 19);
          expect([countOf("unfamiliar", during), countOf("visible", during)]).to.deep.equal([4, 0]);
          expect([countOf("unfamiliar", seen), countOf("visible", seen)]).to.deep.equal([4, 18]);

          const filter = new Filter(dream.model);
          const row = filter.begin();
          row.belief.mean.set(seen[14].latent);
          row.scene.set(seen[14].scene ?? []);
          for (const [t, { latent, scene = [] }] of during.entries()) {
            filter.predict(row, Float64Array.from(strange[t].action), 0);
            expect(largestGap([...latent, ...scene], [...row.belief.mean, ...row.scene])).to.be.below(1e-12);
          }
          expect(countOf("unfamiliar", watch(dream, strange.slice(0, 1))), "as a first frame").to.equal(1);
        });
      }

      for (const [name, levelOf] of Object.entries({
        dimmer: (level) => 0.75 * level,
        grainy: (level, random) => level + 5 * random.gaussian(),
      })) {
        it(`finds ${name} frames familiar, and reads them within the marks`, () => {
          const random = new Random(2);
          const disturb = (frame) =>
            new Uint8Array(Uint8ClampedArray.from(frame, (level) => levelOf(level, random)).buffer);
          const seen = watch(dream, edited(records, disturb));
          expect([countOf("unfamiliar", seen), countOf("visible", seen)]).to.deep.equal([0, records.length]);
          expectWithin(marks, seen, statesOf(records));
        });
      }

      // The lander's ground and flags lie in the lower half, and stay. No real frame has the flags flying the other way.
      const bodyRows = plugin === lander ? HEIGHT / 2 : HEIGHT;

      it("mirrors its estimates when the body and the actions are mirrored", () => {
        const flipped = edited(
          records,
          rearranged(bodyRows, (column) => WIDTH - 1 - column),
        );
        const seen = watch(
          dream,
          flipped.map((record) => ({ ...record, action: [mirror.actions[record.action[0]]] })),
        );
        expect(countOf("unfamiliar", seen)).to.equal(0);
        expectWithin(
          marks,
          seen,
          latentsOf(infos).map((latent) => mirror.signs.map((sign, i) => sign * latent[i])),
        );
      });

      it("shifts x, and nothing else, when the body is shifted", () => {
        const shift = rearranged(bodyRows, (column) => (column + WIDTH - 9) % WIDTH);
        const seen = watch(dream, edited(records, shift));
        const metres = (9 * dream.model.structure.view.width) / WIDTH;
        for (const [t, { latent }] of infos.entries()) {
          expect(largestGap(seen[t].latent, latent.with(0, latent[0] + metres))).to.be.below(marks.x / 10);
        }
      });

      it("says the same of 400×600 frames as of 80×120 ones", () => {
        const [full, small] = ["full", "small"].map((size) =>
          watch(
            dream,
            recordFrames(plugin, 7003, (_, t) => [t % 2], { steps: 6, size }),
          ),
        );
        expect(full).to.deep.equal(small);
      });

      it("keeps its rows apart, and begins anew in those that `starts` marks", () => {
        const [first, second] = [
          recordFrames(plugin, 7004, () => [0], { steps: 7 }),
          recordFrames(plugin, 7005, () => [1], { steps: 7 }),
        ];
        const restarted = [...first, { ...second[0], action: [1] }, ...second.slice(1)];
        const alone = [infos, [...watch(dream, first), ...watch(dream, second)]];
        const estimator = dream.perceive({ rows: 2 });
        for (const [t, { action, frame }] of restarted.entries()) {
          const frames = Buffer.concat([records[t].frame, frame]);
          const { info } = t
            ? estimator.step([...records[t].action, ...action], frames, [0, +(t === first.length)])
            : estimator.reset(frames);
          for (const [name, values] of Object.entries(info)) {
            expect([...values], `${name} at step ${t}`).to.deep.equal(alone.flatMap((row) => [...row[t][name]]));
          }
        }
        expect([...estimator.reset(Buffer.concat([second[0].frame, records[0].frame])).info.latent]).to.deep.equal([
          ...alone[1][first.length].latent,
          ...infos[0].latent,
        ]);
      });
    });
  }

  describe("refuses", () => {
    const expectRefusal = (call, code, field, message) =>
      expect(call).to.throw(LucidError, message).that.includes({ code, field });

    it("wrong frames, actions and starts, and changes nothing", () => {
      const { dream, records, infos } = cases[cartPole.id];
      const estimator = dream.perceive();
      const { frame } = records[0];
      expectRefusal(() => estimator.step([0], frame), "reset_needed", "env", "reset");
      expectRefusal(() => estimator.reset(frame.subarray(3)), "invalid_argument", "frames", "28797 bytes");
      expectRefusal(() => estimator.step([0], frame), "reset_needed", "env", "reset");
      estimator.reset(frame);
      estimator.step(records[1].action, records[1].frame);
      for (const [wrong, message] of [
        [new Uint8Array(100), "[1,400,600,3] or [1,80,120,3], not 100 bytes"],
        [new Uint8Array(2 * FRAME_BYTES), "57600 bytes"],
        [new Uint8Array(4 * WIDTH * HEIGHT), "alpha"],
        [new Uint8Array(WIDTH * HEIGHT), "grey"],
        [Float32Array.from(frame), "Float32Array"],
        [[...frame], "type Array"],
        [undefined, "Undefined"],
      ]) {
        expectRefusal(() => estimator.reset(wrong), "invalid_argument", "frames", message);
        expectRefusal(() => estimator.step([0], wrong, [1]), "invalid_argument", "frames", message);
      }
      for (const actions of [[2], [0.5], [Number.NaN], [], [0, 1]]) {
        expect(() => estimator.step(actions, frame, [1])).to.throw(LucidError, "actions");
      }
      for (const starts of [[2], [1, 1]])
        expect(() => estimator.step([0], frame, starts)).to.throw(LucidError, "starts");
      expect(estimator.step(records[2].action, records[2].frame).info).to.deep.equal(infos[2]);
    });

    it("every call once it is closed, and a count of rows that is none", () => {
      const { dream, records } = cases[cartPole.id];
      const estimator = dream.perceive();
      estimator.reset(records[0].frame);
      estimator.close();
      expectRefusal(() => estimator.reset(records[0].frame), "unknown_handle", "env", "closed");
      expectRefusal(() => estimator.step([0], records[0].frame), "unknown_handle", "env", "closed");
      for (const rows of [0, 1.5]) expect(() => dream.perceive({ rows })).to.throw(LucidError, "rows");
    });

    it("to be made from a model that has never seen a frame, which does not draw either", () => {
      const blind = fitDream(cartPole, 50);
      expect(blind.spec.capabilities).not.to.include("render").and.not.to.include("perceive");
      expect(cases[cartPole.id].dream.spec.capabilities).to.include.members(["render", "perceive"]);
      expectRefusal(() => blind.perceive(), "unsupported", "id", "--from pixels");
      expect(() => blind.make({ outputs: ["frame"] })).to.throw(LucidError);
    });
  });
});

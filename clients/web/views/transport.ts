/** Play, pause, step, scrub and branch. */
import type { Player } from "../player.ts";
import { branchAt } from "../scenario.ts";
import { byId, type Panel, setText } from "./dom.ts";

export function transport(player: Player): Panel {
  const [play, branch] = [byId<HTMLButtonElement>("play"), byId<HTMLButtonElement>("branch")];
  const [scrub, speed] = [byId<HTMLInputElement>("scrub"), byId<HTMLSelectElement>("speed")];
  const toggle = (): void => (player.isPlaying ? player.pause() : player.play());
  const back = (): void => player.pause(player.scenario.moment - 1);
  const forward = (): void => player.stepForward();

  play.onclick = toggle;
  byId("back").onclick = back;
  byId("forward").onclick = forward;
  byId("rewind").onclick = () => player.pause(0);
  scrub.oninput = () => player.pause(scrub.valueAsNumber);
  branch.onclick = () => player.set(branchAt(player.scenario, player.scenario.moment));
  speed.onchange = () => {
    player.speed = Number(speed.value);
  };
  speed.value = String(player.speed);

  const shortcuts = new Map([
    [" ", toggle],
    [",", back],
    [".", forward],
  ]);
  addEventListener("keydown", (event) => {
    const shortcut = shortcuts.get(event.key);
    const owners =
      event.key === " " ? "input:not([type=range]), select, button, summary" : "input:not([type=range]), select";
    if (!shortcut || event.ctrlKey || event.metaKey || event.altKey || byId("main").inert) return;
    if (event.target instanceof Element && event.target.matches(owners)) return;
    event.preventDefault();
    shortcut();
  });

  function mark(id: string, step: number | undefined, last: number): void {
    byId(id).hidden = step === undefined;
    byId(id).style.left = `${(100 * (step ?? 0)) / Math.max(last, 1)}%`;
  }

  return {
    changed() {
      play.ariaLabel = player.isPlaying ? "Pause" : "Play";
      play.classList.toggle("playing", player.isPlaying);
    },
    shown({ comparison: { real, dream, last }, scenario: { moment }, parting }) {
      const { dt } = real.env.spec;
      scrub.max = String(last);
      scrub.value = String(player.scenario.moment);
      scrub.ariaValueText = `step ${moment} of ${last}`;
      setText(byId("step"), `step ${moment} / ${last}`);
      setText(byId("time"), dt ? `${(moment * dt).toFixed(2)} s` : "");
      mark("branch-mark", dream?.first, last);
      mark("parting-mark", parting?.step, last);
      branch.disabled = !dream || (real.isOver && moment >= real.last);
    },
  };
}

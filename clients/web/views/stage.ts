/** The two pictures, what each side is doing, and where they part. */

import { describeAction } from "../actions.ts";
import { takesState } from "../offers.ts";
import { verdictOn } from "../parting.ts";
import type { Player, Shown } from "../player.ts";
import { changedNames, type View } from "../scenario.ts";
import type { Track } from "../track.ts";
import { byId, choices, type Panel, paint, setText } from "./dom.ts";
import { fixed, spaced } from "./numbers.ts";

const TITLES: Record<View, string> = { side: "Dream", overlay: "Overlay", difference: "Difference" };
const KEYS: Record<View, string> = {
  side: "",
  overlay: "Blue is real alone, and orange is dream alone.",
  difference: "Pink is where the pixels differ. Edges glow because the dream draws softly.",
};

function badgeOf(track: Track, moment: number): string {
  const { ending, unfamiliar } = track.at(moment);
  if (moment < track.first) return `Starts at step ${track.first}`;
  if (track.failure && moment >= track.last) return `Stopped after step ${track.last}. ${track.failure}`;
  if (ending) return `Ended at step ${track.last}: ${spaced(ending)}`;
  if (moment > track.last) return `No actions after step ${track.last}`;
  return unfamiliar ? "Outside its experience" : "";
}

function showSide(side: "real" | "dream", track: Track | undefined, shown: Shown, blank: string): void {
  const { moment } = shown.scenario;
  const now = track?.at(moment);
  const action = track && now?.action ? ` · ${describeAction(track.env.spec, now.action)}` : "";
  paint(byId(`${side}-picture`), shown.pictures[side]);
  setText(byId(`${side}-blank`), shown.pictures[side] ? "" : blank);
  setText(byId(`${side}-score`), now ? `return ${fixed(now.total, 1)}${action}` : "");
  setText(byId(`${side}-badge`), track ? badgeOf(track, moment) : "");
  byId(side).classList.toggle("waiting", moment < (track?.first ?? 0));
}

function premiseOf({ comparison, scenario: { branch, steering, changes } }: Shown): string {
  const changed = changedNames(changes).length > 0 ? ", with your changes," : "";
  const source = takesState(comparison.subject) ? "state" : "frame";
  const start = `The dream starts from the real ${source} at step ${branch}${changed} and never sees it again.`;
  return `${start} ${steering === "replay" ? "It gets the same actions." : "The agent reacts to what the dream shows it."}`;
}

export function stage(player: Player): Panel {
  const showView = choices<View>("view", (view) => player.set({ view }));
  return {
    shown(shown) {
      const { comparison, scenario, pictures, parting } = shown;
      const { real, dream } = comparison;
      showView(pictures.view, (view) => view === "side" || Boolean(pictures.real && pictures.dream));
      Object.assign(byId("screens").dataset, { view: pictures.view, drawn: Boolean(pictures.real ?? pictures.dream) });
      setText(byId("dream-title"), TITLES[pictures.view]);
      setText(byId("view-key"), KEYS[pictures.view]);

      const hasModels = player.offers.some(({ spec, models }) => spec.id === scenario.env && models.length > 0);
      const noDream = hasModels
        ? "No model is chosen."
        : `${scenario.env} has no dream yet. Make one with “lucidgym learn”, and serve it.`;
      showSide("real", real, shown, `${scenario.env} does not draw itself. Its variables are plotted below.`);
      showSide(
        "dream",
        dream,
        shown,
        dream ? "This dream has not learned to draw. Its variables are plotted below." : noDream,
      );

      const [finding, reason] = verdictOn(parting, comparison, scenario);
      byId("story").hidden = !dream;
      setText(byId("premise"), premiseOf(shown));
      setText(byId("finding"), finding);
      setText(byId("reason"), reason);
    },
  };
}

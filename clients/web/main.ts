/** Wires the connection, the player, the address bar and the views together. */
import { messageOf } from "../../protocol/errors.ts";
import type { Client } from "../typescript/index.ts";
import { stayConnected } from "./connection.ts";
import { readLink, writeLink } from "./link.ts";
import { type Offer, readOffers } from "./offers.ts";
import { Player } from "./player.ts";
import { defaultSubject, freshScenario, type Scenario } from "./scenario.ts";
import { byId, type Panel, setText } from "./views/dom.ts";
import { driving } from "./views/driving.ts";
import { equations } from "./views/equations.ts";
import { parts } from "./views/parts.ts";
import { pickers } from "./views/pickers.ts";
import { plots } from "./views/plots.ts";
import { sliders } from "./views/sliders.ts";
import { stage } from "./views/stage.ts";
import { transport } from "./views/transport.ts";

/** Browsers limit how often a page may rewrite its address. */
const [ADDRESS_MS, PLAYING_ADDRESS_MS] = [300, 3000];
/** A message may quote a link of any length. */
const LONGEST_MESSAGE = 400;

let player: Player | undefined;
let addressTimer: number | undefined;

function tell(message: string): void {
  setText(byId("notice-text"), message.length > LONGEST_MESSAGE ? `${message.slice(0, LONGEST_MESSAGE)}…` : message);
  byId("notice").hidden = false;
}

const FAILURE = "This cannot be shown";

function showConnection(problem: string | undefined): void {
  byId("offline").hidden = problem === undefined;
  setText(byId("offline"), problem ?? "");
  for (const id of ["main", "pickers"]) byId(id).inert = problem !== undefined;
}

function writeAddress(): void {
  clearTimeout(addressTimer);
  addressTimer = undefined;
  const link = player && writeLink(player.scenario);
  if (link && link !== location.hash) history.replaceState(null, "", link);
}

/** If the link is empty or bad, the first environment with the most models. */
function scenarioOf(link: string, offers: readonly Offer[], apology: string): Scenario {
  try {
    if (link.length > 1) return readLink(link, offers);
  } catch (error) {
    tell(`${apology}: ${messageOf(error)}.`);
  }
  const [first] = offers.toSorted((a, b) => b.models.length - a.models.length);
  return freshScenario(defaultSubject(first));
}

function startPlayer(offers: readonly Offer[], scenario: Scenario): Player {
  const started = new Player(offers, scenario, {
    changed() {
      byId("main").ariaBusy = String(started.isBusy);
      for (const panel of panels) panel.changed?.();
      if (!started.isPlaying) clearTimeout(addressTimer);
      if (!started.isPlaying || addressTimer === undefined)
        addressTimer = window.setTimeout(writeAddress, started.isPlaying ? PLAYING_ADDRESS_MS : ADDRESS_MS);
    },
    shown(shown) {
      byId("main").hidden = false;
      if (byId("notice").textContent?.includes(FAILURE)) byId("notice").hidden = true;
      for (const panel of panels) panel.shown?.(shown);
    },
    refused(message) {
      for (const panel of panels) panel.refused?.(message);
    },
    failed(message) {
      byId("main").hidden = true;
      tell(`${FAILURE}: ${message}`);
    },
  });
  const panels: Panel[] = [pickers, stage, transport, driving, plots, sliders, equations, parts].map((view) =>
    view(started),
  );

  return started;
}

async function opened(client: Client): Promise<void> {
  const offers = await readOffers(client, tell);
  showConnection(undefined);
  if (offers.length === 0) return tell("This server has no real environment to show.");
  const autoplays = !player && !location.hash && !matchMedia("(prefers-reduced-motion: reduce)").matches;
  const scenario = player
    ? scenarioOf(writeLink(player.scenario), offers, "The server is back, but the view cannot be restored")
    : scenarioOf(location.hash, offers, "This link cannot be opened");
  player ??= startPlayer(offers, scenario);
  player.attach(client, offers, scenario);
  if (autoplays) player.play();
}

function lost(): void {
  player?.detach();
  const state = player ? "is gone, or too busy to answer. Your place is kept" : "cannot be reached";
  showConnection(`The server at ${location.host} ${state}. This page reconnects as soon as the server is back.`);
}

function askForToken(wasWrong: boolean): Promise<string> {
  const [form, field] = [byId("access"), byId("token") as HTMLInputElement];
  showConnection(
    wasWrong ? "The server did not accept that token." : "This server needs a token. Ask whoever runs it.",
  );
  form.hidden = false;
  field.focus();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      form.hidden = true;
      resolve(field.value.trim());
      field.value = "";
    };
  });
}

addEventListener("hashchange", ({ newURL }) => {
  if (!player) return;
  byId("notice").hidden = true;
  setText(byId("refusal"), "");
  player.isPlaying = false;
  player.set(scenarioOf(new URL(newURL).hash, player.offers, "This link cannot be opened"));
});

byId("dismiss").onclick = () => {
  byId("notice").hidden = true;
};

byId("copy").onclick = async () => {
  writeAddress();
  try {
    await navigator.clipboard.writeText(location.href);
    setText(byId("copy"), "Copied");
    setTimeout(() => setText(byId("copy"), "Copy link"), 1500);
  } catch {
    tell("The browser does not let this page copy. The link is in the address bar.");
  }
};

void stayConnected(new URL(".", location.href), { opened, lost, askForToken });

/** Who chooses the actions on each side, and the keys and buttons for doing it by hand. */
import { type Binding, bindingsOf, describeIdling } from "../actions.ts";
import { hasAgent, specInForce } from "../offers.ts";
import type { Player } from "../player.ts";
import { type Driver, handOver, type Scenario } from "../scenario.ts";
import { byId, choices, element, type Panel, setText, watcher } from "./dom.ts";

const CAPS: Readonly<Record<string, string>> = { arrowleft: "←", arrowright: "→", arrowup: "↑", arrowdown: "↓" };

function buttonFor(binding: Binding, player: Player): HTMLButtonElement {
  const { key, label } = binding;
  const cap = key ? [element("kbd", {}, CAPS[key] ?? key.toUpperCase())] : [];
  const button = element("button", { type: "button" }, ...cap, label);
  const release = (): void => player.release((each) => each === binding);
  button.onpointerdown = ({ pointerId }) => {
    button.setPointerCapture(pointerId);
    player.press(binding);
  };
  button.onlostpointercapture = release;
  button.oncontextmenu = (event) => event.preventDefault();
  button.onclick = (event) => {
    // A click that no pointer made comes from Enter, Space or a screen reader.
    if (event.detail > 0 || (event as PointerEvent).pointerType === "touch") return;
    player.press(binding);
    release();
  };
  return button;
}

export function driving(player: Player): Panel {
  let buttons = new Map<Binding, HTMLButtonElement>();
  /** The last real step from which the episode can go on. */
  let lastOpen = 0;
  const specDiffers = watcher();

  const showDriver = choices<Driver>("driver", (driver) => {
    const { scenario } = player;
    // Whoever takes the keys needs a moment to find them.
    if (driver === "keyboard") player.isPlaying = false;
    player.set(handOver(scenario, driver, scenario.moment > lastOpen ? 0 : scenario.moment));
  });
  const showSteering = choices<Scenario["steering"]>("steering", (steering) => player.set({ steering }));

  addEventListener("keydown", (event) => {
    const binding = [...buttons.keys()].find(({ key }) => key === event.key.toLowerCase());
    if (!binding || player.scenario.driver !== "keyboard" || byId("main").inert) return;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target instanceof Element && event.target.matches("input, select")) return;
    event.preventDefault();
    if (!event.repeat || !player.isPlaying) player.press(binding);
  });
  addEventListener("keyup", (event) => player.release(({ key }) => key === event.key.toLowerCase()));
  addEventListener("blur", () => player.release(() => true));
  // A slider that has the focus keeps the arrow keys, so one that was dragged gives it up.
  addEventListener("pointerup", ({ target }) => {
    if (player.scenario.driver === "keyboard" && target instanceof HTMLInputElement && target.type === "range")
      target.blur();
  });

  return {
    changed() {
      const { scenario, subject, held, isPlaying } = player;
      const spec = specInForce(subject);
      showDriver(scenario.driver, (driver) => driver !== "agent" || hasAgent(subject));
      showSteering(scenario.steering, (steering) =>
        steering === "agent" ? hasAgent(subject) : Boolean(subject.model),
      );
      if (specDiffers(spec)) {
        player.held = [];
        buttons = new Map(bindingsOf(spec).map((binding) => [binding, buttonFor(binding, player)]));
        byId("keys").replaceChildren(...buttons.values());
      }
      byId("pad").hidden = scenario.driver !== "keyboard";
      for (const [binding, button] of buttons) button.classList.toggle("held", held.includes(binding));
      const hint = isPlaying ? "Hold a key to act." : "Paused: each press takes one step.";
      setText(byId("pad-hint"), `${hint} With no key: ${describeIdling(spec)}.`);
    },
    shown({ comparison: { real } }) {
      lastOpen = real.isOver ? real.last - 1 : Infinity;
    },
  };
}

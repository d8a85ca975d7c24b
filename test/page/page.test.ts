import { expect } from "chai";
import { createCatalogue } from "../../cli/catalogue.ts";
import { parse } from "../../numerics/expression/parse.ts";
import { settled } from "../../scripts/browser.ts";
import { loadModel, saveModel } from "../../worldmodel/model/model-file.ts";
import { shippedModels } from "../../worldmodel/shipped.ts";
import { cartPoleModel, force } from "../support/equations.ts";
import { scratchFolders } from "../support/files.ts";
import { until } from "../support/server.ts";
import { selfSigned } from "../support/server-tls.ts";
import { CARTPOLE, HTML_NAME, LANDER, pageHarness } from "./harness.ts";

const RANDOM = `${CARTPOLE}&drive=random`;

describe("the page", () => {
  const harness = pageHarness();
  const { open } = harness;
  const scratch = scratchFolders();

  /** The latent after these actions, rounded as the page shows it. */
  function latentAfter(id, actions, settings = {}) {
    const env = harness.catalogue.make(id, { settings, outputs: ["latent"] });
    env.reset({ seed: 0 });
    const { info } = actions.map((action) => env.step([action])).at(-1);
    return Array.from(info.latent, (value) => Number(value.toFixed(2)) + 0);
  }

  it("plays a model that was added when it is opened without a link, until it is paused", async () => {
    const { page, user } = await open("");
    await user.says("step", /^step [1-9]/);
    await page.keyboard.press(" ");
    expect(await user.button("Play").isVisible()).to.equal(true);
    expect(await user.field("Model").inputValue()).to.equal(`dream/${HTML_NAME}`);
    expect(await user.isChosen("Agent")).to.equal(true);
  });

  it("plays the agent's landing to its end, with equations, parts and a band", async () => {
    const { page, user } = await open(LANDER);
    const start = await user.picture("real");
    await user.choose("Speed", "2");
    await user.button("Play").click();
    await user.says("real-badge", /^Real: landed at step \d+$/);
    await settled(page);
    expect(await user.button("Play").isVisible()).to.equal(true);
    expect(await user.picture("real")).not.to.equal(start);
    expect(await user.text("legend-band")).to.match(/^90% band, calibrated for \d+ steps$/);
    expect(await page.locator("#plots canvas").count()).to.equal(8);
    expect(await page.locator("#parts figcaption").allTextContents()).to.deep.equal(["terrain", "lander", "flags"]);
    expect(await page.locator(".equation").nth(3).textContent()).to.match(/^dvydt=−(9\.9|10)/);
  });

  it("sets a chain in Lagrange's form, with its integrator and the numbers inside its terms", async () => {
    const [folder, pole] = [scratch(), await loadModel(shippedModels().get("CartPole-v1"))];
    const [chain] = cartPoleModel().members;
    const terms = [...chain.terms, force("x_dot", parse("sin(k*x - theta)/(1 + x^2)", ["k", "x", "theta"]), 1e-9)];
    const covariance = new Array(6).fill(new Array(6).fill(0));
    const members = [{ ...chain, terms, inner: { k: 3 } }];
    await saveModel(folder, { ...pole, members, covariance, rivals: [], residuals: [undefined] });
    await harness.stopServer();
    await harness.startServer({ catalogue: await createCatalogue({ models: [["chain", folder]] }) });
    const { page, user } = await open("env=CartPole-v1&model=dream/chain");
    const rows = await page.locator(".equation").allTextContents();
    expect(rows.slice(0, 2)).to.deep.equal(["Mxx=0.11", "Mxθ=0.005cos(θ)"]);
    expect(rows[4]).to.match(/^0\.11x\.\.\+0\.005cos\(θ\)θ\.\.−.*=u\+.*sin\(3x−θ\)x2\+1$/);
    expect(await user.text("equations")).to.contain("explicit Euler");
    expect(await user.text("glossary")).to.contain("Numbers inside the terms");
  });

  it("steps, scrubs, and combines the pictures", async () => {
    const { user } = await open(`${RANDOM}&step=3`);
    const [real, dream] = [await user.picture("real"), await user.picture("dream")];
    await user.click("Step forward");
    expect(await user.step()).to.equal(4);
    await user.slide("Moment", 9);
    expect(await user.picture("real")).not.to.equal(real);
    await user.slide("Moment", 4);
    await user.press(",");
    expect([await user.picture("real"), await user.picture("dream")]).to.deep.equal([real, dream]);
    const views = new Set([real, dream]);
    for (const view of ["Overlay", "Difference"]) {
      await user.click(view);
      views.add(await user.picture("dream"));
    }
    expect(views.size).to.equal(4);
  });

  it("is driven by keys and by touch, and a key replaces what came after the moment", async () => {
    const { page, user } = await open(RANDOM);
    await user.click("Keyboard");
    expect(await page.locator("#keys button").allTextContents()).to.deep.equal(["←push left", "→push right"]);
    for (const key of ["ArrowRight", "ArrowRight", "ArrowRight"]) await user.press(key);
    await user.tap(/left$/);
    await user.says("step", "step 4 / 4");
    expect(await user.readings("real")).to.deep.equal(latentAfter("CartPole-v1", [1, 1, 1, 0]));

    await user.slide("Moment", 1);
    await user.button("Play").focus();
    await user.press("ArrowLeft");
    expect(await user.text("step")).to.equal("step 2 / 2");
    expect(await user.readings("dream")).to.deep.equal(latentAfter("CartPole-v1", [1, 0]));

    await page.keyboard.down("ArrowRight");
    await user.button("Play").click();
    await user.says("real-badge", /at step \d+$/);
    expect(await user.link()).to.match(/actions=1\*1_0\*1_1\*\d+$/);
  });

  it("changes a variable, branches from a later moment, and frees the dreams that it replaces", async () => {
    const { user } = await open(`${RANDOM}&step=6`);
    await user.slide("x", 0.5);
    expect((await user.readings("dream"))[0] - (await user.readings("real"))[0]).to.be.within(0.45, 0.55);
    expect(await user.text("finding")).to.match(/^They part at step 0, by 0\.\d+ m in x\.$/);

    await user.click("Branch here");
    expect(await user.readings("dream")).to.deep.equal(await user.readings("real"));
    expect(await user.text("finding")).to.contain("They stay together from step 6");
    await user.slide("Moment", 2);
    expect(await user.text("dream-badge")).to.equal("Dream: starts at step 6");
    await user.click("Next seed");
    expect([...harness.envs].map(({ spec }) => spec.id)).to.deep.equal(["CartPole-v1", "dream/CartPole-v1"]);
    await user.choose("Environment", "Bare-v0");
    expect([...harness.envs].map(({ spec }) => spec.id)).to.deep.equal(["Bare-v0"]);
  });

  it("changes a constant for the dream alone, says when a value is refused, and resets", async () => {
    const { user } = await open(`${CARTPOLE}&drive=keyboard&actions=1*7&step=7`);
    const real = await user.readings("real");
    await user.slide("gravity", 19);
    const heavy = await user.readings("dream");
    expect(heavy[3]).to.be.closeTo(latentAfter("CartPole-v1", Array(7).fill(1), { gravity: 19 })[3], 0.011);
    expect(heavy[3]).to.be.below(real[3] - 0.05);
    expect(await user.readings("real")).to.deep.equal(real);
    expect(await user.text("legend-faint")).to.contain("uncalibrated: no real episode had these constants");

    await user.type("length, as a number", 0);
    expect(await user.text("refusal")).to.match(/^Refused: .*length = 0/);
    expect(await user.field("length, as a number").inputValue()).to.equal("0.5");
    expect(await user.readings("dream")).to.deep.equal(heavy);

    await user.click("Reset all");
    expect([await user.readings("dream"), await user.text("refusal")]).to.deep.equal([real, ""]);
  });

  it("lets the agent react to the dream, which then outlives the real episode", async () => {
    const { user } = await open(`${CARTPOLE}&drive=keyboard&actions=1*30&step=30`);
    expect(await user.text("dream-badge")).to.match(/^Dream: fell or left the track at step \d+$/);
    await user.button("Its own agent").click();
    await user.says("step", /\/ ([2-9]\d|\d{3})$/);
    expect([await user.text("dream-badge"), await user.text("reason")]).to.deep.equal([
      "",
      "Each has its own actions, so they need not take the same path.",
    ]);
  });

  it("restores the whole view from a link", async () => {
    const id = "LunarLanderContinuous-v3";
    const { user } = await open(`env=${id}&model=dream/${id}&seed=7&drive=keyboard&actions=agent*3_random*2&step=5`);
    await user.click("Branch here");
    for (const key of ["ArrowUp", "ArrowUp", "ArrowLeft"]) await user.press(key);
    await user.slide("gravity", 2);
    await user.type("vx, as a number", -3.25);
    await user.click("Step back");
    await user.click("Difference");
    const link = await user.link();
    expect(link).to.contain("actions=agent*3_random*2_1,0*2_0,-1*1");
    const viewOf = (each) =>
      Promise.all([each.text("stage"), each.text("plots"), each.picture("real"), each.picture("dream")]);
    const before = await viewOf(user);
    const other = (await open(link)).user;
    expect(await viewOf(other)).to.deep.equal(before);
    expect([await other.step(), await other.field("gravity").inputValue()]).to.deep.equal([7, "2"]);
  });

  it("says when the server is gone, and goes on from the same place when it is back", async () => {
    const { page, user } = await open(`${RANDOM}&step=5&if.gravity=3`);
    const before = await user.readings("dream");
    await harness.stopServer();
    await user.says("offline", /The server at .* is gone/);
    await harness.startServer();
    await page.locator("#offline").waitFor({ state: "hidden" });
    await until(() => harness.envs.size === 2);
    await user.click("Step forward");
    expect(await user.step()).to.equal(6);
    await user.click("Step back");
    expect(await user.readings("dream")).to.deep.equal(before);
  });

  it("says when the server comes back without the environment", async () => {
    const { user } = await open("env=Bare-v0");
    await harness.stopServer();
    await harness.startServer({ catalogue: await createCatalogue() });
    await user.says("notice", "cannot be restored");
    expect(await user.text("notice-text")).to.contain("no environment named Bare-v0");
  });

  it("keeps HTML as text, in a model's name and in a bad link", async () => {
    const { page, user } = await open(RANDOM);
    await page.evaluate((hash) => location.assign(hash), `#${RANDOM}&if.${encodeURIComponent(HTML_NAME)}=1`);
    await user.says("notice", "A part of this link is left out");
    expect(await user.text("notice-text")).to.contain(`the model has no constant ${HTML_NAME} (it has gravity,`);
    await user.choose("Model", `dream/${HTML_NAME}`);
    expect(await page.locator("#model option:checked").textContent()).to.equal(`dream/${HTML_NAME}`);
    expect(new URLSearchParams(await user.link()).get("model")).to.equal(`dream/${HTML_NAME}`);
    expect([await page.locator("img").count(), await page.title()]).to.deep.equal([1, "CartPole-v1 · Lucid Gym"]);
  });

  it("shows a plugin without drawing, variables, snapshots or dream, and says when it breaks", async () => {
    const { page, user } = await open("env=Bare-v0&drive=keyboard&actions=1*70&step=70");
    expect(await user.text("real-blank")).to.contain("does not draw itself");
    expect(await user.text("dream-blank")).to.contain("has no dream yet");
    expect(await page.locator("#plots .name").allInnerTexts()).to.deep.equal(["obs_0", "obs_1"]);
    for (const name of ["Agent", "Overlay", "Branch here"])
      expect(await user.button(name).isDisabled(), name).to.equal(true);

    await user.slide("Moment", 60);
    await user.button("Play").focus();
    await user.press("2");
    expect(await user.readings("real")).to.deep.equal(latentAfter("Bare-v0", Array(61).fill(1)));

    await user.click("Back to the start");
    for (let i = 0; i < 7; i++) await user.press("3");
    expect(await user.text("real-badge")).to.equal(
      "Real: stopped after step 6. Bare-v0 failed: the spring <b>snapped</b>",
    );
  });

  it("makes the real environment with the settings of a model that has no agent, and has it draw that model's state", async () => {
    const { page, user } = await open("env=Swing-v0&model=dream/swing&actions=2*10&step=10");
    expect(await user.readings("real")).to.deep.equal(latentAfter("Swing-v0", Array(10).fill(2), { gravity: 4 }));
    expect(await user.readings("dream")).to.deep.equal(await user.readings("real"));
    expect(await user.text("view-key")).to.contain("the real environment draws the dream’s state");
    const [real, dream] = [await user.picture("real"), await user.picture("dream")];
    await user.slide("theta", 1);
    expect([(await user.picture("real")) === real, (await user.picture("dream")) === dream]).to.deep.equal([
      true,
      false,
    ]);
    await user.click("Overlay");
    expect([await user.isChosen("Overlay"), (await user.picture("dream")) === real]).to.deep.equal([true, false]);
    expect(await user.button("Its own agent").isDisabled()).to.equal(true);
    await page.setViewportSize({ width: 340, height: 700 });
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).to.be.at.most(340);
  });

  it("asks for the token of a server that has one, over TLS, and keeps it for the tab alone", async () => {
    await harness.stopServer();
    await harness.startServer({ port: 0, token: "open+sesame", tls: selfSigned() });
    const { page, user } = await harness.open(CARTPOLE, { waits: false });
    await user.says("offline", "needs a token");
    await user.field("Token").fill("wrong");
    await user.button("Connect").click();
    await user.says("offline", "did not accept");
    await user.field("Token").fill(" open+sesame ");
    await user.click("Connect");
    expect(await user.link()).not.to.include("sesame");
    await page.reload();
    await user.says("step", /\d/);
    expect(await user.field("Token").isVisible()).to.equal(false);
  });
});

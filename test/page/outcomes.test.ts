import { fileURLToPath } from "node:url";
import { expect } from "chai";
import { createCatalogue } from "../../cli/catalogue.ts";
import { saveModel } from "../../worldmodel/model/model-file.ts";
import { scratchFolders } from "../support/files.ts";
import { fitDream } from "../support/models.ts";
import swing from "../support/pendulum.mjs";
import { CARTPOLE, LANDER, pageHarness } from "./harness.ts";

const PHONE = 390;

describe("what the page says of an episode", () => {
  const harness = pageHarness();
  const { open } = harness;
  const scratch = scratchFolders();
  const badgesOf = (page) => page.locator(".badges .badge:visible").allTextContents();

  it("opens on the lander, and lands on both sides", async () => {
    await harness.stopServer();
    await harness.startServer({ catalogue: await createCatalogue() });
    const { page, user } = await open("");
    await user.says("dream-badge", /at step/);
    await user.says("real-badge", /at step/);
    expect(await user.field("Environment").inputValue()).to.equal("LunarLander-v3");
    expect([await user.isChosen("Agent"), await user.isChosen("Its own agent")]).to.deep.equal([true, true]);
    const badges = (await badgesOf(page)).map((text) => text.replace(/\d+$/, "N"));
    expect(badges).to.deep.equal(["Real: landed at step N", "Dream: landed at step N"]);

    await user.click("Same actions (prediction test)");
    expect(await user.text("premise")).to.match(/prediction test.*nothing corrects.*drifts/);
  });

  it("names both outcomes in every view and on a phone, also where the dream runs out of actions", async () => {
    const { page, user } = await open(`${LANDER}&seed=1&step=1000`);
    const last = await user.step();
    for (const width of [1280, PHONE]) {
      await page.setViewportSize({ width, height: 800 });
      for (const view of ["Overlay", "Difference", "Side by side"]) {
        await user.click(view);
        expect(await badgesOf(page), `${view} at ${width}`).to.deep.equal([
          `Real: landed at step ${last}`,
          `Dream: no outcome, as the real actions end at step ${last}`,
        ]);
        expect(await page.locator(".score:visible").count()).to.equal(2);
      }
    }
  });

  it("gives actions and endings in the environment's words", async () => {
    const { page, user } = await open(`${LANDER}&drive=keyboard&actions=0*200&step=1`);
    expect(await user.text("real-action")).to.equal("engines off");
    expect(await page.locator("#keys button").allTextContents()).to.deep.equal([
      "←steer left",
      "↑main engine",
      "→steer right",
    ]);
    await user.slide("Moment", await user.field("Moment").getAttribute("max"));
    expect(await user.text("real-badge")).to.match(/^Real: crashed at step \d+$/);
  });

  it("says that the real episode waits, where its dream has run ahead of a keyboard episode", async () => {
    const { user } = await open(`${CARTPOLE}&drive=keyboard&dream=agent&actions=1*2&step=20`);
    expect(await user.text("real-badge")).to.equal("Real: waits for your keys at step 2");
    await user.click("Step forward");
    expect([await user.step(), await user.text("real-badge")]).to.deep.equal([3, ""]);
  });

  it("finds no divergence early in a keyboard episode, and keeps the step of one as the episode goes on", async () => {
    const findingAfter = async (steps) =>
      (await open(`${LANDER}&drive=keyboard&actions=2*${steps}&step=${steps}`)).user.text("finding");
    expect(await findingAfter(2)).to.equal("They stay together from step 0 to 2.");
    expect(await findingAfter(10)).to.equal("They stay together from step 0 to 10.");

    const { user } = await open(`${CARTPOLE}&drive=keyboard&actions=1*5&step=5&if.length=2`);
    const finding = await user.text("finding");
    expect(finding).to.match(/^They part at step [2-4],/);
    for (let i = 0; i < 3; i++) await user.press("ArrowRight");
    expect([await user.step(), await user.text("finding")]).to.deep.equal([8, finding]);
  });

  it("cuts no caption or title short, and shows no negative zero", async () => {
    const id = "LunarLanderContinuous-v3";
    const { page, user } = await open(`env=${id}&model=dream/${id}&drive=keyboard&actions=-0.001,-0.75*3&step=3`);
    expect(await user.text("real-action")).to.equal("engine 0.00, steer −0.75");
    for (const width of [1280, PHONE]) {
      await page.setViewportSize({ width, height: 800 });
      const cut = await page
        .locator(".caption, .caption > *, figcaption, .name, #keys button, .choices button")
        .evaluateAll((all) =>
          all.filter((each) => each.scrollWidth > each.clientWidth + 1).map((each) => each.textContent),
        );
      expect(cut, `at ${width}`).to.deep.equal([]);
    }
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).to.be.at.most(PHONE);
  });

  it("tints only what has moved in an overlay", async () => {
    const { page, user } = await open(`${CARTPOLE}&drive=keyboard&view=overlay`);
    /** Pixels in which the overlay is not the real picture, within the left quarter and in all. */
    const tinted = () =>
      page.evaluate(() => {
        const [real, overlay] = ["real", "dream"].map(
          (side) => document.querySelector(`#${side}-picture`).getContext("2d").getImageData(0, 0, 600, 400).data,
        );
        const pixels = [...Array(600 * 400).keys()].filter((pixel) => real[4 * pixel + 2] !== overlay[4 * pixel + 2]);
        return [pixels.filter((pixel) => pixel % 600 < 150).length, pixels.length];
      });
    expect((await tinted())[0]).to.equal(0);
    await user.slide("x", 0.8);
    const [left, all] = await tinted();
    expect(left).to.equal(0);
    // A cart and a pole cover about 2,800 pixels, on each side.
    expect(all).to.be.within(4500, 7500);
  });

  it("gives the verdict above the equations, and no errors or support for those that fail it", async () => {
    const sound = await open(CARTPOLE);
    expect(await sound.user.text("verdict")).to.match(/^The dream is faithful/);
    expect(await sound.page.locator(".term[title]").first().getAttribute("title")).to.match(/±.*of the ensemble$/);
    expect(await sound.user.text("caution")).to.equal("");

    const folder = scratch();
    const { model } = fitDream(swing, 300, { settings: { friction: 6 } });
    await saveModel(folder, model);
    const plugins = [fileURLToPath(new URL("../support/pendulum.mjs", import.meta.url))];
    await harness.stopServer();
    await harness.startServer({ catalogue: await createCatalogue({ plugins, models: [["dry", folder]] }) });
    const { page, user } = await open("env=Swing-v0&model=dream/dry");
    expect(await page.locator("#verdict").innerText()).to.match(/^The \w+ is (doubtful|wrong).*What to try/s);
    expect(await user.text("caution")).to.equal(await page.locator("#verdict summary").textContent());
    expect([await page.locator(".term[title]").count(), await page.locator(".equation").count()]).to.deep.equal([
      0,
      2 + model.hidden.length,
    ]);
    expect((await user.text("equations")) + (await user.text("glossary"))).not.to.contain("±");
  });

  it("sets its equations as fractions", async () => {
    const { page } = await open(CARTPOLE);
    const [above, below] = await page
      .locator(".equation .left mfrac")
      .first()
      .evaluate((fraction) => [...fraction.children].map((each) => each.getBoundingClientRect().toJSON()));
    expect(above.bottom).to.be.at.most(below.top);
    expect(above.left + above.width / 2).to.be.closeTo(below.left + below.width / 2, 2);
  });
});

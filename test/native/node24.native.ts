import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { expect } from "chai";

const PREFIX = resolve(".native/node24");

describe("conda-forge's Node 24", () => {
  it("passes the tests of the gradients, with the same binding", () => {
    const node = `${PREFIX}/bin/node`;
    const create = ["create", "--yes", "--quiet", "--prefix", PREFIX, "--override-channels", "-c", "conda-forge"];
    if (!existsSync(node)) execFileSync("micromamba", [...create, "nodejs=24"]);
    const mocha = ["node_modules/mocha/bin/mocha.js", "--no-config", "--timeout", "600000"];
    const printed = execFileSync(node, ["--import=tsx", ...mocha, "test/native/gradients.native.ts"], {
      encoding: "utf8",
    });
    expect(printed)
      .to.match(/on Node v24\./)
      .and.to.match(/[1-9]\d* passing/);
  });
});

import { once } from "node:events";
import { createServer } from "node:http";
import { inspect } from "node:util";
import { expect } from "chai";
import { connect } from "../../../clients/typescript/index.ts";
import { rejectionOf, serversPerTest } from "../../support/server.ts";
import { selfSigned } from "../../support/server-tls.ts";

const token = "correct-horse-battery-staple-0123";
const printed = (value) => inspect(value, { depth: Infinity, showHidden: true });

describe("the TypeScript client's access", () => {
  const serve = serversPerTest();
  afterEach(() => delete process.env.LUCIDGYM_TOKEN);

  it("is by a token, which printing an environment does not show", async () => {
    const client = await connect((await serve({ token })).url, { token });
    expect(printed([client, await client.make("CartPole-v1")])).not.to.include(token);
  });

  it("takes the variable by default, and does not repeat a wrong token", async () => {
    const { url } = await serve({ token });
    expect((await rejectionOf(connect(url))).message).to.include("needs a token");
    process.env.LUCIDGYM_TOKEN = `${token}\n`;
    expect(await (await connect(url)).list()).not.to.be.empty;
    const codes = { "": "unauthorized", sesame: "unauthorized", "sesame\r\nX: y": "invalid_argument" };
    for (const [wrong, code] of Object.entries(codes)) {
      const error = await rejectionOf(connect(url, { token: wrong }));
      expect(error.code).to.equal(code);
      expect(printed(error)).not.to.include("sesame");
    }
  });

  it("is by TLS to a server whose authority it was given, and to no other", async () => {
    const tls = selfSigned();
    const { url } = await serve({ tls, token });
    for (const ca of [tls.cert, Buffer.from(tls.cert)]) {
      expect(await (await connect(url, { token, ca })).list()).not.to.be.empty;
    }
    for (const ca of [undefined, selfSigned().cert]) {
      expect((await rejectionOf(connect(url, { token, ca }))).message).to.include("given as ca");
    }
  });

  it("is never unencrypted where an authority was named", async () => {
    expect(await rejectionOf(connect((await serve()).url, { ca: "" }))).to.include({ field: "ca" });
  });

  it("names a bad address without its secrets", async () => {
    const error = await rejectionOf(connect(`ws://me:sesame@127.0.0.1:99999/?token=${token}`));
    expect(error.code).to.equal("unreachable");
    expect(printed(error)).to.include("ws://127.0.0.1:99999/").and.not.include("sesame").and.not.include(token);
  });

  for (const [status, code, advice] of [
    [401, "unauthorized", "did not accept the token"],
    [403, "forbidden", "Host or Origin"],
    [503, "unavailable", "try again later"],
    [307, "unreachable", "Redirects are not followed"],
    [404, "unreachable", "Check the address"],
  ]) {
    it(`quotes a ${status} without the token, and asks no further`, async () => {
      let asked = 0;
      const server = createServer(({ headers }, response) => {
        asked++;
        response.writeHead(status, { "Content-Type": "text/plain", Location: "/other" });
        response.end(`You sent\n${headers.authorization}.`);
      });
      await once(server.listen(0, "127.0.0.1"), "listening");
      const error = await rejectionOf(connect(`ws://127.0.0.1:${server.address().port}/?token=${token}`, { token }));
      await once(server.close(), "close");
      expect([error.code, asked]).to.deep.equal([code, 1]);
      expect(error.message).to.include(`HTTP ${status} (You sent Bearer [token])`).and.include(advice);
      expect(printed(error)).not.to.include(token);
    });
  }
});

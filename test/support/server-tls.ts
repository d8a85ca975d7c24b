/** A fresh self-signed certificate for 127.0.0.1. Node can sign one but not write one, so its few fields are spelled out. */
import { generateKeyPairSync, sign, X509Certificate } from "node:crypto";

/** A DER value of under 64 KiB. */
function der(tag, ...parts) {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const { length } = body;
  const size = length < 128 ? [length] : length < 256 ? [0x81, length] : [0x82, length >> 8, length & 255];
  return Buffer.concat([Buffer.of(tag, ...size), body]);
}

const sequence = (...parts) => der(0x30, ...parts);
const oid = (hex) => der(0x06, Buffer.from(hex, "hex"));

export function selfSigned() {
  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "prime256v1" });
  const ecdsaWithSha256 = sequence(oid("2a8648ce3d040302"));
  const commonName = sequence(der(0x31, sequence(oid("550403"), der(0x0c, "test"))));
  const address = sequence(oid("551d11"), der(0x04, sequence(der(0x87, [127, 0, 0, 1]))));
  const fields = sequence(
    der(0xa0, der(0x02, [2])),
    der(0x02, [1]),
    ecdsaWithSha256,
    commonName,
    sequence(der(0x17, "200101000000Z"), der(0x18, "99991231235959Z")),
    commonName,
    publicKey.export({ type: "spki", format: "der" }),
    der(0xa3, sequence(address)),
  );
  const certificate = sequence(fields, ecdsaWithSha256, der(0x03, [0], sign("sha256", fields, privateKey)));
  return {
    cert: new X509Certificate(certificate).toString(),
    key: privateKey.export({ type: "pkcs8", format: "pem" }),
  };
}

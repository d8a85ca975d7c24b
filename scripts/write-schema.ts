/** Remakes docs/protocol.schema.json from the schemas of requests and replies. */
import { writeFileSync } from "node:fs";
import { protocolSchema } from "../protocol/json-schema.ts";

writeFileSync(new URL("../docs/protocol.schema.json", import.meta.url), JSON.stringify(protocolSchema()));

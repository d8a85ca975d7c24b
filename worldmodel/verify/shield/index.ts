/** What the package exports of the shield. */
export { type Coverage, type Intervention, type Reply, Shield } from "./shield.ts";

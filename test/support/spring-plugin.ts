/** A plugin file: a spring whose rate is not observed, and whose input is late. */
import { springPlugin } from "./hidden-systems.ts";

export const LATE_SPRING = { hidesRate: true, delay: 2 };

export default springPlugin(LATE_SPRING);

/** The report that `verify` leaves beside its answer. */
import { join } from "node:path";
import { replaceFile } from "../numerics/replace-file.ts";
import { messageOf } from "../protocol/errors.ts";
import type { Subject } from "../worldmodel/verify/report/runs.ts";
import { inFolder } from "./destination.ts";
import type { Written } from "./fit-report.ts";
import { printable } from "./print.ts";

/** The answer is saved by now, so a report that cannot be written is only warned of. */
export async function writeVerificationReport(folder: string, subject: Subject): Promise<Written> {
  const { REPORT_FILE } = await import("../worldmodel/report/document.ts");
  const { verificationReportOf } = await import("../worldmodel/verify/report/page.ts");
  const report = join(folder, REPORT_FILE);
  try {
    await inFolder(folder, () => replaceFile(report, verificationReportOf(subject)));
    return { report, lines: [`The report is in ${report}`] };
  } catch (error) {
    console.error(printable(`warning: the answer is saved, but has no report: ${messageOf(error)}`));
    return { report: null, lines: [] };
  }
}

/** Reads a CSV file as a stream. Its header is the first row that has the column `episode`. */
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { CsvError, type Info, type Options, parse } from "csv-parse";
import { parse as parseAll } from "csv-parse/sync";
import { FileError } from "../../../numerics/stored.ts";
import { MOST_ROWS, plainName, type Table, tooLong } from "./table.ts";

const DELIMITERS = [",", ";", "\t", "|"];
const MOST_BYTES = 2 ** 31;
/** The header must lie within this many rows and bytes of the start. */
const [HEAD_ROWS, HEAD_BYTES] = [100, 2 ** 18];

const DIALECT: Options = {
  bom: true,
  record_delimiter: ["\r\n", "\n", "\r"],
  relax_column_count: true,
  relax_quotes: true,
  max_record_size: 2 ** 20,
};

interface Header {
  readonly names: string[];
  readonly delimiter: string;
  readonly row: number;
  /** A quoted title may take several lines. */
  readonly line: number;
}

function headerIn(head: Buffer, delimiter: string): Header[] {
  const options = { ...DIALECT, delimiter, to: HEAD_ROWS, info: true, skip_records_with_error: true };
  const rows = parseAll(head, options) as unknown as { record: string[]; info: Info }[];
  const at = rows.findIndex(({ record }) => record.length > 2 && record.some((name) => plainName(name) === "episode"));
  return at < 0 ? [] : [{ names: rows[at].record, delimiter, row: at + 1, line: rows[at].info.lines }];
}

/** Counting lines takes a hundredth of the time that parsing them does. */
async function checkLength(path: string): Promise<void> {
  if ((await stat(path)).size > MOST_BYTES)
    throw new FileError(path, "is larger than 2 GiB, which is the limit: keep fewer episodes or columns");
  let lines = 0;
  for await (const chunk of createReadStream(path, { highWaterMark: 2 ** 20 })) {
    for (let at = chunk.indexOf(10); at >= 0; at = chunk.indexOf(10, at + 1)) lines++;
    if (lines > MOST_ROWS + HEAD_ROWS) throw tooLong(path);
  }
}

async function endsWithLineBreak(path: string): Promise<boolean> {
  const tail = await buffer(createReadStream(path, { start: (await stat(path)).size - 2 }));
  return tail.includes("\n") || tail.includes("\r");
}

export async function openCsv(path: string): Promise<Table> {
  await checkLength(path);
  const head = await buffer(createReadStream(path, { end: HEAD_BYTES }));
  const [header] = DELIMITERS.flatMap((delimiter) => headerIn(head, delimiter)).sort((a, b) => a.row - b.row);
  if (!header) {
    const remedy =
      "a log is a CSV or Parquet file with the columns episode, obs_0…, action, reward, terminated and truncated";
    throw new FileError(path, `has no header with the column episode: ${remedy}`);
  }
  const { names, delimiter, line } = header;
  return {
    path,
    header: names,
    mayGroupWithPoints: delimiter !== ",",
    async read(_wanted, onRow) {
      let [row, isShort] = [header.row - 1, false];
      const parser = parse({ ...DIALECT, delimiter, from_line: line });
      parser.on("data", (cells: string[]) => {
        try {
          row++;
          isShort = cells.length < names.length && cells.some((cell) => cell.trim() !== "");
          if (cells.length > names.length && cells.slice(names.length).some((cell) => cell.trim() !== "")) {
            const cause = `has ${cells.length} cells under a header of ${names.length}`;
            throw new FileError(path, `row ${row}: ${cause}. Quote any value that holds ${JSON.stringify(delimiter)}`);
          }
          // Files that were joined end to end repeat their header.
          if (!names.every((name, i) => name === cells[i])) onRow(cells, row);
        } catch (error) {
          parser.destroy(error as Error);
        }
      });
      await pipeline(createReadStream(path), parser).catch((error) => {
        if (!(error instanceof CsvError)) throw error;
        throw new FileError(path, `row ${header.row + Number(error.records)}: is not valid CSV. ${error.message}`);
      });
      // Its last number may have lost digits.
      if (isShort && !(await endsWithLineBreak(path)))
        throw new FileError(path, `row ${row}: looks cut off. Delete it, or end it with a line break if it is whole`);
    },
  };
}

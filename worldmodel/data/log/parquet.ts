/** Reads a Parquet file a row group at a time, and only the columns that are wanted. */
import { asyncBufferFromFile, parquetMetadataAsync, parquetRead, parquetSchema } from "hyparquet";
import { compressors } from "hyparquet-compressors";
import { damaged, FileError } from "../../../numerics/stored.ts";
import { MOST_ROWS, type Table, tooLong } from "./table.ts";

/** `keys` are those of the file's metadata. */
export async function openParquet(path: string): Promise<Table & { readonly keys: readonly string[] }> {
  const fail = (error: unknown): never => {
    throw damaged(path, error);
  };
  const file = await asyncBufferFromFile(path);
  const metadata = await parquetMetadataAsync(file, {}).catch(fail);
  const header = parquetSchema(metadata).children.map(({ element }) => element.name);
  return {
    path,
    header,
    keys: metadata.key_value_metadata?.map(({ key }) => key) ?? [],
    mayGroupWithPoints: false,
    async read(wanted, onRow) {
      if (metadata.num_rows > MOST_ROWS) throw tooLong(path);
      const columns = wanted.map((i) => header[i]);
      const twice = columns.find((name) => header.indexOf(name) !== header.lastIndexOf(name));
      if (twice) throw new FileError(path, `has two columns named ${twice}: keep one`);
      const cells = new Array<unknown>(header.length);
      let first = 0;
      for (const { num_rows } of metadata.row_groups) {
        const rows = Number(num_rows);
        const group = new Map(columns.map((name) => [name, new Array<unknown>(rows)]));
        await parquetRead({
          file,
          metadata,
          compressors,
          columns,
          rowStart: first,
          rowEnd: first + rows,
          onChunk({ columnName, columnData, rowStart }) {
            const into = group.get(columnName) ?? [];
            for (let i = 0; i < columnData.length; i++) into[rowStart - first + i] = columnData[i];
          },
        }).catch(fail);
        const values = [...group.values()];
        for (let row = 0; row < rows; row++) {
          for (let i = 0; i < wanted.length; i++) cells[wanted[i]] = values[i][row];
          onRow(cells, first + row + 1);
        }
        first += rows;
      }
    },
  };
}

import { openCells, sealCells } from "../../wasm/keymoot.js";
import type { Bytes } from "../bytes.ts";
import { KeymootError } from "../errors.ts";
import { type ManyOptions, pack, toBinaryList, toList } from "../many.ts";
import { allOpened, MAX_CIPHERTEXT_BYTES, MAX_VALUE_BYTES, toOpened } from "../values.ts";
import type { DeriveOptions, Domain } from "./domain.ts";

/**
 * A table in which each cell has its own key. A row's key opens just that row, and a column's key just
 * that column. Whoever can open a cell can also rewrite it.
 *
 * ```ts
 * const staff = kms.ftkd("hr").table("staff");
 * const cells = await staff.encrypt(await staff.columnKey("salary"), ids, salaries);
 * const [salary] = await staff.decrypt(await staff.rowKey(ids[0]), ["salary"], [cells[0]]);
 * ```
 */
export class Table {
  readonly #domain: Domain;

  /** @internal */
  constructor(domain: Domain) {
    this.#domain = domain;
  }

  /** The left key of the row's id. */
  async rowKey(row: string, options?: DeriveOptions): Promise<Uint8Array> {
    return (await this.#domain.leftKeys([row], options))[0] as Uint8Array;
  }

  /** The right key of the column's name. */
  async columnKey(column: string, options?: DeriveOptions): Promise<Uint8Array> {
    return (await this.#domain.rightKeys([column], options))[0] as Uint8Array;
  }

  /** Encrypts the cells of a row, given their columns, or of a column, given their rows. It needs no server. */
  async encrypt(
    key: Uint8Array,
    places: readonly string[],
    values: Iterable<Bytes>,
    options?: ManyOptions,
  ): Promise<Uint8Array[]> {
    const list = oneEach(places, toList(values, "value", MAX_VALUE_BYTES));
    return sealCells(pack(await this.#domain.complete(key, places, options)), pack(list));
  }

  /** The reverse of `encrypt`, with the key of either side. It needs no server. */
  async decrypt(
    key: Uint8Array,
    places: readonly string[],
    cells: Iterable<Uint8Array>,
    options?: ManyOptions,
  ): Promise<Uint8Array[]> {
    const list = oneEach(places, toBinaryList(cells, "cell", MAX_CIPHERTEXT_BYTES));
    return opened(await this.#domain.complete(key, places, options), list);
  }

  /** Decrypts single cells with their whole keys, for a reader who may have no row's or column's. */
  async decryptCells(
    places: readonly (readonly [row: string, column: string])[],
    cells: Iterable<Uint8Array>,
    options?: DeriveOptions,
  ): Promise<Uint8Array[]> {
    const list = oneEach(places, toBinaryList(cells, "cell", MAX_CIPHERTEXT_BYTES));
    return opened(await this.#domain.wholeKeys(places, options), list);
  }
}

function oneEach(places: readonly unknown[], cells: Uint8Array[]): Uint8Array[] {
  if (places?.length !== cells.length)
    throw new KeymootError("INVALID_INPUT", "there must be one place for each cell");
  return cells;
}

function opened(keys: Uint8Array[], cells: Uint8Array[]): Uint8Array[] {
  return allOpened(toOpened(openCells(pack(keys), pack(cells))), "cell");
}

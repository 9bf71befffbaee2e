import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

export { OarlockError, loadModel } from "../../dist/wasm/package/index.js";

export const DIGITS = fileURLToPath(new URL("../../models/digits", import.meta.url));
export const CORPUS = fileURLToPath(new URL("../../../shared/corpus", import.meta.url));

const ARRAYS = { "<f4": Float32Array, "<i4": Int32Array, "<i8": BigInt64Array };

export function readNpy(path) {
  const file = readFileSync(path);
  const start = 10 + file.readUInt16LE(8);
  const header = file.toString("latin1", 10, start);
  assert.match(header, /'fortran_order': False/);
  const shape = (header.match(/\((.*)\)/)[1].match(/\d+/g) ?? []).map(Number);
  const array = ARRAYS[header.match(/'descr': '(.*?)'/)[1]];
  return { shape, data: new array(Uint8Array.from(file.subarray(start)).buffer) };
}

/** The error may be a thousandth of the largest expected value, as in the corpus's own check. */
export function assertClose(actual, expected) {
  assert.deepEqual(actual.shape, expected.shape);
  assert.equal(actual.data.constructor, expected.data.constructor);
  const largest = (values) => values.reduce((most, x) => Math.max(most, Math.abs(x)), 0);
  const errors = Array.from(expected.data, (x, i) => Number(x - actual.data[i]));
  assert.ok(largest(errors) <= 1e-3 * largest(Array.from(expected.data, Number)));
}

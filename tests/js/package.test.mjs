import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { CORPUS, DIGITS, OarlockError, assertClose, loadModel, readNpy } from "./support.mjs";

const NB = `${DIGITS}/digits.nb`;
const SAMPLE = readNpy(`${DIGITS}/sample.npy`);
const EXPECTED = readNpy(`${DIGITS}/expected.npy`);

async function open(t, source, options) {
  const model = await loadModel(source, options);
  t.after(() => model.close());
  return model;
}

function scratch(t) {
  const folder = fs.mkdtempSync(`${tmpdir()}/oarlock-`);
  t.after(() => fs.rmSync(folder, { recursive: true }));
  return folder;
}

const refused = (promise, code, message) =>
  assert.rejects(promise, { name: "OarlockError", code, message });

test("a model is described", async (t) => {
  const model = await open(t, `${DIGITS}/digits.pdmodel`);
  assert.deepEqual([model.format, model.producer, model.numThreads], ["pb", "2.6.2", 1]);
  assert.deepEqual(
    model.inputs.map(({ name, dtype }) => [name, dtype]),
    [["image", "float32"]],
  );
  assert.deepEqual(model.unsupportedOps, []);
  const conv = (await model.ops()).find((op) => op.type === "conv2d");
  assert.deepEqual(conv.inputs.Input, ["image"]);
  assert.ok(conv.weightBytes > 0 && Array.isArray(conv.attrs.strides));
});

test("every kind of source gives Paddle's result", async (t) => {
  const folder = scratch(t);
  const [program, weights] = ["pdmodel", "pdiparams"].map((ending) => `${DIGITS}/digits.${ending}`);
  fs.mkdirSync(`${folder}/模型`);
  for (const file of [program, weights])
    fs.symlinkSync(file, `${folder}/模型/数字.${file.split(".").pop()}`);
  execFileSync("tar", ["-czhf", "m.tar.gz", "模型"], { cwd: folder });
  const sources = [
    `${folder}/模型`,
    `${folder}/m.tar.gz`,
    "models/digits/digits.nb",
    pathToFileURL(NB),
    fs.readFileSync(NB),
    new Blob([fs.readFileSync(NB)]),
    [program, weights],
    [new File([fs.readFileSync(`${folder}/m.tar.gz`)], "m.tar.gz")],
    { "a.pdmodel": Uint8Array.from(fs.readFileSync(program)).buffer, "a.pdiparams": weights },
  ];
  for (const source of sources) {
    assertClose((await (await open(t, source)).run(SAMPLE))[0], EXPECTED);
  }
});

test("inputs go by name or in order, and calls are answered in turn", async (t) => {
  const model = await open(t, NB);
  const blank = { data: new Float32Array(2 * 3 * 32 * 32), shape: [2, 3, 32, 32] };
  const answers = await Promise.all([{ image: SAMPLE }, blank, [SAMPLE]].map(model.run));
  assertClose(answers[0][0], EXPECTED);
  assert.deepEqual(answers[1][0].shape, [2, 10]);
  assertClose(answers[2][0], EXPECTED);
});

test("pixels become an input", async (t) => {
  const data = new Uint8ClampedArray(32 * 32 * 4).map((_, i) =>
    i % 4 === 3 ? 255 : (SAMPLE.data[(i % 4) * 1024 + (i >> 2)] + 1) * 127.5,
  );
  const model = await open(t, NB);
  const pixels = { data, width: 32, height: 32 };
  assertClose((await model.run({ pixels, mean: 0.5, std: [0.5, 0.5, 0.5] }))[0], EXPECTED);
  await refused(model.run({ pixels: { ...pixels, width: 33 } }), "invalid_input", /four bytes/);
  await refused(model.run({ pixels, mean: [1, 2] }), "invalid_input", /each channel/);
});

test("a picture's file is prepared, and the result is read", async (t) => {
  const model = await open(t, NB);
  const labels = [..."零一二三四五六七八九"];
  const { topK } = await model.predict(`${DIGITS}/sample.png`, { mean: 0.5, std: 0.5, labels });
  assert.deepEqual([topK[0][0].class, topK[0][0].label], [3, "三"]);
  assert.ok(Math.abs(topK[0][0].score - EXPECTED.data[3]) < 1e-4);
  await refused(model.predict(new Uint8Array(40)), "invalid_input", /picture/);
  await refused(model.predict(`${DIGITS}/none.png`), "io", /none\.png/);
  await refused(model.predict(`${DIGITS}/sample.png`, { top_k: 1 }), "invalid_input", /top_k/);
});

test("a mistake has its code, and the model stays usable", async (t) => {
  await refused(loadModel("/no/such/model"), "io", /^\/no\/such\/model: no such file/);
  await refused(loadModel(new Uint8Array(100).fill(7)), "invalid_model", /not a PaddlePaddle/);
  await refused(loadModel(5), "invalid_input", /a file must be/);
  await refused(loadModel([NB, NB]), "invalid_input", /two files are named/);
  await refused(loadModel(NB, { threads: 2 }), "invalid_input", /threads/);
  await refused(loadModel(NB, { limits: { max_ops: 2 } }), "limit", /max_ops/);

  const model = await open(t, NB);
  await refused(model.run({}), "invalid_input", /'image' is missing/);
  await refused(model.run({ other: SAMPLE }), "invalid_input", /other/);
  await refused(model.run({ ...SAMPLE, shape: [1, 3, 32, 33] }), "invalid_input", /3168 elements/);
  await refused(model.run({ ...SAMPLE, data: [...SAMPLE.data] }), "invalid_input", /typed array/);
  await refused(model.run({ ...SAMPLE, shape: [2 ** 16, 2 ** 16] }), "limit", /32-bit/);
  await refused(model.run({ ...SAMPLE, data: new Int32Array(3072) }), "invalid_input", /int32/);
  assertClose((await model.run(SAMPLE))[0], EXPECTED);
});

test("a model that cannot run can be inspected", async (t) => {
  const model = await open(t, `${CORPUS}/models/custom-op-gap-pb`);
  assert.match(model.unsupportedOps.join(), /gap/);
  assert.ok((await model.ops()).length > 0);
  await refused(model.run(readNpy(`${CORPUS}/inputs/random_32x3x7x7.npy`)), "unsupported", /gap/);
});

test("a run is stopped by its time limit or by closing, and never blocks the caller", async (t) => {
  const page = { data: new Float32Array(3 * 960 * 960), shape: [1, 3, 960, 960] };
  const detector = `${CORPUS}/models/ppocrv3-det-ch-pb`;
  await refused((await open(t, detector, { timeLimitMs: 1 })).run(page), "cancelled", /time/);

  const model = await open(t, detector);
  const running = model.run(page);
  await new Promise((resolve) => setTimeout(resolve, 5));
  model.close();
  await refused(running, "cancelled", /closed/);
  await assert.rejects(model.ops(), OarlockError);
});

test("a model that is left open does not keep Node alive", () => {
  const script = `
    const { loadModel } = await import("${new URL("./support.mjs", import.meta.url)}");
    console.log((await loadModel(${JSON.stringify(NB)}, { numThreads: 2 })).format);`;
  const options = { encoding: "utf8", timeout: 60_000 };
  assert.match(
    execFileSync(process.execPath, ["--input-type=module", "-e", script], options),
    /^nb/,
  );
});

for (const numThreads of [1, 2]) {
  test(`the corpus's float32 models give their references with numThreads ${numThreads}`, async () => {
    const cases = JSON.parse(fs.readFileSync(`${CORPUS}/cases.json`, "utf8")).filter(
      ({ group, compare }) =>
        ["first", "more"].includes(group) && compare?.every((rule) => rule === "float"),
    );
    assert.ok(cases.length > 10);
    for (const { name, inputs, lod, compare } of cases) {
      const model = await loadModel(`${CORPUS}/models/${name}`, { numThreads });
      assert.equal(model.numThreads, Math.min(numThreads, availableParallelism()));
      const given = Object.entries(inputs).map(([input, file]) => [
        input,
        { ...readNpy(`${CORPUS}/inputs/${file}`), lod: lod?.[input] },
      ]);
      const outputs = await model.run(Object.fromEntries(given));
      for (const index of compare.keys()) {
        assertClose(outputs[index], readNpy(`${CORPUS}/expected/${name}/output_${index}.npy`));
      }
      model.close();
    }
  });
}

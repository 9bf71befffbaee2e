// Holds one model, and answers the calls that index.js sends.
import { OarlockError, importFromNode, isNode, refuse, refuseUnknown } from "./common.js";
import { read, withModelFiles } from "./files.js";
import { Native } from "./native.js";
import { copyDrawing, copyOutput, setInputs } from "./tensors.js";

let native;
let inputNames;

async function usableThreads(wanted) {
  if (!Number.isInteger(wanted) || wanted < 0) refuse("numThreads must be 0 or a larger integer");
  if (!isNode && !self.crossOriginIsolated) return 1;
  const cores = isNode
    ? (await importFromNode("node:os")).availableParallelism()
    : navigator.hardwareConcurrency;
  return Math.min(wanted || cores, cores);
}

function flagsOf({ size, mean, std, bgr, labels, topK, threshold, ...others }) {
  refuseUnknown(others, "PredictOptions");
  if (labels !== undefined) {
    if (!Array.isArray(labels) || labels.some((label) => /[\r\n]/.test(label))) {
      refuse("labels must be an array of strings without line breaks");
    }
    native.files.writeFile("/oarlock-labels", labels.join("\n"));
  }
  return Object.entries({
    "--size": size && [size].flat().join("x"),
    "--mean": mean,
    "--std": std,
    "--bgr": bgr,
    "--labels": labels && "/oarlock-labels",
    "--top_k": topK,
    "--threshold": threshold,
  }).filter(([, value]) => value !== undefined);
}

const methods = {
  async load(files, { numThreads = 1, timeLimitMs = 0, seed = 0, limits = {}, ...others }) {
    refuseUnknown(others, "LoadOptions");
    numThreads = await usableThreads(numThreads);
    native = await Native.start(numThreads);
    for (const name of Object.keys(limits)) {
      if (!name.startsWith("max_")) refuse(`there is no limit named "${name}"`);
    }
    const options = { num_threads: numThreads, time_limit_ms: timeLimitMs, seed, ...limits };
    for (const [name, value] of Object.entries(options))
      native.call("set_option", name, `${value}`);
    const model = await withModelFiles(native.files, files, (path) => native.call("load", path));
    inputNames = model.inputs.map((port) => port.name);
    return { ...model, numThreads };
  },

  ops() {
    return native
      .call("list_ops")
      .map(({ weight_bytes, ...op }) => ({ ...op, weightBytes: weight_bytes }));
  },

  run(inputs) {
    setInputs(native, inputs, inputNames);
    return native.call("run").map((output) => copyOutput(native, output));
  },

  async predict(picture, options) {
    native.files.writeFile("/oarlock-picture", await read(picture), { canOwn: true });
    for (const [name, value] of [["--input", "/oarlock-picture"], ...flagsOf(options)]) {
      native.call("set_flag", name, `${value}`);
    }
    const { top_k, drawing, ...prediction } = native.call("predict");
    if (top_k) prediction.topK = top_k;
    if (drawing) prediction.drawing = copyDrawing(native, drawing);
    return prediction;
  },
};

const port = isNode ? (await importFromNode("node:worker_threads")).parentPort : self;

async function answer({ method, args }) {
  try {
    const value = await methods[method](...args);
    port.postMessage({ value }, method === "run" ? value.map(({ data }) => data.buffer) : []);
  } catch (error) {
    const code = error instanceof OarlockError ? error.code : "internal";
    port.postMessage({ code, message: error.message ?? String(error) });
  }
}

let last = Promise.resolve();
port.addEventListener("message", (event) => {
  last = last.then(() => answer(event.data));
});

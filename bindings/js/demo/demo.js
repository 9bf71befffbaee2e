// Takes the files that a person gives the page, and runs the model whenever something changes.
import { byId, formatBytes, formatTime } from "./dom.js";
import { clearModel, showModel } from "./model-view.js";
import { loadModel } from "./oarlock/index.js";
import { clearResult, showResult } from "./result-view.js";

const MOST_THREADS = 4;
// The browser optimises the module while it runs, so the time settles only after a few runs.
const MOST_RUNS = 20;
const TIMING_MS = 1500;

const IMAGENET = { mean: "0.485,0.456,0.406", std: "0.229,0.224,0.225" };
const PRESETS = {
  own: {},
  imagenet: { size: "224x224", ...IMAGENET },
  detector: { size: "640x640", ...IMAGENET, bgr: true },
  recogniser: { size: "320x48", mean: "0.5", std: "0.5", bgr: true },
};

const form = byId("options");
const state = { model: null, picture: null, bitmap: null, labels: undefined };

let queue = Promise.resolve();
let waiting = 0;

/** Runs `task` after those before it, and then the model. */
function enqueue(task) {
  ++waiting;
  queue = queue.then(async () => {
    --waiting;
    byId("error").hidden = true;
    try {
      await task();
      await predict();
    } catch (error) {
      Object.assign(byId("error"), { textContent: error.message, hidden: false });
    }
    byId("status").textContent = "";
  });
}

function fillDrop(kind, name, hint) {
  byId(`${kind}-name`).textContent = name;
  byId(`${kind}-hint`).textContent = hint;
  byId(`${kind}-drop`).classList.add("filled");
}

function fillForm({ size = "", mean = "", std = "", bgr = false }) {
  for (const [name, value] of Object.entries({ size, mean, std }))
    form.elements[name].value = value;
  form.elements.bgr.checked = bgr;
}

function readForm() {
  const numbers = (name) => {
    const text = form.elements[name].value.trim();
    return text ? text.split(/\s*[x×,]\s*|\s+/).map(Number) : undefined;
  };
  const bgr = form.elements.bgr.checked || undefined;
  return {
    size: numbers("size"),
    mean: numbers("mean"),
    std: numbers("std"),
    bgr,
    labels: state.labels,
  };
}

async function openModel(files) {
  state.model?.close();
  Object.assign(state, { model: null, labels: undefined });
  form.reset();
  clearModel();
  clearResult(state.bitmap);
  const bytes = files.reduce((sum, file) => sum + file.size, 0);
  fillDrop("model", files.map((file) => file.name).join(", "), formatBytes(bytes));
  byId("status").textContent = "Opening…";
  const start = performance.now();
  state.model = await loadModel(files, { numThreads: MOST_THREADS });
  byId("load-time").textContent = formatTime(performance.now() - start);
  byId("threads").textContent = state.model.numThreads;
  showModel(state.model, await state.model.ops());
}

async function openPicture(file) {
  state.bitmap = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} cannot be read as a picture.`);
  });
  state.picture = file;
  fillDrop("picture", file.name, `${state.bitmap.width} × ${state.bitmap.height}`);
}

async function take(files) {
  const isPicture = (file) => file.type.startsWith("image/");
  const isText = (file) => /\.txt$/i.test(file.name);
  const parts = files.filter((file) => !isPicture(file) && !isText(file));
  if (files.some(isPicture)) await openPicture(files.find(isPicture));
  if (parts.length > 0) await openModel(parts);
  if (files.some(isText)) {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(
      await files.find(isText).arrayBuffer(),
    );
    state.labels = text.replace(/\r?\n$/, "").split(/\r?\n/);
  }
}

async function predict() {
  clearResult(state.bitmap);
  if (state.model?.unsupportedOps.length > 0) {
    throw new Error(
      `This model needs ops that Oarlock lacks: ${state.model.unsupportedOps.join(", ")}`,
    );
  }
  if (!state.model || !state.picture) return;
  byId("status").textContent = "Running…";
  const run = () => state.model.predict(state.picture, readForm());
  const first = await run().catch((error) => {
    byId("settings").open = true;
    throw error;
  });
  showResult(first);
  byId("first-time").textContent = formatTime(first.milliseconds);
  const times = [];
  const end = performance.now() + TIMING_MS;
  while (times.length < MOST_RUNS && waiting === 0 && performance.now() < end) {
    times.push((await run()).milliseconds);
  }
  const median = times.sort((a, b) => a - b)[times.length >> 1];
  byId("time").textContent = formatTime(median ?? first.milliseconds);
}

/** The file itself, or the files directly in the folder. */
async function filesOf(entry) {
  const ask = (owner, method) => new Promise((resolve, reject) => owner[method](resolve, reject));
  if (entry.isFile) return [await ask(entry, "file")];
  const reader = entry.createReader();
  const files = [];
  for (let batch; (batch = await ask(reader, "readEntries")).length > 0; ) {
    for (const child of batch) if (child.isFile) files.push(await ask(child, "file"));
  }
  return files;
}

addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  // The items can be read only during the event.
  const dropped = [...event.dataTransfer.items]
    .filter((item) => item.kind === "file")
    .map((item) =>
      item.webkitGetAsEntry()?.isDirectory ? filesOf(item.webkitGetAsEntry()) : item.getAsFile(),
    );
  enqueue(async () => take((await Promise.all(dropped)).flat()));
});
for (const input of [byId("model-files"), byId("picture-file")]) {
  input.addEventListener("change", () => {
    const files = [...input.files];
    input.value = "";
    enqueue(() => take(files));
  });
}

byId("preset").addEventListener("change", (event) => fillForm(PRESETS[event.target.value]));
form.addEventListener("change", () => enqueue(() => {}));
form.addEventListener("submit", (event) => event.preventDefault());

byId("sample").addEventListener("click", () =>
  enqueue(async () => {
    const get = async (name) => {
      const blob = await (await fetch(`sample/${name}`)).blob();
      return new File([blob], name, { type: blob.type });
    };
    await take(await Promise.all(["digits.nb", "labels.txt", "sample.png"].map(get)));
    fillForm({ mean: "0.5", std: "0.5" });
  }),
);

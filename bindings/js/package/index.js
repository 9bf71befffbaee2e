// The side of the package that runs on the caller's thread. index.d.ts describes it.
import { OarlockError, importFromNode, isNode, refuse } from "./common.js";

export { OarlockError };

/** Calls the methods of worker.js. */
class Channel {
  #worker;
  #waiting = [];
  #endedBy = null;

  static async open() {
    const channel = new Channel();
    const answer = (message) => channel.#answer(message);
    const crash = (error) => {
      channel.end(new OarlockError("internal", error.message ?? "the worker could not start"));
    };
    if (isNode) {
      const threads = await importFromNode("node:worker_threads");
      // The app's own flags, such as --input-type, may not suit a worker.
      channel.#worker = new threads.Worker(new URL("./worker.js", import.meta.url), {
        execArgv: [],
      });
      channel.#worker.on("message", answer).on("error", crash);
    } else {
      channel.#worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
      channel.#worker.onmessage = (event) => answer(event.data);
      channel.#worker.onerror = crash;
    }
    return channel;
  }

  call(method, ...args) {
    return new Promise((resolve, reject) => {
      if (this.#endedBy) throw this.#endedBy;
      this.#worker.postMessage({ method, args });
      this.#waiting.push({ resolve, reject });
      this.#worker.ref?.();
    });
  }

  end(error) {
    this.#endedBy ??= error;
    this.#worker.terminate();
    for (const { reject } of this.#waiting.splice(0)) reject(this.#endedBy);
  }

  #answer({ value, code, message }) {
    if (this.#endedBy) return;
    if (code === "internal") return this.end(new OarlockError(code, message));
    const { resolve, reject } = this.#waiting.shift();
    // An idle model does not keep Node from exiting.
    if (this.#waiting.length === 0) this.#worker.unref?.();
    if (code) reject(new OarlockError(code, message));
    else resolve(value);
  }
}

const isContent = (source) =>
  source instanceof Blob || source instanceof ArrayBuffer || ArrayBuffer.isView(source);

/** A form that can be sent to the worker: `{content}`, `{url}`, or in Node `{path}`. */
function locate(source) {
  if (isContent(source)) return { content: source, name: source.name };
  if (typeof source === "string" && isNode) return { path: source, directory: process.cwd() };
  if (typeof source === "string") source = new URL(source, self.document?.baseURI ?? location.href);
  if (source instanceof URL) return { url: source.href };
  return refuse("a file must be given as a string, a URL, a Blob or bytes");
}

function locateAll(source) {
  const isOne = typeof source !== "object" || !source || source instanceof URL || isContent(source);
  if (isOne) return [locate(source)];
  if (Symbol.iterator in source) return Array.from(source, locate);
  return Object.entries(source).map(([name, file]) => ({ ...locate(file), name }));
}

export async function loadModel(source, options = {}) {
  const files = locateAll(source);
  const channel = await Channel.open();
  const close = () => channel.end(new OarlockError("cancelled", "the model has been closed"));
  try {
    return Object.freeze({
      ...(await channel.call("load", files, options)),
      ops: () => channel.call("ops"),
      run: (inputs) => channel.call("run", inputs),
      predict: async (picture, how = {}) => channel.call("predict", locate(picture), how),
      close,
    });
  } catch (error) {
    close();
    throw error;
  }
}

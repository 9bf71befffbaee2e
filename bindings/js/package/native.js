// The WebAssembly module, whose functions are those of module.cc.
import { OarlockError, refuse } from "./common.js";

export class Native {
  #module;

  static async start(threads) {
    const { default: create } = await (threads > 1
      ? import("./engine-threads.js")
      : import("./engine.js"));
    const native = new Native();
    native.#module = await create({ helperCount: threads - 1 });
    return native;
  }

  /** The module's own file system. */
  get files() {
    return this.#module.FS;
  }

  /** A string is passed as its address, and a typed array as its address and its size in bytes. */
  call(name, ...args) {
    const addresses = [];
    const keep = (address) => {
      if (address === 0) throw new OarlockError("out_of_memory", "out of memory");
      addresses.push(address);
      return address;
    };
    const lower = (arg) => {
      if (typeof arg === "string") {
        if (arg.includes("\0")) refuse("a name holds a NUL");
        return keep(this.#module.stringToNewUTF8(arg));
      }
      if (!ArrayBuffer.isView(arg)) return arg;
      const address = keep(this.#module._malloc(arg.byteLength + 1));
      this.view(address, arg.byteLength).set(bytesOf(arg));
      return [address, arg.byteLength];
    };
    try {
      const text = this.#module.UTF8ToString(this.#module[`_js_${name}`](...args.flatMap(lower)));
      const { value, code, message } = JSON.parse(text);
      if (code) throw new OarlockError(code, message);
      return value;
    } finally {
      for (const address of addresses) this.#module._free(address);
    }
  }

  /** It lasts until the next call, which may move the module's memory. */
  view(address, size) {
    return new Uint8Array(this.#module.wasmMemory.buffer, address, size);
  }
}

export const bytesOf = (view) => new Uint8Array(view.buffer, view.byteOffset, view.byteLength);

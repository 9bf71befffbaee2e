// What the caller's thread and the worker share.

export const isNode = typeof process === "object" && Boolean(process.versions?.node);

/** The name is in a variable so that a bundler for browsers does not look for the module. */
export const importFromNode = (name) => import(/* webpackIgnore: true */ /* @vite-ignore */ name);

export class OarlockError extends Error {
  constructor(code, message) {
    super(message);
    this.name = "OarlockError";
    this.code = code;
  }
}

export function refuse(message) {
  throw new OarlockError("invalid_input", message);
}

export function refuseUnknown(others, what) {
  for (const name of Object.keys(others)) refuse(`${what} has no member "${name}"`);
}

// Puts the caller's files where the module can open them. A file is what index.js's locate() gives.
import { OarlockError, importFromNode, isNode, refuse } from "./common.js";
import { bytesOf } from "./native.js";

const MODEL_FOLDER = "/oarlock-model";

/** The file's path, if it lies on Node's own disk. */
async function pathOnDisk({ path, directory, url }) {
  if (path !== undefined) return (await importFromNode("node:path")).resolve(directory, path);
  if (!isNode || !url?.startsWith("file:")) return undefined;
  return (await importFromNode("node:url")).fileURLToPath(url);
}

export async function read(file) {
  const { content, url } = file;
  if (ArrayBuffer.isView(content)) return bytesOf(content);
  if (content instanceof ArrayBuffer) return new Uint8Array(content);
  const path = await pathOnDisk(file);
  try {
    if (path) return await (await importFromNode("node:fs/promises")).readFile(path);
    const source = content ?? (await fetch(url));
    if (source.ok === false) throw new Error(`the server answers with ${source.status}`);
    return new Uint8Array(await source.arrayBuffer());
  } catch (error) {
    throw new OarlockError("io", `${path ?? url ?? file.name}: ${error.message}`);
  }
}

function nameOf({ name, path, url }) {
  name ??=
    path?.split(/[/\\]/).pop() ??
    (url && decodeURIComponent(new URL(url).pathname.split("/").pop()));
  if (name?.includes("/") || name === "." || name === "..") refuse(`"${name}" is no file's name`);
  return name || "model";
}

/** Shows the disk that holds `path` to the module, and returns the path by which it knows that. */
async function mountDisk(files, path) {
  const { parse, sep } = await importFromNode("node:path");
  const { root } = parse(path);
  files.mkdir("/oarlock-disk");
  files.mount(files.filesystems.NODEFS, { root }, "/oarlock-disk");
  // With a link for each name at the top, paths in messages and in the disk's own links stay true.
  for (const name of files.readdir("/oarlock-disk")) {
    if ([".", "..", "dev", "proc"].includes(name)) continue;
    if (files.analyzePath(`/${name}`).exists) files.rename(`/${name}`, `/oarlock-own-${name}`);
    files.symlink(`/oarlock-disk/${name}`, `/${name}`);
  }
  return `/${path.slice(root.length).replaceAll(sep, "/")}`;
}

/** Calls `load` with the path of the model that the files make up. */
export async function withModelFiles(files, given, load) {
  if (given.length === 0) refuse("no file is given");
  const path = given.length === 1 && !given[0].name ? await pathOnDisk(given[0]) : undefined;
  if (path) return load(await mountDisk(files, path));

  const names = given.map(nameOf);
  const repeated = names.find((name, index) => names.indexOf(name) !== index);
  if (repeated) refuse(`two files are named "${repeated}"`);
  files.mkdir(MODEL_FOLDER);
  files.chdir(MODEL_FOLDER);
  for (const [index, bytes] of (await Promise.all(given.map(read))).entries()) {
    files.writeFile(names[index], bytes, { canOwn: true });
  }
  const result = load(names.length === 1 ? names[0] : ".");
  // The module has its own copy now. Only a YAML file is read later.
  for (const name of names) if (!/\.ya?ml$/i.test(name)) files.unlink(name);
  return result;
}

// Between the tensors of index.d.ts and the module's memory.
import { refuse, refuseUnknown } from "./common.js";

// An array's type is taken for the first that has it.
const ARRAYS = new Map([
  ["float32", Float32Array],
  ["float64", Float64Array],
  ["int8", Int8Array],
  ["uint8", Uint8Array],
  ["int16", Int16Array],
  ["int32", Int32Array],
  ["int64", BigInt64Array],
  ["bool", Uint8Array],
  ["float16", Uint16Array],
  ["bfloat16", Uint16Array],
]);
// The numbers of oarlock::PixelFormat.
const CHANNELS = new Map([
  ["rgb", 0],
  ["bgr", 1],
  ["gray", 4],
]);

function integers(values, what, count = values?.length) {
  const fits = (value) => Number.isInteger(value) && Math.abs(value) < 2 ** 31;
  if (!Array.isArray(values) || values.length !== count || !values.every(fits)) {
    refuse(`${what} must be an array of ${count === 2 ? "two " : ""}integers`);
  }
  return values;
}

function setTensor(native, name, { data, shape, dtype, lod = [] }) {
  if (!(data instanceof Uint16Array)) {
    dtype ??= [...ARRAYS].find(([, array]) => data instanceof array)?.[0];
  }
  if (!ARRAYS.has(dtype) || !(data instanceof ARRAYS.get(dtype))) {
    refuse(`the data of '${name}' must be a typed array that fits its dtype`);
  }
  const longs = (values, what) =>
    BigInt64Array.from(integers(values, `${what} of '${name}'`), BigInt);
  native.call("set_tensor", name, dtype, data, longs(shape, "the shape"), longs(lod, "the lod"));
}

function setPixels(native, name, input) {
  const { pixels, size = [0, 0], channels = "rgb", mean = 0, std = 1, ...others } = input;
  refuseUnknown(others, "an input of pixels");
  if (!CHANNELS.has(channels)) refuse(`channels must be "rgb", "bgr" or "gray"`);
  const [width, height] = integers([pixels.width, pixels.height], "the pixels' width and height");
  if (!ArrayBuffer.isView(pixels.data) || pixels.data.byteLength !== width * height * 4) {
    refuse("the pixels' data must have four bytes for each pixel");
  }
  const count = channels === "gray" ? 1 : 3;
  const levels = Float64Array.of(0, 0, 0, 0, 1, 1, 1, 1);
  for (const [index, values] of [[mean].flat(), [std].flat()].entries()) {
    if (![1, count].includes(values.length))
      refuse("mean and std need one number, or one for each channel");
    levels.set(values.length === 1 ? Array(count).fill(values[0]) : values, 4 * index);
  }
  const target = [...integers(size, "size", 2), CHANNELS.get(channels)];
  native.call("set_pixels", name, pixels.data, width, height, ...target, levels);
}

/** The inputs in any of their forms, as pairs of a name and an input. */
function byName(inputs, names) {
  if (typeof inputs !== "object" || !inputs) refuse("no input is given");
  const isOne = Array.isArray(inputs.shape) || typeof inputs.pixels?.width === "number";
  if (isOne) inputs = [inputs];
  if (!Array.isArray(inputs)) return Object.entries(inputs);
  if (inputs.length > names.length)
    refuse(`the model has ${names.length} inputs, not ${inputs.length}`);
  return inputs.map((input, index) => [names[index], input]);
}

export function setInputs(native, inputs, names) {
  const given = new Map(byName(inputs, names));
  for (const [name, input] of given) {
    if (input?.pixels) setPixels(native, name, input);
    else setTensor(native, name, input ?? {});
  }
  // Otherwise the input of an earlier run would serve in silence.
  for (const name of names) if (!given.has(name)) refuse(`the input '${name}' is missing`);
}

export function copyOutput(native, { address, size, ...output }) {
  const data = new (ARRAYS.get(output.dtype))(native.view(address, size).slice().buffer);
  return { ...output, data };
}

export function copyDrawing(native, { address, width, height }) {
  const rgb = native.view(address, width * height * 3);
  const data = new Uint8ClampedArray(width * height * 4).fill(255);
  for (let pixel = 0; pixel < width * height; ++pixel) {
    for (let channel = 0; channel < 3; ++channel)
      data[4 * pixel + channel] = rgb[3 * pixel + channel];
  }
  return { data, width, height };
}

/** A file's content, or where to find it. A string is a path in Node and a URL in a browser. */
export type FileSource = string | URL | Blob | ArrayBuffer | ArrayBufferView;

/**
 * A model's file or archive, all of its files, or its files by name. In Node a path may also be a
 * folder, or the shared prefix of a program and its weights.
 */
export type ModelSource = FileSource | Iterable<string | URL | File> | Record<string, FileSource>;

export interface LoadOptions {
  /** The most threads that a run uses, up to the cores; 0 for all of those. The default is 1. */
  numThreads?: number;
  /** A run that takes longer fails with the code "cancelled". */
  timeLimitMs?: number;
  /** Makes random ops repeatable, unless it is 0. */
  seed?: number;
  /** Bounds on what the model may ask for, such as `{ max_arena_bytes: 2 ** 28 }`. */
  limits?: Record<string, number>;
}

/** The array that holds each type of element. The 16-bit floats come as their bits. */
export interface ArrayOfType {
  bool: Uint8Array;
  int8: Int8Array;
  uint8: Uint8Array;
  int16: Int16Array;
  int32: Int32Array;
  int64: BigInt64Array;
  float16: Uint16Array;
  bfloat16: Uint16Array;
  float32: Float32Array;
  float64: Float64Array;
}
export type DataType = keyof ArrayOfType;

/** An input or output as the file declares it. An open dimension is negative. */
export interface Port {
  name: string;
  dtype: DataType | null;
  shape: number[] | null;
}

/** A dense row-major tensor. */
export interface Tensor {
  data: ArrayOfType[DataType];
  shape: readonly number[];
  /** Needed only for "bool", "float16" and "bfloat16". */
  dtype?: DataType;
  /** Where each sequence starts along axis 0, and then the total. */
  lod?: readonly number[];
}

export type Output = {
  [Type in DataType]: {
    name: string;
    dtype: Type;
    data: ArrayOfType[Type];
    shape: number[];
    lod: number[];
  };
}[DataType];

/** Rows of RGBA pixels, as in a canvas's ImageData. */
export interface Pixels {
  data: Uint8ClampedArray | Uint8Array;
  width: number;
  height: number;
}

export interface Normalization {
  /** The input's width and height. The default is the model's, or else the picture's. */
  size?: readonly [number, number];
  /** A value is (level / 255 - mean) / std, with one number for all channels or one for each. */
  mean?: number | readonly number[];
  std?: number | readonly number[];
}

/** Pixels that become an input in one step. */
export interface PixelInput extends Normalization {
  pixels: Pixels;
  /** The default is "rgb". */
  channels?: "rgb" | "bgr" | "gray";
}

export type Input = Tensor | PixelInput;

/** What is set here wins over the model's YAML file. */
export interface PredictOptions extends Normalization {
  bgr?: boolean;
  /** The classes' names, or a recogniser's characters. */
  labels?: readonly string[];
  /** Reads the first output as the scores of classes, and gives so many of the best. */
  topK?: number;
  /** Leaves out boxes and labels with a lower score. */
  threshold?: number;
}

export interface Labelled {
  class: number;
  label?: string;
}

/** The kind of model decides which of the optional members there are. */
export interface Prediction {
  /** How the picture was prepared, in words. */
  steps: string;
  /** The time of the run alone. A model's first run also packs its weights. */
  milliseconds: number;
  /** Warnings, such as that the labels do not fit the classes. As a rule it is empty. */
  notes: string;
  /** The best classes of each row. */
  topK?: (Labelled & { score: number })[][];
  texts?: { text: string; score: number }[];
  /** In the picture's pixels. Two corners are the top left and bottom right of an upright box. */
  boxes?: (Partial<Labelled> & { score: number; corners: [number, number][] })[];
  /** The share of the picture that each class of a mask covers. */
  mask?: (Labelled & { share: number })[];
  table?: { html: string; score: number };
  features?: number[];
  /** The picture with the mask drawn on it, or the picture that the model made. */
  drawing?: Pixels;
}

export interface Op {
  block: number;
  index: number;
  type: string;
  /** The variables in each slot. */
  inputs: Record<string, string[]>;
  outputs: Record<string, string[]>;
  attrs: Record<string, unknown>;
  weightBytes: number;
}

/** A model in a worker of its own. Calls are answered in the order in which they were made. */
export interface Model {
  readonly format: "nb0-dir" | "nb0" | "nb1" | "nb2" | "pb" | "pir";
  /** The version of the tool that wrote the file. It may be empty. */
  readonly producer: string;
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
  readonly weightBytes: number;
  /** What keeps the model from running. It can be inspected all the same. */
  readonly unsupportedOps: readonly string[];
  /** How many threads a run uses. It is 1 in a page that is not cross-origin isolated. */
  readonly numThreads: number;

  /** All ops, in the file's order. */
  ops(): Promise<Op[]>;
  /** Takes the inputs by name or in order, or the only one. The outputs are in order. */
  run(inputs: Input | readonly Input[] | Record<string, Input>): Promise<Output[]>;
  /** Prepares a PNG, JPEG, BMP, WebP or TIFF file, runs the model and reads its outputs. */
  predict(picture: FileSource, options?: PredictOptions): Promise<Prediction>;
  /** Ends the worker and frees its memory. Calls that are under way fail as "cancelled". */
  close(): void;
}

export type ErrorCode =
  | "io"
  | "invalid_model"
  | "invalid_input"
  | "unsupported"
  | "limit"
  | "cancelled"
  | "out_of_memory"
  | "internal";

/** The model stays usable after any error but "internal". */
export class OarlockError extends Error {
  private constructor();
  readonly code: ErrorCode;
}

export function loadModel(source: ModelSource, options?: LoadOptions): Promise<Model>;

// A program that the package's types must accept, and mistakes that they must not. It is never run.
import { OarlockError, loadModel } from "../../bindings/js/package/index.js";

declare const frame: ImageData;
declare const files: File[];

const model = await loadModel(files, { numThreads: 0, limits: { max_ops: 5000 } });
const [scores] = await model.run({ image: { pixels: frame, size: [224, 224], mean: 0.5 } });
if (scores.dtype === "float32") scores.data satisfies Float32Array;
await model.run([scores]);
await model.run({ data: new BigInt64Array(2), shape: [2, 1], lod: [0, 2] });

try {
  const { boxes = [] } = await model.predict(files[0], { threshold: 0.3 });
  for (const { corners } of boxes) corners[0][0] satisfies number;
} catch (error) {
  if (error instanceof OarlockError && error.code === "limit") model.close();
}

// @ts-expect-error: a plain array is no tensor's data.
await model.run({ data: [1, 2], shape: [2] });
// @ts-expect-error: the option is named numThreads.
await loadModel("model.nb", { threads: 2 });

package com.baidu.paddle.lite;

/**
 * Runs a model on Oarlock, for one thread at a time. A failure is a RuntimeException, after which
 * the predictor stays usable.
 */
public class PaddlePredictor {
  static {
    PaddleLiteInitializer.init();
  }

  // The native library reads this by its name, which is that of Paddle-Lite's own class.
  private long cppPaddlePredictorPointer;

  public PaddlePredictor(ConfigBase config) {
    init(config);
  }

  public static PaddlePredictor createPaddlePredictor(ConfigBase config) {
    return new PaddlePredictor(config);
  }

  public Tensor getInput(int index) {
    return wrap(getInputCppTensorPointer(index), false);
  }

  public Tensor getOutput(int index) {
    return wrap(getOutputCppTensorPointer(index), true);
  }

  /** Gives an input, an output or a copy of a weight. */
  public Tensor getTensor(String name) {
    return wrap(getCppTensorPointerByName(name), true);
  }

  public native boolean run();

  public native String getVersion();

  /** Writes the files "model" and "params" into the folder, in PaddlePaddle's protobuf format. */
  public native boolean saveOptimizedModel(String folder);

  protected boolean init(ConfigBase config) {
    long pointer;
    if (config instanceof MobileConfig) {
      pointer = newCppPaddlePredictor((MobileConfig) config);
    } else if (config instanceof CxxConfig) {
      pointer = newCppPaddlePredictor((CxxConfig) config);
    } else {
      throw new IllegalArgumentException("the config must be a MobileConfig or a CxxConfig");
    }
    replaceWith(pointer);
    return true;
  }

  /** Frees the model at once. From then on the methods give null, false or an empty text. */
  protected boolean clear() {
    return replaceWith(0);
  }

  // Android has no Cleaner before its version 13.
  @Override
  @SuppressWarnings({"deprecation", "removal"})
  protected void finalize() {
    clear();
  }

  private boolean replaceWith(long pointer) {
    long old = cppPaddlePredictorPointer;
    cppPaddlePredictorPointer = pointer;
    return deleteCppPaddlePredictor(old);
  }

  private Tensor wrap(long pointer, boolean readOnly) {
    return pointer == 0 ? null : new Tensor(pointer, readOnly, this);
  }

  private native long newCppPaddlePredictor(MobileConfig config);

  private native long newCppPaddlePredictor(CxxConfig config);

  private native boolean deleteCppPaddlePredictor(long pointer);

  private native long getInputCppTensorPointer(int index);

  private native long getOutputCppTensorPointer(int index);

  private native long getCppTensorPointerByName(String name);
}

package com.baidu.paddle.lite;

/** A handle to an input, an output or a weight. It can be kept from run to run. */
public class Tensor {
  // The native library reads this by its name, which is that of Paddle-Lite's own class.
  private long cppTensorPointer;
  private final boolean readOnly;

  /** The native tensor outlives its predictor, so that need not be kept. */
  protected Tensor(long pointer, boolean readOnly, PaddlePredictor predictor) {
    cppTensorPointer = pointer;
    this.readOnly = readOnly;
  }

  /** Only what {@link PaddlePredictor#getInput} gives can be written. */
  public boolean isReadOnly() {
    return readOnly;
  }

  public native long[] shape();

  /** Returns false if the tensor is read-only. */
  public boolean resize(long[] shape) {
    return !readOnly && nativeResize(shape);
  }

  /** Copies the values. Returns false if the tensor is read-only or its shape has another count. */
  public boolean setData(float[] values) {
    return !readOnly && nativeSetData(values);
  }

  public boolean setData(byte[] values) {
    return !readOnly && nativeSetData(values);
  }

  public boolean setData(int[] values) {
    return !readOnly && nativeSetData(values);
  }

  public boolean setData(long[] values) {
    return !readOnly && nativeSetData(values);
  }

  /** Returns a copy, and throws if the tensor holds another type or no data. */
  public native float[] getFloatData();

  /** For int8, uint8 and bool. */
  public native byte[] getByteData();

  public native int[] getIntData();

  public native long[] getLongData();

  // Android has no Cleaner before its version 13.
  @Override
  @SuppressWarnings({"deprecation", "removal"})
  protected void finalize() {
    long pointer = cppTensorPointer;
    cppTensorPointer = 0;
    deleteCppTensor(pointer);
  }

  private native boolean nativeResize(long[] shape);

  private native boolean nativeSetData(float[] values);

  private native boolean nativeSetData(byte[] values);

  private native boolean nativeSetData(int[] values);

  private native boolean nativeSetData(long[] values);

  private native boolean deleteCppTensor(long pointer);
}

package com.baidu.paddle.lite;

/** A wish for a device and a precision. Every model runs on the CPU or the GPU at hand. */
public class Place {
  // Each of these is in the order of its numbers in paddle_place.h.
  public enum TargetType {
    UNKNOWN, HOST, X86, CUDA, ARM, OPEN_CL, ANY, FPGA;

    public final int value = ordinal();
  }

  public enum PrecisionType {
    UNKNOWN, FLOAT, INT8, INT32, ANY, FP16, BOOL;

    public final int value = ordinal();
  }

  public enum DataLayoutType {
    UNKNOWN, NCHW, ANY, NHWC;

    public final int value = ordinal();
  }

  private TargetType target;
  private PrecisionType precision;
  private DataLayoutType layout;
  private int device;

  public Place() {
    this(TargetType.UNKNOWN, PrecisionType.UNKNOWN, DataLayoutType.UNKNOWN);
  }

  public Place(TargetType target) {
    this(target, PrecisionType.FLOAT);
  }

  public Place(TargetType target, PrecisionType precision) {
    this(target, precision, DataLayoutType.NCHW);
  }

  public Place(TargetType target, PrecisionType precision, DataLayoutType layout) {
    this(target, precision, layout, 0);
  }

  /** {@code device} counts the real GPUs, with the best as 0. */
  public Place(TargetType target, PrecisionType precision, DataLayoutType layout, int device) {
    this.target = target;
    this.precision = precision;
    this.layout = layout;
    this.device = device;
  }

  public boolean isValid() {
    return getTargetInt() > 0 && getPrecisionInt() > 0 && getDataLayoutInt() > 0;
  }

  public TargetType getTarget() {
    return target;
  }

  public int getTargetInt() {
    return target.value;
  }

  public void setTarget(TargetType target) {
    this.target = target;
  }

  public PrecisionType getPrecision() {
    return precision;
  }

  public int getPrecisionInt() {
    return precision.value;
  }

  public void setPrecision(PrecisionType precision) {
    this.precision = precision;
  }

  public DataLayoutType getLayout() {
    return layout;
  }

  public int getDataLayoutInt() {
    return layout.value;
  }

  public void setLayout(DataLayoutType layout) {
    this.layout = layout;
  }

  public int getDevice() {
    return device;
  }

  public void setDevice(int device) {
    this.device = device;
  }
}

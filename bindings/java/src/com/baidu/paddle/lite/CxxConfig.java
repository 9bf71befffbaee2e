package com.baidu.paddle.lite;

/** A model and the places where it should run. Its predictors use one thread. */
public class CxxConfig extends ConfigBase {
  protected Place[] validPlaces;

  public Place[] getValidPlaces() {
    return validPlaces;
  }

  /** A place for OpenCL or CUDA asks for a GPU. Without one, the model runs on the CPU. */
  public void setValidPlaces(Place[] validPlaces) {
    this.validPlaces = validPlaces;
  }
}

package com.baidu.paddle.lite;

/** Names a model. Both {@link MobileConfig} and {@link CxxConfig} open any format. */
public class ConfigBase {
  protected String modelDir;

  public String getModelDir() {
    return modelDir;
  }

  /** Takes the model's folder, or its file. */
  public void setModelDir(String modelDir) {
    this.modelDir = modelDir;
  }
}

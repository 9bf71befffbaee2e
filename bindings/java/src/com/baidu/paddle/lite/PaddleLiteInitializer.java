package com.baidu.paddle.lite;

/** Loads the native library, which {@link PaddlePredictor} does on its first use. */
public class PaddleLiteInitializer {
  public static final String JNI_LIB_NAME = "paddle_lite_jni";

  protected static boolean init() {
    System.loadLibrary(JNI_LIB_NAME);
    return true;
  }
}

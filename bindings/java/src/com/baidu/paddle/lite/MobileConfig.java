package com.baidu.paddle.lite;

/** A model and its threads. A buffer wins over a file, and a file over a folder. */
public class MobileConfig extends ConfigBase {
  private String file;
  private String buffer;
  private int threads = 1;
  private PowerMode powerMode = PowerMode.LITE_POWER_HIGH;

  public String getModelFromFile() {
    return file;
  }

  public void setModelFromFile(String path) {
    file = path;
  }

  public String getModelFromBuffer() {
    return buffer;
  }

  /** Each character is one byte of a .nb file, as {@code new String(bytes, ISO_8859_1)} gives. */
  public void setModelFromBuffer(String bytes) {
    buffer = bytes;
  }

  public int getThreads() {
    return threads;
  }

  /** A predictor uses at most as many as there are cores. */
  public void setThreads(int count) {
    threads = count;
  }

  public PowerMode getPowerMode() {
    return powerMode;
  }

  public int getPowerModeInt() {
    return powerMode.value();
  }

  /** A hint, which changes nothing. */
  public void setPowerMode(PowerMode mode) {
    powerMode = mode;
  }
}

package com.baidu.paddle.lite;

/** Paddle-Lite's choices of cores, in the order of their numbers. Oarlock binds no threads. */
public enum PowerMode {
  LITE_POWER_HIGH,
  LITE_POWER_LOW,
  LITE_POWER_FULL,
  LITE_POWER_NO_BIND,
  LITE_POWER_RAND_HIGH,
  LITE_POWER_RAND_LOW;

  public int value() {
    return ordinal();
  }
}

/* The headers of this folder need only each other, since apps name no other folder. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h> /* Apps rely on getting it, TRUE and FALSE from here. */

/* Oarlock's build defines the first of these names, and its static libraries' targets the second.
 */
#if !defined(_WIN32)
#define PADDLE_CAPI_EXPORT __attribute__((visibility("default")))
#elif defined(OARLOCK_INFERENCE_EXPORTS)
#define PADDLE_CAPI_EXPORT __declspec(dllexport)
#elif defined(OARLOCK_INFERENCE_STATIC)
#define PADDLE_CAPI_EXPORT
#else
#define PADDLE_CAPI_EXPORT __declspec(dllimport)
#endif

#ifndef TRUE
#define TRUE 1
#endif
#ifndef FALSE
#define FALSE 0
#endif

/* Paddle marks ownership with these, and some apps copy them into their own declarations. */
#define __pd_give
#define __pd_take
#define __pd_keep

typedef int8_t PD_Bool;

typedef int32_t PD_PrecisionType;
enum { PD_PRECISION_FLOAT32, PD_PRECISION_INT8, PD_PRECISION_HALF };

typedef int32_t PD_PlaceType;
enum { PD_PLACE_UNK = -1, PD_PLACE_CPU, PD_PLACE_GPU, PD_PLACE_XPU, PD_PLACE_CUSTOM };

/* The order is not that of the C++ API. */
typedef int32_t PD_DataType;
enum {
  PD_DATA_UNK = -1,
  PD_DATA_FLOAT32,
  PD_DATA_INT32,
  PD_DATA_INT64,
  PD_DATA_UINT8,
  PD_DATA_INT8
};

typedef struct PD_Config PD_Config;
typedef struct PD_Predictor PD_Predictor;
typedef struct PD_Tensor PD_Tensor;

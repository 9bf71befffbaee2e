/* A handle to an input or output. It and its predictor can be destroyed in either order. */
#pragma once

#include "pd_types.h"

#ifdef __cplusplus
extern "C" {
#endif

PADDLE_CAPI_EXPORT void PD_TensorDestroy(PD_Tensor* tensor);

/* The name lasts as long as the handle. */
PADDLE_CAPI_EXPORT const char* PD_TensorGetName(PD_Tensor* tensor);
PADDLE_CAPI_EXPORT PD_DataType PD_TensorGetDataType(PD_Tensor* tensor);
PADDLE_CAPI_EXPORT void PD_TensorReshape(PD_Tensor* tensor, size_t rank, int32_t* shape);
PADDLE_CAPI_EXPORT PD_OneDimArrayInt32* PD_TensorGetShape(PD_Tensor* tensor);
/* At most one level. It is copied. */
PADDLE_CAPI_EXPORT void PD_TensorSetLod(PD_Tensor* tensor, PD_TwoDimArraySize* lod);
PADDLE_CAPI_EXPORT PD_TwoDimArraySize* PD_TensorGetLod(PD_Tensor* tensor);

/* These make room for the shape and set the type. If one fails, so does the next run. The place
 * must be PD_PLACE_CPU, and the pointer stays good until the tensor grows. */
PADDLE_CAPI_EXPORT float* PD_TensorMutableDataFloat(PD_Tensor* tensor, PD_PlaceType place);
PADDLE_CAPI_EXPORT int64_t* PD_TensorMutableDataInt64(PD_Tensor* tensor, PD_PlaceType place);
PADDLE_CAPI_EXPORT int32_t* PD_TensorMutableDataInt32(PD_Tensor* tensor, PD_PlaceType place);
PADDLE_CAPI_EXPORT uint8_t* PD_TensorMutableDataUint8(PD_Tensor* tensor, PD_PlaceType place);
PADDLE_CAPI_EXPORT int8_t* PD_TensorMutableDataInt8(PD_Tensor* tensor, PD_PlaceType place);
PADDLE_CAPI_EXPORT void PD_TensorCopyFromCpuFloat(PD_Tensor* tensor, const float* source);
PADDLE_CAPI_EXPORT void PD_TensorCopyFromCpuInt64(PD_Tensor* tensor, const int64_t* source);
PADDLE_CAPI_EXPORT void PD_TensorCopyFromCpuInt32(PD_Tensor* tensor, const int32_t* source);
PADDLE_CAPI_EXPORT void PD_TensorCopyFromCpuUint8(PD_Tensor* tensor, const uint8_t* source);
PADDLE_CAPI_EXPORT void PD_TensorCopyFromCpuInt8(PD_Tensor* tensor, const int8_t* source);

/* These fail unless the tensor holds data of that type. `size` gets the number of elements. */
PADDLE_CAPI_EXPORT float* PD_TensorDataFloat(PD_Tensor* tensor, PD_PlaceType* place, int32_t* size);
PADDLE_CAPI_EXPORT int64_t* PD_TensorDataInt64(PD_Tensor* tensor, PD_PlaceType* place,
                                               int32_t* size);
PADDLE_CAPI_EXPORT int32_t* PD_TensorDataInt32(PD_Tensor* tensor, PD_PlaceType* place,
                                               int32_t* size);
PADDLE_CAPI_EXPORT uint8_t* PD_TensorDataUint8(PD_Tensor* tensor, PD_PlaceType* place,
                                               int32_t* size);
PADDLE_CAPI_EXPORT int8_t* PD_TensorDataInt8(PD_Tensor* tensor, PD_PlaceType* place, int32_t* size);
PADDLE_CAPI_EXPORT void PD_TensorCopyToCpuFloat(PD_Tensor* tensor, float* target);
PADDLE_CAPI_EXPORT void PD_TensorCopyToCpuInt64(PD_Tensor* tensor, int64_t* target);
PADDLE_CAPI_EXPORT void PD_TensorCopyToCpuInt32(PD_Tensor* tensor, int32_t* target);
PADDLE_CAPI_EXPORT void PD_TensorCopyToCpuUint8(PD_Tensor* tensor, uint8_t* target);
PADDLE_CAPI_EXPORT void PD_TensorCopyToCpuInt8(PD_Tensor* tensor, int8_t* target);

#ifdef __cplusplus
}
#endif

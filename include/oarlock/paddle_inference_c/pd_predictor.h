/* A predictor is for one thread at a time. */
#pragma once

#include "pd_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* As since PaddlePaddle 2.5, the config stays the caller's, who may destroy it at once. */
PADDLE_CAPI_EXPORT PD_Predictor* PD_PredictorCreate(PD_Config* config);
/* One for another thread, with the same packed weights. */
PADDLE_CAPI_EXPORT PD_Predictor* PD_PredictorClone(PD_Predictor* predictor);
PADDLE_CAPI_EXPORT void PD_PredictorDestroy(PD_Predictor* predictor);

PADDLE_CAPI_EXPORT size_t PD_PredictorGetInputNum(PD_Predictor* predictor);
PADDLE_CAPI_EXPORT size_t PD_PredictorGetOutputNum(PD_Predictor* predictor);
PADDLE_CAPI_EXPORT PD_OneDimArrayCstr* PD_PredictorGetInputNames(PD_Predictor* predictor);
PADDLE_CAPI_EXPORT PD_OneDimArrayCstr* PD_PredictorGetOutputNames(PD_Predictor* predictor);
/* What the model declares, with -1 for an open dimension. */
PADDLE_CAPI_EXPORT PD_IOInfos* PD_PredictorGetInputInfos(PD_Predictor* predictor);
PADDLE_CAPI_EXPORT PD_IOInfos* PD_PredictorGetOutputInfos(PD_Predictor* predictor);
PADDLE_CAPI_EXPORT PD_Tensor* PD_PredictorGetInputHandle(PD_Predictor* predictor, const char* name);
PADDLE_CAPI_EXPORT PD_Tensor* PD_PredictorGetOutputHandle(PD_Predictor* predictor,
                                                          const char* name);

/* A run that fails leaves the outputs without data. */
PADDLE_CAPI_EXPORT PD_Bool PD_PredictorRun(PD_Predictor* predictor);
/* Frees the working memory, at most once a second, and returns 0. */
PADDLE_CAPI_EXPORT uint64_t PD_PredictorTryShrinkMemory(PD_Predictor* predictor);
/* Does nothing. */
PADDLE_CAPI_EXPORT void PD_PredictorClearIntermediateTensor(PD_Predictor* predictor);

/* The text is never freed. Its first line is "version: " and the release of PaddlePaddle whose
 * behaviour is followed. */
PADDLE_CAPI_EXPORT const char* PD_GetVersion(void);

#ifdef __cplusplus
}
#endif

/* Classifies a picture through Paddle Inference's C API:
 *   classify_paddle_inference_c models/digits/digits.pdmodel models/digits/sample.png */
#include <stdio.h>

#include "pd_inference_api.h"
#include "picture.h"

enum { kSide = 32 }; /* The bundled model's. */

/* Returns NULL, or the reason why it failed. */
static const char* Classify(PD_Predictor* predictor, PD_Tensor* input, PD_Tensor* output,
                            const char* picture) {
  int32_t shape[] = {1, 3, kSide, kSide};
  float pixels[3 * kSide * kSide];
  const char* problem = ReadPicture(picture, kSide, kSide, pixels);
  if (problem != NULL) return problem;
  PD_TensorReshape(input, 4, shape);
  PD_TensorCopyFromCpuFloat(input, pixels);
  if (!PD_PredictorRun(predictor)) return "the run failed; OARLOCK_LOG=warn tells why";

  PD_PlaceType place;
  int32_t count;
  const float* scores = PD_TensorDataFloat(output, &place, &count);
  if (count == 0) return "the model gives no scores";
  int best = 0;
  for (int i = 1; i < count; ++i) {
    if (scores[i] > scores[best]) best = i;
  }
  printf("class %d, score %g\n", best, scores[best]);
  return NULL;
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fputs("usage: classify_paddle_inference_c MODEL PICTURE\n", stderr);
    return 2;
  }
  PD_Config* config = PD_ConfigCreate();
  PD_ConfigSetProgFile(config, argv[1]);
  PD_Predictor* predictor = PD_PredictorCreate(config);
  PD_ConfigDestroy(config);
  if (predictor == NULL) {
    fputs("the model cannot be opened; OARLOCK_LOG=warn tells why\n", stderr);
    return 2;
  }

  PD_OneDimArrayCstr* inputs = PD_PredictorGetInputNames(predictor);
  PD_OneDimArrayCstr* outputs = PD_PredictorGetOutputNames(predictor);
  const char* problem = "the model needs one input and an output";
  if (inputs->size == 1 && outputs->size > 0) {
    PD_Tensor* input = PD_PredictorGetInputHandle(predictor, inputs->data[0]);
    PD_Tensor* output = PD_PredictorGetOutputHandle(predictor, outputs->data[0]);
    problem = Classify(predictor, input, output, argv[2]);
    PD_TensorDestroy(input);
    PD_TensorDestroy(output);
  }
  PD_OneDimArrayCstrDestroy(inputs);
  PD_OneDimArrayCstrDestroy(outputs);
  PD_PredictorDestroy(predictor);
  if (problem != NULL) fprintf(stderr, "%s\n", problem);
  return problem == NULL ? 0 : 2;
}

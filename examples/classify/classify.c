/* Classifies a picture with the C API:
 *   classify_c models/digits/digits.nb models/digits/sample.png
 */
#include <oarlock/c_api.h>
#include <stdio.h>
#include <stdlib.h>

#include "picture.h"

/* These return NULL, or the reason why they failed. */

static const char* SetPicture(oarlock_session* session, oarlock_port input, const char* path) {
  if (input.rank != 4 || input.shape[2] <= 0 || input.shape[3] <= 0) {
    return "the model does not declare the size of its pictures";
  }
  const int64_t shape[] = {1, 3, input.shape[2], input.shape[3]};
  const size_t byte_size = 3 * shape[2] * shape[3] * sizeof(float);
  float* pixels = malloc(byte_size);
  if (pixels == NULL) return "out of memory";

  const char* problem = ReadPicture(path, shape[2], shape[3], pixels);
  const oarlock_tensor tensor = {.dtype = OARLOCK_DTYPE_FLOAT32,
                                 .rank = 4,
                                 .shape = shape,
                                 .data = pixels,
                                 .byte_size = byte_size};
  if (problem == NULL && oarlock_session_set_input(session, input.name, &tensor)) {
    problem = oarlock_last_error();
  }
  free(pixels);
  return problem;
}

static const char* Classify(const oarlock_model* model, oarlock_session* session,
                            const char* path) {
  oarlock_port input;
  oarlock_port output;
  if (oarlock_model_input(model, 0, &input) || oarlock_model_output(model, 0, &output)) {
    return oarlock_last_error();
  }
  const char* problem = SetPicture(session, input, path);
  if (problem != NULL) return problem;

  oarlock_tensor result;
  if (oarlock_session_run(session) || oarlock_session_output(session, output.name, &result)) {
    return oarlock_last_error();
  }
  if (result.dtype != OARLOCK_DTYPE_FLOAT32) return "the scores are not float32";
  const float* scores = result.data;
  size_t best = 0;
  for (size_t i = 0; i < result.byte_size / sizeof(float); ++i) {
    if (scores[i] > scores[best]) best = i;
  }
  printf("class %zu, score %g\n", best, scores[best]);
  return NULL;
}

int main(int argc, char** argv) {
  oarlock_model* model = NULL;
  oarlock_session* session = NULL;
  const char* problem = NULL;
  if (argc != 3) {
    problem = "usage: classify_c MODEL PICTURE";
  } else if (oarlock_model_load(argv[1], NULL, &model) ||
             oarlock_session_create(model, NULL, &session)) {
    problem = oarlock_last_error();
  } else {
    problem = Classify(model, session, argv[2]);
  }
  if (problem != NULL) fprintf(stderr, "%s\n", problem);
  oarlock_session_destroy(session);
  oarlock_model_destroy(model);
  return problem == NULL ? 0 : 2;
}

/* A program as one could write it for release 0.1. It is compiled against that release's header and
 * run with today's shared library, and it calls every function that the release had. */
#include <oarlock/c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef OARLOCK_ABI_TAG
#error "These are not the headers of release 0.1"
#endif

#define EXPECT(condition) Expect(condition, #condition)
#define SUCCEED(call) Expect((call) == OARLOCK_STATUS_OK, #call)

enum { kNpyHeaderBytes = 128, kClasses = 10, kGuard = 0x5a5a5a5a };

static void Expect(int holds, const char* text) {
  if (holds) return;
  fprintf(stderr, "failed: %s (last error: %s)\n", text, oarlock_last_error());
  exit(1);
}

typedef struct File {
  union {
    char bytes[1 << 20];
    float floats[1 << 18];
  } as;
  size_t size;
} File;

static void Read(const char* path, File* file) {
  FILE* stream = fopen(path, "rb");
  EXPECT(stream != NULL);
  file->size = fread(file->as.bytes, 1, sizeof(file->as.bytes), stream);
  fclose(stream);
}

static File program, sample, expected;

static void Classify(const oarlock_model* model, oarlock_session* session) {
  /* A struct that had grown would overwrite the guard behind it. */
  struct {
    oarlock_port input;
    int input_guard;
    oarlock_port output;
    int output_guard;
    oarlock_tensor scores;
    int scores_guard;
  } got = {.input_guard = kGuard, .output_guard = kGuard, .scores_guard = kGuard};
  EXPECT(oarlock_model_input_count(model) == 1 && oarlock_model_output_count(model) == 1);
  SUCCEED(oarlock_model_input(model, 0, &got.input));
  SUCCEED(oarlock_model_output(model, 0, &got.output));
  EXPECT(got.input.dtype == OARLOCK_DTYPE_FLOAT32 && got.input.rank == 4);
  EXPECT(got.input.shape[1] == 3);

  EXPECT(oarlock_session_run(session) == OARLOCK_STATUS_INVALID_INPUT);
  const int64_t shape[] = {1, 3, 32, 32};
  const oarlock_tensor picture = {.dtype = OARLOCK_DTYPE_FLOAT32,
                                  .rank = 4,
                                  .shape = shape,
                                  .data = sample.as.bytes + kNpyHeaderBytes,
                                  .byte_size = sample.size - kNpyHeaderBytes};
  SUCCEED(oarlock_session_set_input(session, got.input.name, &picture));
  SUCCEED(oarlock_session_run(session));
  SUCCEED(oarlock_session_output(session, got.output.name, &got.scores));
  EXPECT(got.input_guard == kGuard && got.output_guard == kGuard && got.scores_guard == kGuard);
  EXPECT(got.scores.rank == 2 && got.scores.shape[1] == kClasses && got.scores.lod_size == 0);
  EXPECT(got.scores.byte_size == kClasses * sizeof(float));
  const float* wanted = expected.as.floats + kNpyHeaderBytes / sizeof(float);
  for (int i = 0; i < kClasses; ++i) {
    const float error = ((const float*)got.scores.data)[i] - wanted[i];
    EXPECT(error > -1e-5 && error < 1e-5);
  }
}

static void CheckStatuses(void) {
  oarlock_model* model = NULL;
  EXPECT(oarlock_model_load("models/absent", NULL, &model) == OARLOCK_STATUS_IO);
  EXPECT(strstr(oarlock_last_error(), "models/absent") != NULL);
  EXPECT(oarlock_model_from_bytes(program.as.bytes, program.size / 2, NULL, 0, NULL, &model) ==
         OARLOCK_STATUS_INVALID_MODEL);
  oarlock_options* options = NULL;
  SUCCEED(oarlock_options_create(&options));
  SUCCEED(oarlock_options_set(options, "max_ops", "1"));
  EXPECT(oarlock_model_load("models/digits/digits.nb", options, &model) == OARLOCK_STATUS_LIMIT);
  oarlock_options_destroy(options);
}

int main(void) {
  Read("models/digits/digits.nb", &program);
  Read("models/digits/sample.npy", &sample);
  Read("models/digits/expected.npy", &expected);
  CheckStatuses();

  oarlock_options* options = NULL;
  SUCCEED(oarlock_options_create(&options));
  SUCCEED(oarlock_options_set(options, "num_threads", "2"));
  SUCCEED(oarlock_options_set(options, "copy", "false"));
  oarlock_model* models[2] = {NULL, NULL};
  SUCCEED(oarlock_model_load("models/digits/digits.pdmodel", options, &models[0]));
  SUCCEED(oarlock_model_from_bytes(program.as.bytes, program.size, NULL, 0, options, &models[1]));
  for (int i = 0; i < 2; ++i) {
    oarlock_session* session = NULL;
    oarlock_session* clone = NULL;
    SUCCEED(oarlock_session_create(models[i], options, &session));
    SUCCEED(oarlock_session_clone(session, &clone));
    Classify(models[i], session);
    oarlock_session_destroy(session);
    Classify(models[i], clone);
    oarlock_model_destroy(models[i]);
    oarlock_session_destroy(clone);
  }
  oarlock_options_destroy(options);
  printf("a program for release 0.1 works with Oarlock %s\n", oarlock_version());
  return 0;
}

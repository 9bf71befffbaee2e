/* Oarlock's C API, for C99 and for other languages' bindings.
 *
 * A function that can fail returns a status, and oarlock_last_error() then has the message. No
 * exception crosses this API. Strings end in NUL. A model may be shared between threads; a session
 * is for one thread at a time, and stays usable after a failure.
 */
#ifndef OARLOCK_C_API_H_
#define OARLOCK_C_API_H_

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size): this is C. */
#include <stddef.h>
#include <stdint.h>

#include "oarlock/export.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum oarlock_status {
  OARLOCK_STATUS_OK = 0,
  OARLOCK_STATUS_IO = 1,            /* A file cannot be found or read. */
  OARLOCK_STATUS_INVALID_MODEL = 2, /* The bytes are damaged, or contradict themselves. */
  OARLOCK_STATUS_INVALID_INPUT = 3, /* An input, option or argument is missing or does not fit. */
  OARLOCK_STATUS_UNSUPPORTED = 4,   /* The model is valid but needs something that Oarlock lacks. */
  OARLOCK_STATUS_LIMIT = 5,         /* One of the max_ options is exceeded. */
  OARLOCK_STATUS_OUT_OF_MEMORY = 6,
  OARLOCK_STATUS_INTERNAL = 7,
  OARLOCK_STATUS_CANCELLED = 8 /* The run was cancelled, or went past "time_limit_ms". */
} oarlock_status;

typedef int32_t oarlock_dtype;
enum {
  OARLOCK_DTYPE_UNKNOWN = -1,
  OARLOCK_DTYPE_BOOL = 0, /* One byte. */
  OARLOCK_DTYPE_INT8 = 1,
  OARLOCK_DTYPE_UINT8 = 2,
  OARLOCK_DTYPE_INT16 = 3,
  OARLOCK_DTYPE_INT32 = 4,
  OARLOCK_DTYPE_INT64 = 5,
  OARLOCK_DTYPE_FLOAT16 = 6,
  OARLOCK_DTYPE_BFLOAT16 = 7,
  OARLOCK_DTYPE_FLOAT32 = 8,
  OARLOCK_DTYPE_FLOAT64 = 9
};

typedef struct oarlock_options oarlock_options;
typedef struct oarlock_model oarlock_model;
typedef struct oarlock_session oarlock_session;

/* An input or output as the model declares it. Its pointers last as long as the model's handle. */
typedef struct oarlock_port {
  const char* name;
  oarlock_dtype dtype;  /* OARLOCK_DTYPE_UNKNOWN if it is not declared. */
  int32_t rank;         /* -1 if it is not declared. */
  const int64_t* shape; /* An open dimension is negative. */
} oarlock_port;

/* A dense row-major tensor in someone else's memory. */
typedef struct oarlock_tensor {
  oarlock_dtype dtype;
  int32_t rank;
  const int64_t* shape;
  const void* data;
  size_t byte_size; /* Exactly what `dtype` and `shape` need. */
  /* Where each sequence starts along axis 0, and then the total. None for an ordinary tensor. */
  const int64_t* lod;
  size_t lod_size;
} oarlock_tensor;

/* "MAJOR.MINOR.PATCH" */
OARLOCK_API const char* oarlock_version(void);
/* The message of this thread's latest failure, which lasts until its next. Never NULL. */
OARLOCK_API const char* oarlock_last_error(void);

/* Options have the names and values of the command line's flags, and NULL stands for the defaults.
 * Loading reads "weights_path", "copy", "cache_dir" and the limits, such as "max_arena_bytes". A
 * session reads "num_threads", "time_limit_ms", "seed" and the delegates' parameters, such as
 * "cache_dir" and "use_xnnpack", ranked in the order set. */
OARLOCK_API oarlock_status oarlock_options_create(oarlock_options** options);
OARLOCK_API oarlock_status oarlock_options_set(oarlock_options* options, const char* name,
                                               const char* value);
/* Each destroy function takes NULL too, and handles may be destroyed in any order. */
OARLOCK_API void oarlock_options_destroy(oarlock_options* options);

/* `path` is the program's file, the weights' file, their folder or their shared prefix. Like every
 * function that makes a handle, this stores NULL on failure. */
OARLOCK_API oarlock_status oarlock_model_load(const char* path, const oarlock_options* options,
                                              oarlock_model** model);
/* `weights` is a combined weights file, or NULL for a .nb file. The bytes are copied, unless the
 * option "copy" is "false": they must then outlive the model and its sessions, unchanged. */
OARLOCK_API oarlock_status oarlock_model_from_bytes(const void* program, size_t program_size,
                                                    const void* weights, size_t weights_size,
                                                    const oarlock_options* options,
                                                    oarlock_model** model);
OARLOCK_API void oarlock_model_destroy(oarlock_model* model);

/* In feed and fetch order. A NULL model has none. */
OARLOCK_API size_t oarlock_model_input_count(const oarlock_model* model);
OARLOCK_API size_t oarlock_model_output_count(const oarlock_model* model);
OARLOCK_API oarlock_status oarlock_model_input(const oarlock_model* model, size_t index,
                                               oarlock_port* port);
OARLOCK_API oarlock_status oarlock_model_output(const oarlock_model* model, size_t index,
                                                oarlock_port* port);

OARLOCK_API oarlock_status oarlock_session_create(const oarlock_model* model,
                                                  const oarlock_options* options,
                                                  oarlock_session** session);
/* A session for another thread, which shares the packed weights and has no inputs yet. */
OARLOCK_API oarlock_status oarlock_session_clone(const oarlock_session* session,
                                                 oarlock_session** clone);
OARLOCK_API void oarlock_session_destroy(oarlock_session* session);
/* How many threads a run uses: "num_threads", or the cores that the process is allowed if those are
 * fewer or the option is 0. A NULL session has none. */
OARLOCK_API int32_t oarlock_session_num_threads(const oarlock_session* session);

/* Copies the tensor, which then serves every run until it is set again. */
OARLOCK_API oarlock_status oarlock_session_set_input(oarlock_session* session, const char* name,
                                                     const oarlock_tensor* tensor);
OARLOCK_API oarlock_status oarlock_session_run(oarlock_session* session);
/* Runs on these inputs, in the order of oarlock_model_input(), and as a rule reads them where they
 * lie. They must not change until it returns, and afterwards no input is set. */
OARLOCK_API oarlock_status oarlock_session_run_on(oarlock_session* session,
                                                  const oarlock_tensor* inputs, size_t count);
/* Makes the run that is under way fail soon with OARLOCK_STATUS_CANCELLED, and has no effect on a
 * later one. Any thread may call this, and so may a signal handler. It takes NULL too. */
OARLOCK_API void oarlock_session_cancel(oarlock_session* session);
/* The tensor's pointers last until the next run or oarlock_session_shrink(). */
OARLOCK_API oarlock_status oarlock_session_output(oarlock_session* session, const char* name,
                                                  oarlock_tensor* tensor);

/* Each run that succeeds leaves to the next the persistable variables that the model writes. This
 * gives them the file's values again. */
OARLOCK_API oarlock_status oarlock_session_reset_state(oarlock_session* session);
/* Returns the working memory to the system, with the inputs and outputs, so the inputs must be set
 * again. The packed weights and the state stay. */
OARLOCK_API oarlock_status oarlock_session_shrink(oarlock_session* session);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */

#endif /* OARLOCK_C_API_H_ */

/* The C interface through which a delegate from outside runs nodes: an accelerator, or a custom op.
 *
 * A shared library defines oarlock_get_delegate(); an app passes the same table through
 * oarlock/delegate_provider.h. A delegate links against nothing of Oarlock's.
 *
 * A callback returns NULL for success and otherwise a message, which Oarlock copies at once. It
 * must not throw. What a callback is given lasts until it returns, unless a comment says more.
 */
#ifndef OARLOCK_DELEGATE_H_
#define OARLOCK_DELEGATE_H_

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size): this is C. */
#include <stddef.h>
#include <stdint.h>

#include "oarlock/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

/* It rises when members are added, which happens only at the end of a struct; a new member is 0 or
 * NULL where it says nothing. The version in a delegate's table tells Oarlock the sizes that the
 * delegate was compiled with, and Oarlock lays out every array by those. So a delegate works with
 * all later releases. oarlock_delegate_option and oarlock_tensor never grow. */
#define OARLOCK_DELEGATE_VERSION 1

typedef struct oarlock_delegate_option {
  const char* key;
  const char* value;
} oarlock_delegate_option;

/* An input or output, with what is known of it before the run. */
typedef struct oarlock_delegate_value {
  const char* slot;     /* Such as "X". A list appears once for each member. */
  int32_t id;           /* The same wherever the value is made or read. */
  oarlock_dtype dtype;  /* Or OARLOCK_DTYPE_UNKNOWN. */
  int32_t rank;         /* Or -1. */
  const int64_t* shape; /* NULL unless it is a constant, such as a weight. */
  const void* data;     /* A constant's elements; NULL in decline(). */
} oarlock_delegate_value;

/* One of the pointers has `count` items, or all are NULL if the list is empty or of another kind.
 * A single value is a list of one, and booleans are 0 and 1. */
typedef struct oarlock_delegate_attribute {
  const char* name;
  size_t count;
  const int64_t* ints;
  const double* reals;
  const char* const* strings;
} oarlock_delegate_attribute;

/* An op, in the form that PaddlePaddle 2.6 gives it, whatever the file's format. */
typedef struct oarlock_delegate_node {
  const char* type;
  const oarlock_delegate_value* inputs;
  size_t input_count;
  const oarlock_delegate_value* outputs;
  size_t output_count;
  const oarlock_delegate_attribute* attributes;
  size_t attribute_count;
} oarlock_delegate_node;

/* Nodes to run as one. It lasts as long as the kernel that is made for it. */
typedef struct oarlock_delegate_partition {
  const oarlock_delegate_node* nodes; /* Each after those whose results it reads. */
  size_t node_count;
  const oarlock_delegate_value* inputs; /* Made outside, constants included. */
  size_t input_count;
  const oarlock_delegate_value* outputs; /* Needed outside. */
  size_t output_count;
} oarlock_delegate_partition;

/* run() is called when the inputs' shapes change, only to declare the outputs, and then once in
 * each run, to declare them again and fill them. */
typedef struct oarlock_delegate_call {
  const oarlock_delegate_partition* partition;
  const oarlock_tensor* inputs; /* One for each of the partition's. */
  int32_t computing;            /* If it is 0, the inputs' data may be NULL. */
  int32_t num_threads;          /* That the session was asked to use. */
  /* Declares output `index` and returns its memory. That is NULL if there is nothing to write,
   * since the call is not computing or Oarlock has found an error, which it will report. */
  void* (*output)(struct oarlock_delegate_call* call, size_t index, oarlock_dtype dtype,
                  int32_t rank, const int64_t* shape);

  /* The delegate may set the next two. */
  void* state; /* Kept for this kernel and session. It starts as NULL. */
  /* Set it, and declare nothing, if the outputs' shapes depend on the inputs' values. */
  int32_t needs_values;
} oarlock_delegate_call;

/* All callbacks but decline() and run() may be NULL. Give the table an initializer, so that members
 * which are added later are NULL too. */
typedef struct oarlock_delegate {
  uint32_t version; /* OARLOCK_DELEGATE_VERSION. It stays the first member in every version. */
  const char* name;
  /* If it is not 0, each node is a partition whose inputs and outputs are the node's, in order. */
  int32_t node_by_node;

  /* Once for a session and its clones. Without create(), any option is an error. */
  const char* (*create)(const oarlock_delegate_option* options, size_t count, void** self);
  void (*destroy)(void* self);

  /* Returns why the delegate will not run the node, or NULL if it will. */
  const char* (*decline)(void* self, const oarlock_delegate_node* node);

  /* If one partition fails, the model runs without this delegate. Without prepare(), the kernel
   * is `self`. */
  const char* (*prepare)(void* self, const oarlock_delegate_partition* partition, void** kernel);
  void (*destroy_kernel)(void* kernel);

  /* Sessions on several threads may run one kernel at once. */
  const char* (*run)(void* kernel, oarlock_delegate_call* call);
  void (*destroy_state)(void* state);
} oarlock_delegate;

/* A delegate's library defines this. The table lasts as long as the library is loaded. */
OARLOCK_DELEGATE_API const oarlock_delegate* oarlock_get_delegate(void);

/* What an Oarlock that is older than a delegate needs to know in order to use it. */
typedef struct oarlock_delegate_abi {
  uint32_t oldest_version; /* The delegate works without the members that were added after it. */
  uint32_t value_size;     /* sizeof(oarlock_delegate_value), and so on. */
  uint32_t attribute_size;
  uint32_t node_size;
  uint32_t partition_size;
  uint32_t call_size;
} oarlock_delegate_abi;

/* A delegate's library may define this, with the line OARLOCK_DELEGATE_WORKS_SINCE(version). An
 * older Oarlock then gives it 0 in the members that it does not know, and never calls the callbacks
 * that it does not know. Without it, an older Oarlock refuses the delegate. */
OARLOCK_DELEGATE_API const oarlock_delegate_abi* oarlock_get_delegate_abi(void);

#define OARLOCK_DELEGATE_WORKS_SINCE(version)                                       \
  OARLOCK_DELEGATE_API const oarlock_delegate_abi* oarlock_get_delegate_abi(void) { \
    static const oarlock_delegate_abi abi = {(version),                             \
                                             sizeof(oarlock_delegate_value),        \
                                             sizeof(oarlock_delegate_attribute),    \
                                             sizeof(oarlock_delegate_node),         \
                                             sizeof(oarlock_delegate_partition),    \
                                             sizeof(oarlock_delegate_call)};        \
    return &abi;                                                                    \
  }

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */

#endif /* OARLOCK_DELEGATE_H_ */

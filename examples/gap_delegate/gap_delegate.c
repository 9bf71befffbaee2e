/* An external delegate that adds the custom op `gap`, a global average pool:
 *
 *   oarlock run MODEL --input x=x.npy --external_delegate_path build/lib/libgap_delegate.so
 *
 * The option op:NAME serves models that know the op by another name. */
#include <oarlock/delegate.h>
#include <stdlib.h>
#include <string.h>

/* The delegate's own data is the op's name. */
static const char* Create(const oarlock_delegate_option* options, size_t count, void** self) {
  const char* name = "gap";
  for (size_t i = 0; i < count; ++i) {
    if (strcmp(options[i].key, "op") != 0) return "its only option is op:NAME";
    name = options[i].value;
  }
  const size_t size = strlen(name) + 1;
  *self = malloc(size);
  if (*self == NULL) return "out of memory";
  memcpy(*self, name, size);
  return NULL;
}

static const char* Decline(void* self, const oarlock_delegate_node* node) {
  if (strcmp(node->type, self) != 0) return "it is not the custom op";
  if (node->input_count != 1 || node->output_count != 1) return "it needs one input and one output";
  return NULL;
}

/* From [N, C, H, W] to [N, C, 1, 1]. */
static const char* Run(void* kernel, oarlock_delegate_call* call) {
  (void)kernel;
  const oarlock_tensor* x = &call->inputs[0];
  if (x->dtype != OARLOCK_DTYPE_FLOAT32 || x->rank != 4) return "X must be float32 and of rank 4";

  const int64_t shape[4] = {x->shape[0], x->shape[1], 1, 1};
  float* out = call->output(call, 0, OARLOCK_DTYPE_FLOAT32, 4, shape);
  if (out == NULL) return NULL; /* Only the shape was wanted. */

  const float* values = x->data;
  const int64_t pixels = x->shape[2] * x->shape[3];
  for (int64_t plane = 0; plane < shape[0] * shape[1]; ++plane) {
    double sum = 0;
    for (int64_t i = 0; i < pixels; ++i) sum += values[plane * pixels + i];
    out[plane] = (float)(sum / (double)pixels);
  }
  return NULL;
}

OARLOCK_DELEGATE_API const oarlock_delegate* oarlock_get_delegate(void) {
  static const oarlock_delegate kDelegate = {.version = OARLOCK_DELEGATE_VERSION,
                                             .name = "gap",
                                             .node_by_node = 1,
                                             .create = Create,
                                             .destroy = free,
                                             .decline = Decline,
                                             .run = Run};
  return &kDelegate;
}

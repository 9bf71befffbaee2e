/* A delegate whose results depend on later items of every array that Oarlock gives it, so that one
 * wrong size shows. It runs partitions of scale and of elementwise_add with a constant of one
 * element, each node on the result of the one before.
 *
 * It is compiled against the first release's header, against today's, and against a made-up later
 * one. So it must stay as a program written for the first release would be. */
#include <oarlock/delegate.h>
#include <string.h>

#ifdef LATER_MEMBERS
OARLOCK_DELEGATE_WORKS_SINCE(OLDEST_VERSION)
#define IS_ZERO_AT_END(object) ((object)->later == 0 && (object)->much_later[2] == NULL)
#else
#define IS_ZERO_AT_END(object) ((object) != NULL)
#endif

static const char* const kFilled = "a member that Oarlock cannot know is not 0";

static const char* Create(const oarlock_delegate_option* options, size_t count, void** self) {
  *self = NULL;
  return count == 2 && strcmp(options[1].value, "last") == 0 ? NULL : "it wants two options";
}

static const char* Decline(void* self, const oarlock_delegate_node* node) {
  (void)self;
  if (!IS_ZERO_AT_END(node)) return kFilled;
  if (strcmp(node->type, "scale") == 0) return NULL;
  if (strcmp(node->type, "elementwise_add") != 0) return "it is another op";
  return strcmp(node->inputs[1].slot, "Y") == 0 && node->inputs[1].shape ? NULL : "Y varies";
}

static const char* Prepare(void* self, const oarlock_delegate_partition* partition, void** kernel) {
  *kernel = self;
  if (!IS_ZERO_AT_END(partition) || !IS_ZERO_AT_END(&partition->inputs[1]) ||
      !IS_ZERO_AT_END(&partition->nodes[0].attributes[1])) {
    return kFilled;
  }
  return partition->input_count == 2 && partition->output_count == 1 ? NULL : "it is no row";
}

static float Attribute(const oarlock_delegate_node* node, const char* name) {
  for (size_t i = 0; i < node->attribute_count; ++i) {
    if (strcmp(node->attributes[i].name, name) == 0) return (float)node->attributes[i].reals[0];
  }
  return 0;
}

static float Apply(const oarlock_delegate_node* node, float x) {
  if (strcmp(node->type, "scale") != 0) return x + *(const float*)node->inputs[1].data;
  return x * Attribute(node, "scale") + Attribute(node, "bias");
}

static const char* Run(void* kernel, oarlock_delegate_call* call) {
  (void)kernel;
  if (!IS_ZERO_AT_END(call)) return kFilled;
  const oarlock_delegate_partition* partition = call->partition;
  const size_t varying = partition->inputs[0].shape == NULL ? 0 : 1;
  const oarlock_tensor* x = &call->inputs[varying];
  if (call->inputs[1 - varying].byte_size != sizeof(float)) return "Y has several elements";
  float* out = call->output(call, 0, x->dtype, x->rank, x->shape);
  for (size_t i = 0; out != NULL && i < x->byte_size / sizeof(float); ++i) {
    out[i] = ((const float*)x->data)[i];
    for (size_t n = 0; n < partition->node_count; ++n) out[i] = Apply(&partition->nodes[n], out[i]);
  }
  return NULL;
}

const oarlock_delegate* oarlock_get_delegate(void) {
  /* Without designators, so that a member which moves shows too. */
  static const oarlock_delegate kDelegate = {
      OARLOCK_DELEGATE_VERSION, "probe", 0, Create, NULL, Decline, Prepare, NULL, Run, NULL};
  return &kDelegate;
}

/* The GPUs that the option "use_vulkan" can use. */
#ifndef OARLOCK_C_DEVICES_H_
#define OARLOCK_C_DEVICES_H_

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C. */
#include "oarlock/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A GPU that Vulkan finds, or a driver that imitates one. Its flags are 0 or 1. */
typedef struct oarlock_device {
  char name[256]; /* As the driver gives it, so it need not be UTF-8. It ends in NUL. */
  int64_t memory_bytes;
  int32_t is_usable;   /* It has all that the delegate needs. */
  int32_t is_software; /* It computes on the CPU, far slower than Oarlock itself does. */
  int32_t is_default;  /* "use_vulkan" takes it, unless "vulkan_device" names another. */
  int32_t has_float16; /* The precision "float16" has an effect on it. */

  int64_t reserved[8]; /* Room for later members, which gets zeros. */
} oarlock_device;

/* Sets `count` to the number of devices, which is 0 without Vulkan, and writes the first of them to
 * `devices`, which has room for `capacity` and may be NULL if that is 0. A device's index is its
 * value of "vulkan_device". The first call loads Vulkan, which the child of a later fork() then
 * cannot use. */
OARLOCK_API oarlock_status oarlock_list_devices(oarlock_device* devices, size_t capacity,
                                                size_t* count);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif /* OARLOCK_C_DEVICES_H_ */

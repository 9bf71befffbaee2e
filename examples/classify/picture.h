/* The preprocessing that the examples share. */
#ifndef CLASSIFY_PICTURE_H_
#define CLASSIFY_PICTURE_H_

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Reads a PNG or JPEG file into `planes`, as 3 x height x width values from -1 to 1 with red first.
 * That suits the bundled model; another may want another mean and scale.
 * Returns NULL, or the reason why it failed. */
const char* ReadPicture(const char* path, int64_t height, int64_t width, float* planes);

#ifdef __cplusplus
}
#endif

#endif /* CLASSIFY_PICTURE_H_ */

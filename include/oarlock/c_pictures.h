/* From 8-bit pixels to a model's input in one step: colour conversion, resizing, cropping, padding
 * and normalisation. The levels are those of OpenCV's cvtColor and then resize with INTER_LINEAR.
 *
 * Start both structs from zeros, which stand for the defaults.
 */
#ifndef OARLOCK_C_PICTURES_H_
#define OARLOCK_C_PICTURES_H_

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size): this is C. */
#include "oarlock/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t oarlock_pixel_format;
enum {
  OARLOCK_PIXELS_RGB = 0,
  OARLOCK_PIXELS_BGR = 1,
  OARLOCK_PIXELS_RGBA = 2,
  OARLOCK_PIXELS_BGRA = 3,
  OARLOCK_PIXELS_GRAY = 4,
  /* A byte of luma for each pixel, and a pair of chroma bytes for each 2x2 pixels. */
  OARLOCK_PIXELS_NV21 = 5, /* V and then U, as from Android's camera. */
  OARLOCK_PIXELS_NV12 = 6  /* U and then V. */
};

/* A picture in someone else's memory. No byte outside `pixels` and `chroma` is read. */
typedef struct oarlock_picture {
  const uint8_t* pixels;
  size_t byte_size; /* At least what the rows need. */
  oarlock_pixel_format format;
  int64_t width;
  int64_t height;
  /* Bytes from a row to the next; 0 for no gaps. If negative, `pixels` is the bottom row. */
  int64_t stride;
  /* The picture is resized to this rectangle of the input, and what lies outside the input is cut
   * off. All zeros stand for the whole input. */
  struct {
    int64_t left;
    int64_t top;
    int64_t width;
    int64_t height;
  } place;

  /* These are for NV21 and NV12. Without `chroma`, its rows follow the luma's in `pixels`. */
  const uint8_t* chroma;
  size_t chroma_byte_size;
  int64_t chroma_stride; /* 0 for that of the luma, or for no gaps if that is too short. */
  int32_t full_range;    /* Unless 0, luma runs from 0 to 255 as in JPEG, not from 16 to 235. */

  int64_t reserved[8]; /* Room for later members, which must be zeros. */
} oarlock_picture;

/* What a model expects of its pictures. The arrays have a value for each of `channels`. */
typedef struct oarlock_preprocessing {
  /* With 0, the size that the model declares, or else the least that holds every picture's place.
   * A picture without a place then counts with its own size. */
  int64_t width;
  int64_t height;
  oarlock_pixel_format channels; /* Not NV21 or NV12. */
  /* A value is (level / 255 - mean) / std, and a `std` of four zeros stands for ones. A uint8 input
   * takes the levels, and then these must stay. */
  double mean[4];
  double std[4];
  double fill[4]; /* The value, not the level, around a picture's place. */

  int64_t reserved[8]; /* Room for later members, which must be zeros. */
} oarlock_preprocessing;

/* As oarlock_session_set_input(), with a batch that is made of `count` pictures on the session's
 * threads. The input must be float32 or uint8, and is NCHW unless the model declares it as NHWC.
 * `how` may be NULL for the defaults. */
OARLOCK_API oarlock_status oarlock_session_set_pictures(oarlock_session* session, const char* name,
                                                        const oarlock_picture* pictures,
                                                        size_t count,
                                                        const oarlock_preprocessing* how);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */

#endif /* OARLOCK_C_PICTURES_H_ */

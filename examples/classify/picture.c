#include "picture.h"

#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_PNG
#define STBI_ONLY_JPEG
#define STBI_NO_LINEAR
#define STBI_FAILURE_USERMSG
#include <stb_image.h>

typedef struct {
  int64_t first;
  int64_t end;
} Range;

/* The source pixels, at least one, under pixel `index` when a side of `from` becomes `to`. */
static Range Under(int64_t index, int64_t from, int64_t to) {
  const Range range = {index * from / to, ((index + 1) * from + to - 1) / to};
  return range;
}

static float Mean(const unsigned char* channel, int64_t width, Range rows, Range columns) {
  int64_t sum = 0;
  for (int64_t y = rows.first; y < rows.end; ++y) {
    for (int64_t x = columns.first; x < columns.end; ++x) sum += channel[3 * (y * width + x)];
  }
  return (float)sum / (float)((rows.end - rows.first) * (columns.end - columns.first));
}

const char* ReadPicture(const char* path, int64_t height, int64_t width, float* planes) {
  int source_width = 0;
  int source_height = 0;
  unsigned char* source = stbi_load(path, &source_width, &source_height, NULL, 3);
  if (source == NULL) return stbi_failure_reason();
  for (int channel = 0; channel < 3; ++channel) {
    for (int64_t y = 0; y < height; ++y) {
      for (int64_t x = 0; x < width; ++x) {
        const float mean = Mean(source + channel, source_width, Under(y, source_height, height),
                                Under(x, source_width, width));
        *planes++ = mean / 127.5F - 1;
      }
    }
  }
  stbi_image_free(source);
  return NULL;
}

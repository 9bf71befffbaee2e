// The implementations of stb_image, for the formats that it reads here, and of stb_image_write.
#include <cstring>

// For an empty first chunk of pixels, which PNG allows, stb copies no bytes to a null pointer.
#define memcpy(to, from, size) ((size) != 0 ? memcpy(to, from, size) : nullptr)

#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_PNG
#define STBI_ONLY_JPEG
#define STBI_ONLY_BMP
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_FAILURE_USERMSG
#include <stb_image.h>
#undef memcpy

#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_WRITE_NO_STDIO
#include <stb_image_write.h>

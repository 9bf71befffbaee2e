#include "tools/cli/pictures/tiff.h"

#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>

namespace oarlock::cli {
namespace {

// A file in memory, and the first error that libtiff reported about it.
struct Stream {
  static Stream& Of(thandle_t handle) { return *static_cast<Stream*>(handle); }

  static tmsize_t Read(thandle_t handle, void* target, tmsize_t size) {
    Stream& self = Of(handle);
    if (self.offset > self.file.size()) return 0;
    const size_t count =
        self.file.copy(static_cast<char*>(target), static_cast<size_t>(size), self.offset);
    self.offset += count;
    return static_cast<tmsize_t>(count);
  }

  static toff_t Seek(thandle_t handle, toff_t offset, int whence) {
    Stream& self = Of(handle);
    const toff_t base = whence == SEEK_END   ? self.file.size()
                        : whence == SEEK_CUR ? self.offset
                                             : 0;
    return self.offset = base + offset;
  }

  // Returning 1 keeps libtiff from printing.
  static int NoteError(TIFF*, void* handle, const char*, const char* format, va_list arguments) {
    auto& error = Of(handle).error;
    if (error[0] == '\0') std::vsnprintf(error.data(), error.size(), format, arguments);
    return 1;
  }

  [[noreturn]] void FailAsUnreadable() const {
    Fail(ErrorCode::kInvalidInput,
         "the TIFF picture is damaged, truncated or of a kind that cannot be read ({})",
         error.data());
  }

  std::string_view file;
  toff_t offset = 0;
  std::array<char, 256> error = {};
};

using Tiff = std::unique_ptr<TIFF, void (*)(TIFF*)>;

Tiff Open(Stream& stream, const Limits& limits) {
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  if (options == nullptr) throw std::bad_alloc();
  constexpr int64_t kRoomForTables = 1 << 20;
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(),
                                      std::max(limits.max_tensor_bytes, kRoomForTables));
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), Stream::NoteError, &stream);
  TIFFOpenOptionsSetWarningHandlerExtR(
      options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
  Tiff tiff(TIFFClientOpenExt(
                "picture", "rm", &stream, Stream::Read,
                [](thandle_t, void*, tmsize_t) { return tmsize_t{-1}; }, Stream::Seek,
                [](thandle_t) { return 0; },
                [](thandle_t handle) { return toff_t{Stream::Of(handle).file.size()}; }, nullptr,
                nullptr, options.get()),
            TIFFClose);
  if (tiff == nullptr) stream.FailAsUnreadable();
  return tiff;
}

// Thumbnails and masks do not count.
int CountLaterPages(TIFF* tiff) {
  int pages = 0;
  while (TIFFReadDirectory(tiff) != 0) {
    uint32_t kind = 0;
    TIFFGetField(tiff, TIFFTAG_SUBFILETYPE, &kind);
    if ((kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0) ++pages;
  }
  return pages;
}

}  // namespace

StoredPicture DecodeTiff(std::string_view file, const Limits& limits) {
  Stream stream{file};
  const Tiff tiff = Open(stream, limits);
  uint32_t width = 0;
  uint32_t height = 0;
  uint16_t orientation = ORIENTATION_TOPLEFT;
  TIFFGetField(tiff.get(), TIFFTAG_IMAGEWIDTH, &width);
  TIFFGetField(tiff.get(), TIFFTAG_IMAGELENGTH, &height);
  TIFFGetField(tiff.get(), TIFFTAG_ORIENTATION, &orientation);
  StoredPicture stored = {Picture({width, height}, 4, limits), orientation};
  // libtiff can mirror but not transpose, so it is asked for the orientation that the file has.
  // Its pixels have red in their lowest byte.
  auto* pixels = reinterpret_cast<uint32_t*>(stored.rgba.values.data());
  if (stored.rgba.values.empty() ||
      TIFFReadRGBAImageOriented(tiff.get(), width, height, pixels, orientation,
                                /*stop on error=*/1) == 0) {
    stream.FailAsUnreadable();
  }
  if (const int later = CountLaterPages(tiff.get()); later > 0) {
    Fail(ErrorCode::kUnsupported, "the TIFF file has {} pages; save each as a file of its own",
         later + 1);
  }
  return stored;
}

}  // namespace oarlock::cli

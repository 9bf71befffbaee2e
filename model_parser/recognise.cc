#include "model_parser/recognise.h"

#include <algorithm>

namespace oarlock::parser {
namespace {

using namespace std::string_view_literals;

constexpr size_t kNone = std::string_view::npos;

bool HasAt(std::string_view text, size_t offset, std::string_view part) {
  return offset <= text.size() && text.substr(offset).starts_with(part);
}

// Bytes past the end count as zeros.
template <typename T>
T NumberAt(std::string_view text, size_t offset) {
  T value = 0;
  if (offset < text.size()) text.copy(reinterpret_cast<char*>(&value), sizeof(T), offset);
  return value;
}

// Passes over a byte order mark and white space.
std::string_view TextStart(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

// Whether `text` starts with field 1 as a nested message that starts with `inner`.
bool StartsWithMessage(std::string_view text, std::string_view inner) {
  size_t length_end = 1;
  while (length_end < 5 && NumberAt<uint8_t>(text, length_end) >= 0x80) ++length_end;
  return text.starts_with('\x0a') && HasAt(text, length_end + 1, inner);
}

bool HasNbHeader(std::string_view text) {
  if (text.size() < 3 || NumberAt<uint16_t>(text, 0) > 2) return false;
  std::string_view producer = text.substr(2, kNbProducerSize);
  producer = producer.substr(0, producer.find('\0'));
  if (!std::ranges::all_of(producer, [](char c) { return c >= ' ' && c <= '~'; })) return false;
  if (text.size() < 2 + kNbProducerSize + sizeof(uint64_t)) return !producer.empty();
  const auto program_size = NumberAt<uint64_t>(text, 2 + kNbProducerSize);
  return program_size > 0 && program_size <= UINT32_MAX;
}

// A count of blocks, and then the first block's index, parent and count of variables.
bool StartsAsNaiveProgram(std::string_view text) {
  const auto is_count = [&](size_t offset) {
    const auto count = NumberAt<uint64_t>(text, offset);
    return count > 0 && count <= UINT32_MAX;
  };
  return is_count(0) && NumberAt<uint32_t>(text, 8) == 0 && is_count(16);
}

struct Signature {
  size_t offset;
  std::string_view magic;
  std::string_view description;
};

constexpr std::string_view kUtf16 = "UTF-16 text: a JSON model must be saved as UTF-8";

constexpr Signature kSignatures[] = {
    {0, "version https://git-lfs",
     "a Git LFS pointer, not the file itself: fetch it with 'git lfs pull'"},
    {257, "ustar", "a tar archive: give it as the model, under a name that ends in .tar"},
    {0, "PK\3\4",
     "a zip archive (or a PyTorch file, which is one): give it as the model, under a name that "
     "ends in .zip"},
    {0, "7z\xbc\xaf", "a 7-Zip archive: unpack it first"},
    {0, "Rar!", "a RAR archive: unpack it first"},
    {0, "\x1f\x8b",
     "a gzip-compressed file or archive: unpack it, or give it as the model under a name that ends "
     "in .tar.gz"},
    {0, "BZh", "a bzip2-compressed file or archive: unpack it first"},
    {0, "\xfd\x37zXZ", "an xz-compressed file or archive: unpack it first"},
    {0, "\x28\xb5\x2f\xfd", "a zstd-compressed file or archive: unpack it first"},
    {0, "\x04\x22\x4d\x18", "an LZ4-compressed file or archive: unpack it first"},
    {4, "TFL3", "a TensorFlow Lite model, not a Paddle model"},
    {4, "ET12", "an ExecuTorch model, not a Paddle model"},
    {0, "GGUF", "a GGUF model, not a Paddle model"},
    {0, "7767517", "an ncnn model, not a Paddle model"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model, not a Paddle model"},
    {0, "\x93NUMPY", "a NumPy array, not a model"},
    {0, "\x89PNG", "a PNG picture, not a model"},
    {0, "\xff\xd8\xff", "a JPEG picture, not a model"},
    {0, "\xff\xfe", kUtf16},
    {0, "\xfe\xff", kUtf16},
};

bool IsHtml(std::string_view text) {
  std::string start(TextStart(text).substr(0, 1024));
  for (char& c : start) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return start.starts_with('<') && (start.find("html") != kNone || start.find("<head") != kNone ||
                                    start.find("<body") != kNone);
}

// Field 1 is the format's small version number, and the next field is a string or a message.
bool IsOnnx(std::string_view text) {
  return text.size() > 2 && text[0] == '\x08' && text[1] > 0 && text[1] < 32 &&
         "\x12\x1a\x22\x28\x32\x3a\x42"sv.find(text[2]) != kNone;
}

}  // namespace

bool LooksLikeWeights(ByteSpan bytes) {
  const std::string_view text = AsText(bytes);
  // Two versions and no LoD, the size of a short message, and that message's first field.
  if (text.starts_with("\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"sv) && HasAt(text, 17, "\0\0\0\x08"sv)) {
    return true;
  }
  // A count of weights, and then the length of the first name.
  const auto count = NumberAt<uint64_t>(text, 0);
  const auto name_size = NumberAt<uint64_t>(text, 8);
  return text.size() > 16 && count > 0 && count <= UINT16_MAX && name_size > 0 && name_size < 1024;
}

std::optional<ModelFormat> RecogniseProgram(ByteSpan bytes) {
  const std::string_view text = AsText(bytes);
  if (LooksLikeWeights(bytes)) return std::nullopt;
  if (HasNbHeader(text)) {
    constexpr ModelFormat kGenerations[] = {ModelFormat::kNb0, ModelFormat::kNb1,
                                            ModelFormat::kNb2};
    return kGenerations[NumberAt<uint16_t>(text, 0)];
  }
  if (StartsAsNaiveProgram(text)) return ModelFormat::kNb0Dir;
  // The first block, and its index.
  if (StartsWithMessage(text, "\x08\0"sv)) return ModelFormat::kPb;
  // A safetensors file starts with a length, whose first byte may be a brace.
  if (TextStart(text).starts_with('{') && NumberAt<uint32_t>(text, 4) != 0)
    return ModelFormat::kPir;
  return std::nullopt;
}

std::optional<std::string_view> DescribeForeign(ByteSpan bytes) {
  const std::string_view text = AsText(bytes);
  if (text.empty()) return "empty";
  if (NumberAt<uint32_t>(text, 4) == 0 && HasAt(text, 8, "{\"")) {
    return "a safetensors file, which holds weights but no program";
  }
  for (const Signature& signature : kSignatures) {
    if (HasAt(text, signature.offset, signature.magic)) return signature.description;
  }
  if (IsHtml(text)) return "an HTML page, not a model: download the raw file";
  if (TextStart(text).starts_with('<')) {
    return "XML, such as an OpenVINO model or a server's error message, not a Paddle model";
  }
  if (text.size() > 1 && text[0] == '\x80' && text[1] >= 2 && text[1] <= 5) {
    return "a Python pickle, such as a training checkpoint: export an inference model with "
           "paddle.jit.save";
  }
  if (IsOnnx(text)) return "an ONNX model, not a Paddle model";
  if (StartsWithMessage(text, "\x0a")) return "a TensorFlow graph, not a Paddle model";
  if (text.size() >= 32 && text.substr(0, 4096).find_first_not_of('\0') == kNone) {
    return "filled with zeros, as after an unfinished download";
  }
  return std::nullopt;
}

}  // namespace oarlock::parser

#include "tools/cli/io/npy.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "tools/cli/commands/flag_values.h"
#include "tools/cli/io/element_types.h"
#include "tools/cli/print/console.h"

namespace oarlock::cli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

struct ElementType {
  std::string_view code;
  DataType stored;
  std::optional<DataType> widened;  // For an unsigned type, whose bits are read as `stored`.
};
constexpr ElementType kElementTypes[] = {
    {"b1", DataType::kBool},
    {"i1", DataType::kInt8},
    {"u1", DataType::kUint8},
    {"i2", DataType::kInt16},
    {"i4", DataType::kInt32},
    {"i8", DataType::kInt64},
    {"f2", DataType::kFloat16},
    {"f4", DataType::kFloat32},
    {"f8", DataType::kFloat64},
    {"u2", DataType::kInt16, DataType::kInt32},
    {"u4", DataType::kInt32, DataType::kInt64},
    {"u8", DataType::kInt64, DataType::kInt64},
};

std::string_view Take(std::string_view& file, size_t size, std::string_view part) {
  if (size > file.size()) {
    Fail(ErrorCode::kInvalidInput, "it is truncated: its {} needs {} bytes, but {} are left", part,
         size, file.size());
  }
  const std::string_view taken = file.substr(0, size);
  file.remove_prefix(size);
  return taken;
}

// The header is a Python dictionary. It is returned without spaces, and with one kind of quotes.
std::string TakeHeader(std::string_view& file) {
  if (file.empty()) Fail(ErrorCode::kInvalidInput, "it is empty");
  if (!file.starts_with(kMagic))
    Fail(ErrorCode::kInvalidInput, "it is no .npy, .npz, PNG, JPEG, BMP, WebP or TIFF file");
  const int version = static_cast<uint8_t>(Take(file, kMagic.size() + 2, "header")[kMagic.size()]);
  if (version < 1 || version > 3) {
    Fail(ErrorCode::kInvalidInput, "its .npy version, {}, is unknown", version);
  }
  const std::string_view length_bytes = Take(file, version == 1 ? 2 : 4, "header");
  uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  std::string header(Take(file, length, "header"));
  std::erase_if(header, [](char c) { return c == ' ' || c == '\n' || c == '\t'; });
  std::ranges::replace(header, '"', '\'');
  return header;
}

// The text from after `start` to before the first of the characters `ends`.
std::string_view Field(std::string_view header, std::string_view start, std::string_view ends) {
  const size_t first = header.find(start);
  if (first != std::string_view::npos) {
    const std::string_view rest = header.substr(first + start.size());
    const size_t length = rest.find_first_of(ends);
    if (length != std::string_view::npos) return rest.substr(0, length);
  }
  Fail(ErrorCode::kInvalidInput, "its header is damaged: {}", Shorten(header, 100));
}

const ElementType& FindElementType(std::string_view descr) {
  const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  const auto* type = std::ranges::find(kElementTypes, code, &ElementType::code);
  if (type != std::end(kElementTypes)) return *type;
  const std::string_view kind = code.starts_with('O')           ? "Python objects"
                                : code.starts_with('c')         ? "complex numbers"
                                : code.find_first_of("SU") == 0 ? "text"
                                                                : "elements";
  Fail(ErrorCode::kInvalidInput, "it holds {} of type {}; save it as float32 or an integer type",
       kind, Shorten(descr, 20));
}

Shape ParseShape(std::string_view header) {
  Shape shape;
  for (std::string& dim : ParseList(Field(header, "'shape':(", ")"))) {
    if (dim.ends_with('L')) dim.pop_back();  // Python 2's long integers.
    shape.push_back(ParseInt(dim));
  }
  return shape;
}

analysis::Array WidenUnsigned(const analysis::Array& array, DataType dtype) {
  analysis::Array wide(dtype, array.shape);
  const size_t item = SizeOf(array.dtype);
  for (size_t i = 0; i < array.bytes.size() / item; ++i) {
    std::memcpy(&wide.bytes[i * SizeOf(dtype)], &array.bytes[i * item], item);
    if (dtype == DataType::kInt64 && wide.values<int64_t>()[i] < 0) {
      Fail(ErrorCode::kInvalidInput, "the value {} does not fit int64", wide.values<uint64_t>()[i]);
    }
  }
  return wide;
}

}  // namespace

analysis::Array ParseNpy(std::string_view file) {
  const std::string header = TakeHeader(file);
  if (header.find("'descr':[") != std::string::npos) {
    Fail(ErrorCode::kInvalidInput, "it holds records; save one field as a plain array");
  }
  const std::string_view descr = Field(header, "'descr':'", "'");
  const ElementType& type = FindElementType(descr);
  const std::string_view fortran_order = Field(header, "'fortran_order':", ",}");
  if (fortran_order != "True" && fortran_order != "False") {
    Fail(ErrorCode::kInvalidInput, "its header is damaged: {}", Shorten(header, 100));
  }
  Shape shape = ParseShape(header);
  if (fortran_order == "True") std::ranges::reverse(shape);

  analysis::Array array(
      type.stored, shape,
      Take(file, static_cast<size_t>(ByteSize(type.stored, shape)), "data").data());
  if (!file.empty()) {
    Fail(ErrorCode::kInvalidInput, "{} bytes follow its array; save one array in a file",
         file.size());
  }
  if (descr.starts_with('>')) {
    const auto item = static_cast<ptrdiff_t>(SizeOf(array.dtype));
    for (auto at = array.bytes.begin(); at != array.bytes.end(); at += item) {
      std::reverse(at, at + item);
    }
  }
  if (fortran_order == "True") {
    Shape axes;
    for (int axis = shape.rank() - 1; axis >= 0; --axis) axes.push_back(axis);
    array = analysis::Transpose(array, axes);
  }
  if (type.widened) return WidenUnsigned(array, *type.widened);
  return array;
}

std::string EncodeNpy(const analysis::Array& array) {
  if (array.dtype == DataType::kBFloat16) return EncodeNpy(Convert(array, DataType::kFloat32));
  std::string dims;
  for (const int64_t dim : array.shape) dims += fmt::format("{},", dim);
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}",
                  SizeOf(array.dtype) == 1 ? '|' : '<',
                  std::ranges::find(kElementTypes, array.dtype, &ElementType::stored)->code, dims);
  // The data starts at a multiple of 64 bytes.
  header.append(63 - (kMagic.size() + 4 + header.size()) % 64, ' ').push_back('\n');
  const std::string version_and_length = {1, 0, static_cast<char>(header.size() % 256),
                                          static_cast<char>(header.size() / 256)};
  std::string file = std::string(kMagic) + version_and_length + header;
  file.append(reinterpret_cast<const char*>(array.bytes.data()), array.bytes.size());
  return file;
}

}  // namespace oarlock::cli

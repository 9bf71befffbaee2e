#include "model_parser/proto/field_reader.h"

#include <algorithm>
#include <limits>
#include <protozero/pbf_reader.hpp>

#include "model_parser/base/checks.h"
#include "model_parser/base/lazy_file.h"
#include "model_parser/proto/messages.h"

namespace oarlock::parser {
namespace {

constexpr size_t kWindowSize = 64 << 10;
// A tag, and a number or a length.
constexpr size_t kLongestHead = size_t{2} * protozero::max_varint_length;

}  // namespace

FieldReader::FieldReader(const Bytes& bytes, std::string_view what) : bytes_(bytes), what_(what) {
  message::CheckSize(bytes.view.size(), what);
}

std::string_view FieldReader::Read(Range range) {
  const size_t size = range.end - range.begin;
  if (bytes_.lazy_file == nullptr || size == 0)
    return AsText(bytes_.view.subspan(range.begin, size));
  if (range.begin < held_.begin || range.end > held_.end) {
    const size_t taken = std::min(std::max(size, kWindowSize), bytes_.view.size() - range.begin);
    if (taken > window_.size()) window_.resize(taken);
    bytes_.lazy_file->Copy(bytes_.view.subspan(range.begin, taken), window_.data());
    held_ = {range.begin, range.begin + taken};
  }
  return AsText(ByteSpan(window_).subspan(range.begin - held_.begin, size));
}

FieldReader::Field FieldReader::FirstField(Range message) {
  const std::string_view head =
      Read({message.begin, std::min(message.end, message.begin + kLongestHead)});
  try {
    protozero::pbf_reader reader(head.data(), head.size());
    reader.next();
    const uint32_t number = reader.tag();
    if (reader.wire_type() != protozero::pbf_wire_type::length_delimited) {
      reader.skip();
      return {number, false, {message.begin, message.begin + head.size() - reader.length()}};
    }
    const char* next = head.data() + head.size() - reader.length();
    const uint64_t length = protozero::decode_varint(&next, head.data() + head.size());
    const size_t start = message.begin + (next - head.data());
    if (length > message.end - start) message::FailAsDamaged(what_);
    const size_t end = start + static_cast<size_t>(length);
    return {number, true, {message.begin, end}, {start, end}};
  } catch (const protozero::exception&) {
    message::FailAsDamaged(what_);
  }
}

}  // namespace oarlock::parser

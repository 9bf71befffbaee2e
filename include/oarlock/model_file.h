// Opening a model to look at it. `Model` adds what is needed to run one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "oarlock/data_type.h"
#include "oarlock/descriptors.h"
#include "oarlock/export.h"
#include "oarlock/limits.h"

namespace oarlock {

enum class ModelFormat {
  kNb0Dir,  // Paddle-Lite's first format: __model__.nb, with the weights beside it.
  kNb0,     // The three generations of the single .nb file.
  kNb1,
  kNb2,
  kPb,   // PaddlePaddle's protobuf program, from Fluid to 2.6.
  kPir,  // PaddlePaddle 3's JSON program.
};

// "nb0-dir", "nb0", "nb1", "nb2", "pb" or "pir".
OARLOCK_API std::string_view NameOf(ModelFormat format);

struct LoadOptions {
  Limits limits;
  // The weights' file, or the folder with a file for each. If empty, they are looked for beside the
  // program.
  std::string weights_path;
  // By default a weight is read from its file when it is needed, which is an Error if the file has
  // been overwritten by then. This reads the whole files at once, and keeps them in memory.
  bool copy = false;

  // Room for later options, as in Limits.
  int64_t reserved[8] = {};  // NOLINT(modernize-avoid-c-arrays)
};

// What FromBytes does with the caller's memory.
enum class Ownership {
  kCopy,
  kBorrow,  // It must outlive every copy of the model, unchanged. It need not be aligned.
};

// An input or output of a model, with what the file declares about it. A dimension that is not
// known is negative, and those that are given are often only a hint.
struct Port {
  std::string name;
  std::optional<DataType> dtype;
  std::optional<std::vector<int64_t>> shape;
  int32_t lod_level = 0;
};

// A verified model in any format. It is immutable, and safe to share between threads; its copies
// share the bytes.
class OARLOCK_API ModelFile {
 public:
  // `path` is the program's file, the weights' file, their folder or their shared prefix. The
  // format is recognised by content.
  OARLOCK_ABI_TAG static ModelFile Open(const std::string& path, const LoadOptions& options = {});
  // `weights` holds a combined weights file. It is empty for a .nb file, which has its own.
  OARLOCK_ABI_TAG static ModelFile FromBytes(std::span<const std::byte> program,
                                             std::span<const std::byte> weights = {},
                                             Ownership ownership = Ownership::kCopy,
                                             const Limits& limits = {});

  ModelFormat format() const;
  // The version of the tool that wrote the file, such as "v2.10" or "2.6.2". May be empty.
  std::string_view producer() const;
  // The program's file; empty after FromBytes.
  std::string_view path() const;
  const Limits& limits() const;

  ProgramDesc program() const;
  // In feed and fetch order.
  std::span<const Port> inputs() const;
  std::span<const Port> outputs() const;

  // False if the program needs weights and none were found. It can then be inspected, but not run.
  bool has_weights() const;
  // Throws an Error that says where the weights were looked for, unless has_weights().
  void RequireWeights() const;
  // In byte order of their names.
  std::span<const ParamDesc> params() const;
  // Null if there is none.
  const ParamDesc* FindParam(std::string_view name) const;

  struct Contents;  // Private to the library.

 private:
  friend const Contents& ContentsOf(const ModelFile& model);
  explicit ModelFile(std::shared_ptr<const Contents> contents);
  std::shared_ptr<const Contents> contents_;
};

}  // namespace oarlock

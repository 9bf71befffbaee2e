#include "lite/api/compat/services.h"

#include <array>
#include <filesystem>

#include "lite/convert/save.h"
#include "lite/core/log.h"
#include "lite/delegates/simd/arithmetic.h"
#include "model_parser/base/fail.h"
#include "model_parser/platform/path.h"

namespace oarlock::compat {

std::vector<int64_t> RealGpus(std::span<const Device> devices) {
  std::vector<int64_t> gpus;
  for (int64_t index = 0; index < std::ssize(devices); ++index) {
    const Device& device = devices[index];
    if (!device.is_usable || device.is_software) continue;
    gpus.insert(device.is_default ? gpus.begin() : gpus.end(), index);
  }
  return gpus;
}

bool CpuHasFloat16() { return !simd::FloatArithmetics(simd::Precision::kFloat16).empty(); }

void SaveAsNb(const Model& model, const std::string& path, bool for_x86) {
  const auto target = for_x86 ? convert::Target::kLiteX86 : convert::Target::kLiteArm;
  const std::vector<std::string> paths = convert::OutputPaths(path, target);
  convert::Save(convert::Convert(model, {.target = target}), paths, /*replace=*/true);
}

void SaveAsProtobuf(const Model& model, const std::string& folder) {
  const convert::Files files = convert::Convert(model, {.target = convert::Target::kPaddle});
  std::error_code error;
  std::filesystem::create_directories(platform::Path(folder), error);
  if (error) Fail(ErrorCode::kIo, "cannot make the folder \"{}\": {}", folder, error.message());
  convert::Save(files, std::array{folder + "/model", folder + "/params"}, /*replace=*/true);
}

bool IsFolder(const std::string& path) {
  std::error_code error;
  return std::filesystem::is_directory(platform::Path(path), error);
}

bool IsFile(const std::string& path) {
  std::error_code error;
  return std::filesystem::is_regular_file(platform::Path(path), error);
}

void Warn(std::string_view message) { Log(LogLevel::kWarning, message); }

}  // namespace oarlock::compat

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace oarlock::cli {

// What the user says about pictures. Whatever is set wins over the model's YAML file.
struct PictureOptions {
  int64_t width = 0;
  int64_t height = 0;
  // For values from 0 to 1. One for all channels, or one for each in the model's order.
  std::vector<double> mean;
  std::vector<double> deviation;
  std::optional<bool> bgr;
  // The YAML file's path, "none", or empty for the one that comes with the model.
  std::string config;

  bool operator==(const PictureOptions&) const = default;
};

}  // namespace oarlock::cli

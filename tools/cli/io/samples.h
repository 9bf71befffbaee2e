// From files to the arrays that a model is run on.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tools/cli/io/picture_options.h"
#include "tools/cli/recipe/prepare.h"

namespace oarlock::cli {

// A path, or none, for each of a model's inputs.
using PortFiles = std::vector<std::optional<std::string>>;

struct GivenPicture {
  std::string path;
  std::string file;  // Its bytes.
  size_t port;
  Placement placement;
};

struct Sample {
  // For each port; none if the files say nothing of it.
  std::vector<std::optional<analysis::Array>> arrays;
  std::optional<GivenPicture> picture;  // The first.
};

// For one thread at a time. It opens the model's YAML file when it first meets a picture.
class SampleReader {
 public:
  SampleReader(ModelFile model, std::vector<Port> ports, PictureOptions options);

  // One array for each port, from a picture, a .npy file or a .npz file.
  std::vector<analysis::Array> Read(const std::string& path) const;
  // A picture also fills inputs such as scale_factor, and a .npz file all those that it names,
  // unless they have a file of their own. `shapes`, if not empty, says what some arrays must be.
  Sample ReadFiles(const PortFiles& files, std::span<const std::optional<Shape>> shapes = {}) const;

  std::span<const Port> ports() const { return ports_; }
  const Limits& limits() const { return model_.limits(); }
  // Null until a picture has been met.
  const Recipe* recipe() const { return recipe_ ? &*recipe_ : nullptr; }
  // Opens the YAML file now.
  void LoadRecipe() const;
  // One line on how pictures are prepared; empty until one has been met.
  std::string DescribeSteps() const;

 private:
  void ReadPicture(std::string file, const std::string& path, size_t port,
                   const std::optional<Shape>& shape, Sample& sample) const;
  void ReadArrays(std::string_view npz, size_t port, const PortFiles& files, Sample& sample) const;

  ModelFile model_;
  std::vector<Port> ports_;
  PictureOptions options_;
  mutable std::optional<Recipe> recipe_;
};

// "the model takes x (float32 [?, 3])"
std::string ListPorts(std::span<const Port> ports);

// By its first bytes or, if they tell nothing, by its ending. It reads nothing from a pipe.
bool IsPictureFile(const std::string& path);
// The pictures in a folder, in order of name. If there is none, that is an Error.
std::vector<std::string> ListPictures(const std::string& folder);
// The same with the .npy and .npz files.
std::vector<std::string> ListSamples(const std::string& folder);

}  // namespace oarlock::cli

#pragma once

#include <algorithm>
#include <cstddef>
#include <sstream>  // Apps rely on getting it from here.
#include <string>
#include <vector>

namespace paddle {

// Keeps a list of names, which starts empty. Oarlock's own passes have no switches.
class PaddlePassBuilder {
 public:
  const std::vector<std::string>& AllPasses() const { return passes_; }
  void SetPasses(const std::vector<std::string>& passes) { passes_ = passes; }
  void ClearPasses() { passes_.clear(); }
  void AppendPass(const std::string& name) { passes_.push_back(name); }
  // Apps count on Paddle's long list, so an index past the end is no error.
  void InsertPass(size_t index, const std::string& name) {
    passes_.insert(index < passes_.size() ? At(index) : passes_.end(), name);
  }
  void DeletePass(size_t index) {
    if (index < passes_.size()) passes_.erase(At(index));
  }
  void DeletePass(const std::string& name) {
    passes_.erase(std::remove(passes_.begin(), passes_.end(), name), passes_.end());
  }
  // size_t(-1) if there is none.
  size_t GetPassIndex(const std::string& name) const {
    const auto found = std::find(passes_.begin(), passes_.end(), name);
    return static_cast<size_t>(found == passes_.end() ? -1 : found - passes_.begin());
  }
  std::string DebugString() const {
    std::string text;
    for (const std::string& name : passes_) text += name + "\n";
    return text;
  }

  std::vector<std::string> AnalysisPasses() const { return {}; }
  void AppendAnalysisPass(const std::string& /*name*/) {}
  void TurnOnDebug() {}

 private:
  std::vector<std::string>::iterator At(size_t index) {
    return passes_.begin() + static_cast<std::ptrdiff_t>(index);
  }

  std::vector<std::string> passes_;
};

using PassStrategy = PaddlePassBuilder;

}  // namespace paddle

// Runs Oarlock for the benchmark. workers.py describes the commands.
#include <chrono>
#include <exception>
#include <fstream>
#include <iostream>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "oarlock/session.h"
#include "tools/benchmark/fma_peak.h"

namespace {

template <typename Work>
double Milliseconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

std::vector<float> AsFloats(const oarlock::TensorView& tensor) {
  using Types = oarlock::TypeList<float, int32_t, int64_t>;
  return oarlock::VisitDataType<Types>(tensor.dtype(), [&]<typename T>() {
    return std::vector<float>(tensor.values<T>().begin(), tensor.values<T>().end());
  });
}

class Worker {
 public:
  Worker(const std::string& engine, std::string model, int threads)
      : model_(std::move(model)), options_{.num_threads = threads} {
    if (engine == "xnnpack") options_.delegates.Set("use_xnnpack", true);
  }

  void Answer(const std::string& line) {
    std::istringstream words(line);
    std::string command;
    words >> command;
    if (command == "input") {
      ReadInput(words);
    } else if (command == "open") {
      std::cout << Milliseconds([&] { session_.emplace(oarlock::Model::Load(model_), options_); });
    } else if (command == "run") {
      int count = 0;
      words >> count;
      while (count-- > 0) std::cout << Milliseconds([&] { Run(); }) << ' ';
    } else if (command == "save") {
      Save();
    } else if (command == "peak") {
      std::cout << oarlock::benchmark::MeasureFmaPeak();
    } else {
      throw std::runtime_error("unknown command " + command);
    }
    std::cout << '\n' << std::flush;
  }

 private:
  void ReadInput(std::istream& dims) {
    shape_.clear();
    size_t size = 1;
    for (int64_t dim = 0; dims >> dim; size *= dim) shape_.push_back(dim);
    input_.resize(size);
    std::ifstream file("input.f32", std::ios::binary);
    file.exceptions(std::ios::failbit);
    file.read(reinterpret_cast<char*>(input_.data()),
              static_cast<std::streamsize>(size * sizeof(float)));
  }

  void Run() {
    session_.value().SetInput(0, oarlock::TensorView(input_.data(), shape_));
    session_.value().Run();
  }

  void Save() const {
    std::ofstream file("outputs.f32", std::ios::binary);
    file.exceptions(std::ios::failbit | std::ios::badbit);
    for (size_t index = 0; index < session_.value().model().outputs().size(); ++index) {
      const std::vector<float> values = AsFloats(session_.value().Output(index));
      file.write(reinterpret_cast<const char*>(values.data()),
                 static_cast<std::streamsize>(values.size() * sizeof(float)));
      std::cout << values.size() << ' ';
    }
  }

  std::string model_;
  oarlock::SessionOptions options_;
  std::optional<oarlock::Session> session_;
  std::vector<int64_t> shape_;
  std::vector<float> input_;
};

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 4) throw std::runtime_error("usage: benchmark_worker ENGINE MODEL THREADS");
    Worker worker(argv[1], argv[2], std::stoi(argv[3]));
    for (std::string line; std::getline(std::cin, line);) worker.Answer(line);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

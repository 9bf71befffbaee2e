// Runs Oarlock for the benchmark. workers.py describes the commands.
#include <chrono>
#include <cstddef>
#include <exception>
#include <fstream>
#include <iostream>
#include <map>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "oarlock/session.h"
#include "tools/benchmark/fma_peak.h"
#include "tools/benchmark/read_speed.h"
#include "tools/benchmark/server.h"
#include "tools/benchmark/unquantized.h"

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

struct Input {
  oarlock::DataType dtype = oarlock::kDataTypeOf<float>;
  std::vector<int64_t> shape;
  std::vector<char> bytes;
};

class Worker {
 public:
  Worker(const std::string& engine, std::string model, int threads)
      : model_(std::move(model)),
        options_{.num_threads = threads},
        is_unquantized_(engine == "unquantized") {
    if (engine == "xnnpack") options_.delegates.Set("use_xnnpack", true);
    if (engine == "single") options_.num_threads = 1;
    if (engine == "bfloat16") options_.delegates.Set("precision", engine);
  }

  void Answer(const std::string& line) {
    std::istringstream words(line);
    std::string command;
    words >> command;
    if (command == "input") {
      ReadInput("", "float32", "input.f32", words);
    } else if (command == "array") {
      std::string name;
      std::string dtype;
      words >> name >> dtype;
      ReadInput(name, dtype, name + ".bin", words);
    } else if (command == "cache") {
      std::string folder;
      std::getline(words >> std::ws, folder);
      options_.delegates.Set("cache_dir", folder);
    } else if (command == "open") {
      std::cout << Milliseconds([&] { Open(); });
    } else if (command == "run") {
      int count = 0;
      words >> count;
      while (count-- > 0) std::cout << Milliseconds([&] { Run(); }) << ' ';
    } else if (command == "serve") {
      Serve(words);
    } else if (command == "barriers") {
      const auto [count, serial_ms] = oarlock::benchmark::CountBarriers(session_.value(), Views());
      std::cout << count << ' ' << serial_ms;
    } else if (command == "save") {
      Save();
    } else if (command == "peak") {
      std::cout << oarlock::benchmark::MeasureFmaPeak();
    } else if (command == "read") {
      size_t bytes = 0;
      words >> bytes;
      std::cout << oarlock::benchmark::MillisecondsToRead(bytes);
    } else {
      throw std::runtime_error("unknown command " + command);
    }
    std::cout << '\n' << std::flush;
  }

 private:
  void ReadInput(const std::string& name, const std::string& dtype, const std::string& path,
                 std::istream& dims) {
    if (dtype != "float32" && dtype != "int64") throw std::runtime_error("unknown type " + dtype);
    Input& input = inputs_[name];
    input.dtype = dtype == "int64" ? oarlock::kDataTypeOf<int64_t> : oarlock::kDataTypeOf<float>;
    input.shape.clear();
    size_t size = oarlock::SizeOf(input.dtype);
    for (int64_t dim = 0; dims >> dim; size *= dim) input.shape.push_back(dim);
    input.bytes.resize(size);
    std::ifstream file(path, std::ios::binary);
    file.exceptions(std::ios::failbit);
    file.read(input.bytes.data(), static_cast<std::streamsize>(size));
  }

  void Open() {
    const oarlock::Model model = oarlock::Model::LoadCached(model_, {}, options_.delegates);
    session_ = is_unquantized_ ? oarlock::benchmark::UnquantizedSession(model, options_)
                               : oarlock::Session(model, options_);
  }

  // The one input of a picture model has no name here.
  std::vector<oarlock::TensorView> Views() const {
    std::vector<oarlock::TensorView> views;
    for (const oarlock::Port& port : session_.value().model().inputs()) {
      const Input& input = inputs_.at(inputs_.contains("") ? "" : port.name);
      views.emplace_back(input.dtype, input.bytes.data(), input.shape);
    }
    return views;
  }

  void Run() { session_.value().RunOn(Views()); }

  void Serve(std::istream& words) {
    int clients = 1;
    words >> clients;
    std::vector<oarlock::benchmark::Server::Request> requests;
    for (int64_t n = 0, c = 0, h = 0, w = 0; words >> n >> c >> h >> w;) {
      requests.push_back({n, c, h, w});
    }
    const char* floats = inputs_.at("").bytes.data();
    std::cout << Milliseconds([&] { server_.Serve(session_.value(), clients, requests, floats); });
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
  bool is_unquantized_;
  std::optional<oarlock::Session> session_;
  oarlock::benchmark::Server server_;
  std::map<std::string, Input> inputs_;  // An empty name stands for the model's first input.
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

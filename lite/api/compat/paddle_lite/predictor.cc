#include <algorithm>
#include <iterator>

#include "lite/api/compat/paddle_lite/placement.h"
#include "lite/api/compat/paddle_lite/tensor_contents.h"
#include "lite/api/compat/services.h"
#include "oarlock/oarlock.h"

namespace paddle::lite_api {
namespace {

using oarlock::compat::NamesOf;
using ContentsPtr = std::shared_ptr<Tensor::Contents>;
using Tensors = std::vector<ContentsPtr>;

ContentsPtr MakeTensor(const std::string& name, std::optional<oarlock::DataType> dtype) {
  auto tensor = std::make_shared<Tensor::Contents>();
  tensor->name = name;
  tensor->dtype = dtype;
  tensor->how_to_grow = "call mutable_data after Resize";
  return tensor;
}

Tensors MakeTensors(std::span<const oarlock::Port> ports) {
  Tensors tensors;
  for (const oarlock::Port& port : ports) tensors.push_back(MakeTensor(port.name, port.dtype));
  return tensors;
}

std::unique_ptr<Tensor> ByIndex(const Tensors& tensors, const std::string& kind, int index) {
  if (index < 0 || index >= std::ssize(tensors)) {
    oarlock::compat::FailToFind(kind + " at index " + std::to_string(index), NamesOf(tensors));
  }
  return std::make_unique<Tensor>(tensors[index]);
}

std::unique_ptr<Tensor> ByName(const Tensors& tensors, const std::string& kind,
                               const std::string& name) {
  return std::make_unique<Tensor>(tensors[oarlock::compat::IndexOf(tensors, kind, name)]);
}

// Whether a saved .nb file gets kernels for x86, and not for ARM.
bool IsForX86(const std::vector<Place>& places) {
  for (const Place& place : places) {
    if (place.target == TargetType::kX86) return true;
    if (place.target == TargetType::kARM) return false;
  }
#if defined(__x86_64__) || defined(__i386__) || defined(_M_X64) || defined(_M_IX86)
  return true;
#else
  return false;
#endif
}

class Predictor final : public PaddlePredictor {
 public:
  Predictor(oarlock::Session session, bool for_x86)
      : session_(std::move(session)),
        for_x86_(for_x86),
        inputs_(MakeTensors(session_.model().inputs())),
        outputs_(MakeTensors(session_.model().outputs())) {
    // Apps read an input's declared shape to size their pictures.
    for (size_t index = 0; index < inputs_.size(); ++index) {
      inputs_[index]->shape = session_.model().inputs()[index].shape.value_or(shape_t());
    }
  }

  std::vector<std::string> GetInputNames() override { return NamesOf(inputs_); }
  std::vector<std::string> GetOutputNames() override { return NamesOf(outputs_); }
  std::vector<std::string> GetParamNames() override {
    std::vector<std::string> names;
    for (const oarlock::ParamDesc& param : session_.model().params()) {
      names.emplace_back(param.name());
    }
    return names;
  }

  std::unique_ptr<Tensor> GetInput(int index) override { return ByIndex(inputs_, "input", index); }
  std::unique_ptr<Tensor> GetInputByName(const std::string& name) override {
    return ByName(inputs_, "input", name);
  }
  std::unique_ptr<const Tensor> GetOutput(int index) const override {
    return ByIndex(outputs_, "output", index);
  }
  std::unique_ptr<const Tensor> GetOutputByName(const std::string& name) const override {
    return ByName(outputs_, "output", name);
  }
  std::unique_ptr<const Tensor> GetTensor(const std::string& name) const override {
    if (const oarlock::ParamDesc* param = session_.model().FindParam(name)) {
      auto copy = MakeTensor(name, param->dtype());
      copy->Assign({param->dtype(), param->bytes().data(), param->shape()});
      return std::make_unique<Tensor>(std::move(copy));
    }
    Tensors both = outputs_;
    both.insert(both.end(), inputs_.begin(), inputs_.end());
    return ByName(both, "input, output or weight", name);
  }

  void Run() override {
    views_.clear();
    for (const auto& input : inputs_) views_.push_back(input->View());
    session_.RunOn(views_);
    for (size_t index = 0; index < outputs_.size(); ++index) {
      outputs_[index]->Assign(session_.Output(index));
    }
  }

  std::shared_ptr<PaddlePredictor> Clone() override {
    return std::make_shared<Predictor>(session_.Clone(), for_x86_);
  }
  bool TryShrinkMemory() override {
    session_.Shrink();
    return true;
  }
  std::string GetVersion() const override { return std::string("Oarlock ") + oarlock::Version(); }

  void SaveOptimizedModel(const std::string& path, LiteModelType type,
                          bool /*record_info*/) override {
    if (type == LiteModelType::kNaiveBuffer) {
      oarlock::compat::SaveAsNb(session_.model(), path + ".nb", for_x86_);
    } else if (type == LiteModelType::kProtobuf) {
      oarlock::compat::SaveAsProtobuf(session_.model(), path);
    } else {
      throw oarlock::Error(oarlock::ErrorCode::kInvalidInput,
                           "a model is saved as kProtobuf or as kNaiveBuffer");
    }
  }

 private:
  oarlock::Session session_;
  bool for_x86_;
  Tensors inputs_;
  Tensors outputs_;
  std::vector<oarlock::TensorView> views_;  // Kept so that a repeated run allocates nothing.
};

oarlock::Model LoadModel(const ConfigBase& config, const std::string& program_path,
                         const std::string& weights_path) {
  if (config.is_model_from_memory()) {
    return oarlock::Model::FromBytes(std::as_bytes(std::span(config.model_buffer())),
                                     std::as_bytes(std::span(config.param_buffer())));
  }
  const std::string& path = program_path.empty() ? config.model_dir() : program_path;
  if (path.empty()) {
    throw oarlock::Error(oarlock::ErrorCode::kInvalidInput,
                         "the config names no model: set its file, folder or buffer");
  }
  // Paddle-Lite reads its files once, so its apps may overwrite them afterwards.
  return oarlock::Model::Load(path, {.weights_path = weights_path, .copy = true});
}

std::shared_ptr<PaddlePredictor> MakePredictor(const ConfigBase& config,
                                               const std::string& program_path,
                                               const std::string& weights_path,
                                               std::vector<Place> places) {
  constexpr int kMaxThreads = 1024;  // A session lowers this to the cores that it is allowed.
  const int threads =
      std::clamp(std::max(config.threads(), config.x86_math_num_threads()), 1, kMaxThreads);
  const oarlock::Model model = LoadModel(config, program_path, weights_path);
  std::ranges::copy(KernelPlaces(model), std::back_inserter(places));
  const oarlock::SessionOptions options{
      .num_threads = threads,
      .delegates = DelegatesFor(places, CurrentOpenClSettings(), oarlock::ListDevices)};
  return std::make_shared<Predictor>(oarlock::Session(model, options), IsForX86(places));
}

}  // namespace

template <>
std::shared_ptr<PaddlePredictor> CreatePaddlePredictor(const MobileConfig& config) {
  return MakePredictor(config, config.lite_model_file(), "", /*places=*/{});
}

template <>
std::shared_ptr<PaddlePredictor> CreatePaddlePredictor(const CxxConfig& config) {
  return MakePredictor(config, config.model_file(), config.param_file(), config.valid_places());
}

}  // namespace paddle::lite_api

#include <algorithm>
#include <chrono>
#include <utility>

#include "lite/api/compat/paddle_inference/config_access.h"
#include "lite/api/compat/paddle_inference/tensor_contents.h"
#include "lite/api/compat/services.h"
#include "oarlock/paddle_inference/paddle_inference_api.h"

namespace paddle_infer {
namespace {

using Clock = std::chrono::steady_clock;
using Ports = std::span<const oarlock::Port>;
using Tensors = std::vector<std::shared_ptr<Tensor::Contents>>;

// Apps ask to shrink after every run, and the next run must then fault its memory in again.
constexpr std::chrono::seconds kBetweenShrinks(1);

[[noreturn]] void Refuse(const std::string& problem) {
  throw oarlock::Error(oarlock::ErrorCode::kInvalidInput, problem);
}

// The shape is that of Paddle's empty tensors.
void Empty(Tensor::Contents& tensor) {
  tensor.initialized = false;
  tensor.shape.assign(1, 0);
  tensor.lod.clear();
}

Tensors MakeTensors(Ports ports) {
  Tensors tensors;
  for (const oarlock::Port& port : ports) {
    Tensor::Contents& tensor = *tensors.emplace_back(std::make_shared<Tensor::Contents>());
    tensor.name = port.name;
    tensor.dtype = port.dtype;
    tensor.how_to_grow = "set its data after Reshape";
    Empty(tensor);
  }
  return tensors;
}

std::unique_ptr<Tensor> HandleTo(const Tensors& tensors, const std::string& kind,
                                 const std::string& name) {
  return std::make_unique<Tensor>(tensors[oarlock::compat::IndexOf(tensors, kind, name)]);
}

std::map<std::string, std::vector<int64_t>> ShapesOf(Ports ports) {
  std::map<std::string, std::vector<int64_t>> shapes;
  for (const oarlock::Port& port : ports) {
    std::vector<int64_t>& shape = shapes[port.name];
    if (port.shape) shape = *port.shape;
  }
  return shapes;
}

std::map<std::string, DataType> TypesOf(Ports ports) {
  std::map<std::string, DataType> types;
  for (const oarlock::Port& port : ports) {
    types[port.name] = ToPaddle(port.dtype.value_or(oarlock::DataType::kFloat32));
  }
  return types;
}

template <typename From, typename To>
oarlock::TensorView Converted(const Tensor::Contents& input, oarlock::compat::HeldTensor& room) {
  const std::span<const From> values = input.View().values<From>();
  room.shape = input.shape;
  auto* converted = static_cast<To*>(room.Reserve(sizeof(To)));
  for (size_t i = 0; i < values.size(); ++i) {
    if (!std::in_range<To>(values[i])) input.Refuse("holds a value that the model's int32 cannot");
    converted[i] = static_cast<To>(values[i]);
  }
  return {converted, input.shape, input.lod};
}

// Paddle's kernels take indices of either width, so apps give whichever they have.
oarlock::TensorView AsDeclared(const Tensor::Contents& input, const oarlock::Port& port,
                               oarlock::compat::HeldTensor& room) {
  using enum oarlock::DataType;
  input.RequireOneLevel();
  if (input.dtype == kInt32 && port.dtype == kInt64) {
    return Converted<int32_t, int64_t>(input, room);
  }
  if (input.dtype == kInt64 && port.dtype == kInt32) {
    return Converted<int64_t, int32_t>(input, room);
  }
  return input.View();
}

oarlock::Session Open(const Config& config) {
  using paddle::ConfigAccess;
  const oarlock::Model model = ConfigAccess::LoadModel(config);
  ConfigAccess::WarnOfMissingDevices(config);
  return oarlock::Session(model, ConfigAccess::OptionsOf(config, oarlock::ListDevices));
}

}  // namespace

struct Predictor::State {
  explicit State(oarlock::Session opened) : session(std::move(opened)) {}

  oarlock::Session session;
  Ports input_ports = session.model().inputs();
  Ports output_ports = session.model().outputs();
  Tensors inputs = MakeTensors(input_ports);
  Tensors outputs = MakeTensors(output_ports);
  // Kept between runs, so that a run allocates nothing.
  std::vector<oarlock::compat::HeldTensor> converted{inputs.size()};
  std::vector<oarlock::TensorView> views;
  std::optional<Clock::time_point> last_shrink;
};

Predictor::Predictor(const Config& config) : state_(std::make_unique<State>(Open(config))) {}
Predictor::Predictor(std::unique_ptr<State> state) : state_(std::move(state)) {}
Predictor::Predictor(Predictor&& other) noexcept = default;
Predictor::~Predictor() = default;

std::vector<std::string> Predictor::GetInputNames() {
  return oarlock::compat::NamesOf(state_->inputs);
}
std::vector<std::string> Predictor::GetOutputNames() {
  return oarlock::compat::NamesOf(state_->outputs);
}
std::map<std::string, std::vector<int64_t>> Predictor::GetInputTensorShape() {
  return ShapesOf(state_->input_ports);
}
std::map<std::string, std::vector<int64_t>> Predictor::GetOutputTensorShape() {
  return ShapesOf(state_->output_ports);
}
std::map<std::string, DataType> Predictor::GetInputTypes() { return TypesOf(state_->input_ports); }
std::map<std::string, DataType> Predictor::GetOutputTypes() {
  return TypesOf(state_->output_ports);
}

std::unique_ptr<Tensor> Predictor::GetInputHandle(const std::string& name) {
  return HandleTo(state_->inputs, "input", name);
}
std::unique_ptr<Tensor> Predictor::GetOutputHandle(const std::string& name) {
  return HandleTo(state_->outputs, "output", name);
}

bool Predictor::Run() {
  State& state = *state_;
  try {
    state.views.clear();
    for (size_t i = 0; i < state.inputs.size(); ++i) {
      state.views.push_back(AsDeclared(*state.inputs[i], state.input_ports[i], state.converted[i]));
    }
    state.session.RunOn(state.views);
    for (size_t i = 0; i < state.outputs.size(); ++i) {
      state.outputs[i]->Assign(state.session.Output(i));
    }
  } catch (...) {
    // Go's wrapper ignores the verdict, and must not then read the last run's results.
    for (const auto& output : state.outputs) Empty(*output);
    throw;
  }
  return true;
}

std::unique_ptr<Predictor> Predictor::Clone(void* /*stream*/) {
  return std::unique_ptr<Predictor>(
      new Predictor(std::make_unique<State>(state_->session.Clone())));
}

uint64_t Predictor::TryShrinkMemory() {
  if (!state_->last_shrink || Clock::now() - *state_->last_shrink >= kBetweenShrinks) {
    state_->session.Shrink();
    state_->last_shrink = Clock::now();
  }
  return 0;
}

namespace services {

PredictorPool::PredictorPool(const Config& config, size_t size) {
  if (size == 0) Refuse("a pool needs at least one predictor");
  predictors_.reserve(size);
  predictors_.push_back(std::make_unique<Predictor>(config));
  while (predictors_.size() < size) predictors_.push_back(predictors_[0]->Clone());
}

Predictor* PredictorPool::Retrieve(size_t index) {
  if (index >= predictors_.size()) {
    Refuse("a pool of " + std::to_string(predictors_.size()) + " has no predictor " +
           std::to_string(index));
  }
  return predictors_[index].get();
}

}  // namespace services
}  // namespace paddle_infer

#include <algorithm>

#include "lite/api/compat/paddle_inference/tensor_contents.h"
#include "oarlock/oarlock.h"
#include "oarlock/paddle_inference/paddle_inference_api.h"

namespace paddle {
namespace {

[[noreturn]] void Refuse(const std::string& problem) {
  throw oarlock::Error(oarlock::ErrorCode::kInvalidInput, problem);
}

void Feed(const PaddleTensor& given, paddle_infer::Tensor& input) {
  input.Reshape(given.shape);
  input.SetLoD(given.lod);
  paddle_infer::Tensor::Contents& contents = ContentsOf(input);
  const size_t bytes = contents.BytesNeeded(PaddleDtypeSize(given.dtype));
  if (given.data.length() < bytes) {
    contents.Refuse("needs " + std::to_string(bytes) + " bytes for its shape but was given " +
                    std::to_string(given.data.length()));
  }
  contents.CopyIn(given.dtype, given.data.data());
}

PaddleTensor Fetch(const paddle_infer::Tensor& output) {
  const std::span<const std::byte> bytes = ContentsOf(output).View().bytes();
  PaddleTensor copy{output.name(), output.shape(), PaddleBuf(bytes.size()), output.type(),
                    output.lod()};
  std::copy(bytes.begin(), bytes.end(), static_cast<std::byte*>(copy.data.data()));
  return copy;
}

}  // namespace

void PaddleBuf::Resize(size_t new_length) {
  if (new_length <= length()) return;
  if (borrowed_ != nullptr) Refuse("a PaddleBuf cannot enlarge memory that it borrows");
  owned_.resize(new_length);
}

PaddlePredictor::PaddlePredictor(const AnalysisConfig& config)
    : PaddlePredictor(std::make_unique<paddle_infer::Predictor>(config),
                      config.specify_input_name()) {}
PaddlePredictor::PaddlePredictor(std::unique_ptr<paddle_infer::Predictor> predictor, bool by_name)
    : predictor_(std::move(predictor)), by_name_(by_name) {}
PaddlePredictor::~PaddlePredictor() = default;

std::vector<std::string> PaddlePredictor::GetInputNames() { return predictor_->GetInputNames(); }
std::vector<std::string> PaddlePredictor::GetOutputNames() { return predictor_->GetOutputNames(); }
std::map<std::string, std::vector<int64_t>> PaddlePredictor::GetInputTensorShape() {
  return predictor_->GetInputTensorShape();
}
std::unique_ptr<ZeroCopyTensor> PaddlePredictor::GetInputTensor(const std::string& name) {
  return std::make_unique<ZeroCopyTensor>(*predictor_->GetInputHandle(name));
}
std::unique_ptr<ZeroCopyTensor> PaddlePredictor::GetOutputTensor(const std::string& name) {
  return std::make_unique<ZeroCopyTensor>(*predictor_->GetOutputHandle(name));
}

bool PaddlePredictor::ZeroCopyRun() { return predictor_->Run(); }

bool PaddlePredictor::Run(const std::vector<PaddleTensor>& inputs,
                          std::vector<PaddleTensor>* outputs, int /*batch_size*/) {
  const std::vector<std::string> names = GetInputNames();
  if (outputs == nullptr) Refuse("the list for the outputs is null");
  if (inputs.size() != names.size()) {
    Refuse("the model takes " + std::to_string(names.size()) + " inputs, not " +
           std::to_string(inputs.size()));
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (by_name_ && std::ranges::count(inputs, inputs[i].name, &PaddleTensor::name) > 1) {
      Refuse("the input '" + inputs[i].name + "' is given twice");
    }
    Feed(inputs[i], *predictor_->GetInputHandle(by_name_ ? inputs[i].name : names[i]));
  }
  predictor_->Run();
  outputs->clear();
  for (const std::string& name : GetOutputNames()) {
    outputs->push_back(Fetch(*predictor_->GetOutputHandle(name)));
  }
  return true;
}

std::unique_ptr<PaddlePredictor> PaddlePredictor::Clone(void* /*stream*/) {
  return std::unique_ptr<PaddlePredictor>(new PaddlePredictor(predictor_->Clone(), by_name_));
}

uint64_t PaddlePredictor::TryShrinkMemory() { return predictor_->TryShrinkMemory(); }

std::string get_version() {
  return std::string("version: 3.3.1\ncommit: oarlock-") + oarlock::Version() +
         "\nbranch: oarlock\n";
}

}  // namespace paddle

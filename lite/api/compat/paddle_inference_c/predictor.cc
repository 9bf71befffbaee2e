#include <algorithm>

#include "lite/api/compat/paddle_inference_c/boundary.h"

using oarlock::compat::Call;
using oarlock::compat::Guard;
using oarlock::compat::NewArray;
using oarlock::compat::NewText;
using oarlock::compat::NewTexts;
using oarlock::compat::Owned;
using oarlock::compat::Require;
using oarlock::compat::Text;
using paddle_infer::Predictor;
using paddle_infer::Tensor;

namespace {

PD_DataType ToC(paddle_infer::DataType type) {
  switch (type) {
    case paddle_infer::FLOAT32:
      return PD_DATA_FLOAT32;
    case paddle_infer::INT32:
      return PD_DATA_INT32;
    case paddle_infer::INT64:
      return PD_DATA_INT64;
    case paddle_infer::UINT8:
      return PD_DATA_UINT8;
    case paddle_infer::INT8:
      return PD_DATA_INT8;
    default:
      return PD_DATA_UNK;
  }
}

PD_IOInfos* NewInfos(const std::vector<std::string>& names,
                     const std::map<std::string, std::vector<int64_t>>& shapes,
                     const std::map<std::string, paddle_infer::DataType>& types) {
  Owned<PD_IOInfos> infos(new PD_IOInfos(), PD_IOInfosDestroy);
  infos->io_info = new PD_IOInfo*[names.size()]();
  for (const std::string& name : names) {
    PD_IOInfo* info = infos->io_info[infos->size] = new PD_IOInfo();
    ++infos->size;
    info->name = NewText(name);
    info->shape = NewArray<PD_OneDimArrayInt64>(shapes.at(name));
    info->dtype = ToC(types.at(name));
  }
  return infos.release();
}

template <typename T>
T* MutableData(PD_Tensor* tensor, PD_PlaceType place) {
  using enum paddle_infer::PlaceType;
  return Call(tensor, &Tensor::mutable_data<T>, place == PD_PLACE_CPU ? kCPU : kUNK);
}

template <typename T>
T* Data(PD_Tensor* tensor, PD_PlaceType* place, int32_t* size) {
  if (place != nullptr) *place = PD_PLACE_CPU;
  int count = 0;
  T* data = Call(tensor, &Tensor::data<T>, nullptr, &count);
  if (size != nullptr) *size = count;
  return data;
}

}  // namespace

const char* PD_GetVersion() {
  return Guard([] {
    // It is never destroyed, since a wrapper's finalizers may run while the process exits.
    static const auto* const version = new std::string(paddle_infer::GetVersion());
    return version->c_str();
  });
}

PD_Predictor* PD_PredictorCreate(PD_Config* config) {
  return Call(config, [](paddle_infer::Config& self) { return new PD_Predictor{Predictor(self)}; });
}
PD_Predictor* PD_PredictorClone(PD_Predictor* predictor) {
  return Call(predictor,
              [](Predictor& self) { return new PD_Predictor{std::move(*self.Clone())}; });
}
void PD_PredictorDestroy(PD_Predictor* predictor) { delete predictor; }

size_t PD_PredictorGetInputNum(PD_Predictor* predictor) {
  return Call(predictor, [](Predictor& self) { return self.GetInputNames().size(); });
}
PD_OneDimArrayCstr* PD_PredictorGetInputNames(PD_Predictor* predictor) {
  return Call(predictor, [](Predictor& self) { return NewTexts(self.GetInputNames()); });
}
PD_IOInfos* PD_PredictorGetInputInfos(PD_Predictor* predictor) {
  return Call(predictor, [](Predictor& self) {
    return NewInfos(self.GetInputNames(), self.GetInputTensorShape(), self.GetInputTypes());
  });
}
PD_Tensor* PD_PredictorGetInputHandle(PD_Predictor* predictor, const char* name) {
  return Call(predictor,
              [&](Predictor& self) { return new PD_Tensor{*self.GetInputHandle(Text{name})}; });
}

size_t PD_PredictorGetOutputNum(PD_Predictor* predictor) {
  return Call(predictor, [](Predictor& self) { return self.GetOutputNames().size(); });
}
PD_OneDimArrayCstr* PD_PredictorGetOutputNames(PD_Predictor* predictor) {
  return Call(predictor, [](Predictor& self) { return NewTexts(self.GetOutputNames()); });
}
PD_IOInfos* PD_PredictorGetOutputInfos(PD_Predictor* predictor) {
  return Call(predictor, [](Predictor& self) {
    return NewInfos(self.GetOutputNames(), self.GetOutputTensorShape(), self.GetOutputTypes());
  });
}
PD_Tensor* PD_PredictorGetOutputHandle(PD_Predictor* predictor, const char* name) {
  return Call(predictor,
              [&](Predictor& self) { return new PD_Tensor{*self.GetOutputHandle(Text{name})}; });
}

PD_Bool PD_PredictorRun(PD_Predictor* predictor) { return Call(predictor, &Predictor::Run); }
uint64_t PD_PredictorTryShrinkMemory(PD_Predictor* predictor) {
  return Call(predictor, &Predictor::TryShrinkMemory);
}
void PD_PredictorClearIntermediateTensor(PD_Predictor*) {}

void PD_TensorDestroy(PD_Tensor* tensor) { delete tensor; }

const char* PD_TensorGetName(PD_Tensor* tensor) {
  return Call(tensor, [](Tensor& self) { return self.name().c_str(); });
}

PD_DataType PD_TensorGetDataType(PD_Tensor* tensor) {
  PD_DataType type = PD_DATA_UNK;
  Call(tensor, [&](Tensor& self) { type = ToC(self.type()); });
  return type;
}

void PD_TensorReshape(PD_Tensor* tensor, size_t rank, int32_t* shape) {
  Call(tensor, [&](Tensor& self) {
    self.Reshape({-1});  // No run takes this, should the rest fail.
    Require(shape != nullptr || rank == 0, "a shape is null");
    self.Reshape(std::vector<int>(shape, shape + rank));
  });
}

PD_OneDimArrayInt32* PD_TensorGetShape(PD_Tensor* tensor) {
  return Call(tensor, [](Tensor& self) { return NewArray<PD_OneDimArrayInt32>(self.shape()); });
}

void PD_TensorSetLod(PD_Tensor* tensor, PD_TwoDimArraySize* lod) {
  Call(tensor, [&](Tensor& self) {
    self.SetLoD({{1}});  // No run takes this, should the rest fail.
    std::vector<std::vector<size_t>> levels;
    for (size_t i = 0; lod != nullptr && i < lod->size; ++i) {
      const PD_OneDimArraySize* level = lod->data == nullptr ? nullptr : lod->data[i];
      Require(level != nullptr && (level->data != nullptr || level->size == 0),
              "a level of a LoD is null");
      levels.emplace_back(level->data, level->data + level->size);
    }
    self.SetLoD(levels);
  });
}

PD_TwoDimArraySize* PD_TensorGetLod(PD_Tensor* tensor) {
  return Call(tensor, [](Tensor& self) {
    const std::vector<std::vector<size_t>> levels = self.lod();
    Owned<PD_TwoDimArraySize> lod(
        NewArray<PD_TwoDimArraySize>(std::vector<PD_OneDimArraySize*>(levels.size())),
        PD_TwoDimArraySizeDestroy);
    std::ranges::transform(levels, lod->data, NewArray<PD_OneDimArraySize, size_t>);
    return lod.release();
  });
}

#define OARLOCK_TENSOR_FUNCTIONS(Name, T)                                          \
  auto PD_TensorMutableData##Name(PD_Tensor* tensor, PD_PlaceType place)           \
      -> std::add_pointer_t<T> {                                                   \
    return MutableData<T>(tensor, place);                                          \
  }                                                                                \
  auto PD_TensorData##Name(PD_Tensor* tensor, PD_PlaceType* place, int32_t* size)  \
      -> std::add_pointer_t<T> {                                                   \
    return Data<T>(tensor, place, size);                                           \
  }                                                                                \
  void PD_TensorCopyFromCpu##Name(PD_Tensor* tensor, const T* source) {            \
    Call(tensor, &Tensor::CopyFromCpu<T>, source);                                 \
  }                                                                                \
  void PD_TensorCopyToCpu##Name(PD_Tensor* tensor, std::add_pointer_t<T> target) { \
    Call(tensor, &Tensor::CopyToCpu<T>, target);                                   \
  }
OARLOCK_TENSOR_FUNCTIONS(Float, float)
OARLOCK_TENSOR_FUNCTIONS(Int64, int64_t)
OARLOCK_TENSOR_FUNCTIONS(Int32, int32_t)
OARLOCK_TENSOR_FUNCTIONS(Uint8, uint8_t)
OARLOCK_TENSOR_FUNCTIONS(Int8, int8_t)

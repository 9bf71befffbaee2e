// The native methods of com.baidu.paddle.lite. They use only the fields and getters that
// Paddle-Lite's own classes have too, so an app can keep its jar.
#include <algorithm>
#include <vector>

#include "bindings/java/java.h"
#include "lite/api/compat/paddle_lite/tensor_contents.h"
#include "oarlock/paddle_lite/paddle_api.h"

namespace oarlock::java {
namespace {

namespace lite = paddle::lite_api;
using Predictor = std::shared_ptr<lite::PaddlePredictor>;

void Require(bool holds, const char* problem) {
  if (!holds) throw Error(ErrorCode::kInvalidInput, problem);
}

std::string BytesOf(const Jvm& jvm, jstring text) {
  std::vector<jchar> characters(jvm->GetStringLength(text));
  jvm->GetStringRegion(text, 0, static_cast<jsize>(characters.size()), characters.data());
  jvm.Check();
  Require(std::ranges::all_of(characters, [](jchar character) { return character <= UINT8_MAX; }),
          "a model's buffer needs one character for each byte: decode the bytes as ISO-8859-1");
  return {characters.begin(), characters.end()};
}

lite::MobileConfig ToMobileConfig(const Jvm& jvm, jobject given) {
  lite::MobileConfig config;
  config.set_model_dir(jvm.ToUtf8(jvm.GetString(given, "getModelDir")));
  config.set_model_from_file(jvm.ToUtf8(jvm.GetString(given, "getModelFromFile")));
  if (jstring buffer = jvm.GetString(given, "getModelFromBuffer")) {
    config.set_model_from_buffer(BytesOf(jvm, buffer));
  }
  config.set_threads(jvm.GetInt(given, "getThreads"));
  return config;
}

lite::Place ToPlace(const Jvm& jvm, jobject place) {
  Require(place != nullptr, "a place is null");
  return {static_cast<lite::TargetType>(jvm.GetInt(place, "getTargetInt")),
          static_cast<lite::PrecisionType>(jvm.GetInt(place, "getPrecisionInt")),
          static_cast<lite::DataLayoutType>(jvm.GetInt(place, "getDataLayoutInt")),
          static_cast<int16_t>(std::clamp<jint>(jvm.GetInt(place, "getDevice"), -1, INT16_MAX))};
}

lite::CxxConfig ToCxxConfig(const Jvm& jvm, jobject given) {
  lite::CxxConfig config;
  config.set_model_dir(jvm.ToUtf8(jvm.GetString(given, "getModelDir")));
  auto* array = static_cast<jobjectArray>(
      jvm.GetObject(given, "getValidPlaces", "()[Lcom/baidu/paddle/lite/Place;"));
  std::vector<lite::Place> places(array == nullptr ? 0 : jvm->GetArrayLength(array));
  for (jsize index = 0; index < std::ssize(places); ++index) {
    jobject place = jvm.Checked(jvm->GetObjectArrayElement(array, index));
    places[index] = ToPlace(jvm, place);
    jvm->DeleteLocalRef(place);
  }
  config.set_valid_places(places);
  return config;
}

template <typename Config>
jlong NewPredictor(JNIEnv* env, jobject given, Config (*to_config)(const Jvm&, jobject)) {
  return Guard(env, [&](const Jvm& jvm) {
    return Jvm::ToHandle(new Predictor(lite::CreatePaddlePredictor(to_config(jvm, given))));
  });
}

lite::PaddlePredictor* PredictorOf(const Jvm& jvm, jobject self) {
  const auto* predictor = jvm.Pointer<Predictor>(self, "cppPaddlePredictorPointer");
  return predictor == nullptr ? nullptr : predictor->get();
}

// What `work` returns, or a zero if the predictor was cleared.
template <typename Work>
auto WithPredictor(JNIEnv* env, jobject self, const Work& work) {
  return Guard(env, [&](const Jvm& jvm) {
    lite::PaddlePredictor* predictor = PredictorOf(jvm, self);
    return predictor != nullptr ? work(jvm, *predictor) : decltype(work(jvm, *predictor))();
  });
}

// Java's class keeps an output from being written.
jlong NewHandle(const lite::Tensor& tensor) { return Jvm::ToHandle(new lite::Tensor(tensor)); }

compat::HeldTensor& TensorOf(const Jvm& jvm, jobject self) {
  const auto* tensor = jvm.Pointer<lite::Tensor>(self, "cppTensorPointer");
  Require(tensor != nullptr, "the tensor has been freed");
  return ContentsOf(*tensor);
}

template <typename T>
jboolean Delete(jlong handle) {
  delete Jvm::FromHandle<T>(handle);
  return handle != 0;
}

// Java has one type for all that take a byte.
DataType TypeFor(const compat::HeldTensor& tensor, DataType type) {
  const bool is_byte = tensor.dtype && SizeOf(*tensor.dtype) == 1;
  return type == DataType::kInt8 && is_byte ? *tensor.dtype : type;
}

template <typename Array, typename T>
jboolean SetData(JNIEnv* env, jobject self, Array values, DataType type,
                 void (JNIEnv::*get_region)(Array, jsize, jsize, T*)) {
  return Guard(env, [&](const Jvm& jvm) {
    Require(values != nullptr, "the values are null");
    compat::HeldTensor& tensor = TensorOf(jvm, self);
    const jsize count = jvm->GetArrayLength(values);
    const bool is_open = std::ranges::any_of(tensor.shape, [](int64_t dim) { return dim < 0; });
    if (is_open || tensor.BytesNeeded(1) != static_cast<size_t>(count)) return false;
    auto* memory = static_cast<T*>(tensor.Reserve(sizeof(T)));
    tensor.dtype = TypeFor(tensor, type);
    if (count > 0) (env->*get_region)(values, 0, count, memory);
    jvm.Check();
    if (tensor.dtype == DataType::kBool) {
      std::transform(memory, memory + count, memory, [](T value) { return value != 0; });
    }
    return true;
  });
}

template <typename Array, typename T>
Array GetData(JNIEnv* env, jobject self, DataType type, Array (JNIEnv::*new_array)(jsize),
              void (JNIEnv::*set_region)(Array, jsize, jsize, const T*)) {
  return Guard(env, [&](const Jvm& jvm) {
    const compat::HeldTensor& tensor = TensorOf(jvm, self);
    const TensorView view = tensor.View();
    tensor.Expect(TypeFor(tensor, type));
    if (view.size() > INT32_MAX) tensor.Refuse("is too large for a Java array");
    const auto count = static_cast<jsize>(view.size());
    Array array = jvm.Checked((env->*new_array)(count));
    if (count > 0) (env->*set_region)(array, 0, count, reinterpret_cast<T*>(tensor.memory.data()));
    return jvm.Checked(array);
  });
}

}  // namespace

#define PREDICTOR(name) JNICALL Java_com_baidu_paddle_lite_PaddlePredictor_##name
#define TENSOR(name) JNICALL Java_com_baidu_paddle_lite_Tensor_##name

extern "C" {

JNIEXPORT jlong PREDICTOR(newCppPaddlePredictor__Lcom_baidu_paddle_lite_MobileConfig_2)(
    JNIEnv* env, jobject, jobject config) {
  return NewPredictor(env, config, ToMobileConfig);
}

JNIEXPORT jlong PREDICTOR(newCppPaddlePredictor__Lcom_baidu_paddle_lite_CxxConfig_2)(
    JNIEnv* env, jobject, jobject config) {
  return NewPredictor(env, config, ToCxxConfig);
}

JNIEXPORT jboolean PREDICTOR(deleteCppPaddlePredictor)(JNIEnv*, jobject, jlong handle) {
  return Delete<Predictor>(handle);
}

JNIEXPORT jlong PREDICTOR(getInputCppTensorPointer)(JNIEnv* env, jobject self, jint index) {
  return WithPredictor(env, self, [&](const Jvm&, lite::PaddlePredictor& predictor) {
    return NewHandle(*predictor.GetInput(index));
  });
}

JNIEXPORT jlong PREDICTOR(getOutputCppTensorPointer)(JNIEnv* env, jobject self, jint index) {
  return WithPredictor(env, self, [&](const Jvm&, lite::PaddlePredictor& predictor) {
    return NewHandle(*predictor.GetOutput(index));
  });
}

JNIEXPORT jlong PREDICTOR(getCppTensorPointerByName)(JNIEnv* env, jobject self, jstring name) {
  return WithPredictor(env, self, [&](const Jvm& jvm, lite::PaddlePredictor& predictor) {
    return NewHandle(*predictor.GetTensor(jvm.ToUtf8(name)));
  });
}

JNIEXPORT jboolean PREDICTOR(run)(JNIEnv* env, jobject self) {
  return WithPredictor(env, self, [](const Jvm&, lite::PaddlePredictor& predictor) {
    predictor.Run();
    return true;
  });
}

JNIEXPORT jstring PREDICTOR(getVersion)(JNIEnv* env, jobject self) {
  return Guard(env, [&](const Jvm& jvm) {
    const lite::PaddlePredictor* predictor = PredictorOf(jvm, self);
    return jvm.FromUtf8(predictor != nullptr ? predictor->GetVersion() : "");
  });
}

JNIEXPORT jboolean PREDICTOR(saveOptimizedModel)(JNIEnv* env, jobject self, jstring folder) {
  return WithPredictor(env, self, [&](const Jvm& jvm, lite::PaddlePredictor& predictor) {
    predictor.SaveOptimizedModel(jvm.ToUtf8(folder));
    return true;
  });
}

JNIEXPORT jboolean TENSOR(deleteCppTensor)(JNIEnv*, jobject, jlong handle) {
  return Delete<lite::Tensor>(handle);
}

JNIEXPORT jboolean TENSOR(nativeResize)(JNIEnv* env, jobject self, jlongArray shape) {
  return Guard(env, [&](const Jvm& jvm) {
    Require(shape != nullptr, "the shape is null");
    std::vector<jlong> dims(jvm->GetArrayLength(shape));
    jvm->GetLongArrayRegion(shape, 0, static_cast<jsize>(dims.size()), dims.data());
    jvm.Check();
    TensorOf(jvm, self).shape.assign(dims.begin(), dims.end());
    return true;
  });
}

JNIEXPORT jlongArray TENSOR(shape)(JNIEnv* env, jobject self) {
  return Guard(env, [&](const Jvm& jvm) {
    const std::vector<int64_t>& shape = TensorOf(jvm, self).shape;
    const std::vector<jlong> dims(shape.begin(), shape.end());
    const auto rank = static_cast<jsize>(dims.size());
    jlongArray array = jvm.Checked(jvm->NewLongArray(rank));
    jvm->SetLongArrayRegion(array, 0, rank, dims.data());
    return jvm.Checked(array);
  });
}

JNIEXPORT jboolean TENSOR(nativeSetData___3F)(JNIEnv* env, jobject self, jfloatArray values) {
  return SetData(env, self, values, DataType::kFloat32, &JNIEnv::GetFloatArrayRegion);
}
JNIEXPORT jboolean TENSOR(nativeSetData___3B)(JNIEnv* env, jobject self, jbyteArray values) {
  return SetData(env, self, values, DataType::kInt8, &JNIEnv::GetByteArrayRegion);
}
JNIEXPORT jboolean TENSOR(nativeSetData___3I)(JNIEnv* env, jobject self, jintArray values) {
  return SetData(env, self, values, DataType::kInt32, &JNIEnv::GetIntArrayRegion);
}
JNIEXPORT jboolean TENSOR(nativeSetData___3J)(JNIEnv* env, jobject self, jlongArray values) {
  return SetData(env, self, values, DataType::kInt64, &JNIEnv::GetLongArrayRegion);
}

JNIEXPORT jfloatArray TENSOR(getFloatData)(JNIEnv* env, jobject self) {
  return GetData(env, self, DataType::kFloat32, &JNIEnv::NewFloatArray,
                 &JNIEnv::SetFloatArrayRegion);
}
JNIEXPORT jbyteArray TENSOR(getByteData)(JNIEnv* env, jobject self) {
  return GetData(env, self, DataType::kInt8, &JNIEnv::NewByteArray, &JNIEnv::SetByteArrayRegion);
}
JNIEXPORT jintArray TENSOR(getIntData)(JNIEnv* env, jobject self) {
  return GetData(env, self, DataType::kInt32, &JNIEnv::NewIntArray, &JNIEnv::SetIntArrayRegion);
}
JNIEXPORT jlongArray TENSOR(getLongData)(JNIEnv* env, jobject self) {
  return GetData(env, self, DataType::kInt64, &JNIEnv::NewLongArray, &JNIEnv::SetLongArrayRegion);
}

}  // extern "C"
}  // namespace oarlock::java

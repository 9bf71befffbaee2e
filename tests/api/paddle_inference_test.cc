// Paddle Inference's C++ API, and the C API on top of it.
#include <fmt/core.h>

#include <cstdlib>
#include <thread>

#include "lite/api/compat/paddle_inference/config_access.h"
#include "oarlock/paddle_inference/paddle_inference_api.h"
#include "oarlock/paddle_inference_c/pd_inference_api.h"
#include "tests/support/allocations.h"
#include "tests/support/catch.h"
#include "tests/support/networks.h"

namespace oarlock::testing {
namespace {

namespace infer = paddle_infer;
using infer::Config;
using infer::CreatePredictor;
using infer::PlaceType;
using infer::PrecisionType;
using Dims = std::vector<int>;
using Floats = std::vector<float>;
using Lod = std::vector<std::vector<size_t>>;
using Names = std::vector<std::string>;

const Floats kOnes = {1, 1};
const Floats kTinyOfOnes = {12, 15, 18};

const char* Characters(const Blob& bytes) { return reinterpret_cast<const char*>(bytes.data()); }

Config ConfigFor(const build::Program& program) {
  const Sample sample = Encode(program, ModelFormat::kPb);
  Config config;
  config.SetModelBuffer(Characters(sample.program), sample.program.size(),
                        Characters(sample.weights), sample.weights.size());
  return config;
}

// y is x, transposed.
build::Program TransposeProgram(DataType dtype) {
  build::Program program;
  program.AddInput("x", dtype, {-1, 2});
  program.blocks[0].vars.push_back({"y", dtype, {2, -1}});
  program.AddOp({"transpose2", {{"X", {"x"}}}, {{"Out", {"y"}}}, {{"axis", Dims{1, 0}}}});
  program.AddOutput("y");
  return program;
}

Floats RunTiny(infer::Predictor& predictor, const Floats& x = kOnes) {
  const auto input = predictor.GetInputHandle("x");
  input->Reshape({1, 2});
  input->CopyFromCpu(x.data());
  predictor.Run();
  Floats y(3);
  predictor.GetOutputHandle("y")->CopyToCpu(y.data());
  return y;
}

TEST_CASE("Paddle Inference: each way to name a model works") {
  const Folder folder;
  const Sample pb = TinySample(ModelFormat::kPb);
  const Sample json = TinySample(ModelFormat::kPir);
  const std::string program = folder.Write("模型/tiny.pdmodel", pb.program);
  const std::string weights = folder.Write("模型/tiny.pdiparams", pb.weights);
  folder.Write("new/tiny.json", json.program);
  folder.Write("new/tiny.pdiparams", json.weights);

  std::vector<Config> configs = {Config(program, weights), Config(folder.Path("模型")),
                                 Config(folder.Path("模型"), "tiny"),
                                 Config(folder.Path("new"), "tiny"), ConfigFor(TinyProgram())};
  configs.push_back(ConfigFor(SequenceProgram()));
  configs.back().SetModel(program, weights);
  for (const Config& config : configs) {
    const auto predictor = CreatePredictor(config);
    const auto input = predictor->GetInputHandle(predictor->GetInputNames().at(0));
    input->Reshape({1, 2});
    input->CopyFromCpu(kOnes.data());
    predictor->Run();
    Floats y(3);
    predictor->GetOutputHandle(predictor->GetOutputNames().at(0))->CopyToCpu(y.data());
    CHECK(y == kTinyOfOnes);
  }
  CHECK_ERROR(CreatePredictor(Config()), kInvalidInput, "names no model");
  CHECK_ERROR(CreatePredictor(Config(folder.Path("absent"), weights)), kIo, "absent");
}

TEST_CASE("Paddle Inference: settings for Paddle's own machinery leave the results alone") {
  Config config = ConfigFor(TinyProgram());
  config.EnableUseGpu(500, 99, PrecisionType::kHalf);
  config.EnableTensorRtEngine(1 << 20, 1, 3, PrecisionType::kInt8, false, false);
  config.SetTRTDynamicShapeInfo({{"x", {1, 2}}}, {{"x", {9, 2}}}, {{"x", {1, 2}}});
  config.EnableXpu();
  config.EnableONNXRuntime();
  config.SwitchIrOptim(false);
  config.SetCpuMathLibraryNumThreads(GENERATE(-1, 0, 4000));
  config.pass_builder()->AppendPass("a");
  config.pass_builder()->InsertPass(7, "b");
  config.pass_builder()->DeletePass("a");
  CHECK(config.pass_builder()->AllPasses() == Names{"b"});
  CHECK_FALSE(config.use_gpu());
  CHECK_FALSE(config.ir_optim());
  CHECK(config.use_onnxruntime());
  CHECK(config.Summary().find("precision         float32\n") != std::string::npos);
  CHECK(RunTiny(*CreatePredictor(config)) == kTinyOfOnes);
}

TEST_CASE("Paddle Inference: a config chooses the device, the precision and the cache") {
  const Device software{.is_usable = true, .is_software = true};
  const std::vector<Device> gpus = {
      software, {.is_usable = true}, {.is_usable = true, .is_default = true}};
  Config config;
  int looks = 0;
  const auto choice = [&](const std::vector<Device>& devices) {
    const SessionOptions options = paddle::ConfigAccess::OptionsOf(config, [&] {
      ++looks;
      return devices;
    });
    std::string text;
    for (const DelegateParams::Entry& entry : options.delegates.entries()) {
      std::visit([&](const auto& value) { text += fmt::format("{}={} ", entry.name, value); },
                 entry.value);
    }
    return text;
  };
  CHECK(choice(gpus) == "precision=float32 ");
  config.EnableMkldnnBfloat16();
  CHECK(choice(gpus) == "precision=bfloat16 ");
  config.SetBfloat16Op({"conv2d"});
  CHECK(choice(gpus) == "precision=float32 ");
  config.SetBfloat16Op({});
  config.DisableMKLDNN();
  CHECK(choice(gpus) == "precision=float32 ");
  CHECK(looks == 0);

  config.EnableUseGpu(100, 0, PrecisionType::kHalf);
  CHECK(choice(gpus) == "use_vulkan=true vulkan_device=2 precision=float16 ");
  CHECK(choice({software}) == "precision=float32 ");
  config.EnableUseGpu(100, 1);
  CHECK(choice(gpus) == "use_vulkan=true vulkan_device=1 precision=float32 ");
  config.EnableTensorRtEngine(0, 1, 3, PrecisionType::kHalf);
  CHECK(choice(gpus) == "use_vulkan=true vulkan_device=1 precision=float16 ");
  config.Exp_DisableMixedPrecisionOps({"softmax"});
  CHECK(choice(gpus) == "use_vulkan=true vulkan_device=1 precision=float32 ");
  config.EnableUseGpu(100, GENERATE(-1, 2));
  config.SetOptimCacheDir("c");
  CHECK(choice(gpus) == "precision=float32 cache_dir=c ");
}

template <typename T>
void CheckTransposes(infer::DataType type) {
  const auto predictor = CreatePredictor(ConfigFor(TransposeProgram(kDataTypeOf<T>)));
  CHECK(predictor->GetInputTypes().at("x") == type);
  CHECK(infer::GetNumBytesOfDataType(type) == sizeof(T));
  const std::array x = {T(0), T(1), T(0), T(7)};
  const auto input = predictor->GetInputHandle("x");
  input->Reshape({2, 2});
  input->CopyFromCpu(x.data());
  predictor->Run();
  std::array<T, 4> y{};
  predictor->GetOutputHandle("y")->CopyToCpu(y.data());
  CHECK(predictor->GetOutputHandle("y")->type() == type);
  CHECK(bool{y[1] == x[2] && y[2] == x[1] && y[3] == x[3]});
}

TEST_CASE("Paddle Inference: every type goes in and comes out") {
  CheckTransposes<bool>(infer::BOOL);
  CheckTransposes<int8_t>(infer::INT8);
  CheckTransposes<uint8_t>(infer::UINT8);
  CheckTransposes<int32_t>(infer::INT32);
  CheckTransposes<int64_t>(infer::INT64);
  CheckTransposes<Float16>(infer::FLOAT16);
  CheckTransposes<BFloat16>(infer::BFLOAT16);
  CheckTransposes<float>(infer::FLOAT32);
  CheckTransposes<double>(infer::FLOAT64);
}

TEST_CASE("Paddle Inference: integers of either width serve, if their values fit") {
  const auto wide = CreatePredictor(ConfigFor(TransposeProgram(DataType::kInt64)));
  const std::vector<int32_t> small = {-5, 6};
  wide->GetInputHandle("x")->ShareExternalData(small.data(), {1, 2}, PlaceType::kCPU);
  wide->Run();
  CHECK(wide->GetOutputHandle("y")->data<int64_t>(nullptr, nullptr)[0] == -5);

  const auto narrow = CreatePredictor(ConfigFor(TransposeProgram(DataType::kInt32)));
  std::vector<int64_t> large = {-5, 6};
  narrow->GetInputHandle("x")->ShareExternalData(large.data(), {1, 2}, PlaceType::kCPU);
  narrow->Run();
  CHECK(narrow->GetOutputHandle("y")->data<int32_t>(nullptr, nullptr)[1] == 6);
  large[1] = int64_t{1} << 31;
  CHECK_ERROR(narrow->Run(), kInvalidInput, "int32 cannot");
}

TEST_CASE("Paddle Inference: handles and pointers outlast runs, shrinking and the predictor") {
  auto predictor = CreatePredictor(ConfigFor(TinyProgram()));
  CHECK(predictor->GetInputTensorShape().at("x") == std::vector<int64_t>{-1, 2});
  const auto input = predictor->GetInputHandle("x");
  const auto output = predictor->GetOutputHandle("y");
  input->Reshape({1, 2});
  auto* x = input->mutable_data<float>(PlaceType::kCPU);
  x[0] = 1;
  x[1] = 0;
  CHECK(predictor->Run());
  PlaceType place = PlaceType::kUNK;
  int size = 0;
  const float* y = output->data<float>(&place, &size);
  CHECK(place == PlaceType::kCPU);
  CHECK(size == 3);
  predictor->ClearIntermediateTensor();
  predictor->TryShrinkMemory();
  CHECK(y[2] == 12);
  x[1] = 1;
  predictor->Run();

  const int64_t before = AllocationCount();
  predictor->Run();
  CHECK(AllocationCount() - before == 0);

  predictor.reset();
  CHECK(output->shape() == Dims{1, 3});
  CHECK(y[2] == 18);
}

TEST_CASE("Paddle Inference: shared memory is read or written at each run, and never outgrown") {
  const auto predictor = CreatePredictor(ConfigFor(TinyProgram()));
  const auto input = predictor->GetInputHandle("x");
  Floats x = {0, 0, 0, 0};
  Floats y(3);
  input->ShareExternalData(x.data(), {1, 2}, PlaceType::kCPU);
  predictor->GetOutputHandle("y")->ShareExternalData(y.data(), {1, 3}, PlaceType::kCPU);
  x[1] = 1;
  predictor->Run();
  CHECK(y == Floats{11, 13, 15});
  input->Reshape({2, 2});
  CHECK_ERROR(predictor->Run(), kInvalidInput, "'x' needs 16 bytes for its shape but has 8");
  input->ShareExternalData(x.data(), {2, 2}, PlaceType::kCPU);
  CHECK_ERROR(predictor->Run(), kInvalidInput, "'y' needs 24 bytes for its shape but has 12");
  CHECK(RunTiny(*predictor) == kTinyOfOnes);
  CHECK(x == Floats{0, 1, 0, 0});
}

TEST_CASE("Paddle Inference: clones and pools run side by side") {
  infer::services::PredictorPool pool(ConfigFor(TinyProgram()), 2);
  const auto clone = CreatePredictor(ConfigFor(TinyProgram()))->Clone();
  Floats other;
  std::thread thread([&] { other = RunTiny(*pool.Retrieve(1), {1, 0}); });
  const Floats own = RunTiny(*pool.Retrieve(0));
  thread.join();
  CHECK(own == kTinyOfOnes);
  CHECK(other == Floats{8, 10, 12});
  CHECK(RunTiny(*clone) == kTinyOfOnes);
  CHECK_ERROR(clone->Clone()->Run(), kInvalidInput, "'x' has no data");
  CHECK_ERROR(pool.Retrieve(2), kInvalidInput, "no predictor 2");
  CHECK_ERROR(infer::services::PredictorPool(Config(), 0), kInvalidInput, "at least one");
}

TEST_CASE("Paddle Inference: mistakes throw, leave no stale result, and spare the predictor") {
  const auto predictor = CreatePredictor(ConfigFor(TinyProgram()));
  const auto input = predictor->GetInputHandle("x");
  const auto output = predictor->GetOutputHandle("y");
  std::vector<int32_t> integers(3);
  Floats y(3);
  CHECK_ERROR(predictor->GetInputHandle("y"), kInvalidInput, "it has: 'x'");
  CHECK_ERROR(output->CopyToCpu(y.data()), kInvalidInput, "'y' has no data");
  RunTiny(*predictor);
  CHECK_ERROR(output->CopyToCpu(integers.data()), kInvalidInput, "holds float32, not int32");
  CHECK_ERROR(output->CopyToCpu<float>(nullptr), kInvalidInput, "null pointer");
  CHECK_ERROR(input->mutable_data<float>(PlaceType::kGPU), kUnsupported, "CPU's memory");
  CHECK_ERROR(predictor->Run(), kInvalidInput, "'x' has no data");
  CHECK_ERROR(output->CopyToCpu(y.data()), kInvalidInput, "'y' has no data");
  CHECK_ERROR(input->ShareExternalData(y.data(), {1, 2}, PlaceType::kGPU), kUnsupported, "CPU's");
  CHECK_ERROR(input->CopyFromCpu<float>(nullptr), kInvalidInput, "null pointer");
  input->CopyFromCpu(integers.data());
  CHECK_ERROR(predictor->Run(), kInvalidInput, "must be float32, not int32");
  input->Reshape({-1, 2});
  CHECK_ERROR(input->CopyFromCpu(y.data()), kInvalidInput, "negative dimension");
  input->Reshape({INT32_MAX, INT32_MAX, 2});
  CHECK_ERROR(input->CopyFromCpu(y.data()), kInvalidInput, "too many elements");
  CHECK_ERROR(input->SetLoD({{0, 1}, {0, 1}}), kUnsupported, "2 levels");
  CHECK_ERROR(RunTiny(*predictor), kUnsupported, "2 levels");
  input->SetLoD({});
  CHECK(RunTiny(*predictor) == kTinyOfOnes);
}

TEST_CASE("Paddle Inference: the predictor of PaddlePaddle 1 takes tensors, with their LoD") {
  Config config = ConfigFor(SequenceProgram());
  config.SwitchSpecifyInputNames();
  const auto predictor = paddle::CreatePaddlePredictor(config)->Clone();
  Floats words = {1, 2, 3};
  paddle::PaddleTensor given{"words", {3, 1}, {words.data(), 12}, infer::FLOAT32, {{0, 1, 3}}};
  std::vector<paddle::PaddleTensor> outputs;
  REQUIRE(predictor->Run({given}, &outputs));
  REQUIRE(outputs.size() == 2);
  CHECK(outputs[0].lod == Lod{{0, 1, 3}});
  CHECK(outputs[1].shape == Dims{2, 1});
  CHECK(static_cast<const float*>(outputs[1].data.data())[1] == 5);

  predictor->GetInputTensor("words")->copy_from_cpu(Floats{4, 5, 6}.data());
  predictor->ZeroCopyRun();
  predictor->GetOutputTensor("sums")->copy_to_cpu(words.data());
  CHECK(words == Floats{4, 11, 3});

  CHECK_ERROR(predictor->Run({}, &outputs), kInvalidInput, "takes 1 inputs, not 0");
  CHECK_ERROR(given.data.Resize(16), kInvalidInput, "borrows");
  given.shape = {4, 1};
  CHECK_ERROR(predictor->Run({given}, &outputs), kInvalidInput, "was given 12");
  given.name = "other";
  CHECK_ERROR(predictor->Run({given}, &outputs), kInvalidInput, "no input named 'other'");
}

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

Owned<PD_Predictor> CPredictorFor(const build::Program& program) {
  const Sample sample = Encode(program, ModelFormat::kPb);
  const Owned<PD_Config> config(PD_ConfigCreate(), PD_ConfigDestroy);
  PD_ConfigSetModelBuffer(config.get(), Characters(sample.program), sample.program.size(),
                          Characters(sample.weights), sample.weights.size());
  return {PD_PredictorCreate(config.get()), PD_PredictorDestroy};
}

struct CModel {
  CModel(const build::Program& program, const char* input_name, const char* output_name)
      : predictor(CPredictorFor(program)),
        input(PD_PredictorGetInputHandle(predictor.get(), input_name), PD_TensorDestroy),
        output(PD_PredictorGetOutputHandle(predictor.get(), output_name), PD_TensorDestroy) {}
  void Reshape(std::vector<int32_t> shape) const {
    PD_TensorReshape(input.get(), shape.size(), shape.data());
  }
  bool Run() const { return PD_PredictorRun(predictor.get()) == TRUE; }

  Owned<PD_Predictor> predictor;
  Owned<PD_Tensor> input;
  Owned<PD_Tensor> output;
};

TEST_CASE("paddle_inference_c: the layouts and numbers are those that wrappers repeat") {
  STATIC_REQUIRE(sizeof(PD_Bool) == 1);
  STATIC_REQUIRE(sizeof(PD_DataType) == 4);
  STATIC_REQUIRE(offsetof(PD_Cstr, data) == sizeof(size_t));
  STATIC_REQUIRE(offsetof(PD_IOInfo, dtype) == 2 * sizeof(void*));
  STATIC_REQUIRE((PD_DATA_INT32 == 1 && PD_DATA_INT64 == 2 && PD_DATA_INT8 == 4));
  STATIC_REQUIRE((PD_PLACE_CPU == 0 && PD_PRECISION_HALF == 2));
  CHECK(std::string(PD_GetVersion()).starts_with("version: 3.3.1\ncommit: oarlock-"));
}

TEST_CASE("paddle_inference_c: a config reads its settings back") {
  const Owned<PD_Config> owned(PD_ConfigCreate(), PD_ConfigDestroy);
  PD_Config* config = owned.get();
  struct Switch {
    void (*turn_on)(PD_Config*);
    PD_Bool (*is_on)(PD_Config*);
  };
  for (const auto& [turn_on, is_on] :
       std::vector<Switch>{{PD_ConfigEnableMkldnnBfloat16, PD_ConfigOnednnBfloat16Enabled},
                           {PD_ConfigEnableMkldnnInt8, PD_ConfigMkldnnInt8Enabled},
                           {PD_ConfigEnableMkldnnQuantizer, PD_ConfigMkldnnQuantizerEnabled},
                           {PD_ConfigEnableProfile, PD_ConfigProfileEnabled},
                           {PD_ConfigDisableGlogInfo, PD_ConfigGlogInfoDisabled},
                           {PD_ConfigEnableCudnn, PD_ConfigCudnnEnabled},
                           {PD_ConfigEnableGpuMultiStream, PD_ConfigThreadLocalStreamEnabled},
                           {PD_ConfigEnableVarseqlen, PD_ConfigTensorRtOssEnabled},
                           {PD_ConfigEnableONNXRuntime, PD_ConfigONNXRuntimeEnabled}}) {
    CHECK(is_on(config) == FALSE);
    turn_on(config);
    CHECK(is_on(config) == TRUE);
  }
  PD_ConfigSetModel(config, "a", "b");
  CHECK(std::string(PD_ConfigGetProgFile(config)) + PD_ConfigGetParamsFile(config) == "ab");
  PD_ConfigSetCpuMathLibraryNumThreads(config, 0);
  CHECK(PD_ConfigGetCpuMathLibraryNumThreads(config) == 0);
  PD_ConfigEnableUseGpu(config, 500, 99, PD_PRECISION_HALF);
  CHECK(PD_ConfigUseGpu(config) == FALSE);
  CHECK(PD_ConfigMemoryPoolInitSizeMb(config) == 500);
  PD_ConfigCollectShapeRangeInfo(config, "shapes");
  const Owned<void> path(const_cast<char*>(PD_ConfigShapeRangeInfoPath(config)), std::free);
  CHECK(std::string(static_cast<char*>(path.get())) == "shapes");

  const auto summary = [&] {
    const Owned<PD_Cstr> text(PD_ConfigSummary(config), PD_CstrDestroy);
    return std::string(text->data, text->size - 1);
  };
  CHECK(summary().ends_with(" bfloat16\n"));
  const char* op = "conv2d";
  PD_ConfigSetBfloat16Op(config, 1, &op);
  CHECK(summary().ends_with(" float32\n"));
}

template <typename T>
void CheckCTransposes(PD_DataType type, void (*copy_in)(PD_Tensor*, const T*),
                      T* (*write)(PD_Tensor*, PD_PlaceType), void (*copy_out)(PD_Tensor*, T*),
                      T* (*read)(PD_Tensor*, PD_PlaceType*, int32_t*)) {
  const CModel model(TransposeProgram(kDataTypeOf<T>), "x", "y");
  model.Reshape({2, 2});
  copy_in(model.input.get(), std::vector<T>{1, 2, 3, 4}.data());
  write(model.input.get(), PD_PLACE_CPU)[3] = 9;
  REQUIRE(model.Run());
  CHECK(PD_TensorGetDataType(model.output.get()) == type);
  std::vector<T> y(4);
  copy_out(model.output.get(), y.data());
  CHECK(y == std::vector<T>{1, 3, 2, 9});
  PD_PlaceType place = PD_PLACE_UNK;
  int32_t size = 0;
  const T* data = read(model.output.get(), &place, &size);
  CHECK(std::vector<T>(data, data + size) == y);
  CHECK(place == PD_PLACE_CPU);
}

TEST_CASE("paddle_inference_c: every type goes in and comes out") {
  CheckCTransposes(PD_DATA_FLOAT32, PD_TensorCopyFromCpuFloat, PD_TensorMutableDataFloat,
                   PD_TensorCopyToCpuFloat, PD_TensorDataFloat);
  CheckCTransposes(PD_DATA_INT64, PD_TensorCopyFromCpuInt64, PD_TensorMutableDataInt64,
                   PD_TensorCopyToCpuInt64, PD_TensorDataInt64);
  CheckCTransposes(PD_DATA_INT32, PD_TensorCopyFromCpuInt32, PD_TensorMutableDataInt32,
                   PD_TensorCopyToCpuInt32, PD_TensorDataInt32);
  CheckCTransposes(PD_DATA_UINT8, PD_TensorCopyFromCpuUint8, PD_TensorMutableDataUint8,
                   PD_TensorCopyToCpuUint8, PD_TensorDataUint8);
  CheckCTransposes(PD_DATA_INT8, PD_TensorCopyFromCpuInt8, PD_TensorMutableDataInt8,
                   PD_TensorCopyToCpuInt8, PD_TensorDataInt8);
  CHECK(PD_TensorGetDataType(CModel(TransposeProgram(DataType::kBool), "x", "y").input.get()) ==
        PD_DATA_UNK);
}

TEST_CASE("paddle_inference_c: names, shapes and a LoD come out, even after the predictor's end") {
  CModel model(SequenceProgram(), "words", "doubled");
  const Owned<PD_Predictor> clone(PD_PredictorClone(model.predictor.get()), PD_PredictorDestroy);
  std::vector<size_t> offsets = {0, 1, 3};
  PD_OneDimArraySize level{offsets.size(), offsets.data()};
  PD_OneDimArraySize* levels = &level;
  PD_TwoDimArraySize given{1, &levels};
  model.Reshape({3, 1});
  PD_TensorSetLod(model.input.get(), &given);
  PD_TensorCopyFromCpuFloat(model.input.get(), Floats{1, 2, 3}.data());
  REQUIRE(model.Run());
  const Owned<PD_TwoDimArraySize> lod(PD_TensorGetLod(model.output.get()),
                                      PD_TwoDimArraySizeDestroy);
  REQUIRE(lod->size == 1);
  CHECK(std::vector(lod->data[0]->data, lod->data[0]->data + lod->data[0]->size) == offsets);

  levels = nullptr;
  PD_TensorSetLod(model.input.get(), &given);
  CHECK_FALSE(model.Run());
  levels = &level;
  PD_TensorSetLod(model.input.get(), &given);
  REQUIRE(model.Run());

  model.predictor.reset();
  const Owned<PD_OneDimArrayInt32> shape(PD_TensorGetShape(model.output.get()),
                                         PD_OneDimArrayInt32Destroy);
  CHECK(Dims(shape->data, shape->data + shape->size) == Dims{3, 1});
  CHECK(PD_TensorGetName(model.output.get()) == std::string("doubled"));

  CHECK(PD_PredictorGetInputNum(clone.get()) == 1);
  CHECK(PD_PredictorGetOutputNum(clone.get()) == 2);
  const Owned<PD_OneDimArrayCstr> names(PD_PredictorGetOutputNames(clone.get()),
                                        PD_OneDimArrayCstrDestroy);
  CHECK(Names(names->data, names->data + names->size) == Names{"doubled", "sums"});
  const Owned<PD_IOInfos> infos(PD_PredictorGetInputInfos(clone.get()), PD_IOInfosDestroy);
  REQUIRE(infos->size == 1);
  const PD_IOInfo& info = *infos->io_info[0];
  CHECK(std::string(info.name->data, info.name->size) == std::string("words\0", 6));
  CHECK(std::vector(info.shape->data, info.shape->data + info.shape->size) ==
        std::vector<int64_t>{-1, 1});
  CHECK(info.dtype == PD_DATA_FLOAT32);
}

TEST_CASE("paddle_inference_c: a failure is a null or a FALSE, and leaves no stale result") {
  const Owned<PD_Config> config(PD_ConfigCreate(), PD_ConfigDestroy);
  CHECK(PD_PredictorCreate(nullptr) == nullptr);
  PD_ConfigSetModel(config.get(), nullptr, nullptr);
  CHECK(PD_PredictorCreate(config.get()) == nullptr);
  PD_ConfigSetModelBuffer(config.get(), "no model", 8, nullptr, 0);
  CHECK(PD_PredictorCreate(config.get()) == nullptr);
  CHECK(PD_PredictorRun(nullptr) == FALSE);
  CHECK(PD_TensorGetShape(nullptr) == nullptr);
  CHECK(PD_TensorGetDataType(nullptr) == PD_DATA_UNK);

  const CModel model(TinyProgram(), "x", "y");
  CHECK(PD_PredictorGetInputHandle(model.predictor.get(), "y") == nullptr);
  CHECK(PD_PredictorGetOutputHandle(model.predictor.get(), nullptr) == nullptr);
  model.Reshape({1, 2});
  PD_TensorCopyFromCpuFloat(model.input.get(), kOnes.data());
  REQUIRE(model.Run());
  int32_t size = 7;
  CHECK(PD_TensorDataInt32(model.output.get(), nullptr, &size) == nullptr);
  CHECK(size == 0);

  SECTION("no data") { PD_TensorCopyFromCpuFloat(model.input.get(), nullptr); }
  SECTION("no shape") { PD_TensorReshape(model.input.get(), 2, nullptr); }
  SECTION("a GPU") { CHECK(PD_TensorMutableDataFloat(model.input.get(), PD_PLACE_GPU) == nullptr); }
  CHECK_FALSE(model.Run());
  CHECK(PD_TensorDataFloat(model.output.get(), nullptr, nullptr) == nullptr);
}

TEST_CASE("paddle_inference_c: all that is returned is freed, whichever allocation fails") {
  const CModel model(SequenceProgram(), "words", "sums");
  std::vector<size_t> offsets = {0, 1};
  PD_OneDimArraySize level{offsets.size(), offsets.data()};
  PD_OneDimArraySize* levels = &level;
  PD_TwoDimArraySize lod{1, &levels};
  PD_TensorSetLod(model.input.get(), &lod);
  PD_Predictor* predictor = model.predictor.get();
  const auto use_everything = [&] {
    PD_Config* config = PD_ConfigCreate();
    PD_ConfigAppendPass(config, "a pass whose name does not fit a short string");
    PD_OneDimArrayCstrDestroy(PD_ConfigAllPasses(config));
    PD_CstrDestroy(PD_ConfigSummary(config));
    PD_ConfigDestroy(config);
    PD_PredictorDestroy(PD_PredictorClone(predictor));
    PD_OneDimArrayCstrDestroy(PD_PredictorGetOutputNames(predictor));
    PD_IOInfosDestroy(PD_PredictorGetOutputInfos(predictor));
    PD_Tensor* tensor = PD_PredictorGetInputHandle(predictor, "words");
    PD_OneDimArrayInt32Destroy(PD_TensorGetShape(tensor));
    PD_TwoDimArraySizeDestroy(PD_TensorGetLod(tensor));
    PD_TensorDestroy(tensor);
  };
  PD_PredictorRun(nullptr);  // The log is made on its first use.
  use_everything();
  const int64_t before = LiveAllocations();
  const int64_t escaped = FailEachAllocation(use_everything, [] {});
  const int64_t leaked = LiveAllocations() - before;
  CHECK(escaped == 0);
  CHECK(leaked == 0);
}

}  // namespace
}  // namespace oarlock::testing

#include <algorithm>

#include "lite/api/compat/paddle_lite/placement.h"
#include "paddle_api.h"
#include "paddle_use_kernels.h"
#include "paddle_use_ops.h"
#include "paddle_use_passes.h"
#include "tests/support/catch.h"
#include "tests/support/networks.h"

USE_LITE_OP(matmul);
USE_LITE_KERNEL(matmul, kARM, kFloat, kNCHW, def);
USE_MIR_PASS(lite_fc_fuse_pass);

namespace oarlock::testing {
namespace {

using paddle::lite_api::CreatePaddlePredictor;
using paddle::lite_api::CxxConfig;
using paddle::lite_api::CxxModelBuffer;
using paddle::lite_api::LiteModelType;
using paddle::lite_api::lod_t;
using paddle::lite_api::MobileConfig;
using paddle::lite_api::PaddlePredictor;
using paddle::lite_api::Place;
using paddle::lite_api::shape_t;
using Floats = std::vector<float>;
using Names = std::vector<std::string>;

std::string TextOf(const Blob& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::shared_ptr<PaddlePredictor> PredictorFor(const build::Program& program) {
  MobileConfig config;
  config.set_model_from_buffer(TextOf(WriteNb(program)));
  return CreatePaddlePredictor<MobileConfig>(config);
}

Floats RunTiny(PaddlePredictor& predictor) {
  const auto input = predictor.GetInputByName("x");
  input->Resize({1, 2});
  input->CopyFromCpu<float, TARGET(kHost)>(Floats{1, 1}.data());
  predictor.Run();
  Floats y(3);
  predictor.GetOutput(0)->CopyToCpu(y.data());
  return y;
}

TEST_CASE("Paddle-Lite: each way to name a model works") {
  const Folder folder;
  const Sample pb = TinySample(ModelFormat::kPb);
  const Sample old = TinySample(ModelFormat::kNb0Dir);
  const std::string nb = TextOf(TinySample(ModelFormat::kNb2).program);

  std::vector<MobileConfig> mobile(4);
  mobile[0].set_model_from_buffer("replaced by the file");
  mobile[0].set_model_from_file(folder.Write("tiny.nb", ToBlob(nb)));
  mobile[0].set_power_mode(paddle::lite_api::LITE_POWER_HIGH);
  mobile[0].set_threads(4000);
  mobile[1].set_model_from_buffer(nb.data(), nb.size());
  mobile[1].set_threads(0);
  folder.Write("old/__model__.nb", old.program);
  folder.Write("old/param.nb", old.weights);
  mobile[2].set_model_dir(folder.Path("old"));
  mobile[3].set_model_buffer(TextOf(old.program).data(), old.program.size(),
                             TextOf(old.weights).data(), old.weights.size());
  for (const MobileConfig& config : mobile) {
    CHECK(RunTiny(*CreatePaddlePredictor(config)) == Floats{12, 15, 18});
  }

  CxxConfig cxx;
  cxx.set_model_file(folder.Write("a/graph", pb.program));
  cxx.set_param_file(folder.Write("b/numbers", pb.weights));
  cxx.set_valid_places({Place{TARGET(kOpenCL), PRECISION(kFP16), DATALAYOUT(kImageDefault)},
                        Place{TARGET(kARM), PRECISION(kFloat)}});
  CHECK(RunTiny(*CreatePaddlePredictor(cxx)) == Floats{12, 15, 18});
  CHECK_ERROR(CreatePaddlePredictor(CxxConfig()), kInvalidInput, "names no model");
}

TEST_CASE("Paddle-Lite: a model can lie in a shared buffer, among settings for other devices") {
  const Sample pb = TinySample(ModelFormat::kPb);
  CxxConfig config;
  config.set_model_buffer(std::make_shared<CxxModelBuffer>(TextOf(pb.program), TextOf(pb.weights)));
  config.set_valid_places({Place{TARGET(kNNAdapter), PRECISION(kInt8)}});
  config.set_nnadapter_device_names({"huawei_kirin_npu"});
  config.set_nnadapter_dynamic_shape_info({{"x", {{1, 2}, {4, 2}}}});
  config.set_passes_internal({"lite_fc_fuse_pass"});
  config.set_device_id(3);
  CHECK_FALSE(config.check_nnadapter_device_name("huawei_kirin_npu"));
  CHECK(RunTiny(*CreatePaddlePredictor(config)) == Floats{12, 15, 18});
  config.set_model_buffer(nullptr);
  CHECK_ERROR(CreatePaddlePredictor(config), kInvalidInput, "names no model");
}

TEST_CASE("Paddle-Lite: a saved model is for the config's processor, and runs") {
  const Folder folder;
  const Sample pb = TinySample(ModelFormat::kPb);
  const auto [target, other] =
      GENERATE(std::pair(TARGET(kARM), TARGET(kX86)), std::pair(TARGET(kX86), TARGET(kARM)));
  CxxConfig config;
  config.set_model_file(folder.Write("model", pb.program));
  config.set_param_file(folder.Write("params", pb.weights));
  config.set_valid_places({TARGET(kHost), target, other});
  const auto predictor = CreatePaddlePredictor(config)->Clone();

  folder.Write("saved.nb", ToBlob("an older file"));
  predictor->SaveOptimizedModel(folder.Path("saved"), LiteModelType::kNaiveBuffer);
  const Model nb = Model::Load(folder.Path("saved.nb"));
  CHECK(nb.format() == ModelFormat::kNb2);
  const std::vector<Place> places = paddle::lite_api::KernelPlaces(nb);
  CHECK(std::ranges::count(places, target, &Place::target) > 0);
  CHECK(std::ranges::count(places, other, &Place::target) == 0);
  MobileConfig mobile;
  mobile.set_model_from_file(folder.Path("saved.nb"));
  CHECK(RunTiny(*CreatePaddlePredictor(mobile)) == Floats{12, 15, 18});

  predictor->SaveOptimizedModel(folder.Path("new/folder"));
  config.set_model_file(folder.Path("new/folder/model"));
  config.set_param_file(folder.Path("new/folder/params"));
  CHECK(RunTiny(*CreatePaddlePredictor(config)) == Floats{12, 15, 18});

  CHECK_ERROR(predictor->SaveOptimizedModel(folder.Path("a"), LiteModelType::UNK), kInvalidInput,
              "kProtobuf or");
  CHECK_ERROR(predictor->SaveOptimizedModel(folder.Path("saved.nb/a")), kIo, "cannot make");
  predictor->SaveOptimizedModel(folder.Path());  // Over its own files.
  CHECK(RunTiny(*predictor) == Floats{12, 15, 18});
}

TEST_CASE("Paddle-Lite: handles and pointers can be kept from run to run") {
  const auto predictor = PredictorFor(TinyProgram());
  const auto input = predictor->GetInput(0);
  const auto output = predictor->GetOutput(0);
  CHECK(input->shape() == shape_t{-1, 2});
  CHECK_FALSE(output->IsInitialized());
  CHECK(output->data<float>() == nullptr);
  input->Resize({1, 2});
  auto* x = input->mutable_data<float>();
  x[0] = 1;
  x[1] = 0;
  predictor->Run();
  const auto* y = output->data<float>();
  CHECK(output->shape() == shape_t{1, 3});
  CHECK(output->precision() == PRECISION(kFloat));
  CHECK(y[2] == 12);
  CHECK(reinterpret_cast<uintptr_t>(x) % 64 == 0);
  CHECK(reinterpret_cast<uintptr_t>(y) % 64 == 0);

  x[1] = 1;
  CHECK(predictor->TryShrinkMemory());
  predictor->Run();
  CHECK(y[2] == 18);
  CHECK(output->mutable_data<float>() == y);
  CHECK(output->data<void>() == y);
}

TEST_CASE("Paddle-Lite: shared memory is read at each run and never outgrown") {
  const auto predictor = PredictorFor(TinyProgram());
  const auto input = predictor->GetInput(0);
  Floats x = {0, 0};
  input->Resize({1, 2});
  input->ShareExternalMemory(x.data(), 8, TARGET(kHost));
  input->SetPrecision(PRECISION(kFloat));
  x[1] = 1;
  predictor->Run();
  CHECK(predictor->GetOutputByName("y")->data<float>()[0] == 11);
  CHECK(input->mutable_data<float>() == x.data());
  input->Resize({2, 2});
  CHECK_ERROR(predictor->Run(), kInvalidInput, "needs 16 bytes for its shape but has 8 of shared");
  CHECK_ERROR(input->mutable_data<float>(), kInvalidInput, "needs 16 bytes");
}

TEST_CASE("Paddle-Lite: a LoD goes in and comes out") {
  const auto predictor = PredictorFor(SequenceProgram());
  const auto words = predictor->GetInput(0);
  CHECK(words->lod().empty());
  words->Resize({3, 1});
  words->SetLoD({{0, 1, 3}});
  words->CopyFromCpu(Floats{1, 2, 3}.data());
  predictor->Run();
  CHECK(predictor->GetOutput(0)->lod() == lod_t{{0, 1, 3}});
  CHECK(predictor->GetTensor("sums")->data<float>()[1] == 5);
  CHECK_ERROR(words->SetLoD({{0, 2}, {0, 1, 3}}), kUnsupported, "2 levels");
}

TEST_CASE("Paddle-Lite: a predictor describes and clones itself") {
  const auto predictor = PredictorFor(TinyProgram());
  CHECK(predictor->GetInputNames() == Names{"x"});
  CHECK(predictor->GetOutputNames() == Names{"y"});
  CHECK(predictor->GetParamNames() == Names{"b", "w"});
  CHECK(predictor->GetTensor("w")->data<float>()[5] == 6);
  CHECK(predictor->GetVersion() == std::string("Oarlock ") + Version());
  CHECK(RunTiny(*predictor->Clone()) == Floats{12, 15, 18});
  CHECK_FALSE(predictor->GetInput(0)->IsInitialized());
  CHECK(PrecisionToStr(PRECISION(kInt64)) == "int64_t");
  CHECK(PrecisionTypeLength(PRECISION(kFP16)) == 2);
  CHECK(TargetToStr(TARGET(kARM)) == "arm");
}

TEST_CASE("Paddle-Lite: mistakes throw, and the predictor still works") {
  const auto predictor = PredictorFor(TinyProgram());
  const auto input = predictor->GetInput(0);
  CHECK_ERROR(predictor->GetInput(-1), kInvalidInput, "no input at index -1");
  CHECK_ERROR(predictor->GetOutput(1), kInvalidInput, "no output at index 1");
  CHECK_ERROR(predictor->GetInputByName("image"), kInvalidInput, "it has: 'x'");
  CHECK_ERROR(predictor->GetTensor("t"), kInvalidInput, "named 't'");
  CHECK_ERROR(predictor->Run(), kInvalidInput, "'x' has no data");
  CHECK_ERROR(input->mutable_data<float>(), kInvalidInput, "negative dimension -1");
  input->Resize({1, 2});
  input->mutable_data<int32_t>();
  CHECK_ERROR(input->data<float>(), kInvalidInput, "holds int32, not float32");
  CHECK_ERROR(predictor->Run(), kInvalidInput, "must be float32, not int32");
  input->Resize({5, 2});
  CHECK_ERROR(predictor->Run(), kInvalidInput, "call mutable_data after Resize");
  CHECK(RunTiny(*predictor) == Floats{12, 15, 18});
}

}  // namespace
}  // namespace oarlock::testing

#include <algorithm>
#include <cmath>
#include <limits>

#include "lite/api/session_access.h"
#include "lite/delegates/plan_report.h"
#include "lite/delegates/simd/arithmetic.h"
#include "oarlock/session.h"
#include "paddle_api.h"
#include "tests/support/catch.h"
#include "tests/support/networks.h"

namespace oarlock::testing {
namespace {

// Multiplies rows of 64 values by a matrix with `weight` on its diagonal.
build::Program DiagonalProgram(float weight) {
  std::vector<float> matrix(64 * 64);
  for (size_t i = 0; i < 64; ++i) matrix[i * 65] = weight;
  build::Program program;
  program.AddInput("x", DataType::kFloat32, {-1, 64});
  program.AddWeight<float>("w", {64, 64}, matrix);
  program.AddOp({"matmul_v2", {{"X", {"x"}}, {"Y", {"w"}}}, {{"Out", {"y"}}}});
  program.AddOutput("y");
  return program;
}
Model Diagonal(float weight) { return ToModel(DiagonalProgram(weight), ModelFormat::kPb); }

std::vector<float> RunOn(Session& session, int64_t rows, float value) {
  const std::vector<float> x(rows * 64, value);
  session.SetInput(0, TensorView(x.data(), {rows, 64}));
  session.Run();
  return ToVector(session.Output(0).values<float>());
}

SessionOptions WithPrecision(const char* name) {
  return {.delegates = DelegateParams().Set("precision", name)};
}

TEST_CASE("a precision rounds operands where the processor has it, and the plan says which") {
  const char* name = GENERATE("float32", "bfloat16", "float16");
  const bool is_narrow = !simd::FloatArithmetics(simd::PrecisionNamed(name)).empty();
  Session session(Diagonal(1), WithPrecision(name));
  const float fine = 1 + 0x1p-14F;
  CHECK(RunOn(session, 3, fine) == std::vector<float>(3 * 64, is_narrow ? 1 : fine));
  const std::string plan = delegates::PlanToText(SessionAccess::PlanOf(session));
  CHECK((plan.find("may compute in") != std::string::npos) == is_narrow);
  CHECK((plan.find("so float32 is used") != std::string::npos) ==
        (!is_narrow && name != std::string("float32")));
}

TEST_CASE("a .nb file for fp16 asks for it in Paddle-Lite's API alone") {
  namespace lite = paddle::lite_api;
  build::Program program = DiagonalProgram(1);
  for (build::Op& op : program.blocks[0].ops) {
    if (op.type == "matmul_v2") op.attrs["__@kernel_type_attr@__"] = "matmul_v2/def/4/5/1";
  }
  const float fine = 1 + 0x1p-14F;
  Session session(ToModel(program, ModelFormat::kNb2));
  CHECK(RunOn(session, 1, fine)[0] == fine);

  const Blob bytes = WriteNb(program);
  lite::MobileConfig config;
  config.set_model_from_buffer({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  const auto predictor = lite::CreatePaddlePredictor(config);
  predictor->GetInput(0)->Resize({1, 64});
  std::fill_n(predictor->GetInput(0)->mutable_data<float>(), 64, fine);
  predictor->Run();
  const bool is_narrow = !simd::FloatArithmetics(simd::Precision::kFloat16).empty();
  CHECK(predictor->GetOutput(0)->data<float>()[0] == (is_narrow ? 1 : fine));
}

TEST_CASE("an unknown precision is refused") {
  CHECK_ERROR(Session(Diagonal(1), WithPrecision("half")), kInvalidInput,
              "precision must be float32, bfloat16 or float16, not 'half'");
}

TEST_CASE("a run flushes denormals on every thread, and gives the caller's mode back") {
  Session session(Diagonal(0x1p-100F), {.num_threads = 2});
  CHECK(std::ranges::count(RunOn(session, 4096, 0x1p-40F), 0) == 4096 * 64);
  const volatile float least = std::numeric_limits<float>::min();
  CHECK(std::fpclassify(least / 2) == FP_SUBNORMAL);
}

}  // namespace
}  // namespace oarlock::testing

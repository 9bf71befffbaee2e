#include "oarlock/c_api.h"

#include <array>
#include <memory>
#include <thread>

#include "tests/support/allocations.h"
#include "tests/support/catch.h"
#include "tests/support/networks.h"

namespace oarlock::testing {
namespace {

constexpr std::array<float, 2> kRow = {1, 1};
constexpr std::array<int64_t, 2> kShape = {1, 2};
constexpr oarlock_tensor kInput = {OARLOCK_DTYPE_FLOAT32, 2, kShape.data(), kRow.data(), 8};

struct Handles {
  Handles() { oarlock_options_create(&options); }
  Handles(const Handles&) = delete;
  Handles& operator=(const Handles&) = delete;
  ~Handles() {
    oarlock_options_destroy(options);
    oarlock_model_destroy(model);
    oarlock_session_destroy(session);
  }

  oarlock_status Open(const Sample& sample) {
    const oarlock_status status =
        oarlock_model_from_bytes(sample.program.data(), sample.program.size(),
                                 sample.weights.data(), sample.weights.size(), options, &model);
    return status != OARLOCK_STATUS_OK ? status : oarlock_session_create(model, options, &session);
  }

  oarlock_options* options = nullptr;
  oarlock_model* model = nullptr;
  oarlock_session* session = nullptr;
};

bool Says(oarlock_status status, oarlock_status expected, std::string_view text) {
  UNSCOPED_INFO("status " << status << ": " << oarlock_last_error());
  return status == expected && std::string_view(oarlock_last_error()).find(text) != text.npos;
}

bool Refuses(oarlock_status status, std::string_view text) {
  return Says(status, OARLOCK_STATUS_INVALID_INPUT, text);
}

std::vector<float> RunTiny(oarlock_session* session) {
  oarlock_tensor y = {};
  REQUIRE(oarlock_session_set_input(session, "x", &kInput) == OARLOCK_STATUS_OK);
  REQUIRE(oarlock_session_run(session) == OARLOCK_STATUS_OK);
  REQUIRE(oarlock_session_output(session, "y", &y) == OARLOCK_STATUS_OK);
  CHECK(y.dtype == OARLOCK_DTYPE_FLOAT32);
  CHECK(std::vector(y.shape, y.shape + y.rank) == std::vector<int64_t>{1, 3});
  return ToVector(std::span(static_cast<const float*>(y.data), y.byte_size / sizeof(float)));
}

TEST_CASE("C: a model is loaded, described and run") {
  const Folder folder;
  const Sample sample = TinySample(ModelFormat::kPb);
  const std::string program = folder.Write("program", sample.program);
  const std::string weights = folder.Write("elsewhere/numbers", sample.weights);
  Handles c;
  for (const auto& [name, value] : {std::pair("weights_path", weights.c_str()),
                                    {"copy", "true"},
                                    {"num_threads", "2"},
                                    {"min_nodes_per_partition", "1"},
                                    {"require_full_delegation", "false"}}) {
    CHECK(oarlock_options_set(c.options, name, value) == OARLOCK_STATUS_OK);
  }
  REQUIRE(oarlock_model_load(program.c_str(), c.options, &c.model) == OARLOCK_STATUS_OK);
  CHECK(oarlock_model_input_count(c.model) == 1);
  CHECK(oarlock_model_output_count(c.model) == 1);
  oarlock_port port = {};
  REQUIRE(oarlock_model_input(c.model, 0, &port) == OARLOCK_STATUS_OK);
  CHECK(std::string(port.name) == "x");
  CHECK(port.dtype == OARLOCK_DTYPE_FLOAT32);
  CHECK(std::vector(port.shape, port.shape + port.rank) == std::vector<int64_t>{-1, 2});
  REQUIRE(oarlock_model_output(c.model, 0, &port) == OARLOCK_STATUS_OK);
  CHECK(std::string(port.name) == "y");

  oarlock_session* original = nullptr;
  REQUIRE(oarlock_session_create(c.model, c.options, &original) == OARLOCK_STATUS_OK);
  REQUIRE(oarlock_session_clone(original, &c.session) == OARLOCK_STATUS_OK);
  oarlock_session_destroy(original);
  oarlock_model_destroy(std::exchange(c.model, nullptr));
  CHECK(RunTiny(c.session) == std::vector<float>{12, 15, 18});
  CHECK(std::string(oarlock_version()) == Version());
}

TEST_CASE("C: what nb0 does not declare is marked, and its bytes can be borrowed") {
  const Sample sample = TinySample(ModelFormat::kNb0);
  Handles c;
  oarlock_options_set(c.options, "copy", "false");
  REQUIRE(c.Open(sample) == OARLOCK_STATUS_OK);
  oarlock_port port = {};
  oarlock_model_input(c.model, 0, &port);
  CHECK(port.dtype == OARLOCK_DTYPE_UNKNOWN);
  CHECK(port.rank == -1);
  CHECK(RunTiny(c.session) == std::vector<float>{12, 15, 18});
}

TEST_CASE("C: a run takes its inputs with it") {
  Handles c;
  REQUIRE(c.Open(TinySample(ModelFormat::kPb)) == OARLOCK_STATUS_OK);
  CHECK(Refuses(oarlock_session_run_on(c.session, nullptr, 1), "inputs"));
  REQUIRE(oarlock_session_run_on(c.session, &kInput, 1) == OARLOCK_STATUS_OK);
  oarlock_tensor y = {};
  REQUIRE(oarlock_session_output(c.session, "y", &y) == OARLOCK_STATUS_OK);
  CHECK(ToVector(std::span(static_cast<const float*>(y.data), 3)) == std::vector{12.F, 15.F, 18.F});
  CHECK(Refuses(oarlock_session_run(c.session), "was never set"));
}

TEST_CASE("C: a LoD goes in and comes out") {
  Handles c;
  REQUIRE(c.Open(Encode(SequenceProgram(), ModelFormat::kNb2)) == OARLOCK_STATUS_OK);
  const std::vector<int64_t> shape = {2, 1};
  const std::vector<int64_t> lod = {0, 1, 2};
  oarlock_tensor tensor = {OARLOCK_DTYPE_FLOAT32, 2, shape.data(), kRow.data(), 8, lod.data(), 3};
  oarlock_session_set_input(c.session, "words", &tensor);
  oarlock_session_run(c.session);
  tensor = {};
  REQUIRE(oarlock_session_output(c.session, "doubled", &tensor) == OARLOCK_STATUS_OK);
  CHECK(std::vector(tensor.lod, tensor.lod + tensor.lod_size) == lod);
}

TEST_CASE("C: each kind of failure has its status and a message") {
  Handles c;
  CHECK(Says(oarlock_model_load("absent.nb", nullptr, &c.model), OARLOCK_STATUS_IO, "absent.nb"));
  CHECK(Says(c.Open({.program = ToBlob("not a model")}), OARLOCK_STATUS_INVALID_MODEL, "model"));
  oarlock_options_set(c.options, "max_ops", "1");
  CHECK(Says(c.Open(TinySample(ModelFormat::kNb2)), OARLOCK_STATUS_LIMIT, "max_ops"));
  CHECK(c.model == nullptr);

  build::Program program = TinyProgram();
  program.blocks[0].ops[1].type = "teleport";
  CHECK(Says(Handles().Open(Encode(program, ModelFormat::kPb)), OARLOCK_STATUS_UNSUPPORTED,
             "teleport"));

  oarlock_options* options = c.options;
  FailAllocationAfter(0);
  const oarlock_status status = oarlock_options_create(&options);
  CHECK(Says(status, OARLOCK_STATUS_OUT_OF_MEMORY, "memory"));
  CHECK(options == nullptr);

  std::string other_threads = "?";
  std::thread([&] { other_threads = oarlock_last_error(); }).join();
  CHECK(other_threads.empty());
}

TEST_CASE("C: bad arguments are refused, and the session still works") {
  Handles c;
  REQUIRE(c.Open(TinySample(ModelFormat::kNb2)) == OARLOCK_STATUS_OK);
  CHECK(Refuses(oarlock_options_set(c.options, "threads", "2"), "num_threads"));
  CHECK(Refuses(oarlock_options_set(c.options, "num_threads", "2x"), "integer, not '2x'"));
  CHECK(Refuses(oarlock_options_set(c.options, "copy", "yes"), "true or false"));
  CHECK(Refuses(oarlock_options_set(c.options, nullptr, "1"), "'name' is NULL"));
  CHECK(Refuses(oarlock_model_load("x", nullptr, nullptr), "NULL"));
  CHECK(Refuses(oarlock_session_run(nullptr), "'session' is NULL"));
  CHECK(oarlock_model_input_count(nullptr) == 0);
  oarlock_port port = {};
  CHECK(Refuses(oarlock_model_input(c.model, 1, &port), "index 1"));
  oarlock_tensor output = {};
  CHECK(Refuses(oarlock_session_output(c.session, "y", &output), "no value"));
  CHECK(Refuses(oarlock_session_set_input(c.session, "z", &kInput), "its inputs are: 'x'"));

  const auto set_with = [&](auto member, auto value) {
    oarlock_tensor tensor = kInput;
    tensor.*member = value;
    return oarlock_session_set_input(c.session, "x", &tensor);
  };
  CHECK(Refuses(set_with(&oarlock_tensor::dtype, 77), "77 is not an oarlock_dtype"));
  CHECK(Refuses(set_with(&oarlock_tensor::rank, -1), "rank -1"));
  CHECK(Refuses(set_with(&oarlock_tensor::shape, nullptr), "'shape' is NULL"));
  CHECK(Refuses(set_with(&oarlock_tensor::data, nullptr), "no data"));
  CHECK(Refuses(set_with(&oarlock_tensor::byte_size, 2), "take 8 bytes, but byte_size is 2"));
  CHECK(RunTiny(c.session) == std::vector<float>{12, 15, 18});
}

TEST_CASE("C: a GPU that is absent leaves the model to the CPU, unless that is forbidden") {
  Handles c;
  REQUIRE(oarlock_options_set(c.options, "use_vulkan", "true") == OARLOCK_STATUS_OK);
  REQUIRE(oarlock_options_set(c.options, "vulkan_device", "99") == OARLOCK_STATUS_OK);
  REQUIRE(c.Open(TinySample(ModelFormat::kNb2)) == OARLOCK_STATUS_OK);
  CHECK(RunTiny(c.session) == std::vector<float>{12, 15, 18});
  REQUIRE(oarlock_options_set(c.options, "require_full_delegation", "1") == OARLOCK_STATUS_OK);
  oarlock_session* refused = nullptr;
  CHECK(Says(oarlock_session_create(c.model, c.options, &refused), OARLOCK_STATUS_UNSUPPORTED,
             "Vulkan"));
}

}  // namespace
}  // namespace oarlock::testing

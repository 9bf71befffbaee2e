// Sessions with cache_dir. Each Model here is loaded anew, as another process would load it.
#include <sys/wait.h>
#include <unistd.h>

#include <map>
#include <random>

#include "model_parser/platform/file.h"
#include "tests/support/allocations.h"
#include "tests/support/catch.h"
#include "tests/support/networks.h"

namespace oarlock::testing {
namespace {

namespace fs = std::filesystem;

// Its last layer is packed in several strips, and in another way for each of the two images.
Sample Network(uint32_t seed) {
  std::minstd_rand random(seed);
  std::uniform_real_distribution<float> uniform(-0.5F, 0.5F);
  build::Program program;
  program.AddInput("x", DataType::kFloat32, {-1, 3, -1, -1});
  const auto add_conv = [&](const std::string& in, const std::string& out, int64_t channels,
                            int64_t filters) {
    std::vector<float> filter(filters * channels * 9);
    for (float& value : filter) value = uniform(random);
    program.AddWeight(out + ".w", {filters, channels, 3, 3}, filter);
    const std::vector<int32_t> ones = {1, 1};
    program.AddOp({"conv2d",
                   {{"Input", {in}}, {"Filter", {out + ".w"}}},
                   {{"Output", {out}}},
                   {{"strides", ones}, {"paddings", ones}, {"dilations", ones}, {"groups", 1}}});
  };
  add_conv("x", "a", 3, 96);
  add_conv("a", "b", 96, 100);
  program.AddOutput("b");
  return Encode(program, ModelFormat::kPb);
}

const Image kSmall(1, 2);
const Image kLarge(24, 24);

struct Deployment {
  explicit Deployment(uint32_t seed = 1) { Install(seed); }

  void Install(uint32_t seed) const {
    const Sample sample = Network(seed);
    files.Write("net.pdmodel", sample.program);
    WaitUntilSettled(files.Write("net.pdiparams", sample.weights));
  }

  Model Load() const { return Model::Load(files.Path("net")); }

  SessionOptions Options(DelegateParams params = {}) const {
    return {.delegates = params.Set("cache_dir", cache.Path())};
  }

  Bits Run(const Image& image, const SessionOptions& options) const {
    Session session(Load(), options);
    return RunOn(session, image);
  }
  Bits Run(const Image& image) const { return Run(image, Options()); }

  // Whether a session can do without the weights in the model's file.
  bool IsWarmFor(const Image& image, const SessionOptions& options) const {
    const Folder copy;
    const Blob weights = files.Read("net.pdiparams");
    copy.Write("net.pdmodel", files.Read("net.pdmodel"));
    WaitUntilSettled(copy.Write("net.pdiparams", weights));
    Session session(Model::Load(copy.Path("net")), options);
    copy.Write("net.pdiparams", {});
    try {
      return RunOn(session, image) == Run(image, {});
    } catch (const Error&) {
      return false;
    }
  }
  bool IsWarmFor(const Image& image) const { return IsWarmFor(image, Options()); }

  // A file that is written again gets another number.
  std::map<std::string, uint64_t> Entries() const {
    std::map<std::string, uint64_t> entries;
    for (const fs::path& path : fs::directory_iterator(cache.Path())) {
      entries[path.filename()] = platform::StampAt(path).value().inode;
    }
    return entries;
  }

  Folder files;
  Folder cache;
};

TEST_CASE("a warm session reads no weights, writes nothing, and gives the same bits") {
  const Deployment net;
  const Bits expected = net.Run(kLarge, {});
  CHECK_FALSE(net.IsWarmFor(kLarge));
  SessionOptions on_threads = net.Options();
  on_threads.num_threads = 3;
  net.Run(kLarge, on_threads);
  const auto entries = net.Entries();
  CHECK(net.Run(kLarge) == expected);
  CHECK(net.Entries() == entries);
  CHECK(net.IsWarmFor(kLarge));

  // The key is the content, however that was loaded.
  const auto before_bytes = net.Entries();
  Session from_bytes(Model(Network(1).Open()), net.Options());
  CHECK(RunOn(from_bytes, kLarge) == expected);
  CHECK(net.Entries() == before_bytes);

  fs::remove_all(net.cache.Path());
  CHECK(RunOn(from_bytes, kLarge) == expected);
}

TEST_CASE("sessions that meet other shapes add to one entry") {
  const Deployment net;
  net.Run(kSmall);
  CHECK(net.IsWarmFor(kSmall));
  CHECK_FALSE(net.IsWarmFor(kLarge));
  net.Run(kLarge);
  CHECK(net.IsWarmFor(kSmall));
  CHECK(net.IsWarmFor(kLarge));
}

TEST_CASE("other weights and other options have other entries") {
  const Deployment net;
  const Bits first = net.Run(kLarge);
  // As `cp -p` would: only the time of change tells.
  const std::string path = net.files.Path("net.pdiparams");
  const auto time = fs::last_write_time(path);
  net.Install(2);
  fs::last_write_time(path, time);
  WaitUntilSettled(path);
  CHECK(net.Run(kLarge) != first);
  CHECK(net.Run(kLarge) == net.Run(kLarge, {}));

  for (const DelegateParams& params : {DelegateParams().Set("precision", "bfloat16"),
                                       DelegateParams().Set("first_delegate_node_index", 1),
                                       DelegateParams().Set("use_simd", false)}) {
    const Bits expected = net.Run(kSmall, {.delegates = params});
    const size_t count = net.Entries().size();
    CHECK(net.Run(kSmall, net.Options(params)) == expected);
    CHECK(net.Entries().size() > count);
    CHECK(net.Run(kSmall, net.Options(params)) == expected);
  }

  const Model limited = Model::Load(net.files.Path("net"), {.limits = {.max_weight_bytes = 100}});
  CHECK_ERROR(Session(limited, net.Options()), kLimit, "max_weight_bytes");
}

TEST_CASE("a cut or damaged entry is rebuilt") {
  const Deployment net;
  const Bits expected = net.Run(kLarge);
  const auto entries = net.Entries();
  CHECK(entries.size() >= 2);
  for (const auto& [name, inode] : entries) {
    const Blob whole = net.cache.Read(name);
    // The end of the last part, which only slack follows.
    Blob flipped = whole;
    flipped[whole.size() - 257] ^= std::byte{0x40};
    Blob zeroed = whole;
    std::fill(zeroed.begin() + 100, zeroed.end(), std::byte{0});
    for (const Blob& bad : {Blob(), Blob(whole.begin(), whole.end() - 1), flipped, zeroed}) {
      net.cache.Write(name, bad);
      CHECK(net.Run(kLarge) == expected);
      CHECK((net.cache.Read(name) == whole));
    }
  }
}

// Adds `step` to its input 400 times, which makes a program that is long enough to be cached.
Blob LongProgram(float step) {
  build::Program program;
  program.AddInput("v0", DataType::kFloat32, {1});
  for (int i = 1; i <= 400; ++i) {
    program.AddOp({"scale",
                   {{"X", {"v" + std::to_string(i - 1)}}},
                   {{"Out", {"v" + std::to_string(i)}}},
                   {{"bias", step}}});
  }
  program.AddOutput("v400");
  return Encode(program, ModelFormat::kPb).program;
}

TEST_CASE("a program is parsed once, and again when its file or its entry has changed") {
  const Deployment net;
  const auto install = [&](float step) {
    const std::string path = net.files.Path("long.pdmodel");
    const auto time = fs::last_write_time(net.files.Path("net.pdmodel"));
    fs::last_write_time(net.files.Write("long.pdmodel", LongProgram(step)), time);  // As cp -p.
    WaitUntilSettled(path);
  };
  const auto sum = [&](const LoadOptions& options = {}) {
    Session session(Model::LoadCached(net.files.Path("long"), options, net.Options().delegates));
    const float zero = 0;
    session.SetInput(0, TensorView(&zero, {1}));
    session.Run();
    return session.Output(0).values<float>()[0];
  };
  install(1);
  CHECK(sum() == 400);
  const auto entries = net.Entries();
  REQUIRE(entries.size() == 1);
  CHECK(sum() == 400);
  CHECK(net.Entries() == entries);

  const std::string name = entries.begin()->first;
  const Blob whole = net.cache.Read(name);
  Blob flipped = whole;
  flipped[whole.size() / 2] ^= std::byte{1};
  net.cache.Write(name, flipped);
  CHECK(sum() == 400);
  CHECK((net.cache.Read(name) == whole));

  CHECK_ERROR(sum({.limits = {.max_ops = 100}}), kLimit, "max_ops");
  install(2);
  CHECK(sum() == 800);
}

TEST_CASE("processes may fill a cache at once") {
  const Deployment net;
  const Bits expected = net.Run(kLarge, {});
  std::vector<pid_t> children(4);
  for (pid_t& child : children) {
    child = fork();
    if (child == 0) _exit(net.Run(kLarge) == expected && net.Run(kLarge) == expected ? 0 : 1);
  }
  for (const pid_t child : children) {
    int status = -1;
    waitpid(child, &status, 0);
    CHECK(status == 0);
  }
  for (const auto& [name, inode] : net.Entries()) CHECK(name.ends_with(".oarlock-cache"));
  CHECK(net.IsWarmFor(kLarge));
}

TEST_CASE("a session runs although its cache cannot be written, or is too small") {
  const Deployment net;
  const Bits expected = net.Run(kLarge, {});
  const std::string below_a_file = net.files.Path("net.pdmodel/cache");
  CHECK(net.Run(kLarge, {.delegates = DelegateParams().Set("cache_dir", below_a_file)}) ==
        expected);
  CHECK(net.Run(kLarge, net.Options(DelegateParams().Set("cache_max_bytes", 50'000))) == expected);
  size_t total = 0;
  for (const auto& [name, inode] : net.Entries()) total += net.cache.Read(name).size();
  CHECK(total <= 50'000);
  CHECK_ERROR(net.Run(kLarge, net.Options(DelegateParams().Set("cache_max_bytes", 0))),
              kInvalidInput, "cache_max_bytes must be at least 1");
}

TEST_CASE("a second session packs nothing") {
  const Deployment net;
  const Model model = net.Load();
  Session first(model);
  const Bits expected = RunOn(first, kLarge);
  net.files.Write("net.pdiparams", {});
  Session second(model);
  CHECK(RunOn(second, kLarge) == expected);
}

TEST_CASE("an error in a thread that packs reaches the caller") {
  const Deployment net;
  Session session(net.Load(), {.num_threads = 3});
  RunOn(session, kSmall);
  net.files.Write("net.pdiparams", {});
  CHECK_ERROR(RunOn(session, kLarge), kIo, "the file has changed");
}

TEST_CASE("no failed allocation leaks or spoils a cache") {
  const Folder cache;
  const Model model = ToModel(ConvProgram());
  const Image image(4, 4);
  const auto run = [&](const SessionOptions& options) {
    Session session(model, options);
    return RunOn(session, image);
  };
  const Bits expected = run({});
  const SessionOptions options{.delegates = DelegateParams().Set("cache_dir", cache.Path())};
  run(options);
  fs::remove_all(cache.Path());
  int64_t wrong = 0;
  const int64_t live = LiveAllocations();
  // The first pass fills the cache as it goes, and the second finds it full.
  for (int pass = 0; pass < 2; ++pass) {
    FailEachAllocation([&] { wrong += run(options) != expected; }, [] {});
  }
  const int64_t leaked = LiveAllocations() - live;
  CHECK(leaked == 0);
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace oarlock::testing

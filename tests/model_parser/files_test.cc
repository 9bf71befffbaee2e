// Files as users bring them, and writing files.
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "model_parser/base/checks.h"
#include "model_parser/platform/atomic_file.h"
#include "tests/support/catch.h"
#include "tests/support/samples.h"

namespace oarlock::testing {
namespace {

using namespace std::string_literals;
using Files = std::vector<std::pair<std::string, Blob>>;

const Sample& Pb() {
  static const Sample sample = TinySample(ModelFormat::kPb);
  return sample;
}

Blob Record(const std::string& name) {
  build::Program one;
  one.weights[name] = TinyProgram().weights[name];
  return WriteProtoWeights(one);
}

ModelFile OpenAmong(const Files& files, const std::string& name) {
  const Folder folder;
  for (const auto& [file, bytes] : files) folder.Write(file, bytes);
  return ModelFile::Open(folder.Path(name));
}

TEST_CASE("the ordinary forms of a model all open") {
  const Blob& pb = Pb().program;
  const Blob& params = Pb().weights;
  const Blob nb = TinySample(ModelFormat::kNb2).program;
  const Blob json = TinySample(ModelFormat::kPir).program;
  const Sample naive = TinySample(ModelFormat::kNb0Dir);
  const Files pair = {{"m.pdmodel", pb}, {"m.pdiparams", params}};
  const Files loose = {{"__model__", pb}, {"w", Record("w")}, {"b", Record("b")}};
  const Files nb_dir = {{"__model__.nb", naive.program}, {"param.nb", naive.weights}};
  const std::tuple<Files, std::string, std::string> rows[] = {
      {{{"模型 目录/方向 分类.nb", nb}}, "模型 目录/方向 分类.nb", "nb2"},
      {{{"M.NB", nb}}, "", "nb2"},
      {{{"m", nb}}, "", "nb2"},
      {{{"m.nb", nb}}, "m", "nb2"},
      {{{"m.pdmodel", nb}}, "m.pdmodel", "nb2"},
      {pair, "", "pb"},
      {{{"a/b/m.pdmodel", pb}, {"a/b/m.pdiparams", params}, {"__MACOSX/m.nb", nb}}, "", "pb"},
      {{{"model/m.nb", nb}, {"pictures/notes", ToBlob("hello")}}, "", "nb2"},
      {{{"m.tar.nb", nb}}, "m.tar.nb", "nb2"},
      {pair, "m", "pb"},
      {pair, "m.pdmodel", "pb"},
      {pair, "m.pdiparams", "pb"},
      {{{"v1.2.PDMODEL", pb}, {"v1.2.PDIPARAMS", params}}, "v1.2", "pb"},
      {{{"model", pb}, {"params", params}}, "params", "pb"},
      {{{"__model__", pb}, {"__params__", params}}, "", "pb"},
      {{{"model.pb", pb}, {"weights", params}}, "model.pb", "pb"},
      {{{"m (1).pdmodel", pb}, {"m.pdiparams", params}}, "", "pb"},
      {{{"m (1).pdmodel", pb}, {"m.pdiparams", params}, {"n.nb", nb}}, "m.pdiparams", "pb"},
      {{{"m.pdmodel", pb}, {"m.json", json}, {"m.pdiparams", params}}, "", "pb"},
      {{{"m.json", json},
        {"m.pdiparams", params},
        {"m.pdiparams.info", ToBlob("\x80\2")},
        {"._m.pdmodel", pb},
        {"config.json", ToBlob("{\"a\": 1}")},
        {"input.bin", ToBlob("\0\0\x80\x3f\0\0\x80\x3f"s)}},
       "",
       "pir"},
      {{{"m.json", ToBlob("\xef\xbb\xbf\r\n" + std::string(parser::AsText(json)) + "\r\n")},
        {"m.pdiparams", params}},
       "m",
       "pir"},
      {loose, "", "pb"},
      {loose, "w", "pb"},
      {nb_dir, "", "nb0-dir"},
      {nb_dir, "param.nb", "nb0-dir"},
      {{{"__model__.nb", naive.program},
        {"w.nb", NaiveWeight("w", TinyProgram().weights["w"])},
        {"b.nb", NaiveWeight("b", TinyProgram().weights["b"])}},
       "",
       "nb0-dir"}};
  for (const auto& [files, name, format] : rows) {
    INFO("'" << name << "' among " << files[0].first << " and others");
    const ModelFile model = OpenAmong(files, name);
    CHECK(NameOf(model.format()) == format);
    REQUIRE(model.params().size() == 2);
    CHECK(parser::ToNumbers<float>(model.FindParam("b")->bytes()) == std::vector<float>{7, 8, 9});
  }
}

TEST_CASE("a file of another kind is named for what it is") {
  const std::pair<std::string, const char*> rows[] = {
      {"", "empty"},
      {"version https://git-lfs.github.com/spec/v1\n", "LFS"},
      {"\n<!DOCTYPE HTML>\n", "HTML"},
      {"<?xml version=\"1.0\"?><Error/>", "XML"},
      {"m" + std::string(256, '\0') + "ustar", "tar archive"},
      {"PK\3\4", "zip archive"},
      {"\x1f\x8b\x08", "gzip"},
      {"\x28\xb5\x2f\xfd", "zstd"},
      {"\x80\4\x95", "checkpoint"},
      {"\x08\x07\x12\x07pytorch", "ONNX"},
      {"\x1c\0\0\0TFL3"s, "TensorFlow Lite"},
      {"\x0a\x20\x0a\x05input", "TensorFlow graph"},
      {"{\0\0\0\0\0\0\0{\"w\":{\"dtype\":\"F32\"}}"s, "safetensors"},
      {"\xff\xfe{\0"s, "UTF-16"},
      {std::string(100, '\0'), "zeros"}};
  for (const auto& [content, kind] : rows) {
    INFO(kind);
    const Blob bytes = ToBlob(content);
    CHECK_ERROR(OpenAmong({{"m", bytes}}, "m"), kInvalidModel, kind);
    CHECK_ERROR(OpenAmong({{"m.nb", bytes}}, ""), kInvalidModel, kind);
    CHECK_ERROR(OpenAmong({{"m", bytes}}, ""), kIo, kind);
    CHECK_ERROR(OpenAmong({{"m", Pb().program}, {"m.pdiparams", bytes}}, "m"), kInvalidModel, kind);
  }
  CHECK_ERROR(ModelFile::FromBytes(Blob(99, std::byte{'a'})), kInvalidModel, "not a PaddlePaddle");
  CHECK_ERROR(ModelFile::FromBytes(Pb().weights), kInvalidModel, "weights, not a program");
  CHECK_ERROR(ModelFile::FromBytes(Pb().program, Pb().program), kInvalidModel,
              "program, not weights");
}

TEST_CASE("a path that leads to no single model is explained") {
  const Blob& pb = Pb().program;
  CHECK_ERROR(OpenAmong({}, "absent"), kIo, "absent: no such file");
  CHECK_ERROR(OpenAmong({}, ""), kIo, "the folder is empty");
  CHECK_ERROR(OpenAmong({{"notes", ToBlob("hello")}}, ""), kIo, "it holds notes");
  CHECK_ERROR(OpenAmong({{"inner/m.pdmodel", pb}, {"n.pdiparams", Pb().weights}}, ""), kIo,
              "inner/ holds one");
  CHECK_ERROR(OpenAmong({{"a/det/m.pdmodel", pb}, {"a/rec/m.pdmodel", pb}}, ""), kInvalidInput,
              "a/det/m.pdmodel, a/rec/m.pdmodel");
  CHECK_ERROR(OpenAmong({{"m.pdiparams", Pb().weights}}, ""), kIo, "weights, but no program");
  CHECK_ERROR(OpenAmong({{"m.pdiparams", Pb().weights}}, "m.pdiparams"), kIo,
              "m.pdmodel or m.json");
  CHECK_ERROR(OpenAmong({{"m.pdmodel", pb}, {"n.nb", build::WriteNb({})}}, ""), kInvalidInput,
              "m.pdmodel, n.nb");
  CHECK_ERROR(ModelFile::Open(""), kInvalidInput, "empty");
  const Folder folder;
  REQUIRE(mkfifo(folder.Path("pipe").c_str(), 0600) == 0);
  CHECK_ERROR(ModelFile::Open(folder.Path("pipe")), kIo, "not a regular file");
}

TEST_CASE("a program opens without its weights, and takes no other model's") {
  const Blob& pb = Pb().program;
  const ModelFile model = OpenAmong(
      {{"m.pdmodel", pb}, {"b", Record("b")}, {"n.pdmodel", pb}, {"n.pdiparams", Pb().weights}},
      "m");
  CHECK(!model.has_weights());
  CHECK(model.params().empty());
  CHECK(model.path().ends_with("m.pdmodel"));
  CHECK_ERROR(model.RequireWeights(), kIo, "m.pdiparams nor a file for the weight 'w'");
  CHECK(OpenAmong({{"m", build::WriteProto({})}}, "m").has_weights());
}

TEST_CASE("the weights can be named separately") {
  const Folder folder;
  const std::string program = folder.Write("a/m.pdmodel", Pb().program);
  const std::string weights = folder.Write("b/anything", Pb().weights);
  folder.Write("c/w", Record("w"));
  folder.Write("c/b", Record("b"));
  CHECK(ModelFile::Open(program, {.weights_path = weights}).params().size() == 2);
  CHECK(ModelFile::Open(program, {.weights_path = folder.Path("c")}).params().size() == 2);
  CHECK_ERROR(ModelFile::Open(program, {.weights_path = folder.Path("d")}), kIo, "No such file");
  CHECK_ERROR(ModelFile::Open(folder.Write("n.nb", build::WriteNb({})), {.weights_path = weights}),
              kInvalidInput, "its own weights");
  CHECK_ERROR(ModelFile::Open(program, {.limits = {.max_file_bytes = 9}}), kLimit,
              "max_file_bytes");
}

TEST_CASE("a weight's name does not lead out of the folder") {
  const Folder folder;
  const auto open = [&](const std::string& name) {
    build::Program program;
    program.AddWeight<float>(name, {3}, {7, 8, 9});
    return ModelFile::Open(folder.Write("model/__model__", WriteProto(program)));
  };
  const std::string outside = folder.Write("outside", Record("b"));
  folder.Write("model/layer/b..c", Record("b"));
  CHECK(open("layer/b..c").has_weights());
  CHECK(!open(outside).has_weights());
  CHECK_ERROR(open("../outside"), kInvalidModel, "leads out");
  CHECK_ERROR(open("layer/../../outside"), kInvalidModel, "leads out");
  CHECK_ERROR(open("layer/b..c\0x"s), kInvalidModel, "leads out");
}

TEST_CASE("a .nb file cannot hold more weights than it can count") {
  build::Program program;
  for (int i = 0; i < 65536; ++i) program.weights[std::to_string(i)];
  CHECK_ERROR(WriteNb(program), kUnsupported, "at most 65535 weights");
}

TEST_CASE("files are written whole or not at all") {
  const Folder folder;
  const Blob old = ToBlob("old");
  const Blob small = ToBlob("new");
  const Blob large(100'000);
  const OutputFile files[] = {{folder.Path("a"), small}, {folder.Write("b", old), large}};
  const auto file_count = [&] {
    return std::distance(std::filesystem::directory_iterator(folder.Path()), {});
  };
  SECTION("an existing file stays unless it is to be replaced") {
    CHECK_ERROR(WriteFilesAtomically(files, false), kIo, "b already exists");
    CHECK(file_count() == 1);
    WriteFilesAtomically(std::span(files).first(1), false);
    CHECK(folder.Read("a") == small);
    WriteFilesAtomically(files, true);
    CHECK((folder.Read("b") == large));
    CHECK(file_count() == 2);
  }
  SECTION("a target that cannot be a file") {
    CHECK_ERROR(WriteFilesAtomically({{{folder.Path(), small}}}, true), kIo, "a folder");
    CHECK_ERROR(WriteFilesAtomically({{{folder.Path("no/a"), small}}}, true), kIo, "No such file");
  }
  SECTION("a full disk, or a kill in the middle of writing") {
    const bool killed = GENERATE(false, true);
    const pid_t child = fork();
    if (child == 0) {
      const rlimit size = {1000, 1000};
      setrlimit(RLIMIT_FSIZE, &size);
      std::signal(SIGXFSZ, killed ? +[](int) { raise(SIGKILL); } : SIG_IGN);
      try {
        WriteFilesAtomically(files, true);
      } catch (const Error&) {
        _exit(2);
      }
      _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    CHECK((killed ? WTERMSIG(status) == SIGKILL : WEXITSTATUS(status) == 2));
    CHECK(folder.Read("b") == old);
    CHECK(!std::filesystem::exists(folder.Path("a")));
    if (!killed) CHECK(file_count() == 1);
  }
}

}  // namespace
}  // namespace oarlock::testing

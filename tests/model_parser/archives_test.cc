#include "tests/support/archives.h"

#include <random>

#include "model_parser/archive.h"
#include "model_parser/base/checks.h"
#include "model_parser/source_paths.h"
#include "tests/support/catch.h"
#include "tests/support/samples.h"

namespace oarlock::testing {
namespace {

using Files = std::vector<std::pair<std::string, std::string>>;

std::string Text(const Blob& bytes) { return std::string(parser::AsText(bytes)); }

Files ModelIn(const std::string& folder) {
  const Sample sample = TinySample(ModelFormat::kPb);
  return {{folder + "m.pdmodel", Text(sample.program)},
          {folder + "m.pdiparams", Text(sample.weights)}};
}

Files operator+(Files first, const Files& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// The archive is gone by the time that the model is used.
ModelFile Open(const std::string& archive, const std::string& inner = "",
               const LoadOptions& options = {}) {
  const Folder folder;
  return ModelFile::Open(folder.Write("m.tar", ToBlob(archive)) + inner, options);
}

void CheckIsTiny(const ModelFile& model) {
  REQUIRE(model.params().size() == 2);
  CHECK(parser::ToNumbers<float>(model.FindParam("b")->bytes()) == std::vector<float>{7, 8, 9});
}

std::string Noise(size_t size) {
  std::mt19937 random(1);
  std::string noise(size, '\0');
  for (char& byte : noise) byte = static_cast<char>(random() | 0x80);
  return noise;
}

TEST_CASE("a model opens from an archive as people make them") {
  const Packing packing = GENERATE(Packing::kTar, Packing::kTarGz, Packing::kZip);
  const std::string nb = Text(TinySample(ModelFormat::kNb2).program);
  const Files rows[] = {
      ModelIn(""),
      ModelIn("./det_infer/"),
      ModelIn("/home/me/output/det/"),
      ModelIn("模型/"),
      ModelIn("det\\"),
      ModelIn("det/") + ModelIn("det/._") + ModelIn("__MACOSX/det/") + ModelIn(".git/"),
      Files{{"pictures/noise", Noise(200'000)}, {"empty", ""}} + ModelIn("det/"),
      Files{{"det/m.pdiparams", "replaced"}} + ModelIn("det/"),
      {{"m.nb", nb}},
  };
  for (const Files& files : rows) {
    CAPTURE(packing, files[0].first);
    CheckIsTiny(Open(Archive(packing, files)));
  }
}

TEST_CASE("an archive is known by its name and its content together") {
  const Folder folder;
  const Blob archive = ToBlob(Archive(Packing::kTarGz, ModelIn("det/")));
  for (const char* name : {"a.tar.gz", "b.TGZ", "c.tar.1", "d.zip"}) {
    CheckIsTiny(ModelFile::Open(folder.Write(name, archive)));
  }
  CHECK_ERROR(ModelFile::Open(folder.Write("e", archive)), kInvalidModel, "ends in .tar.gz");
  CHECK_ERROR(Open("<html>"), kInvalidModel, "HTML");
}

TEST_CASE("one of an archive's several models is named by a path into it") {
  const std::string archive = Archive(Packing::kZip, ModelIn("ocr/det/") + ModelIn("ocr/rec/"));
  CHECK_ERROR(Open(archive), kInvalidInput, "ocr/det/m.pdmodel, ocr/rec/m.pdmodel");
  CHECK_ERROR(Open(Archive(Packing::kTar, ModelIn("a/") + ModelIn("b/c/d/"))), kInvalidInput,
              "several models");
  for (const char* inner : {"/ocr/rec", "/ocr/rec/", "/ocr/rec/m", "/ocr/rec/m.pdiparams"}) {
    const ModelFile model = Open(archive, inner);
    CHECK(model.path().ends_with("m.tar/ocr/rec/m.pdmodel"));
    CheckIsTiny(model);
  }
  CHECK_ERROR(Open(archive, "/ocr/cls"), kIo, "no such file");
}

TEST_CASE("an archive gives its hard links and settings, and takes weights from outside") {
  const Files model = ModelIn("det/");
  const Files linked = {{"blobs/copy", model[1].second},
                        {"det/inference.yml", "a: 1"},
                        model[0],
                        {"det/m.pdiparams", "=blobs/copy"}};
  CHECK(ReadSettingsBeside(Open(Archive(Packing::kTar, {linked[1], model[0]})), "inference.yml",
                           9) == "a: 1");
  const ModelFile opened = Open(Archive(Packing::kTar, linked), "/det");
  CheckIsTiny(opened);
  CHECK(!ReadSettingsBeside(opened, "infer_cfg.yml", 9));
  CHECK_ERROR(ReadSettingsBeside(opened, "inference.yml", 3), kLimit, "inference.yml");

  const Folder folder;
  const std::string weights = folder.Write("w", ToBlob(model[1].second));
  CheckIsTiny(Open(Archive(Packing::kTar, {model[0]}), "", {.weights_path = weights}));
}

TEST_CASE("a bad archive is refused with its cause") {
  CHECK_ERROR(Open(Archive(Packing::kTar, {{"a/notes", "hello"}})), kIo,
              "no model in the archive; it holds a/notes");
  CHECK_ERROR(Open(Archive(Packing::kTar, ModelIn("../"))), kInvalidModel, "leads out");
  CHECK_ERROR(Open(Archive(Packing::kTar, ModelIn("")), "", {.limits = {.max_variables = 1}}),
              kLimit, "number of files");
  for (const Packing packing : {Packing::kTarGz, Packing::kZip}) {
    const std::string bomb = Archive(packing, ModelIn("") + Files{{"0", std::string(1 << 20, 0)}});
    CHECK_ERROR(Open(bomb, "", {.limits = {.max_file_bytes = 100'000}}), kLimit, "unpacked size");
  }
  const std::string noise = Noise(100'000);
  for (const Packing packing : {Packing::kTar, Packing::kTarGz, Packing::kStoredZip}) {
    CAPTURE(packing);
    std::string archive = Archive(packing, ModelIn("") + Files{{"noise", noise}});
    CHECK_ERROR(Open(archive.substr(0, archive.size() / 2)), kInvalidModel, "truncated");
    if (packing == Packing::kTar) continue;
    // The checksum that ends a gzip file, or a byte that a zip file's covers.
    archive[packing == Packing::kTarGz ? archive.size() - 6 : archive.size() / 2] ^= 1;
    CHECK_ERROR(Open(archive), kInvalidModel, "damaged");
  }
}

TEST_CASE("any damage to an archive gives its files or an Error") {
  const Packing packing = GENERATE(Packing::kTarGz, Packing::kZip);
  const std::string content = Noise(40);
  const std::string archive = Archive(packing, {{"a", content}});
  for (size_t at = 0; at < archive.size(); ++at) {
    for (const char byte : {'\0', '\x7f', '\xff'}) {
      std::string changed = archive;
      changed[at] = byte;
      try {
        for (const auto& [name, bytes] : parser::Unpack({parser::AsBytes(changed)}, {})) {
          CHECK(parser::AsText(bytes.view) == content);
        }
      } catch (const Error& error) {
        CHECK(error.code() != ErrorCode::kIo);
      }
    }
  }
}

}  // namespace
}  // namespace oarlock::testing

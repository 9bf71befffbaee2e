// No command damages what is already on the disk.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <map>

#include "tests/cli/checks.h"
#include "tools/cli/io/files.h"

namespace oarlock::cli::test {
namespace {

namespace fs = std::filesystem;
using Arguments = std::vector<std::string>;

// The names of a folder's files, each with a hash of its bytes.
std::map<std::string, size_t> Contents(const Folder& folder) {
  std::map<std::string, size_t> contents;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder / "")) {
    if (entry.is_directory()) continue;
    contents[entry.path().filename()] = std::hash<std::string>()(ReadFile(entry.path()));
  }
  return contents;
}

// Runs a command under a lower limit of the process. With RLIMIT_FSIZE, a write beyond the limit
// fails as it does on a full disk.
Result Limited(decltype(RLIMIT_FSIZE) resource, rlim_t most, const Arguments& arguments) {
  rlimit usual{};
  getrlimit(resource, &usual);
  const rlimit lowered = {most, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(resource, &lowered);
  Result result = Oarlock(arguments);
  setrlimit(resource, &usual);
  std::signal(SIGXFSZ, handler);
  return result;
}

TEST_CASE("convert leaves its own source alone, even when forced") {
  const std::string weights = ReadFile("models/digits/digits.pdiparams");
  const auto refuse = [](const Folder& folder, const std::string& to, const std::string& output) {
    const auto before = Contents(folder);
    CheckRefused({"convert", folder / "", "--to", to, "--output", output, "--force"}, "damage");
    CHECK(Contents(folder) == before);
  };
  const Folder folder;
  SECTION("weights that the new program would share with the old") {
    folder.Write("inference.model", ReadFile(kDigits));
    folder.Write("inference.pdiparams", weights);
    refuse(folder, "pb", folder / "inference");
    const Folder other;
    fs::create_directory_symlink(folder / "", other / "link");
    refuse(folder, "pb", other / "link/inference");
    refuse(folder, "nb", folder / "./inference.model");
  }
  SECTION("weights that the old program would find before its own") {
    folder.Write("model", ReadFile(kDigits));
    folder.Write("params", weights);
    refuse(folder, "pb", folder / "model");
    refuse(folder, "nb", folder / "params");
  }
  SECTION("a file that holds its own weights") {
    const std::string nb = folder.Write("m.nb", ReadFile(kDigitsNb));
    refuse(folder, "nb", nb);
    Succeed({"convert", nb, "--to", "pb", "--output", folder / "m"});
  }
}

TEST_CASE("with no room, every command leaves the old files whole") {
  const Folder folder;
  for (const char* name : {"output_0.npy", "trace", "m.nb", "m.pdmodel", "m.pdiparams"}) {
    folder.Write(name, "old");
  }
  const auto before = Contents(folder);
  const Arguments run = {"run", kDigits, "--input", kSample, "--output_dir", folder / ""};
  Arguments dump = run;
  dump.insert(dump.end(), {"--dump", "relu*"});
  // The output has 104 bytes, so with a dump it is written and only the tensors after it fail.
  const std::pair<rlim_t, Arguments> commands[] = {
      {100, run},
      {1000, dump},
      {100, {"bench", kDigits, "--repeats", "1", "--trace", folder / "trace"}},
      {100, {"convert", kDigits, "--to", "nb", "--output", folder / "m.nb", "--force"}},
      {100, {"convert", kDigits, "--to", "pb", "--output", folder / "m", "--force"}}};
  for (const auto& [room, command] : commands) {
    CAPTURE(command);
    const Result result = Limited(RLIMIT_FSIZE, room, command);
    CheckHas(result.err, "cannot write");
    CHECK(result.status == 2);
    CHECK(Contents(folder) == before);
  }
}

TEST_CASE("a dump may have more files than a process can hold open") {
  const Folder folder;
  const Result result =
      Limited(RLIMIT_NOFILE, 16,
              {"run", kDigits, "--input", kSample, "--output_dir", folder / "", "--dump", "*"});
  CHECK(result.err == "");
  CHECK(Contents(folder).size() > 16);
}

TEST_CASE("an output keeps its permissions, its link or its pipe") {
  const Folder folder;
  const auto trace = [](const std::string& path) {
    Succeed({"bench", kDigits, "--repeats", "1", "--trace", path});
  };
  const std::string target = folder.Write("target", "old");
  fs::permissions(target, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(target, folder / "link");
  trace(folder / "link");
  CHECK(fs::is_symlink(folder / "link"));
  CheckHas(ReadFile(target), "traceEvents");
  CHECK(fs::status(target).permissions() == (fs::perms::owner_read | fs::perms::owner_write));

  const std::string pipe = folder / "pipe";
  REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
  const int reader = open(pipe.c_str(), O_RDONLY | O_NONBLOCK);
  trace(pipe);
  char first = 0;
  CHECK(read(reader, &first, 1) == 1);
  CHECK(first == '{');
  close(reader);
}

}  // namespace
}  // namespace oarlock::cli::test

// The rules of docs/api/compatibility.md for the C++ structs.
#include "oarlock/oarlock.h"
#include "tests/support/catch.h"

namespace oarlock {
namespace {

// The layouts that go with the tag "abi2". A new member takes its place from `reserved`; any other
// change needs a new OARLOCK_ABI_TAG.
struct FrozenLimits {
  int64_t slots[24];
};
struct FrozenLoadOptions {
  FrozenLimits limits;
  std::string weights_path;
  bool copy;
  int64_t slots[8];
};
struct FrozenEntry {
  std::string name;
  std::variant<bool, int64_t, std::string> value;
  bool given;
};
struct FrozenSessionOptions {
  int num_threads;
  std::vector<FrozenEntry> delegates;
  int64_t slots[16];
};

TEST_CASE("the structs of options keep their sizes") {
  CHECK(sizeof(Limits) == sizeof(FrozenLimits));
  CHECK(sizeof(LoadOptions) == sizeof(FrozenLoadOptions));
  CHECK(sizeof(SessionOptions) == sizeof(FrozenSessionOptions));
  CHECK(sizeof(DelegateParams) == sizeof(std::vector<FrozenEntry>));
  CHECK(sizeof(DelegateParams::Entry) == sizeof(FrozenEntry));
}

TEST_CASE("an option of a later release is refused, not ignored") {
  const std::string path = "models/digits/digits.nb";
  LoadOptions load;
  load.reserved[0] = 1;
  CHECK_ERROR(Model::Load(path, load), kUnsupported, "LoadOptions sets a member");
  Limits limits;
  limits.reserved[1] = 1;
  CHECK_ERROR(Model::Load(path, {.limits = limits}), kUnsupported, "Limits sets a member");
  CHECK_ERROR(Model::FromBytes({}, {}, Ownership::kCopy, limits), kUnsupported, "Limits sets");
  SessionOptions options;
  options.reserved[2] = -1;
  CHECK_ERROR(Session(Model::Load(path), options), kUnsupported, "SessionOptions sets a member");
}

}  // namespace
}  // namespace oarlock

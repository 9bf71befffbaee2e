// An app with its own protobuf and spdlog. These stand-ins have the symbols that every version of
// those has, and end the process if Oarlock's calls bind to them.
#include <cstdio>
#include <cstdlib>

#include "oarlock/c_api.h"

namespace google::protobuf {
struct MessageLite {
  bool ParseFromArray(const void* data, int size);
};
bool MessageLite::ParseFromArray(const void* /*data*/, int /*size*/) { std::abort(); }
}  // namespace google::protobuf

namespace spdlog {
namespace level {
enum level_enum : int {};
}
struct logger {
  void set_level(level::level_enum level);
};
void logger::set_level(level::level_enum /*level*/) { std::abort(); }
}  // namespace spdlog

int main(int /*count*/, char** arguments) {
  oarlock_model* model = nullptr;
  oarlock_session* session = nullptr;
  if (oarlock_model_load(arguments[1], nullptr, &model) == OARLOCK_STATUS_OK &&
      oarlock_session_create(model, nullptr, &session) == OARLOCK_STATUS_OK) {
    std::puts("planned");
  }
  oarlock_session_destroy(session);
  oarlock_model_destroy(model);
}

// Does with the shared library what differs between systems. It runs in a folder that holds the
// digits model as 模型/数字.nb, and prints a line for each step that test_built.py expects.
#include <oarlock/c_api.h>
#include <oarlock/oarlock.h>

#include <atomic>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

int main() {
  const auto model = oarlock::Model::Load("模型/数字.nb");
  std::cout << "inputs: " << model.inputs().size() << '\n';

  try {
    oarlock::Model::Load("模型/没有.nb");
  } catch (const oarlock::Error& error) {
    std::cout << "caught: " << error.what() << '\n';
  }

  // Each thread's last error lives until the thread ends.
  std::atomic<int> own_messages{0};
  for (int round = 0; round < 25; ++round) {
    std::vector<std::thread> threads(4);
    for (int number = 0; std::thread& thread : threads) {
      thread = std::thread([&own_messages, path = "absent-" + std::to_string(++number)] {
        oarlock_model* absent = nullptr;
        oarlock_model_load(path.c_str(), nullptr, &absent);
        if (std::string(oarlock_last_error()).starts_with(path)) ++own_messages;
      });
    }
    for (std::thread& thread : threads) thread.join();
  }
  std::cout << "own messages: " << own_messages << '\n';
}

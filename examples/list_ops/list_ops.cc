// Lists a model's ops with the parser alone:
//   list_ops models/digits/digits.nb
#include <oarlock/model_file.h>

#include <iostream>
#include <stdexcept>

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: list_ops MODEL");
  const auto model = oarlock::ModelFile::Open(argv[1]);
  for (const oarlock::OpDesc op : model.program().block(0).ops()) {
    std::cout << op.type();
    if (op.HasAttr("strides")) {
      std::cout << ", strides";
      for (const int32_t stride : op.GetAttr<std::vector<int32_t>>("strides")) {
        std::cout << ' ' << stride;
      }
    }
    std::cout << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}

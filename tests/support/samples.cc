#include "tests/support/samples.h"

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <thread>

#include "model_parser/base/bytes.h"
#include "model_parser/base/paddle_types.h"
#include "model_parser/platform/file.h"
#include "schema/program_generated.h"

namespace oarlock::testing {
namespace {

using parser::Append;
using parser::AppendNumber;

// The naive encoding.
struct Naive {
  Blob bytes;

  template <typename T>
    requires std::is_arithmetic_v<T>
  void Put(T number) {
    AppendNumber(bytes, number);
  }
  void Put(std::byte byte) { bytes.push_back(byte); }
  template <typename List>
    requires requires(List list) { list.size(); }
  void Put(const List& list) {
    Put(uint64_t{list.size()});
    for (const typename List::value_type& item : list) Put(item);
  }
  template <typename... Ts>
  void PutAll(const Ts&... values) {
    (Put(values), ...);
  }

  void Put(const std::pair<const std::string, std::vector<std::string>>& slot) {
    PutAll(slot.first, slot.second);
  }
  void Put(const std::pair<const std::string, build::Attr>& attr) {
    const auto held = [&]<typename T>(const T& none) {
      return std::holds_alternative<T>(attr.second) ? std::get<T>(attr.second) : none;
    };
    PutAll(attr.first, static_cast<int32_t>(attr.second.index()), held(0), held(0.0F),
           held(std::string()), held(std::vector<int32_t>()), held(std::vector<float>()),
           held(std::vector<std::string>()), held(false), held(std::vector<bool>()),
           held(build::BlockIndex()).index, held(int64_t{0}), held(build::BlockIndices()).indices,
           held(std::vector<int64_t>()));
  }
  void Put(const build::Op& op) { PutAll(op.type, op.inputs, op.outputs, op.attrs, false); }
  void Put(const build::Var& var) {
    constexpr int32_t kKinds[] = {10, 16, 12, 13, 14, 19};
    const std::vector<int64_t> junk = {77};
    PutAll(var.name, kKinds[static_cast<int>(var.kind)], 0, junk, 0, junk, 0, 0, junk, 0,
           uint64_t{1}, 0, junk, 0, std::vector<int32_t>(), var.persistable);
  }
  void Put(const build::Block& block) { PutAll(0, block.parent, block.vars, block.ops, -1); }
  void Put(const std::pair<const std::string, build::Weight>& named) {
    const build::Weight& weight = named.second;
    const int32_t type = weight.dtype == DataType::kInt8 ? 9 : ToPaddleType(weight.dtype);
    PutAll(named.first, 0, uint64_t{0}, uint64_t{0}, 0, type, weight.shape, weight.bytes);
  }
};

template <typename... Ts>
Blob NaiveBytes(const Ts&... values) {
  Naive naive;
  naive.PutAll(values...);
  return naive.bytes;
}

Blob NbFile(uint16_t generation, parser::ByteSpan topology, parser::ByteSpan weights) {
  Blob file;
  AppendNumber(file, generation);
  Append(file, ToBlob({"v2.6.1\0junk\1\2\3\4\5", 16}));
  AppendNumber<uint64_t>(file, topology.size());
  Append(file, topology);
  Append(file, weights);
  return file;
}

Blob Nb1File(const build::Program& program) {
  flatbuffers::FlatBufferBuilder builder;
  std::vector<flatbuffers::Offset<fb::Param>> params;
  for (const auto& [name, weight] : program.weights) {
    const auto* first = reinterpret_cast<const int8_t*>(weight.bytes.data());
    const std::vector<int8_t> data(first, first + weight.bytes.size());
    const auto tensor = fb::CreateParamTensorDirect(builder, 0, nullptr, &weight.shape,
                                                    ToPaddleType(weight.dtype), &data);
    params.push_back(fb::CreateParamDirect(builder, 0, name.c_str(), fb::ParamValue_ParamTensor,
                                           tensor.Union()));
  }
  builder.Finish(fb::CreateParamsDirect(builder, &params));
  const Blob nb2 = WriteNb(program);
  parser::ByteReader reader(nb2, "nb2");
  reader.Take(18);
  return NbFile(1, reader.Take(reader.Read<uint64_t>()),
                std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize())));
}

void ReplaceAll(std::string& text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
}

constexpr char kTinyPirOps[] = R"(
{'#':'p','A':[0,1,1,'w'],'O':{'%':1,'TT':{'#':'0.t_dtensor','D':[{'#':'0.t_f32'},[2,3]]}}},
{'#':'p','A':[0,1,1,'b'],'O':{'%':2,'TT':TENSOR}},
{'#':'1.data','A':[{'N':'name','AT':{'#':'0.a_str','D':'x'}}],'I':[],
 'O':[{'%':3,'TT':{'#':'0.t_dtensor','D':[{'#':'0.t_f32'},[-1,2]]}}]},
{'#':'1.matmul','A':[],'I':[{'%':3},{'%':1}],'O':[{'%':4,'TT':TENSOR}]},
{'#':'1.add','A':[],'I':[{'%':4},{'%':2}],'O':[{'%':5,'TT':TENSOR}]},
{'#':'1.fetch','I':[{'%':5}],'O':[{'%':6,'TT':TENSOR}],
 'A':[{'N':'name','AT':{'#':'0.a_str','D':'y'}},{'N':'col','AT':{'#':'0.a_i32','D':0}}]})";

template <typename T>
size_t Digest(const T& value) {
  if constexpr (requires { value.begin(); }) {
    size_t sum = 0;
    for (const auto item : value) sum += Digest(item);
    return sum;
  } else if constexpr (std::is_same_v<T, Scalar>) {
    return value.index();
  } else {
    return std::hash<T>()(value);
  }
}

size_t ReadOp(OpDesc op) {
  size_t sum = Digest(op.type());
  for (const auto slots : {op.inputs(), op.outputs()}) {
    for (const SlotDesc slot : slots) sum += Digest(slot.name()) + Digest(slot.arguments());
  }
  for (const AttrDesc attr : op.attrs()) {
    sum += Digest(attr.name()) + attr.Visit([](auto value) { return Digest(value); });
  }
  return sum;
}

}  // namespace

Blob ToBlob(std::string_view text) {
  const parser::ByteSpan bytes = parser::AsBytes(text);
  return {bytes.begin(), bytes.end()};
}

build::Program TinyProgram() {
  build::Program program;
  program.AddInput("x", DataType::kFloat32, {-1, 2});
  program.AddWeight<float>("w", {2, 3}, {1, 2, 3, 4, 5, 6});
  program.AddWeight<float>("b", {3}, {7, 8, 9});
  program.AddOp({"matmul", {{"X", {"x"}}, {"Y", {"w"}}}, {{"Out", {"t"}}}, {{"alpha", 1.0F}}});
  program.AddOp({"elementwise_add", {{"X", {"t"}}, {"Y", {"b"}}}, {{"Out", {"y"}}}});
  program.AddOutput("y");
  // For the readers' sake. An op that computes would be refused for them.
  program.blocks[0].ops.back().attrs.insert(
      {{"flags", std::vector<bool>{true}}, {"dimensions", std::vector<int64_t>{1, 2}}});
  return program;
}

Sample Encode(const build::Program& program, ModelFormat format) {
  switch (format) {
    case ModelFormat::kNb0Dir:
      return {format, NaiveBytes(program.blocks, program.version), NaiveBytes(program.weights)};
    case ModelFormat::kNb0:
      return {format,
              NbFile(0, NaiveBytes(program.blocks, program.version), NaiveBytes(program.weights))};
    case ModelFormat::kNb1:
      return {format, Nb1File(program)};
    case ModelFormat::kNb2:
      return {format, WriteNb(program)};
    default:
      return {format, WriteProto(program), WriteProtoWeights(program)};
  }
}

Sample TinySample(ModelFormat format) {
  Sample sample = Encode(TinyProgram(), format);
  if (format == ModelFormat::kPir) sample.program = ToBlob(PirProgram(kTinyPirOps));
  return sample;
}

Blob NaiveWeight(const std::string& name, const build::Weight& weight) {
  return NaiveBytes(std::pair<const std::string, build::Weight>(name, weight));
}

std::string PirProgram(std::string ops, int version) {
  ops = "{'base_code':{'magic':'pir','version':" + std::to_string(version) +
        "},'program':{'regions':[{'blocks':[{'args':[],'ops':[" + ops + "]}]}]}}";
  ReplaceAll(ops, "TENSOR", "{'#':'0.t_dtensor','D':[{'#':'0.t_f32'},[3],'NCHW',[],0]}");
  ReplaceAll(ops, "'", "\"");
  return ops;
}

size_t ReadEverything(const ModelFile& model) {
  size_t sum = Digest(model.producer()) + model.program().OpVersion("matmul");
  for (const BlockDesc block : model.program().blocks()) {
    for (const OpDesc op : block.ops()) sum += ReadOp(op);
    for (const VarDesc var : block.vars()) {
      sum += Digest(var.dtype()) + block.FindVar(var.name())->lod_level();
      if (const auto shape = var.shape()) sum += Digest(*shape);
    }
  }
  for (const ParamDesc& param : model.params()) sum += Digest(param.name()) + Digest(param.bytes());
  return sum;
}

void WaitUntilSettled(const std::string& path) {
  while (platform::InputFile(path).Stamp().IsTooRecent()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

Folder::Folder() {
  std::string pattern = std::filesystem::temp_directory_path() / "oarlock-test-XXXXXX";
  if (!mkdtemp(pattern.data())) throw std::runtime_error("cannot make " + pattern);
  path_ = pattern;
}

Folder::~Folder() { std::filesystem::remove_all(path_); }

std::string Folder::Write(const std::string& name, const Blob& bytes) const {
  std::filesystem::create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name, std::ios::binary) << parser::AsText(bytes);
  return Path(name);
}

Blob Folder::Read(const std::string& name) const {
  std::ostringstream text;
  text << std::ifstream(path_ / name, std::ios::binary).rdbuf();
  return ToBlob(text.str());
}

}  // namespace oarlock::testing

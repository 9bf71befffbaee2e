// The encodings, whole and damaged.
#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

#include "model_parser/base/checks.h"
#include "model_parser/snapshot.h"
#include "schema/program_generated.h"
#include "tests/support/allocations.h"
#include "tests/support/catch.h"
#include "tests/support/samples.h"

namespace oarlock::testing {
namespace {

using Longs = std::vector<int64_t>;
using Strings = std::vector<std::string>;

template <typename Range>
Strings ToStrings(const Range& range) {
  return {range.begin(), range.end()};
}

template <typename T>
std::vector<T> ListAttr(OpDesc op, std::string_view name) {
  const auto values = op.GetAttr<std::vector<T>>(name);
  return {values.begin(), values.end()};
}

ModelFile OpenPir(const std::string& ops, const Limits& limits = {}) {
  return Sample{ModelFormat::kPir, ToBlob(PirProgram(ops))}.Open(limits);
}

// Whether the model opens. Any failure but an Error ends the test.
bool Opens(const Sample& sample) {
  try {
    ReadEverything(sample.Open());
    return true;
  } catch (const Error&) {
    return false;
  }
}

TEST_CASE("every format gives the same ports and weights") {
  const ModelFormat format = GENERATE(from_range(kAllFormats));
  INFO(NameOf(format));
  const ModelFile model = TinySample(format).Open();
  CHECK(model.format() == format);
  REQUIRE(model.inputs().size() == 1);
  REQUIRE(model.outputs().size() == 1);
  CHECK(model.inputs()[0].name == "x");
  CHECK(model.outputs()[0].name == "y");
  const bool naive = format == ModelFormat::kNb0 || format == ModelFormat::kNb0Dir;
  CHECK(model.inputs()[0].shape.value_or(Longs{}) == (naive ? Longs{} : Longs{-1, 2}));
  CHECK(model.inputs()[0].dtype.has_value() == !naive);
  CHECK(model.program().block(0).ops()[1].type() == "matmul");
  CHECK_NOTHROW(model.RequireWeights());
  REQUIRE(model.params().size() == 2);
  CHECK(model.params()[0].name() == "b");
  const ParamDesc& weight = *model.FindParam("w");
  CHECK(weight.dtype() == DataType::kFloat32);
  CHECK(Longs(weight.shape().begin(), weight.shape().end()) == Longs{2, 3});
  CHECK(parser::ToNumbers<float>(weight.bytes()) == std::vector<float>{1, 2, 3, 4, 5, 6});
  CHECK(model.FindParam("x") == nullptr);
}

TEST_CASE("no truncation and no changed byte gets past an Error") {
  const Sample whole = TinySample(GENERATE(from_range(kAllFormats)));
  INFO(NameOf(whole.format));
  std::mt19937 random(1);
  for (Blob Sample::* const part : {&Sample::program, &Sample::weights}) {
    size_t truncations_opened = 0;
    size_t changes_refused = 0;
    for (size_t i = 0; i < (whole.*part).size(); ++i) {
      Sample damaged = whole;
      (damaged.*part).resize(i + 1 == (whole.*part).size() ? 1 : i + 1);
      truncations_opened += Opens(damaged);
      for (const unsigned flip : {1U << random() % 8, 1 + static_cast<unsigned>(random() % 255)}) {
        damaged = whole;
        (damaged.*part)[i] ^= static_cast<std::byte>(flip);
        changes_refused += !Opens(damaged);
      }
    }
    // A protobuf program is whole without its version, and a FlatBuffer without its last padding.
    const bool has_slack = whole.format == ModelFormat::kPb || whole.format == ModelFormat::kNb1;
    CHECK(truncations_opened <= (has_slack ? 3 : 0));
    CHECK(changes_refused >= (whole.*part).size() / 4);
  }
}

TEST_CASE("a truncated file is called so") {
  Sample sample = TinySample(GENERATE(from_range(kAllFormats)));
  Blob& part = GENERATE(true, false) || sample.weights.empty() ? sample.program : sample.weights;
  part.resize(part.size() / 2);
  CHECK_ERROR(sample.Open(), kInvalidModel, "truncated");
}

TEST_CASE("a failed allocation leaks nothing, and a retry works") {
  const Sample sample = TinySample(GENERATE(from_range(kAllFormats)));
  INFO(NameOf(sample.format));
  const Folder folder;
  const bool naive = sample.format == ModelFormat::kNb0Dir;
  folder.Write(naive ? "__model__.nb" : "model", sample.program);
  if (!sample.weights.empty()) folder.Write(naive ? "param.nb" : "params", sample.weights);
  const std::string path = folder.Path();
  const size_t digest = ReadEverything(ModelFile::Open(path));
  int64_t failures = 0;
  int64_t leaks = 0;
  for (size_t got = 0; got != digest; ++failures) {
    const int64_t live = LiveAllocations();
    FailAllocationAfter(failures);
    try {
      got = ReadEverything(ModelFile::Open(path));
    } catch (const std::bad_alloc&) {
      got = 0;
    }
    FailAllocationAfter(-1);
    leaks += LiveAllocations() - live;
  }
  CHECK(failures > 10);
  CHECK(leaks == 0);
}

TEST_CASE("each limit admits its own value and refuses one more") {
  build::Program program = TinyProgram();
  program.AddOp({"while", {}, {}, {{"sub_block", build::BlockIndex{program.AddBlock()}}}});
  program.AddOp({"while", {}, {}, {{"sub_block", program.AddBlock(1)}}}, 1);
  const Sample sample = Encode(
      program, GENERATE(ModelFormat::kNb0, ModelFormat::kNb1, ModelFormat::kNb2, ModelFormat::kPb));
  const std::tuple<int64_t Limits::*, int64_t, const char*> rows[] = {
      {&Limits::max_file_bytes, static_cast<int64_t>(sample.program.size()), "max_file_bytes"},
      {&Limits::max_ops, 6, "max_ops"},
      {&Limits::max_variables, 5, "max_variables"},
      {&Limits::max_blocks, 3, "max_blocks"},
      {&Limits::max_rank, 2, "max_rank"},
      {&Limits::max_block_depth, 2, "max_block_depth"},
      {&Limits::max_tensor_bytes, 24, "max_tensor_bytes"}};
  for (const auto& [member, needed, name] : rows) {
    Limits limits;
    limits.*member = needed;
    CHECK(sample.Open(limits).limits().*member == needed);
    --(limits.*member);
    CHECK_ERROR(sample.Open(limits), kLimit, name);
  }
}

TEST_CASE("a well-formed program that lies is refused") {
  using build::Program;
  const auto run_block = [](int32_t index) {
    return build::Op{"while", {}, {}, {{"sub_block", build::BlockIndex{index}}}};
  };
  const std::pair<const char*, std::function<void(Program&)>> rows[] = {
      {"block 1, which does not exist", [&](Program& p) { p.AddOp(run_block(1)); }},
      {"block -1, which does not exist", [&](Program& p) { p.AddOp(run_block(-1)); }},
      {"block 0, which is already in use", [&](Program& p) { p.AddOp(run_block(0)); }},
      {"block 1, which is already in use",
       [&](Program& p) { p.AddOp(run_block(1), p.AddBlock()); }},
      {"block 1, which is already in use",
       [&](Program& p) {
         p.AddOp(run_block(p.AddBlock()));
         p.AddOp(run_block(1));
       }},
      {"an op has no type", [](Program& p) { p.AddOp({""}); }},
      {"exactly one variable", [](Program& p) { p.blocks[0].ops[0].outputs.clear(); }},
      {"no attribute 'col'", [](Program& p) { p.blocks[0].ops[0].attrs.clear(); }},
      {"the column -1", [](Program& p) { p.blocks[0].ops[0].attrs["col"] = -1; }},
      {"'y' and 't' are both fetch 0",
       [](Program& p) { p.AddOp({"fetch", {{"X", {"t"}}}, {}, {{"col", 0}}}); }},
      {"do not match the program", [](Program& p) { p.weights.erase("w"); }},
      {"impossible dimension of -2", [](Program& p) { p.weights["w"].shape[0] = -2; }},
      {"impossible dimension", [](Program& p) { p.weights["w"].shape = {0, INT64_MAX / 2, 8}; }},
      {"bytes", [](Program& p) { p.weights["w"].bytes.pop_back(); }}};
  const ModelFormat format = GENERATE(ModelFormat::kNb0, ModelFormat::kNb2, ModelFormat::kPb);
  for (const auto& [message, spoil] : rows) {
    Program program = TinyProgram();
    spoil(program);
    CHECK_ERROR(Encode(program, format).Open(), kInvalidModel, message);
  }
}

TEST_CASE("ports follow their columns, and a repeated one counts once") {
  build::Program program = TinyProgram();
  program.AddOutput("t");
  program.AddOp(program.blocks[0].ops.back());
  std::ranges::reverse(program.blocks[0].ops);
  const ModelFile model = Encode(program, ModelFormat::kPb).Open();
  REQUIRE(model.outputs().size() == 2);
  CHECK(model.outputs()[1].name == "t");
}

TEST_CASE("another model's weights are found by count, shape and type") {
  const auto open_with = [](const std::string& name, const build::Weight& weight) {
    build::Program program = TinyProgram();
    program.AddWeight<float>("w.scale", {1}, {1});
    program.weights[name] = weight;
    return Encode(program, ModelFormat::kPb).Open();
  };
  CHECK_ERROR(open_with("z", {DataType::kInt8, {1}, Blob(1)}), kInvalidModel, "do not match");
  CHECK_ERROR(open_with("w", {DataType::kFloat32, {3, 2}, Blob(24)}), kInvalidModel,
              "'w' is stored as float32 [3, 2] but declared as float32 [2, 3]");
  CHECK_ERROR(open_with("w", {DataType::kInt32, {2, 3}, Blob(24)}), kInvalidModel, "as int32");
  // What quantisation tools leave behind.
  CHECK_NOTHROW(open_with("w", {DataType::kInt8, {2, 3}, Blob(6)}));
  CHECK_NOTHROW(open_with("w.scale", {DataType::kFloat32, {3}, Blob(12)}));
}

TEST_CASE("protobuf that Oarlock would not write") {
  using namespace std::string_literals;
  const auto field = [](char tag, const std::string& bytes) {
    return std::string{tag, static_cast<char>(bytes.size())} + bytes;
  };
  // INTS: 1, then 2 and 300 packed, then a field of the wrong wire type and an unknown one.
  const std::string ints =
      field(0x0a, "n") + "\x10\x03\x30\x01\x32\x03\x02\xac\x02\x35\0\0\0\0\xf8\x07\x01"s;
  // FLOATS: 1 and -2, packed.
  const std::string floats = field(0x0a, "x") + "\x10\x04" + field(0x3a, "\0\0\x80\x3f\0\0\0\xc0"s);
  const std::string op = field(0x1a, "first") + field(0x1a, "last") +
                         field(0x22, field(0x0a, "n") + "\x10\0"s) + field(0x22, ints) +
                         field(0x22, floats);
  const std::string block = "\x08\0\x10\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"s + field(0x22, op);
  const ModelFile model = ModelFile::FromBytes(ToBlob(field(0x0a, block)));
  const OpDesc read = model.program().block(0).ops()[0];
  CHECK(read.type() == "last");
  CHECK(ListAttr<int32_t>(read, "n") == std::vector<int32_t>{1, 2, 300});
  CHECK(ListAttr<float>(read, "x") == std::vector<float>{1, -2});
}

TEST_CASE("a large program that repeats itself reads back, from a file and from a snapshot") {
  build::Program program;
  // Equal lists, lists that share lines, and an op that is larger than what is read at a time.
  const auto lines = [](int op) {
    return op == 150 ? Strings(3, std::string(50'000, 'x'))
                     : Strings(20 + op % 7, std::string(300, static_cast<char>('a' + op % 3)));
  };
  for (int op = 0; op < 300; ++op) {
    program.AddOp({"op", {}, {}, {{"lines", lines(op)}, {"number", op % 5}}});
  }
  const Sample sample = Encode(program, ModelFormat::kPb);
  const Folder folder;
  const std::string path = folder.Write("model.pdmodel", sample.program);
  WaitUntilSettled(path);
  const ModelFile opened = ModelFile::Open(path);
  CHECK(WriteSnapshot(opened).size() < sample.program.size() / 8);
  for (const ModelFile& model : {opened, sample.Open(), ReadSnapshot(WriteSnapshot(opened), {})}) {
    int right = 0;
    for (int index = 0; const OpDesc op : model.program().block(0).ops()) {
      right += ToStrings(op.GetAttr<Strings>("lines")) == lines(index) &&
               op.GetAttr<int32_t>("number") == index % 5;
      ++index;
    }
    CHECK(right == 300);
  }
}

TEST_CASE("a weight's LoD is read") {
  build::Program program;
  program.AddWeight<int8_t>("w", {3}, {1, 2, 3});
  Sample sample = Encode(program, ModelFormat::kPb);
  const Longs lod = {1, 16, 0, 3};  // One level of 16 bytes.
  const auto lod_bytes = std::as_bytes(std::span(lod));
  sample.weights.erase(sample.weights.begin() + 4, sample.weights.begin() + 12);
  sample.weights.insert(sample.weights.begin() + 4, lod_bytes.begin(), lod_bytes.end());
  const ModelFile model = sample.Open();
  REQUIRE(model.params()[0].lod().size() == 1);
  CHECK(model.params()[0].lod()[0] == Longs{0, 3});
}

TEST_CASE("FlatBuffers that Oarlock would not write") {
  flatbuffers::FlatBufferBuilder builder;
  using Attrs = std::vector<flatbuffers::Offset<fb::Attr>>;
  const auto attr = [&](const char* name, AttrType type) {
    return fb::CreateAttrDirect(builder, name, static_cast<int32_t>(type));
  };
  const auto open = [&](const Attrs& attrs, size_t op_count = 1) {
    const std::vector ops(op_count, fb::CreateOpDirect(builder, "op", nullptr, nullptr, &attrs));
    const std::vector blocks = {fb::CreateBlockDirect(builder, 9, 9, nullptr, &ops)};
    builder.Finish(fb::CreateProgramDirect(builder, &blocks));
    Blob file = ToBlob("\2");
    file.resize(18);
    parser::AppendNumber<uint64_t>(file, builder.GetSize());
    parser::Append(file, std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize())));
    parser::Append(file, ToBlob({"\0\0\0\0\2\0\0\0", 8}));
    return ModelFile::FromBytes(file);
  };
  SECTION("unsorted attributes without values are empty") {
    const ModelFile model = open(
        {attr("z", AttrType::kString), attr("b", AttrType::kLongs), attr("a", AttrType::kStrings)});
    const OpDesc op = model.program().block(0).ops()[0];
    CHECK(op.GetAttr<std::string>("z").empty());
    CHECK(op.GetAttr<Longs>("b").empty());
    CHECK(op.GetAttr<Strings>("a").empty());
    CHECK(op.inputs().empty());
    CHECK(model.program().version() == 0);
  }
  SECTION("a repeated attribute") {
    CHECK_ERROR(open({attr("a", AttrType::kInt), attr("a", AttrType::kInt)}), kInvalidModel,
                "twice");
  }
  SECTION("an unknown type") {
    CHECK_ERROR(open({attr("a", static_cast<AttrType>(18))}), kInvalidModel, "unknown type 18");
  }
  SECTION("a scalar without a value") {
    CHECK_ERROR(open({attr("a", AttrType::kScalar)}), kInvalidModel, "no value");
  }
  SECTION("a small file that unfolds into a huge one") {
    CHECK_ERROR(open(Attrs(1000, attr("a", AttrType::kInt)), 1000), kInvalidModel, "overlap");
  }
}

constexpr char kPirInput[] =
    "{'#':'1.data','A':[{'N':'name','AT':{'#':'0.a_str','D':'x'}}],'I':[],'O':[{'%':1,'TT':TENSOR}]"
    "}";

std::string PirFetch(int value, const std::string& name, int column) {
  return fmt::format(
      ",{{'#':'1.fetch','I':[{{'%':{}}}],'O':[{{'%':{},'TT':TENSOR}}],'A':[{{'N':'name','AT':{{'#':"
      "'0.a_str','D':'{}'}}}},{{'N':'col','AT':{{'#':'0.a_i32','D':{}}}}}]}}",
      value, 90 + column, name, column);
}

const std::string kPirLoop = std::string(kPirInput) + R"(,
{'#':'1.while','A':[],'I':[{'%':1},{'%':0}],'O':[{'%':2,'TT':TENSOR},{'%':0,'TT':{'#':'NULL'}}],
 'regions':[{'blocks':[{'args':[{'#':-1,'TT':TENSOR}],'ops':[
   {'#':'p','A':[0,1,1,'w'],'O':{'%':3,'TT':TENSOR}},
   {'#':'0.combine','A':[],'I':[{'%':-1},{'%':3}],'O':[{'%':4,'TT':{'#':'0.t_vec','D':[TENSOR,TENSOR]}}]},
   {'#':'2.yield','A':[],'I':[{'%':1}],'O':[]}]}]},{'blocks':[]}]})";

TEST_CASE("JSON regions become blocks, and values variables") {
  const ModelFile model = OpenPir(kPirLoop + PirFetch(2, "y", 0) + PirFetch(2, "again", 1));
  const BlockDesc body = model.program().block(0);
  const OpDesc loop = body.ops()[1];
  CHECK(loop.type() == "while");
  CHECK(ToStrings(loop.Input("operands")) == Strings{"x", ""});
  CHECK(ToStrings(loop.Output("results")) == Strings{"y", ""});
  CHECK(ListAttr<int32_t>(loop, "regions") == std::vector{1, 2});
  CHECK(ToStrings(loop.GetAttr<Strings>("block_arguments")) == Strings{"%-1"});
  const BlockDesc inner = model.program().block(1);
  CHECK(inner.ops()[0].type() == "builtin.combine");
  CHECK(ToStrings(inner.ops()[0].Input("operands")) == Strings{"%-1", "w"});
  CHECK(inner.ops()[1].type() == "cf.yield");
  CHECK(inner.FindVar("%4")->kind() == VarKind::kOther);
  CHECK(inner.FindVar("%4")->shape()->front() == 2);
  CHECK(body.FindVar("w")->persistable());
  CHECK(model.outputs()[1].name == "again");
  CHECK(body.ops()[3].Output("results")[0] == "again");
  CHECK_ERROR(model.RequireWeights(), kIo, "weights are missing");
}

ModelFile OpenPirAttr(const std::string& attr) {
  return OpenPir("{'#':'1.op','I':[],'O':[],'A':[{'N':'a','AT':" + attr + "}]}");
}

TEST_CASE("JSON attributes become the nearest plain type") {
  const std::pair<const char*, build::Attr> rows[] = {
      {"{'#':'0.a_bool','D':true}", true},
      {"{'#':'0.a_index','D':-5}", int64_t{-5}},
      {"{'#':'0.a_f32','D':2}", 2.0F},
      {"{'#':'0.a_f32','VD':'-INF'}", -INFINITY},
      {"{'#':'0.a_f64','VD':'INF'}", double{INFINITY}},
      {"{'#':'0.a_f64','D':18446744073709551615}", 0x1p64},
      {"{'#':'1.a_dtype','D':'int64'}", "int64"},
      {"{'#':'0.a_type','D':{'#':'0.t_f32'}}", "t_f32"},
      {"{'#':'1.a_place','D':[1,0,'']}", std::vector{1, 0}},
      {"{'#':'1.a_intarray','D':[-1,4]}", Longs{-1, 4}},
      {"{'#':'1.a_scalar','D':['bool',true]}", true},
      {"{'#':'1.a_scalar','D':['int32',3]}", 3},
      {"{'#':'1.a_scalar','D':['uint8',3]}", int64_t{3}},
      {"{'#':'1.a_scalar','D':['float32',0.5]}", 0.5F},
      {"{'#':'1.a_scalar','D':['float64',0.1]}", 0.1},
      {"{'#':'0.a_c64','D':[1,2]}", build::ScalarValue{std::complex<double>(1, 2)}},
      {"{'#':'0.a_array','D':[]}", std::vector<int32_t>{}},
      {"{'#':'0.a_array','D':[{'#':'0.a_f64','D':0.1}]}", std::vector{0.1}},
      {"{'#':'0.a_array','D':[{'#':'0.a_f32','D':3}]}", std::vector{3.0F}},
      {"{'#':'0.a_array','D':[{'#':'0.a_bool','D':true}]}", std::vector<bool>{true}},
      {"{'#':'0.a_array','D':[{'#':'0.a_str','D':'s'}]}", Strings{"s"}},
      {"{'#':'0.a_array','D':[{'#':'0.a_array','D':[{'#':'0.a_i64','D':1}]},"
       "{'#':'1.a_intarray','D':[2]}]}",
       Longs{1, 2}},
      {"{'#':'0.a_array','D':[{'#':'0.a_i32','D':1},{'#':'0.a_f32','D':1}]}",
       std::vector<Scalar>{int64_t{1}, 1.0}}};
  for (const auto& [json, value] : rows) {
    INFO(json);
    build::Program program;
    program.AddOp({"op", {{"operands", {}}}, {{"results", {}}}, {{"a", value}}});
    const ModelFile model = OpenPirAttr(json);
    CHECK(model.program().block(0).ops()[0].GetAttrType("a") ==
          static_cast<AttrType>(value.index()));
    CHECK(ReadEverything(model) == ReadEverything(Encode(program, ModelFormat::kPb).Open()));
  }
  const ModelFile nan = OpenPirAttr("{'#':'0.a_f32','VD':'NaN'}");
  CHECK(std::isnan(nan.program().block(0).ops()[0].GetAttr<float>("a")));
}

TEST_CASE("JSON that lies or is not understood is refused") {
  CHECK_ERROR(OpenPirAttr("{'#':'0.a_i32','D':3000000000}"), kInvalidModel, "op: a: 3000000000");
  CHECK_ERROR(OpenPirAttr("{'#':'0.a_f32','D':null}"), kInvalidModel, "should be a number");
  CHECK_ERROR(OpenPirAttr("{'#':'0.a_f32','VD':'big'}"), kInvalidModel, "'big' is not a number");
  CHECK_ERROR(OpenPirAttr("{'#':'1.a_place','D':[1]}"), kInvalidModel, "too short");
  CHECK_ERROR(OpenPirAttr("{'#':'4.a_mesh','D':[]}"), kUnsupported, "a_mesh");
  CHECK_ERROR(OpenPirAttr("{'#':'0.a_array','D':[{'#':'0.a_i32','D':1},{'#':'0.a_str','D':''}]}"),
              kUnsupported, "text and numbers");
  CHECK_ERROR(OpenPir(kPirLoop + PirFetch(-1, "y", 0)), kInvalidModel,
              "value -1, which is not defined");
  CHECK_ERROR(OpenPir(kPirLoop + PirFetch(4, "y", 0)), kUnsupported, "'y' is a list");
  CHECK_ERROR(OpenPir(kPirLoop + PirFetch(2, "%4", 0)), kInvalidModel, "cannot be the name");
  CHECK_ERROR(OpenPir(kPirLoop + "," + kPirInput), kInvalidModel, "value 1 is defined twice");
  CHECK_ERROR(OpenPir("{'#':'1.if','regions':[{'blocks':[{},{}]}]}"), kUnsupported,
              "several blocks");
  CHECK_ERROR(ModelFile::FromBytes(ToBlob(PirProgram("", 99))), kUnsupported, "version is 99");
  CHECK_NOTHROW(ModelFile::FromBytes(ToBlob(PirProgram("", 4))));
  CHECK_ERROR(ModelFile::FromBytes(ToBlob("{\"name\": 1}")), kInvalidModel, "JSON, but not");

  CHECK_NOTHROW(OpenPir("", {.max_json_depth = 7}));
  CHECK_ERROR(OpenPir("", {.max_json_depth = 6}), kLimit, "max_json_depth");
  CHECK_ERROR(OpenPir(std::string(1000000, '[')), kLimit, "max_json_depth");
  CHECK_NOTHROW(OpenPir(kPirLoop, {.max_block_depth = 1}));
  CHECK_ERROR(OpenPir(kPirLoop, {.max_block_depth = 0}), kLimit, "max_block_depth");
}

}  // namespace
}  // namespace oarlock::testing

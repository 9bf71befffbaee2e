#include "oarlock/descriptors.h"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "model_parser/base/checks.h"
#include "model_parser/base/paddle_types.h"
#include "model_parser/base/text.h"
#include "tests/support/allocations.h"
#include "tests/support/catch.h"
#include "tests/support/samples.h"

namespace oarlock::testing {
namespace {

using Strings = std::vector<std::string>;

static_assert(std::ranges::random_access_range<DescRange<std::string_view>>);
static_assert(std::is_same_v<AttrView<std::string>, std::string_view>);
static_assert(std::is_same_v<AttrView<std::vector<float>>, std::span<const float>>);

template <typename Range, typename T>
bool Same(const Range& range, const std::vector<T>& values) {
  return std::equal(range.begin(), range.end(), values.begin(), values.end());
}

const std::vector<Scalar> kScalars = {true, int64_t{-3}, 0.5, std::complex<double>(1, 2)};

// The naive encoding ends at LONGS.
build::Program WithEveryAttrType(bool naive) {
  build::Program program;
  build::Op op{"probe", {{"X", {"a", "b"}}}, {{"Out", {"c"}}, {"Unused", {}}}};
  op.attrs = {{"int", -7},
              {"float", 1.5F},
              {"zero", -0.0F},
              {"string", "same"},
              {"ints", std::vector<int32_t>{1, -2}},
              {"floats", std::vector<float>{0.25F}},
              {"strings", Strings{"p", "", "qr"}},
              {"bool", true},
              {"bools", std::vector<bool>{true, false}},
              {"block", build::BlockIndex{program.AddBlock()}},
              {"long", int64_t{1} << 40},
              {"blocks", build::BlockIndices{{program.AddBlock()}}},
              {"longs", std::vector<int64_t>{-1, int64_t{1} << 35}}};
  if (!naive) {
    op.attrs.insert({{"doubles", std::vector<double>{0.1}},
                     {"var", build::VarName{"v"}},
                     {"vars", build::VarNames{{"v", "u"}}},
                     {"double", 0.1},
                     {"scalar", build::ScalarValue{2.5}},
                     {"scalars", kScalars}});
  }
  program.AddOp(op);
  return program;
}

TEST_CASE("every attribute type reads back from every format") {
  const ModelFormat format = GENERATE(ModelFormat::kNb0, ModelFormat::kNb2, ModelFormat::kPb);
  const bool naive = format == ModelFormat::kNb0;
  const ModelFile model = Encode(WithEveryAttrType(naive), format).Open();
  const OpDesc op = model.program().block(0).ops()[0];
  CHECK(op.GetAttr<int32_t>("int") == -7);
  CHECK(op.GetAttr<float>("float") == 1.5F);
  CHECK(std::signbit(op.GetAttr<float>("zero")));
  CHECK(op.GetAttr<std::string>("string") == "same");
  CHECK(Same(op.GetAttr<std::vector<int32_t>>("ints"), std::vector{1, -2}));
  CHECK(Same(op.GetAttr<std::vector<float>>("floats"), std::vector{0.25F}));
  CHECK(Same(op.GetAttr<Strings>("strings"), Strings{"p", "", "qr"}));
  CHECK(op.GetAttr<bool>("bool"));
  CHECK(Same(op.GetAttr<std::vector<bool>>("bools"), std::vector{true, false}));
  CHECK(op.GetAttr<int32_t>("block") == 1);
  CHECK(op.GetAttr<int64_t>("long") == int64_t{1} << 40);
  CHECK(Same(op.GetAttr<std::vector<int32_t>>("blocks"), std::vector{2}));
  CHECK(
      Same(op.GetAttr<std::vector<int64_t>>("longs"), std::vector<int64_t>{-1, int64_t{1} << 35}));
  CHECK(model.program().block(2).parent() == 0);
  CHECK(!model.program().block(0).parent());
  if (naive) return;
  CHECK(Same(op.GetAttr<std::vector<double>>("doubles"), std::vector{0.1}));
  CHECK(op.GetAttr<std::string>("var") == "v");
  CHECK(Same(op.GetAttr<Strings>("vars"), Strings{"v", "u"}));
  CHECK(op.GetAttr<double>("double") == 0.1);
  CHECK(std::get<double>(op.GetAttr<Scalar>("scalar")) == 2.5);
  CHECK(Same(op.GetAttr<std::vector<Scalar>>("scalars"), kScalars));
  CHECK(ReadEverything(model) != 0);
}

TEST_CASE("attributes and slots are found by name and by index") {
  const ModelFile model = Encode(WithEveryAttrType(false), ModelFormat::kNb2).Open();
  const OpDesc op = model.program().block(0).ops().front();
  CHECK(op.attrs().size() == 19);
  CHECK(op.attrs().back().name() == "zero");
  CHECK(op.GetAttr<int32_t>(size_t{0}) == 1);
  CHECK(op.GetAttrType(size_t{0}) == AttrType::kBlock);
  CHECK(NameOf(op.GetAttrType("doubles")) == "FLOAT64S");
  CHECK(op.HasAttr("int"));
  CHECK(!op.HasAttr("in"));
  CHECK(op.GetAttr<int32_t>("int", 4) == -7);
  CHECK(op.GetAttr<std::string>("absent", "fallback") == "fallback");
  CHECK(Same(op.Input("X"), Strings{"a", "b"}));
  CHECK(op.Output("Unused").empty());
  CHECK(op.Output("X").empty());

  auto last = op.Input("X").end();
  CHECK(*--last == "b");
  CHECK(last[-1] == "a");
  CHECK(last - op.Input("X").begin() == 1);

  CHECK_ERROR(op.GetAttr<float>("absent"), kInvalidModel, "op probe has no attribute 'absent'");
  CHECK_ERROR(op.GetAttr<float>(19), kInvalidInput, "op probe has no attribute 19");
  CHECK_ERROR(op.GetAttr<int64_t>("int"), kInvalidModel,
              "op probe: attribute 'int' is INT, not LONG");
  CHECK_ERROR(op.GetAttr<float>("int", 0), kInvalidModel, "op probe: attribute 'int'");
  CHECK_ERROR(op.attrs()[0].Get<bool>(), kInvalidModel, "'block' is BLOCK, not BOOLEAN");
  CHECK_ERROR(model.program().block(3), kInvalidInput, "no block 3");
}

TEST_CASE("views point into the model's bytes, and look-ups allocate nothing") {
  build::Program program = WithEveryAttrType(false);
  program.AddWeight<float>("w", {1}, {3});
  // The program starts 26 bytes into the file, and is viewed in place where that is aligned.
  Blob memory(6);
  parser::Append(memory, WriteNb(program));
  const auto inside = [&](const void* pointer) {
    return pointer >= memory.data() && pointer < memory.data() + memory.size();
  };
  const ModelFile model =
      ModelFile::FromBytes(std::span(memory).subspan(6), {}, Ownership::kBorrow);

  const int64_t before = AllocationCount();
  const BlockDesc block = model.program().block(0);
  const OpDesc op = block.ops()[0];
  const void* const views[] = {op.type().data(),
                               op.Input("X")[1].data(),
                               op.GetAttr<std::string>("string").data(),
                               op.GetAttr<std::vector<int64_t>>("longs").data(),
                               op.GetAttr<Strings>("strings")[2].data(),
                               block.FindVar("w")->shape()->data(),
                               model.FindParam("w")->bytes().data()};
  ReadEverything(model);
  const int64_t allocations = AllocationCount() - before;
  CHECK(allocations == 0);
  CHECK(std::ranges::all_of(views, inside));
}

TEST_CASE("variables are found though they are not sorted") {
  build::Program program = TinyProgram();
  program.version = 2006001;
  program.op_versions["matmul"] = 3;
  program.blocks[0].vars.push_back(
      {"array", DataType::kInt64, {4}, VarKind::kTensorArray, false, 2});
  const ModelFile model = Encode(program, GENERATE(ModelFormat::kNb2, ModelFormat::kPb)).Open();
  const BlockDesc block = model.program().block(0);
  for (const VarDesc var : block.vars()) CHECK(block.FindVar(var.name())->name() == var.name());
  CHECK(!block.FindVar("a"));
  CHECK(!block.FindVar("z"));
  const VarDesc array = *block.FindVar("array");
  CHECK(array.kind() == VarKind::kTensorArray);
  CHECK(array.dtype() == DataType::kInt64);
  CHECK(array.lod_level() == 2);
  CHECK(!block.FindVar("feed")->shape());
  CHECK(model.program().version() == 2006001);
  CHECK(model.program().OpVersion("matmul") == 3);
  CHECK(model.program().OpVersion("relu") == 0);
  CHECK(model.producer() == (model.format() == ModelFormat::kPb ? "2.6.1" : "v2.14-rc"));
}

TEST_CASE("data types map to C++ types, names and Paddle's codes") {
  const std::tuple<DataType, std::string_view, size_t, int> rows[] = {
      {kDataTypeOf<bool>, "bool", 1, 0},       {kDataTypeOf<int8_t>, "int8", 1, 21},
      {kDataTypeOf<uint8_t>, "uint8", 1, 20},  {kDataTypeOf<int16_t>, "int16", 2, 1},
      {kDataTypeOf<int32_t>, "int32", 4, 2},   {kDataTypeOf<int64_t>, "int64", 8, 3},
      {kDataTypeOf<Float16>, "float16", 2, 4}, {kDataTypeOf<BFloat16>, "bfloat16", 2, 22},
      {kDataTypeOf<float>, "float32", 4, 5},   {kDataTypeOf<const double>, "float64", 8, 6}};
  for (const auto& [type, name, size, code] : rows) {
    CHECK((std::ostringstream() << type).str() == name);
    CHECK(DataTypeNamed(name) == type);
    CHECK(SizeOf(type) == size);
    CHECK(ToPaddleType(type) == code);
    CHECK(FromPaddleType(code) == type);
    CHECK(VisitDataType(type, []<typename T>() { return kDataTypeOf<T>; }) == type);
  }
  CHECK(!DataTypeNamed("float"));
  CHECK_ERROR(VisitDataType<TypeList<float>>(DataType::kInt8, []<typename T>() {}), kUnsupported,
              "int8");
  CHECK_ERROR(FromPaddleType(23), kUnsupported, "complex64");
  CHECK_ERROR(FromPaddleType(7), kInvalidModel, "7 is not");
}

TEST_CASE("16-bit floats follow IEEE 754, and round ties to even") {
  const auto value_of = [](int bits) {
    const int exponent = bits >> 10;
    return std::ldexp(static_cast<float>((bits & 1023) + (exponent ? 1024 : 0)),
                      std::max(exponent, 1) - 25);
  };
  int wrong = 0;
  for (int bits = 0; bits < 0x7c00; ++bits) {
    const float value = value_of(bits);
    const float tie = (value + value_of(bits + 1)) / 2;
    wrong += Float16(value).bits != bits || Float16(-value).bits != (bits | 0x8000) ||
             Float16(-value) != -value || Float16(tie).bits != bits + bits % 2 ||
             Float16(std::nextafter(tie, 0.0F)).bits != bits;
  }
  CHECK(wrong == 0);
  CHECK(std::isinf(static_cast<float>(Float16(1e9F))));
  CHECK(std::isnan(static_cast<float>(Float16(NAN))));
  CHECK(BFloat16(1.0F).bits == 0x3f80);
  CHECK(static_cast<float>(BFloat16(257.0F)) == 256.0F);
  CHECK(static_cast<float>(BFloat16(259.0F)) == 260.0F);
  CHECK(std::isnan(static_cast<float>(BFloat16(std::bit_cast<float>(0x7f800001)))));
}

TEST_CASE("text from a model cannot act on a terminal") {
  const std::pair<std::string_view, std::string_view> rows[] = {
      {"conv \"1\" 方向 é 😀", "conv \"1\" 方向 é 😀"},
      {"\x1b[2J\n\x7f", R"(\x1b[2J\x0a\x7f)"},
      {"\xc2\x9b", R"(\xc2\x9b)"},
      {"\xe2\x80\xa8", R"(\xe2\x80\xa8)"},
      {"\xc0\xaf", R"(\xc0\xaf)"},
      {"\xed\xa0\x80", R"(\xed\xa0\x80)"},
      {"\xe6x\xff\xe6", R"(\xe6x\xff\xe6)"}};
  for (const auto& [text, escaped] : rows) {
    CHECK(EscapeText(text) == escaped);
    CHECK(EscapeText(escaped) == escaped);
  }
  CHECK_ERROR(parser::Invalid("{}", "a\x1b"), kInvalidModel, R"(a\x1b)");
  CHECK_ERROR(CheckedAdd(INT64_MAX, 1), kLimit, "overflows");
  CHECK_ERROR(CheckedMul(INT64_MAX, 2), kLimit, "overflows");
}

}  // namespace
}  // namespace oarlock::testing

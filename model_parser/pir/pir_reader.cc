// PaddlePaddle 3's JSON program. docs/reference/formats.md says how it maps to descriptors.
#include <unordered_map>
#include <unordered_set>

#include "model_parser/base/checks.h"
#include "model_parser/base/paddle_types.h"
#include "model_parser/flat_writer.h"
#include "model_parser/pir/json.h"
#include "model_parser/pir/pir_attributes.h"
#include "model_parser/readers.h"

namespace oarlock::parser {
namespace {

// That of PaddlePaddle 3.3. So far the versions differ only in the attributes of some ops.
constexpr int64_t kNewestVersion = 4;

std::string OpType(std::string_view stored) {
  constexpr std::pair<std::string_view, std::string_view> kDialects[] = {
      {"0.", "builtin."}, {"1.", ""}, {"2.", "cf."}, {"3.", "custom_op."}, {"pd_op.", ""}};
  for (const auto& [prefix, dialect] : kDialects) {
    if (stored.starts_with(prefix))
      return std::string(dialect).append(stored.substr(prefix.size()));
  }
  return std::string(stored);
}

// Paddle's code, or -1.
int32_t ElementType(Json type) {
  constexpr std::pair<std::string_view, DataType> kTypes[] = {
      {"t_f32", DataType::kFloat32},   {"t_i64", DataType::kInt64},   {"t_i32", DataType::kInt32},
      {"t_bool", DataType::kBool},     {"t_f64", DataType::kFloat64}, {"t_f16", DataType::kFloat16},
      {"t_bf16", DataType::kBFloat16}, {"t_i8", DataType::kInt8},     {"t_ui8", DataType::kUint8},
      {"t_i16", DataType::kInt16},     {"t_index", DataType::kInt64}};
  const std::string_view tag = PirTag(type);
  for (const auto& [name, dtype] : kTypes) {
    if (name == tag) return ToPaddleType(dtype);
  }
  return -1;
}

std::optional<Json> FindAttr(Json op, std::string_view list, std::string_view name) {
  if (const std::optional<Json> attrs = op.Find(list)) {
    for (const Json attr : *attrs) {
      if (attr["N"].String() == name) return attr["AT"]["D"];
    }
  }
  return std::nullopt;
}

std::string_view NameAttr(Json op) {
  const std::optional<Json> name = FindAttr(op, "A", "name");
  if (!name) Invalid("an input or output has no name");
  return name->String();
}

bool IsInput(std::string_view type) { return type == "data" || type == "feed"; }

// The name of the weight that `op` stands for. Paddle saves a persistable input as a weight too.
std::optional<std::string_view> WeightName(Json op, std::string_view type) {
  if (type == "p") return op["A"].At(3).String();
  if (type != "data") return std::nullopt;
  const std::optional<Json> persistable = FindAttr(op, "OA", "persistable");
  if (persistable && persistable->At(0)["D"].Bool()) return NameAttr(op);
  return std::nullopt;
}

// A parameter that is not persistable, such as an RNN's dropout state, is not in the weights' file.
bool IsSaved(Json parameter) {
  const std::optional<Json> flags = parameter.Find("OA");
  return !flags || flags->empty() || flags->At(0).Integer() != 0;
}

// A "p" op has one result in place of a list.
Json FirstResult(Json op) {
  return op["O"].kind() == Json::Kind::kObject ? op["O"] : op["O"].At(0);
}

std::optional<Json> OnlyBlock(Json region) {
  const Json blocks = region["blocks"];
  if (blocks.empty()) return std::nullopt;
  if (blocks.At(0).end() != blocks.end()) {
    Fail(ErrorCode::kUnsupported, "a region with several blocks is not supported");
  }
  return blocks.At(0);
}

class Transcoder {
 public:
  Transcoder(const Limits& limits, size_t size) : limits_(limits), writer_(limits, size) {}

  Bytes Run(Json program, int64_t version) {
    const Json body = program["regions"].At(0)["blocks"].At(0);
    if (!body["args"].empty()) {
      Fail(ErrorCode::kUnsupported, "a program whose body has arguments is not supported");
    }
    NameValues(body);
    std::vector<std::string_view> no_arguments;
    WriteBlock(body, writer_.AddBlock(-1), 0, no_arguments);
    return writer_.Finish(version);
  }

 private:
  struct Value {
    std::string name;
    bool defined = false;
    bool in_scope = false;
  };

  // The file refers to a value by number, and its descriptors repeat the name for each use.
  std::string_view CheckName(std::string_view name) const {
    CheckNameSize(name, limits_);
    if (name.empty() || name[0] == '%') Invalid("'{}' cannot be the name of a value", name);
    return name;
  }

  // Names inputs and fetched values. A fetch comes after the value that it names, hence this pass.
  void NameValues(Json body) {
    std::unordered_set<std::string_view> taken;
    for (const Json op : body["ops"]) {
      const std::string type = OpType(op["#"].String());
      if (type != "p" && type != "fetch" && !IsInput(type)) continue;
      const std::string_view name = CheckName(type == "p" ? op["A"].At(3).String() : NameAttr(op));
      const bool is_new = taken.insert(name).second;
      if (type == "fetch" && !is_new) continue;
      Value* value = &values_[(type == "fetch" ? op["I"].At(0) : FirstResult(op))["%"].Integer()];
      if (!value->name.empty()) value = &values_[FirstResult(op)["%"].Integer()];
      value->name = name;
    }
  }

  void Declare(std::string_view name, Json type, size_t block, bool persistable) {
    const std::string_view tag = PirTag(type);
    const bool is_array = tag.ends_with("tensor_array");
    if (tag != "t_dtensor" && !is_array) {
      if (persistable) Fail(ErrorCode::kUnsupported, "weight '{}' is a {}", name, tag);
      int64_t members = 0;
      std::optional<TensorType> list;
      if (tag == "t_vec") {
        if (name[0] != '%')
          Fail(ErrorCode::kUnsupported, "the input or output '{}' is a list", name);
        for ([[maybe_unused]] const Json member : type["D"]) ++members;
        list = TensorType{-1, {&members, 1}};
      }
      writer_.AddVar(block, name, VarKind::kOther, false, list);
      return;
    }
    const std::vector<int64_t> dims = PirIntegers(type["D"].At(1));
    writer_.AddVar(block, name, is_array ? VarKind::kTensorArray : VarKind::kTensor, persistable,
                   TensorType{ElementType(type["D"].At(0)), dims});
  }

  // Brings a value into scope and returns its name.
  std::string_view Define(int64_t id) {
    Value& value = values_[id];
    if (value.defined) Invalid("value {} is defined twice", id);
    if (value.name.empty()) value.name = "%" + std::to_string(id);
    value.defined = value.in_scope = true;
    scope_.push_back(&value);
    return value.name;
  }

  std::string_view DefineVar(int64_t id, Json type, size_t block) {
    if (id == 0) return {};
    const std::string_view name = Define(id);
    if (weights_.contains(name)) Invalid("'{}' names both a weight and another value", name);
    Declare(name, type, block, false);
    return name;
  }

  // Every weight is a variable of block 0, however many ops stand for it.
  void DefineWeight(std::string_view name, Json result) {
    const int64_t id = result["%"].Integer();
    if (!values_[id].defined) values_[id].name = CheckName(name);
    Define(id);
    if (weights_.insert(name).second) Declare(name, result["TT"], 0, true);
  }

  void WriteUnsavedParameter(Json result, size_t block) {
    names_ = {DefineVar(result["%"].Integer(), result["TT"], block)};
    writer_.AddOutput("results", names_);
    writer_.EndOp(block, "builtin.parameter");
  }

  std::string_view Use(int64_t id, std::string_view op_type) {
    if (id == 0) return {};
    const Value& value = values_[id];
    if (!value.in_scope) Invalid("op {} uses value {}, which is not defined there", op_type, id);
    return value.name;
  }

  void WriteBlock(Json block, size_t index, int64_t depth,
                  std::vector<std::string_view>& arguments) {
    CheckLimit(depth, limits_.max_block_depth, "the depth of blocks", "max_block_depth");
    const size_t outer_values = scope_.size();
    for (const Json argument : block["args"]) {
      arguments.push_back(DefineVar(argument["#"].Integer(), argument["TT"], index));
    }
    for (const Json op : block["ops"]) {
      const std::string type = OpType(op["#"].String());
      if (type == "p" && !IsSaved(op)) {
        WriteUnsavedParameter(op["O"], index);
      } else if (const auto weight = WeightName(op, type)) {
        DefineWeight(*weight, FirstResult(op));
      } else {
        WriteOp(op, type, index, depth);
      }
    }
    for (; scope_.size() > outer_values; scope_.pop_back()) scope_.back()->in_scope = false;
  }

  // The writer holds one op at a time, so the regions are written before the op's own parts.
  void WriteRegions(Json regions, size_t parent, int64_t depth) {
    std::vector<int32_t> blocks;
    std::vector<std::string_view> arguments;
    for (const Json region : regions) {
      const size_t index = writer_.AddBlock(static_cast<int32_t>(parent));
      blocks.push_back(static_cast<int32_t>(index));
      if (const auto block = OnlyBlock(region)) WriteBlock(*block, index, depth + 1, arguments);
    }
    writer_.AddAttr("regions", blocks, AttrType::kBlocks);
    writer_.AddStringsAttr("block_arguments", arguments);
  }

  void WriteOp(Json op, std::string_view type, size_t block, int64_t depth) {
    if (const auto regions = op.Find("regions")) WriteRegions(*regions, block, depth);
    names_.clear();
    for (const Json operand : op["I"]) names_.push_back(Use(operand["%"].Integer(), type));
    writer_.AddInput("operands", names_);
    names_.clear();
    for (const Json result : op["O"]) {
      names_.push_back(DefineVar(result["%"].Integer(), result["TT"], block));
    }
    writer_.AddOutput("results", names_);
    for (const Json attr : op["A"]) {
      const std::string_view name = attr["N"].String();
      About(type, [&] { About(name, [&] { WritePirAttr(name, attr["AT"], writer_); }); });
    }
    writer_.EndOp(block, type);
  }

  Limits limits_;
  FlatWriter writer_;
  std::unordered_map<int64_t, Value> values_;
  std::vector<Value*> scope_;
  std::unordered_set<std::string_view> weights_;
  std::vector<std::string_view> names_;
};

}  // namespace

Bytes ReadPirProgram(ByteSpan bytes, const Limits& limits) {
  const JsonDocument document(AsText(bytes), limits.max_json_depth);
  const std::optional<Json> header = document.root().Find("base_code");
  if (!header || (*header)["magic"].String() != "pir") {
    Invalid("this is JSON, but not a PaddlePaddle program");
  }
  const int64_t version = (*header)["version"].Integer();
  if (version < 0 || version > kNewestVersion) {
    Fail(ErrorCode::kUnsupported, "the JSON format's version is {}, and the newest known is {}",
         version, kNewestVersion);
  }
  return Transcoder(limits, 2 * bytes.size()).Run(document.root()["program"], version);
}

}  // namespace oarlock::parser

// Attributes and constants are shared, so each is written where it is first met, and by its number
// from then on. The structured bindings stop the build when a struct gains a member.
#include "lite/import/stored_graph.h"

#include <cstring>
#include <type_traits>
#include <unordered_map>

#include "model_parser/base/checks.h"

namespace oarlock::ir {
namespace {

// Each start reads and verifies these, whether or not it needs them.
constexpr int64_t kMostDerivedBytes = 8 << 20;

enum class Recipe : uint8_t { kWeight, kScaled, kElements };

template <typename T>
concept Plain = std::is_arithmetic_v<T> || std::is_enum_v<T>;

template <typename T, typename Wanted>
concept Is = std::is_same_v<std::remove_const_t<T>, Wanted>;

// Each of these has a Writer write its struct, or a Reader fill it.
void Transfer(auto& io, Is<Type::Members> auto& members) {
  auto& [dtype, rank] = members;
  io(dtype, rank);
}

void Transfer(auto& io, Is<Type> auto& type) {
  auto& [dtype, rank, length, members] = type;
  io(dtype, rank, length, members);
}

void Transfer(auto& io, Is<Value> auto& value) {
  auto& [name, constant, type, dtype, shape, channels_last, space, follows_from_shapes] = value;
  io(name, constant, type, dtype, shape, channels_last, space, follows_from_shapes);
}

void Transfer(auto& io, Is<Operand> auto& operand) {
  auto& [slot, value] = operand;
  io(slot, value);
}

void Transfer(auto& io, Is<NamedAttribute> auto& entry) {
  auto& [name, value] = entry;
  io(name, value);
}

void Transfer(auto& io, Is<Origin> auto& origin) {
  auto& [type, block, op] = origin;
  io(type, block, op);
}

void Transfer(auto& io, Is<Node> auto& node) {
  auto& [type, inputs, outputs, attrs, regions, origin, refusal] = node;
  io(type, inputs, outputs, attrs, regions, origin, refusal);
}

void Transfer(auto& io, Is<Graph> auto& graph) {
  auto& [context, values, nodes, inputs, outputs] = graph;
  io(context, values, nodes, inputs, outputs);
}

class Writer {
 public:
  template <typename... T>
  void operator()(const T&... items) {
    (Put(items), ...);
  }

  bool is_complete() const { return derived_bytes_ <= kMostDerivedBytes; }

  std::vector<std::byte> bytes;

 private:
  using Numbers = std::unordered_map<const void*, uint32_t>;

  template <typename T>
  void Put(const T& item) {
    if constexpr (Plain<T>) {
      parser::AppendNumber(bytes, item);
    } else if constexpr (std::is_base_of_v<Attribute, T>) {
      PutAttribute(item);
    } else if constexpr (std::ranges::range<T>) {
      Put<uint64_t>(std::ranges::size(item));
      for (const auto& member : item) Put(member);
    } else {
      Transfer(*this, item);
    }
  }

  template <typename T>
  void Put(const std::optional<T>& item) {
    Put(item.has_value());
    if (item) Put(*item);
  }

  void Put(const Shape& shape) { Put(shape.dims()); }
  void Put(const std::shared_ptr<Context>& /*context*/) {}

  // Returns whether the content must follow. Null has the number 0.
  bool PutNumber(Numbers& numbers, const void* item) {
    const auto [known, is_new] = numbers.emplace(item, numbers.size());
    Put(known->second);
    return is_new;
  }

  void PutAttribute(Attribute attribute) {
    if (!PutNumber(attributes_, attribute.storage())) return;
    Put(attribute.kind());
    switch (attribute.kind()) {
      case AttributeKind::kBool:
        return Put(attribute.As<BoolAttribute>().value());
      case AttributeKind::kInt:
        return Put(attribute.As<IntAttribute>().value());
      case AttributeKind::kFloat:
        return Put(attribute.As<FloatAttribute>().value());
      case AttributeKind::kStr:
        return Put(attribute.As<StrAttribute>().value());
      case AttributeKind::kInts:
        return Put(attribute.As<IntsAttribute>().values());
      case AttributeKind::kFloats:
        return Put(attribute.As<FloatsAttribute>().values());
      case AttributeKind::kArray:
        return Put(attribute.As<ArrayAttribute>().values());
      case AttributeKind::kDictionary:
        return Put(attribute.As<DictionaryAttribute>().key());
    }
  }

  void Put(const ConstantPtr& constant) {
    if (!PutNumber(constants_, constant.get())) return;
    if (const ParamDesc* param = ParamOf(constant)) return (*this)(Recipe::kWeight, param->name());
    if (const Constant::Scaling* scaling = constant->scaling()) {
      const auto& [stored, axis, factors] = *scaling;
      return (*this)(Recipe::kScaled, stored, axis, factors);
    }
    (*this)(Recipe::kElements, constant->dtype(), constant->shape(), constant->has_cheap_parts());
    derived_bytes_ = CheckedAdd(derived_bytes_, constant->byte_size());
    if (!is_complete()) return;
    const Buffer elements(constant->byte_size());
    constant->CopyTo(elements.data());
    parser::Append(bytes, parser::ByteSpan(elements.data(), constant->byte_size()));
  }

  Numbers attributes_{{nullptr, 0}};
  Numbers constants_{{nullptr, 0}};
  int64_t derived_bytes_ = 0;
};

class Reader {
 public:
  Reader(const parser::Bytes& bytes, const ModelFile& file)
      : reader_(bytes.view, "a cached graph"), owner_(bytes.owner), file_(file) {}

  template <typename... T>
  void operator()(T&... items) {
    (Get(items), ...);
  }

 private:
  template <typename T>
  T Next() {
    T item{};
    Get(item);
    return item;
  }

  template <typename T>
  void Get(T& item) {
    if constexpr (Plain<T>) {
      item = reader_.Read<T>();
    } else if constexpr (std::is_base_of_v<Attribute, T>) {
      item = T(Shared(attributes_, &Reader::NewAttribute).storage());
    } else {
      Transfer(*this, item);
    }
  }

  template <typename T>
  void Get(std::optional<T>& item) {
    if (Next<bool>()) item = Next<T>();
  }

  template <typename T>
  void Get(std::vector<T>& items) {
    if constexpr (Plain<T>) {
      items = parser::ToNumbers<T>(reader_.Take(reader_.ReadCount(sizeof(T)) * sizeof(T)));
    } else {
      items.resize(reader_.ReadCount(1));
      for (T& item : items) Get(item);
    }
  }

  void Get(std::string_view& text) { text = parser::AsText(reader_.Take(reader_.ReadCount(1))); }
  void Get(std::string& text) { text = Next<std::string_view>(); }
  void Get(std::shared_ptr<Context>& context) { context = context_; }
  void Get(ConstantPtr& constant) { constant = Shared(constants_, &Reader::NewConstant); }

  void Get(Shape& shape) {
    for (auto rank = Next<uint64_t>(); rank > 0; --rank) shape.push_back(Next<int64_t>());
  }

  template <typename T>
  T Shared(std::vector<T>& known, T (Reader::*read)()) {
    const auto number = Next<uint32_t>();
    if (number > known.size()) parser::Invalid("a cached graph is damaged");
    if (number == known.size()) {
      known.emplace_back();  // What it holds comes after it.
      T item = (this->*read)();
      known[number] = std::move(item);
    }
    return known[number];
  }

  Attribute NewAttribute() {
    switch (Next<AttributeKind>()) {
      case AttributeKind::kBool:
        return context_->Bool(Next<bool>());
      case AttributeKind::kInt:
        return context_->Int(Next<int64_t>());
      case AttributeKind::kFloat:
        return context_->Float(Next<double>());
      case AttributeKind::kStr:
        return context_->Str(Next<std::string_view>());
      case AttributeKind::kInts:
        return context_->Ints(Next<std::vector<int64_t>>());
      case AttributeKind::kFloats:
        return context_->Floats(Next<std::vector<double>>());
      case AttributeKind::kArray:
        return context_->Array(Next<std::vector<Attribute>>());
      default:
        return context_->Dictionary(Next<std::vector<NamedAttribute>>());
    }
  }

  ConstantPtr NewConstant() {
    const auto recipe = Next<Recipe>();
    if (recipe == Recipe::kWeight) return ImportWeight(file_, Next<std::string_view>(), {});
    if (recipe == Recipe::kScaled) {
      Constant::Scaling scaling;
      (*this)(scaling.stored, scaling.axis, scaling.factors);
      return Constant::Scaled(std::move(scaling.stored), scaling.axis, std::move(scaling.factors));
    }
    const auto dtype = Next<DataType>();
    const auto shape = Next<Shape>();
    const bool has_cheap_parts = Next<bool>();
    const parser::ByteSpan elements = reader_.Take(ByteSize(dtype, shape));
    const auto read = [owner = owner_, elements](int64_t offset, int64_t size, void* out) {
      std::memcpy(out, elements.data() + offset, size);
    };
    // Lowering must come to the same plan as from the original.
    if (has_cheap_parts) return Constant::InParts(dtype, shape, read);
    return Constant::Lazy(dtype, shape, [=](void* out) { read(0, std::ssize(elements), out); });
  }

  parser::ByteReader reader_;
  std::shared_ptr<const void> owner_;
  const ModelFile& file_;
  std::shared_ptr<Context> context_ = std::make_shared<Context>();
  std::vector<Attribute> attributes_{Attribute()};
  std::vector<ConstantPtr> constants_{nullptr};
};

}  // namespace

std::optional<std::vector<std::byte>> StoreGraph(const Graph& graph,
                                                 std::span<const ConstantPtr> initial_state) {
  Writer writer;
  writer(graph, initial_state);
  if (!writer.is_complete()) return std::nullopt;
  return std::move(writer.bytes);
}

StatefulGraph RestoreGraph(const parser::Bytes& bytes, const ModelFile& file) {
  StatefulGraph restored;
  Reader(bytes, file)(restored.graph, restored.initial_state);
  return restored;
}

}  // namespace oarlock::ir

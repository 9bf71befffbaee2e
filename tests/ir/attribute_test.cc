#include "lite/ir/attribute.h"

#include <algorithm>
#include <cmath>
#include <thread>
#include <unordered_set>

#include "lite/core/constant.h"
#include "tests/support/allocations.h"
#include "tests/support/catch.h"

namespace oarlock::ir {
namespace {

// One attribute of each kind and a few more, in ascending order.
std::vector<Attribute> Ascending(Context& c) {
  const std::vector<double> halves = {0.5, 1.5};
  const std::vector<Attribute> nested = {c.Int(1), c.Str("a")};
  return {c.Bool(false),
          c.Bool(true),
          c.Int(-1),
          c.Int(256),
          c.Float(-1),
          c.Float(-0.0),
          c.Float(0.0),
          c.Float(NAN),
          c.Str(""),
          c.Str("a"),
          c.Str("ab"),
          c.Str("b"),
          c.Ints({}),
          c.Ints({1}),
          c.Ints({1, 0}),
          c.Ints({2}),
          c.Floats(halves),
          c.Array({}),
          c.Array(nested),
          c.Dictionary({{"a", c.Int(1)}}),
          c.Dictionary({{"a", c.Int(2)}}),
          c.Dictionary({{"b", c.Dictionary({{"inner", c.Array(nested)}})}})};
}

TEST_CASE("equal attributes are one pointer, and others are not") {
  Context c;
  const std::vector<Attribute> first = Ascending(c);
  const std::vector<Attribute> again = Ascending(c);
  for (size_t i = 0; i < first.size(); ++i) CHECK(first[i].storage() == again[i].storage());
  CHECK(std::unordered_set<Attribute>(first.begin(), first.end()).size() == first.size());
  CHECK(std::hash<StrAttribute>()(c.Str("a")) == std::hash<Attribute>()(c.Str("a")));
}

TEST_CASE("order and hashes follow the content, not the context") {
  Context one;
  Context other;
  other.Str("b");  // Changes the order of the addresses.
  const std::vector<Attribute> a = Ascending(one);
  const std::vector<Attribute> b = Ascending(other);
  for (size_t i = 0; i < a.size(); ++i) {
    CHECK(a[i].hash() == b[i].hash());
    CHECK(std::is_lt(Attribute() <=> a[i]));
    for (size_t j = 0; j < a.size(); ++j) CHECK(((b[i] <=> b[j]) == (i <=> j)));
  }
}

TEST_CASE("a dictionary finds its keys and no others") {
  Context c;
  const DictionaryAttribute empty = c.Dictionary(std::span<const NamedAttribute>());
  CHECK(empty.key().empty());
  CHECK_FALSE(empty.HasAttr(""));
  CHECK_FALSE(DictionaryAttribute().HasAttr("a"));

  const DictionaryAttribute full =
      c.Dictionary({{"f", c.Int(3)}, {"b", c.Int(1)}, {"d", c.Int(2)}});
  for (const char* absent : {"", "a", "bb", "c", "e", "g"}) CHECK_FALSE(full.HasAttr(absent));
  CHECK(full.GetAttr<int>("b") == 1);
  CHECK(full.GetAttr<int>("d") == 2);
  CHECK(full.GetAttr<int>("f") == 3);
  CHECK(full.GetAttr<int>("g", 7) == 7);
  CHECK(full.key()[0].name.value() == "b");
  CHECK((c.Dictionary(full.key()) == full));
  CHECK((c.With(c.With(full, "a", c.Int(0)), "a", {}) == full));
  CHECK_ERROR(c.Dictionary({{"a", c.Int(1)}, {"a", c.Int(1)}}), kInvalidModel, "a is given twice");
}

TEST_CASE("dictionaries nest") {
  Context c;
  const DictionaryAttribute outer = Ascending(c).back().As<DictionaryAttribute>();
  const auto inner = outer.Find("b").As<DictionaryAttribute>().Find("inner").As<ArrayAttribute>();
  CHECK(inner.values()[1].As<StrAttribute>().value() == "a");
  CHECK_FALSE(static_cast<bool>(outer.Find("b").As<StrAttribute>()));
  CHECK(ToString(outer) == R"({b: {inner: [1, "a"]}})");
}

TEST_CASE("an attribute reads as the types that lose nothing") {
  Context c;
  const DictionaryAttribute attrs = c.Dictionary(
      {{"one", c.Int(1)}, {"big", c.Int(1LL << 40)}, {"half", c.Float(0.5)}, {"none", c.Ints({})}});
  CHECK(attrs.GetAttr<bool>("one"));
  CHECK(attrs.GetAttr<float>("one") == 1);
  CHECK(attrs.GetAttr<std::vector<int64_t>>("one").size() == 1);
  CHECK(attrs.GetAttr<std::vector<double>>("none").empty());
  CHECK_ERROR(attrs.GetAttr<int>("big"), kInvalidModel, "big");
  CHECK_ERROR(attrs.GetAttr<int>("half"), kInvalidModel, "0.5");
  CHECK_ERROR(attrs.GetAttr<std::string>("one"), kInvalidModel, "one");
  CHECK_ERROR(attrs.GetAttr<int>("absent"), kInvalidModel, "absent is missing");
}

TEST_CASE("interning a known value allocates nothing") {
  Context c;
  const std::string text(100, 'x');
  c.Str(text);
  const int64_t before = testing::AllocationCount();
  c.Str(text);
  const int64_t after = testing::AllocationCount();
  CHECK(after == before);
}

TEST_CASE("threads that intern the same values get the same pointers") {
  Context c;
  std::vector<std::vector<Attribute>> results(8);
  std::vector<std::thread> threads;
  for (std::vector<Attribute>& result : results) {
    threads.emplace_back([&] {
      for (int i = 0; i < 500; ++i) result.push_back(c.Dictionary({{std::to_string(i), c.Int(i)}}));
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const std::vector<Attribute>& result : results) CHECK((result == results[0]));
}

TEST_CASE("shapes check their rank and their arithmetic") {
  CHECK((Shape{2, 3, 4}.Strides() == Shape{12, 4, 1}));
  CHECK(ByteSize(DataType::kInt16, {2, 3}) == 12);
  CHECK_ERROR(Shape::Filled(kMaxRank, 1).push_back(1), kLimit, "rank 10");
  CHECK_ERROR(ByteSize(DataType::kInt16, Shape({2, -3})), kInvalidInput, "negative");
  CHECK_ERROR(ByteSize(DataType::kInt16, Shape({0, 1LL << 40, 1LL << 40})), kLimit, "too large");
}

TEST_CASE("a lazy constant is read when asked, and kept only by data()") {
  int reads = 0;
  const ConstantPtr seven = Constant::Lazy(DataType::kInt8, {1}, [&](void* out) {
    ++reads;
    *static_cast<int8_t*>(out) = 7;
  });
  CHECK(reads == 0);
  CHECK(Constant::Reshape(seven, {1, 1})->ToFloats() == std::vector<float>{7});
  const void* kept = seven->data();
  CHECK(seven->data() == kept);
  CHECK(reads == 2);
  CHECK_ERROR(Constant::Of<float>({1}, {NAN})->ToInts(), kInvalidModel, "integer");
  CHECK_ERROR(Constant::Of<float>({2}, {1}), kInvalidModel, "do not fill");
}

}  // namespace
}  // namespace oarlock::ir

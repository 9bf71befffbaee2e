#include "lite/convert/spellings.h"

#include <cmath>

namespace oarlock::convert {

void RespellAttributes(Draft& op, const OpWriter& writer) {
  ir::Context& context = writer.context();
  const auto set = [&](std::string_view name, ir::Attribute value) {
    op.attrs = context.With(op.attrs, name, value);
  };
  // Paddle's oneDNN kernel fails on a negative axis.
  if (const int axis = op.type == "split" ? op.attrs.GetAttr<int>("axis", 0) : 0; axis < 0) {
    const std::optional<ValueType>& x = writer.FindType(op.Input("X"));
    if (x && x->has_rank) set("axis", context.Int(axis + x->shape.rank()));
  }
  if (op.type == "unstack") set("num", context.Int(std::ssize(op.outputs["Y"])));
  if (op.type == "unique_consecutive") {
    set("return_inverse", context.Bool(op.outputs.contains("Index")));
    set("return_counts", context.Bool(op.outputs.contains("Counts")));
  }
  if (op.type == "isclose" || op.type == "allclose") {
    for (const std::string_view name : {"rtol", "atol"}) {
      const ir::Attribute tolerance = op.attrs.Find(name);
      if (!tolerance || tolerance.As<ir::StrAttribute>()) continue;
      set(name, context.Str(fmt::format("{}", ir::ReadAttribute<double>(tolerance, name))));
    }
  }
  if (op.type == "histogram") {
    for (const std::string_view name : {"min", "max"}) {
      const auto bound = op.attrs.GetAttr<double>(name, 0);
      if (bound != std::trunc(bound) || std::abs(bound) > INT32_MAX)
        Fail(ErrorCode::kUnsupported, "with the {} {}", name, bound);
      set(name, context.Int(static_cast<int64_t>(bound)));
    }
  }
}

}  // namespace oarlock::convert

// How each op on complex values is computed from their parts.
#include "lite/import/complex/complex_op.h"
#include "model_parser/base/paddle_types.h"

namespace oarlock::ir {
namespace {

constexpr std::string_view kAdd = "elementwise_add";
constexpr std::string_view kSubtract = "elementwise_sub";
constexpr std::string_view kMultiply = "elementwise_mul";
constexpr std::string_view kDivide = "elementwise_div";

// For an op that is linear in its data. A number that it adds or fills in is real.
void OnBothParts(ComplexOp& op) {
  static constexpr std::string_view kData[] = {"X", "Y", "Input", "ValueTensor"};
  op.SetAttr("to_complex", {});
  op.Keep();
  for (const std::string_view number : {"bias", "pad_value", "value"}) {
    if (op.node.attrs.HasAttr(number)) op.SetAttr(number, op.context().Float(0));
  }
  op.SetAttr("str_value", {});
  if (op.node.Is("set_value") && op.node.Input("ValueTensor") == kNoValue) {
    Fail(ErrorCode::kUnsupported, "with numbers in place of a tensor");
  }
  if (op.node.Input("pad_value") != kNoValue)
    Fail(ErrorCode::kUnsupported, "with a computed pad_value");
  op.KeepForImaginaryParts(kData);
}

void OnRealPart(ComplexOp& op) { op.Keep(); }

// Whether an op that is told its result's type gives complex numbers.
bool GivesComplex(const ComplexOp& op) {
  return op.node.attrs.HasAttr("to_complex") ||
         op.node.attrs.GetAttr<int64_t>(op.node.Is("cast") ? "out_dtype" : "dtype", -1) < 0;
}

void Cast(ComplexOp& op) {
  if (GivesComplex(op)) return OnBothParts(op);
  if (op.node.attrs.GetAttr<int64_t>("out_dtype") != ToPaddleType(DataType::kBool))
    return op.Keep();
  const Parts z = op.Input("X");
  op.Give({op.Binary("logical_or", z.real, z.imag)});
}

void Fill(ComplexOp& op) {
  if (!GivesComplex(op)) return op.Keep();
  for (const std::string_view slot : {"value", "ValueTensor"}) {
    if (op.PartsOf(op.node.Input(slot)).imag == kNoValue) continue;
    Fail(ErrorCode::kUnsupported, "with a computed complex value");
  }
  op.SetAttr("to_complex", {});
  op.Keep();
  for (const std::string_view name : {"value", "str_value"}) op.SetAttr(name, {});
  std::erase_if(op.node.inputs, [](Operand input) {
    return input.slot.value() == "value" || input.slot.value() == "ValueTensor";
  });
  static constexpr std::string_view kLike[] = {"X"};
  op.KeepForImaginaryParts(kLike);
}

// The product of the node's own kind, or else element by element.
Parts Product(ComplexOp& op, Parts x, Parts y, bool own_kind = false) {
  const auto times = [&](ValueId a, ValueId b) {
    if (a == kNoValue || b == kNoValue) return kNoValue;
    return own_kind ? op.Again(a, b) : op.Binary(kMultiply, a, b);
  };
  const ValueId reals = times(x.real, y.real);
  const ValueId imags = times(x.imag, y.imag);
  const ValueId first = times(x.real, y.imag);
  const ValueId second = times(x.imag, y.real);
  if (imags == kNoValue) return {reals, first != kNoValue ? first : second};
  const ValueId real = op.Binary(kSubtract, reals, imags);
  return {real, op.Binary(kAdd, first, second)};
}

// p_norm computes in double, where the squares of float32 neither overflow nor vanish.
ValueId Magnitude(ComplexOp& op, Parts z) {
  const DictionaryAttribute first_axis = op.context().Dictionary({{"axis", op.context().Int(0)}});
  const ValueId both = op.Emit("stack", {{"X", z.real}, {"X", op.Imag(z)}}, first_axis, {"Y"})[0];
  return op.Emit("p_norm", {{"X", both}}, first_axis, {"Out"})[0];
}

ValueId Angle(ComplexOp& op, Parts z) {
  const ValueId imag = op.Imag(z);
  // Adding the zeros gives the real number -0 the angle 0.
  const ValueId real = z.imag != kNoValue ? z.real : op.Binary(kAdd, z.real, imag);
  return op.Emit("atan2", {{"X1", imag}, {"X2", real}});
}

Parts FromPolar(ComplexOp& op, ValueId magnitude, ValueId angle) {
  return {op.Binary(kMultiply, magnitude, op.Unary("cos", angle)),
          op.Binary(kMultiply, magnitude, op.Unary("sin", angle))};
}

Parts Reciprocal(ComplexOp& op, Parts z) {
  const ValueId magnitude = Magnitude(op, z);
  const auto shrink = [&](ValueId part) {
    return op.Binary(kDivide, op.Binary(kDivide, part, magnitude), magnitude);
  };
  return {shrink(z.real), shrink(op.Negated(z.imag))};
}

void Divide(ComplexOp& op) {
  const Parts x = op.Input("X");
  const Parts y = op.Input("Y");
  if (y.imag == kNoValue) return op.Give({op.Again(x.real, y.real), op.Again(x.imag, y.real)});
  op.node.type = op.context().Str(kMultiply);
  op.Give(Product(op, x, Reciprocal(op, y), true));
}

// |z|^a e^(-b angle) has the angle a angle + b log |z|, for the exponent a + b i.
void Power(ComplexOp& op) {
  if (op.node.attrs.GetAttr<int64_t>("axis", -1) != -1)
    Fail(ErrorCode::kUnsupported, "with an axis");
  const Parts z = op.Input("X");
  const Parts exponent = op.Input("Y");
  const ValueId length = Magnitude(op, z);
  const ValueId angle = Angle(op, z);
  const ValueId b = op.Imag(exponent);
  // The power of 0 is decided by |z|^a alone, so its logarithm is replaced with that of 1.
  const ValueId ones = op.Emit("fill_any_like", {{"X", length}}, {{"value", op.context().Int(1)}});
  const ValueId logarithm = op.Unary(
      "log", op.Emit("where",
                     {{"Condition", op.Unary("logical_not", length)}, {"X", ones}, {"Y", length}}));
  const ValueId damping = op.Unary("exp", op.Negated(op.Binary(kMultiply, b, angle)));
  const ValueId magnitude = op.Binary(kMultiply, op.Again(length, exponent.real), damping);
  const ValueId turn = op.Binary(kMultiply, b, logarithm);
  op.Give(
      FromPolar(op, magnitude, op.Binary(kAdd, op.Binary(kMultiply, exponent.real, angle), turn)));
}

// For sqrt, and for pow, whose exponent is an attribute.
void FixedPower(ComplexOp& op) {
  if (op.node.inputs.size() != 1) Fail(ErrorCode::kUnsupported, "with a computed exponent");
  const Parts z = op.Input("X");
  const Attribute exponent =
      op.context().Float(op.node.Is("sqrt") ? 0.5 : op.node.attrs.GetAttr<double>("factor", 1));
  const ValueId magnitude = op.Emit("pow", {{"X", Magnitude(op, z)}}, {{"factor", exponent}});
  op.Give(FromPolar(op, magnitude, op.Emit("scale", {{"X", Angle(op, z)}}, {{"scale", exponent}})));
}

void AsComplex(ComplexOp& op) {
  const DictionaryAttribute attrs = op.context().Dictionary({{"axis", op.context().Int(-1)}});
  const std::vector<ValueId> parts =
      op.Emit("unstack", {{"X", op.Input("X").real}}, attrs, {"Y", "Y"});
  op.Give({parts[0], parts[1]});
}

void AsReal(ComplexOp& op) {
  const Parts z = op.Input("X");
  const DictionaryAttribute attrs = op.context().Dictionary({{"axis", op.context().Int(-1)}});
  op.Give({op.Emit("stack", {{"X", z.real}, {"X", op.Imag(z)}}, attrs, {"Y"})[0]});
}

// Subtracting zeros broadcasts each part to the other's shape, and keeps the sign of a zero.
void FromParts(ComplexOp& op) {
  const ValueId real = op.Input("X").real;
  const ValueId imag = op.Input("Y").real;
  op.Give(
      {op.Binary(kSubtract, real, op.Imag({imag})), op.Binary(kSubtract, imag, op.Imag({real}))});
}

Parts Transform(ComplexOp& op, Parts z, DictionaryAttribute attrs) {
  const std::vector<ValueId> parts =
      op.Emit("fft", {{"Real", z.real}, {"Imag", z.imag}}, attrs, {"OutReal", "OutImag"});
  return {parts[0], parts[1]};
}

void Fft(ComplexOp& op) {
  const bool gives_real = op.node.Is("fft_c2r");
  op.SetAttr("hermitian", op.context().Bool(gives_real));
  const Parts spectrum = Transform(op, op.Input("X"), op.node.attrs);
  op.Give({spectrum.real, gives_real ? kNoValue : spectrum.imag});
}

// The frames are [batch, n_fft, count], so the transform runs along their middle axis.
void ShortTimeFft(ComplexOp& op) {
  Context& context = op.context();
  const DictionaryAttribute attrs = op.node.attrs;
  const ValueId window =
      op.Emit("reshape2", {{"X", op.Input("Window").real}}, {{"shape", context.Ints({-1, 1})}});
  if (op.Input("X").imag != kNoValue || op.Input("Window").imag != kNoValue)
    Fail(ErrorCode::kUnsupported, "on complex numbers");
  const ValueId frames =
      op.Emit("frame", {{"X", op.Input("X").real}},
              {{"frame_length", context.Int(attrs.GetAttr<int64_t>("n_fft"))},
               {"hop_length", context.Int(attrs.GetAttr<int64_t>("hop_length"))}});
  op.Give(Transform(
      op, {op.Binary(kMultiply, frames, window)},
      context.Dictionary(
          {{"axes", context.Ints({-2})},
           {"normalization", context.Str(attrs.GetAttr<bool>("normalized") ? "ortho" : "backward")},
           {"onesided", context.Bool(attrs.GetAttr<bool>("onesided"))}})));
}

void Multiply(ComplexOp& op) { op.Give(Product(op, op.Input("X"), op.Input("Y"), true)); }

void Conjugate(ComplexOp& op) {
  const Parts z = op.Input("X");
  op.Give({z.real, z.imag != kNoValue ? op.Negated(z.imag) : kNoValue});
}

void Exponential(ComplexOp& op) {
  const Parts z = op.Input("X");
  op.Give(FromPolar(op, op.Unary("exp", z.real), op.Imag(z)));
}

void Logarithm(ComplexOp& op) {
  const Parts z = op.Input("X");
  op.Give({op.Unary("log", Magnitude(op, z)), Angle(op, z)});
}

constexpr ComplexRule kRules[] = {
    {"angle", [](ComplexOp& op) { op.Give({Angle(op, op.Input("X"))}); }, "atan2"},
    {"as_complex", AsComplex, "unstack"},
    {"as_real", AsReal, "stack"},
    {"complex", FromParts, "fill_any_like elementwise_sub"},
    {"conj", Conjugate, "scale"},
    {"fft_c2c", Fft, "fft"},
    {"fft_c2r", Fft, "fft"},
    {"fft_r2c", Fft, "fft"},
    {"imag", [](ComplexOp& op) { op.Give({op.Imag(op.Input("X"))}); }, "assign"},
    {"real", [](ComplexOp& op) { op.Give({op.Input("X").real}); }, "assign"},
    {"stft", ShortTimeFft, "frame elementwise_mul fft"},

    {"abs", [](ComplexOp& op) { op.Give({Magnitude(op, op.Input("X"))}); }},
    {"cast", Cast},
    {"elementwise_div", Divide},
    {"elementwise_mul", Multiply},
    {"elementwise_pow", Power},
    {"exp", Exponential},
    {"fill_any_like", Fill},
    {"fill_constant", Fill},
    {"log", Logarithm},
    {"matmul_v2", Multiply},
    {"pow", FixedPower},
    {"reciprocal", [](ComplexOp& op) { op.Give(Reciprocal(op, op.Input("X"))); }},
    {"shape", OnRealPart},
    {"size", OnRealPart},
    {"sqrt", FixedPower},
    {"square", [](ComplexOp& op) { op.Give(Product(op, op.Input("X"), op.Input("X"))); }},

    {"assign", OnBothParts},
    {"concat", OnBothParts},
    {"cumsum", OnBothParts},
    {"diagonal", OnBothParts},
    {"elementwise_add", OnBothParts},
    {"elementwise_sub", OnBothParts},
    {"expand_as_v2", OnBothParts},
    {"expand_v2", OnBothParts},
    {"flatten_contiguous_range", OnBothParts},
    {"flip", OnBothParts},
    {"frame", OnBothParts},
    {"gather", OnBothParts},
    {"gather_nd", OnBothParts},
    {"index_select", OnBothParts},
    {"masked_select", OnBothParts},
    {"overlap_add", OnBothParts},
    {"pad", OnBothParts},
    {"pad3d", OnBothParts},
    {"reduce_mean", OnBothParts},
    {"reduce_sum", OnBothParts},
    {"reshape2", OnBothParts},
    {"roll", OnBothParts},
    {"scale", OnBothParts},
    {"set_value", OnBothParts},
    {"slice", OnBothParts},
    {"split", OnBothParts},
    {"squeeze2", OnBothParts},
    {"stack", OnBothParts},
    {"strided_slice", OnBothParts},
    {"sum", OnBothParts},
    {"tile", OnBothParts},
    {"trace", OnBothParts},
    {"transpose2", OnBothParts},
    {"tril_triu", OnBothParts},
    {"unbind", OnBothParts},
    {"unsqueeze2", OnBothParts},
    {"unstack", OnBothParts},
    {"where", OnBothParts},
};

}  // namespace

std::span<const ComplexRule> ComplexRules() { return kRules; }

}  // namespace oarlock::ir

// Converting, comparing and profiling a model, and looking at its intermediate tensors.
#include "lite/analysis/profile.h"
#include "lite/analysis/steps.h"
#include "lite/api/arrays.h"
#include "lite/api/intermediates.h"
#include "lite/api/model_diff.h"
#include "lite/api/session_access.h"
#include "lite/api/session_costs.h"
#include "lite/convert/save.h"
#include "python/src/interpreter.h"
#include "python/src/shared_session.h"
#include "python/src/values.h"

namespace oarlock::python {
namespace {

using Poll = Cancellation::Poll;

Integers ToIntegers(const Shape& shape) { return {shape.begin(), shape.end()}; }

std::vector<Integers> ToIntegers(std::span<const Shape> shapes) {
  std::vector<Integers> lists;
  for (const Shape& shape : shapes) lists.push_back(ToIntegers(shape));
  return lists;
}

// The file's op that a node came from, as its type, block and index, or None.
nb::object OriginOf(const ir::Node* node) {
  if (node == nullptr || node->origin.op < 0) return nb::none();
  return nb::make_tuple(ToText(node->FileType()), node->origin.block, node->origin.op);
}

nb::list Convert(const Model& model, const nb::bytes& output, convert::Target target,
                 const std::vector<Integers>& input_shapes, bool overwrite) {
  convert::Options options{.target = target};
  for (const Integers& shape : input_shapes) options.input_shapes.emplace_back(std::span(shape));
  const std::vector<std::string> paths = convert::OutputPaths(ToString(output), target);
  {
    const WithoutGil unlocked;
    convert::RequireWritable(model, paths, overwrite, "overwrite=True");
    convert::Save(convert::Convert(model, options), paths, overwrite);
  }
  nb::list written;
  for (const std::string& path : paths) written.append(nb::bytes(path.data(), path.size()));
  return written;
}

nb::object ToPython(const analysis::Verdict& verdict) {
  nb::list tensors;
  for (const analysis::ComparedTensor& tensor : verdict.tensors) {
    tensors.append(nb::make_tuple(ToText(verdict.first.graph.values[tensor.values.first].name),
                                  ToText(verdict.second.graph.values[tensor.values.second].name),
                                  OriginOf(analysis::LeadOf(verdict.first, tensor.first_step)),
                                  OriginOf(analysis::LeadOf(verdict.second, tensor.second_step)),
                                  ToIntegers(tensor.first_shape), ToIntegers(tensor.second_shape),
                                  tensor.output, tensor.errors.largest, tensor.errors.mean,
                                  tensor.errors.cosine, verdict.Exceeds(tensor)));
  }
  nb::list end_to_end;
  for (const analysis::Errors& errors : verdict.end_to_end) end_to_end.append(errors.largest);
  analysis::Verdict::Culprit culprit;
  if (verdict.FirstDifference() != nullptr) culprit = verdict.Blame();
  return nb::make_tuple(tensors, verdict.tolerance.bound, verdict.tolerance.on_mean,
                        OriginOf(culprit.first), OriginOf(culprit.second), end_to_end);
}

nb::object Diff(const Model& model, const std::optional<Model>& other,
                const std::vector<Input>& inputs, std::optional<double> tolerance,
                const Options& options, bool is_main_thread) {
  const std::vector<TensorView> views = ViewsOf(inputs, model);
  const SessionOptions session_options = ToSessionOptions(options);
  std::unique_ptr<ModelDiff> diff;
  std::unique_ptr<analysis::Verdict> verdict;
  WorkWithoutGil(is_main_thread, [&](const Poll& poll) {
    diff = std::make_unique<ModelDiff>(model, other ? &*other : nullptr, session_options);
    verdict = std::make_unique<analysis::Verdict>(diff->Run(CopiesOf(views), tolerance, &poll));
  });
  return ToPython(*verdict);
}

nb::dict Intermediates(const Model& model, const std::vector<Input>& inputs,
                       const std::vector<nb::bytes>& names, const Options& options,
                       bool is_main_thread) {
  const std::vector<TensorView> views = ViewsOf(inputs, model);
  const SessionOptions session_options = ToSessionOptions(options);
  std::vector<std::string> patterns;
  patterns.reserve(names.size());
  for (const nb::bytes& name : names) patterns.push_back(ToString(name));
  std::vector<NamedArray> dumped;
  WorkWithoutGil(is_main_thread, [&](const Poll& poll) {
    dumped = DumpTensors(model, session_options, CopiesOf(views), patterns, &poll);
  });
  nb::dict tensors;
  for (NamedArray& tensor : dumped)
    tensors[ToText(tensor.name)] = ToTensor(std::move(tensor.array));
  return tensors;
}

nb::object ToPython(const analysis::Profiler::Row& row) {
  const runtime::Plan& plan = *row.record->plan;
  const runtime::Step& step = *row.record->step;
  nb::list ops;
  for (const int node : step.replaces) ops.append(OriginOf(&plan.graph.nodes[node]));
  return nb::make_tuple(ToText(row.type), ToText(row.runner), row.milliseconds, row.share,
                        row.flops, ToText(analysis::OutputName(plan, step)),
                        ToIntegers(row.record->inputs), ToIntegers(row.record->outputs), ops);
}

nb::list Profile(SharedSession& shared, const std::vector<Input>& inputs, int64_t repeats,
                 bool is_main_thread) {
  const std::vector<TensorView> views = ViewsOf(inputs, shared.session().model());
  analysis::Profiler profiler;
  std::vector<analysis::Profiler::Row> rows;
  shared.InTurn(is_main_thread, [&](Session& session, const Poll& poll) {
    // A clone runs, so that the session's state stays. The plan, which the rows point into, is
    // shared.
    Session clone = session.Clone();
    SessionAccess::RestoreState(clone, SessionAccess::SaveState(session));
    for (size_t index = 0; index < views.size(); ++index) clone.SetInput(index, views[index]);
    SessionAccess::Run(clone, nullptr, &poll);
    for (int64_t run = 0; run < repeats; ++run) {
      // A short run ends before it would ask.
      if (poll()) Fail(ErrorCode::kCancelled, "the profile was cancelled");
      SessionAccess::Run(clone, &profiler, &poll);
      profiler.EndRun();
    }
    rows = profiler.ByStep(CostsOf(clone, &poll));
  });
  nb::list steps;
  for (const analysis::Profiler::Row& row : rows) steps.append(ToPython(row));
  return steps;
}

}  // namespace

void BindAnalysis(nb::module_& module) {
  nb::enum_<convert::Target>(module, "Target")
      .value("PADDLE", convert::Target::kPaddle)
      .value("LITE_ARM", convert::Target::kLiteArm)
      .value("LITE_X86", convert::Target::kLiteX86);
  module.def("convert", Convert);
  module.def("diff", Diff, nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none(), nb::arg(),
             nb::arg());
  module.def("intermediates", Intermediates);
  module.def("profile", Profile);
}

}  // namespace oarlock::python

// Running a model.
#include <algorithm>
#include <new>

#include "lite/api/session_access.h"
#include "python/src/interpreter.h"
#include "python/src/pictures.h"
#include "python/src/shared_session.h"
#include "python/src/values.h"

namespace oarlock::python {
namespace {

// A caller's array for an output: the type's name, the shape and the bytes.
using Destination = std::tuple<std::string, Integers,
                               nb::ndarray<uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>>;
// Empty, or one for each output.
using Destinations = std::vector<std::optional<Destination>>;

bool Fits(const Destination& destination, const TensorView& output) {
  const auto& [type_name, shape, bytes] = destination;
  return type_name == NameOf(output.dtype()) && std::ranges::equal(shape, output.shape()) &&
         bytes.size() == output.bytes().size();
}

// An output that outlives the next run.
class Output {
 public:
  // Without a destination it gets memory of its own.
  Output(const TensorView& view, const Destination* destination)
      : dtype_(view.dtype()),
        shape_(view.shape().begin(), view.shape().end()),
        lod_(view.lod().begin(), view.lod().end()),
        size_(view.bytes().size()),
        bytes_(destination == nullptr ? ::operator new(size_, kAlignment) : nullptr, Free) {
    void* target = destination == nullptr ? bytes_.get() : std::get<2>(*destination).data();
    std::ranges::copy(view.bytes(), static_cast<std::byte*>(target));
  }

  // In the form of an Input, with None for the bytes if they went to the destination.
  nb::object Release() {
    nb::object array = nb::none();
    if (bytes_ != nullptr) {
      const nb::capsule owner(bytes_.get(), Free);
      array = nb::cast(nb::ndarray<nb::numpy, uint8_t>(bytes_.release(), {size_}, owner));
    }
    return nb::make_tuple(ToText(NameOf(dtype_)), shape_, lod_, array);
  }

 private:
  // Some libraries copy what comes through DLPack unless it starts on a cache line.
  static constexpr std::align_val_t kAlignment{64};
  static void Free(void* memory) noexcept { ::operator delete(memory, kAlignment); }

  DataType dtype_;
  Integers shape_;
  Integers lod_;
  size_t size_;
  std::unique_ptr<void, decltype(&Free)> bytes_;
};

// Writes to all the destinations, or to none if one does not fit.
std::vector<Output> TakeOutputs(const Session& session, const Destinations& destinations) {
  bool all_fit = destinations.size() == session.model().outputs().size();
  for (size_t index = 0; all_fit && index < destinations.size(); ++index) {
    const std::optional<Destination>& destination = destinations[index];
    all_fit = !destination || Fits(*destination, session.Output(index));
  }
  std::vector<Output> outputs;
  for (size_t index = 0; index < session.model().outputs().size(); ++index) {
    const std::optional<Destination>* wanted = all_fit ? &destinations[index] : nullptr;
    outputs.emplace_back(session.Output(index), wanted && *wanted ? &**wanted : nullptr);
  }
  return outputs;
}

// Empty, or one for each input. Pictures take the place of that input's tensor.
using PictureInputs = std::vector<std::optional<PicturesInput>>;

void SetInputs(Session& session, std::span<const TensorView> views, const PictureInputs& pictures) {
  for (size_t index = 0; index < views.size(); ++index) {
    if (const std::optional<PicturesInput>& input = pictures.at(index)) {
      const Pictures given(*input);
      SetPictures(session, index, given.views, given.how);
    } else {
      session.SetInput(index, views[index]);
    }
  }
}

nb::list Run(SharedSession& shared, const std::vector<Input>& inputs, const PictureInputs& pictures,
             const Destinations& destinations, bool is_main_thread) {
  const std::vector<TensorView> views = ViewsOf(inputs, shared.session().model());
  std::vector<Output> outputs;
  shared.InTurn(is_main_thread, [&](Session& session, const Cancellation::Poll& poll) {
    if (pictures.empty()) {
      SessionAccess::RunOn(session, views, &poll);
    } else {
      SetInputs(session, views, pictures);
      SessionAccess::Run(session, nullptr, &poll);
    }
    outputs = TakeOutputs(session, destinations);
  });
  nb::list results;
  for (Output& output : outputs) results.append(output.Release());
  return results;
}

nb::object SaveState(SharedSession& shared, bool is_main_thread) {
  SavedState state;
  shared.InTurn(is_main_thread, [&](Session& session, const auto& /*poll*/) {
    state = SessionAccess::SaveState(session);
  });
  nb::list variables;
  for (analysis::Array& variable : state.variables) variables.append(ToTensor(std::move(variable)));
  return nb::make_tuple(variables, state.seed);
}

void RestoreState(SharedSession& shared, const std::vector<Input>& variables, int64_t seed,
                  bool is_main_thread) {
  std::vector<TensorView> views;
  views.reserve(variables.size());
  for (const Input& variable : variables) views.push_back(ViewOf(variable));
  shared.InTurn(is_main_thread, [&](Session& session, const auto& /*poll*/) {
    SessionAccess::RestoreState(session, {CopiesOf(views), seed});
  });
}

template <void (Session::*kMethod)()>
void CallInTurn(SharedSession& shared, bool is_main_thread) {
  shared.InTurn(is_main_thread,
                [](Session& session, const auto& /*poll*/) { (session.*kMethod)(); });
}

void MakeSession(SharedSession* self, const Model& model, const Options& options) {
  const SessionOptions session_options = ToSessionOptions(options);
  // A warning may become an exception, and `self` must then hold nothing.
  std::optional<Session> session;
  WorkWithoutGil(/*is_main_thread=*/false,
                 [&](const auto& /*poll*/) { session.emplace(model, session_options); });
  new (self) SharedSession(std::move(*session));
}

}  // namespace

void BindSession(nb::module_& module) {
  nb::class_<SharedSession>(module, "Session")
      .def("__init__", MakeSession)
      .def("clone",
           [](const SharedSession& self) { return new SharedSession(self.session().Clone()); })
      .def("num_threads", [](const SharedSession& self) { return self.session().num_threads(); })
      .def("run", Run)
      .def("save_state", SaveState)
      .def("restore_state", RestoreState)
      .def("cancel", &SharedSession::Cancel)
      .def("reset_state", CallInTurn<&Session::ResetState>)
      .def("shrink", CallInTurn<&Session::Shrink>);
}

}  // namespace oarlock::python

#include "lite/api/arrays.h"

#include "lite/api/session_access.h"

namespace oarlock {

std::vector<Port> InputsOf(const ModelFile& model, const ir::Graph& graph) {
  std::vector<Port> ports(model.inputs().begin(), model.inputs().end());
  for (size_t i = 0; i < ports.size(); ++i) {
    const ir::Value& value = graph.values[graph.inputs.at(i)];
    ports[i].dtype = value.dtype;
    ports[i].shape.reset();
    if (value.shape) ports[i].shape.emplace(value.shape->begin(), value.shape->end());
  }
  return ports;
}

std::vector<Port> InputsOf(const Session& session) {
  return InputsOf(session.model(), SessionAccess::PlanOf(session).graph);
}

TensorView ViewOf(const analysis::Array& array) {
  return {array.dtype, array.bytes.data(), array.shape.dims(), array.lod};
}

analysis::Array CopyOf(const TensorView& tensor) {
  analysis::Array array(tensor.dtype(), Shape(tensor.shape()), tensor.bytes().data());
  array.lod.assign(tensor.lod().begin(), tensor.lod().end());
  return array;
}

void SetInputs(Session& session, std::span<const analysis::Array> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) session.SetInput(i, ViewOf(inputs[i]));
}

analysis::Array OutputOf(const Session& session, size_t index) {
  return CopyOf(session.Output(index));
}

}  // namespace oarlock

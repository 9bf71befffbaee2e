// What the importers of all formats share.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "lite/ir/graph.h"
#include "oarlock/model_file.h"

namespace oarlock::ir {

// Null for an attribute that the graph cannot hold: a complex number.
Attribute ImportAttribute(Context& context, AttrDesc attr);

// The weight called `name`, whose bytes stay in the file until they are read. If the file came
// without its weights, the result has the type and shape of `declared`, and reading it is an Error.
ConstantPtr ImportWeight(const ModelFile& file, std::string_view name,
                         std::optional<VarDesc> declared);
// The weight that ImportWeight() made this constant from; null for any other constant.
const ParamDesc* ParamOf(const ConstantPtr& constant);

// Appends values and nodes to one graph or region.
class Builder {
 public:
  using Attrs = std::initializer_list<std::pair<std::string_view, Attribute>>;

  Builder(const ModelFile& source, std::shared_ptr<Context> shared) : file(source) {
    graph.context = std::move(shared);
  }

  Context& context() const { return *graph.context; }

  // A name that is taken gets "#2", "#3"...
  std::string UniqueName(std::string_view name);
  ValueId AddValue(std::string_view name, ConstantPtr constant = nullptr);
  // Adds an op as a protobuf model would spell it. One that has a rule in expansions/ is replaced.
  void Add(Node node);
  // Adds a node of the graph. An attribute that its kernel does not read must be harmless.
  void AddGraphOp(Node node);
  // Only stamps the node with `origin`, as the two above do.
  void AddAsItIs(Node node);
  // Adds a node with the one output Out, a new value called `name`.
  ValueId Emit(std::string_view name, std::string_view type, Graph::Operands inputs,
               Attrs attrs = {});

  // The value to use for an input or an output that is a tensor array, which a session cannot take
  // or give. It comes from a refused node.
  ValueId RefuseArrayPort(std::string_view name);

  const ModelFile& file;
  Graph graph;
  Origin origin;  // The file's op that is being imported.

 private:
  std::unordered_map<std::string, int> name_counts_;
};

}  // namespace oarlock::ir

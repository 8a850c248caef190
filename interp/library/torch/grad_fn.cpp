// A node of the autograd graph, as scripts see it through grad_fn.

#include <map>

#include "interp/library/torch/autograd_module.h"
#include "interp/values/left_out.h"
#include "interp/values/proxy.h"
#include "runtime/base/error.h"
#include "runtime/graph/node.h"

namespace tsh::interp {
namespace {

using autograd::Node;

// A node has at most one NodeObject at a time, so that `is` tells whether a grad_fn has changed.
struct NodeObject final : Proxy {
  explicit NodeObject(Ref<Node> of) : node(std::move(of)) { live()[node.get()] = this; }
  ~NodeObject() override { live().erase(node.get()); }
  const Type& type() const override;
  std::optional<Subject> subject() const override { return Subject{node.get(), node->sequence}; }

  static std::map<const Node*, NodeObject*>& live() {
    static auto& objects = *new std::map<const Node*, NodeObject*>();
    return objects;
  }

  const Ref<Node> node;
};

Value node_value(Node* node) {
  if (node == nullptr) return Value::none();
  if (node->first_piece) node = node->first_piece.get();
  const auto known = NodeObject::live().find(node);
  return known != NodeObject::live().end() ? Ref(known->second) : make_ref<NodeObject>(Ref(node));
}

// As in PyTorch, each kind of node has a class of its own. Node::name() there gives the C++
// namespace too for the nodes that are not generated from derivatives.yaml.
struct NodeType final : Type {
  explicit NodeType(std::string_view name) : Type(name) {
    add_methods({{"name", "self", [](const Bound& args) {
                    const std::string_view own = node_in(args[0]).name;
                    const bool handwritten =
                        own == "AccumulateGrad" || own == "CopySlices" || own == "CopyBackwards";
                    return make_str(
                        fmt::format("{}{}", handwritten ? "torch::autograd::" : "", own));
                  }}});
  }

  static Node& node_in(const Value& self) { return *self.as<NodeObject>().node; }

  uint64_t hash(const Value& self) const override { return node_in(self).sequence; }
  Value compare(CompareOp op, const Value& left, const Value& right) const override {
    if (&type_of(left) != &type_of(right)) return {};
    return equality_result(op, &node_in(left) == &node_in(right));
  }
  Value get_property(const Value& self, Symbol name) const override {
    const Node& node = node_in(self);
    if (name.text() == "variable" && node.leaf) return to_value(node.leaf);
    if (name.text() != "next_functions")
      return node.custom ? find_attribute(context_of(node), name)
                         : saved_attribute(node, name.text());
    std::vector<Value> edges;
    for (Node* next : autograd::next_nodes(node))
      edges.push_back(
          make_tuple({node_value(next), Value::integer(next != nullptr ? next->piece : 0)}));
    return make_tuple(std::move(edges));
  }
  // In PyTorch, a Function's node is its ctx.
  void set_property(const Value& self, Symbol name, const Value& item) const override {
    if (!node_in(self).custom) return Type::set_property(self, name, item);
    set_attribute(context_of(node_in(self)), name, item);
  }
  std::vector<std::string_view> property_names(const Value& self) const override {
    std::vector<std::string_view> names = saved_attribute_names(node_in(self));
    names.emplace_back("next_functions");
    return names;
  }
  Value shallow_copy(const Value& /*self*/) const override {
    throw TypeError("{} is a node of the graph, which cannot be copied", name());
  }
  std::string why_left_out(const Value& self, Symbol name) const override {
    // The table has every tensor that PyTorch saves under one of these names.
    if (self.present() && is_among(name.text(), "_saved_self _saved_other _saved_result") &&
        std::ranges::count(saved_attribute_names(node_in(self)), name.text()) == 0 &&
        (!saved_attribute_names(node_in(self)).empty() ||
         std::ranges::all_of(node_in(self).inputs,
                             [](const Node::Input& input) { return input.saved.empty(); })))
      return {};
    return is_among(name.text(),
                    "_saved_* _raw_saved_* _sequence_nr metadata register_* requires_grad")
               ? "tensorsh leaves out this part of autograd"
               : Type::why_left_out(self, name);
  }
};

const Type& NodeObject::type() const {
  static auto& types = *new std::map<std::string_view, const Type*>();
  const Type*& type = types[node->name];
  if (type == nullptr) type = &make_immortal<NodeType>(node->name);
  return *type;
}

}  // namespace

Value grad_fn_of(const Tensor& tensor) { return node_value(autograd::grad_fn(tensor)); }

const Node* find_node(const Value& value) {
  const auto* object = value.try_as<NodeObject>();
  return object != nullptr ? object->node.get() : nullptr;
}

}  // namespace tsh::interp

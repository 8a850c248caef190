#include "interp/watch/variables.h"

#include <nlohmann/json.hpp>

#include <map>

#include "interp/explore/text.h"
#include "interp/library/files/placeholder.h"
#include "interp/library/torch/convert.h"
#include "interp/values/attributes.h"
#include "interp/values/sequence.h"
#include "interp/values/str.h"

namespace tsh::interp::watch {
namespace {

Ref<Placeholder> placeholder(const std::string& stands_for) {
  Ref object = make_ref<Placeholder>(escape_controls(stands_for));
  object->help = "only its attributes were taken from the program; dir() lists them";
  return object;
}

Value literal(const Record& value) {
  if (value.is_null()) return Value::none();
  if (value.is_boolean()) return Value::boolean(value);
  if (value.is_string()) return make_str(value);
  return value.is_number_float() ? Value::real(value) : Value::integer(value);
}

class Loader {
 public:
  Loader(const Record& rows, Replay& replay) : replay_(replay) {
    for (const Record& row : rows) values_.push_back(load(row));
    replay_.uses.for_each([&](const Use& use) {
      const auto node = graphs_.lower_bound(use.nodes.first);
      if (node != graphs_.end() && use.nodes.contains(node->first) && !use.was_rebound)
        node->second->inputs.front().saved.emplace_back(use.saved);
    });
  }

  const Value& at(size_t row) const { return values_.at(row); }
  std::vector<Value> all_at(const Record& rows) const {
    std::vector<Value> items;
    for (const size_t row : rows) items.push_back(at(row));
    return items;
  }

 private:
  Value load(const Record& row) {
    if (row.contains("value")) return literal(row["value"]);
    if (row.contains("tensor")) return load_tensor(row);
    if (row.contains("list")) return make_list(all_at(row["list"]));
    if (row.contains("tuple")) return make_tuple(all_at(row["tuple"]));
    if (row.contains("dict")) return load_dict(row["dict"]);
    const Ref<Placeholder> object = placeholder(row.at("object"));
    for (const Record& attribute : row.value("attributes", Record::array())) {
      if (!object->attributes) object->attributes = make_ref<Dict>();
      object->attributes->set(make_str(attribute.at(0)), at(attribute.at(1)));
    }
    return object;
  }

  Value load_dict(const Record& entries) const {
    const Ref<Dict> dict = make_ref<Dict>();
    for (const Record& entry : entries) {
      const Value& key = at(entry.at(0));
      // How other keys compare is not known, so they go by their positions.
      const bool is_plain = !key.is_counted() || key.is(Kind::kStr);
      dict->set(is_plain ? key : make_str(fmt::format("<key {}>", dict->size())), at(entry.at(1)));
    }
    return dict;
  }

  Value load_tensor(const Record& row) {
    Words words(row["tensor"].get_ref<const std::string&>());
    const TensorFacts facts = read_tensor(words);
    const Tensor tensor = replay_.shared_memory.joined(replay_.shadows.get(facts), facts.storage);
    autograd::State& state = autograd::state_of(tensor);
    state.requires_grad = row.at("requires_grad") && !row.contains("grad_fn");
    const bool has_grad = row.contains("grad") && is_tensor(at(row["grad"]));
    state.replace_grad(has_grad ? std::optional(as_tensor(at(row["grad"]))) : std::nullopt);
    autograd::set_grad_fn(tensor,
                          row.contains("grad_fn") ? load_graph(row) : Ref<autograd::Node>());
    if (facts.foreign_dtype.empty()) return to_value(tensor);

    const Ref<Placeholder> object = placeholder(fmt::format("a tensor of {}", facts.foreign_dtype));
    object->help = "its attribute `bits` is a tensor of another dtype on the same bytes";
    set_in_attributes(object->attributes, Symbol("bits"), to_value(tensor));
    return object;
  }

  Ref<autograd::Node> load_graph(const Record& row) {
    const Symbol name(row["grad_fn"].get_ref<const std::string&>());
    Ref node = make_ref<autograd::Node>(name.text(), std::vector<autograd::Node::Input>(1));
    node->kind = autograd::Node::Kind::kWatched;
    node->site = {};
    for (const uint64_t sequence : row.at("graph")) graphs_.try_emplace(sequence, node);
    return node;
  }

  Replay& replay_;
  std::vector<Value> values_;
  std::map<uint64_t, Ref<autograd::Node>>
      graphs_;  // By the sequence number of each of their nodes.
};

}  // namespace

std::vector<Value> load_variables(const Record& record, Replay& replay, Interpreter& interpreter) {
  replay.end_call();
  clear_variables(interpreter);
  replay.shared_memory.load(record.value("addresses", Record::array()));
  const Loader loader(record.at("objects"), replay);
  for (const Record& variable : record.at("names")) {
    interpreter.set_global(Symbol(variable.at(0).get_ref<const std::string&>()),
                           loader.at(variable.at(1)));
  }
  return loader.all_at(record.at("arguments"));
}

void clear_variables(Interpreter& interpreter) {
  for (const Variable& variable : interpreter.globals()) interpreter.set_global(variable.name, {});
}

}  // namespace tsh::interp::watch

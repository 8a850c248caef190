#include "interp/library/files/placeholder.h"

#include <fmt/core.h>

#include "interp/library/torch/convert.h"
#include "interp/library/torch/tuples.h"
#include "interp/values/attributes.h"
#include "interp/values/errors.h"
#include "interp/values/protocol.h"
#include "interp/values/str.h"
#include "interp/values/unicode.h"
#include "kernels/common/interrupt.h"
#include "runtime/ops/views.h"

namespace tsh::interp {
namespace {

[[noreturn]] void refuse(const Value& placeholder, std::string_view question) {
  throw MissingFeature<kTypeError>(
      "this is a placeholder for {}, so tensorsh cannot tell {}\nhelp: test it with `is` or `is "
      "not None`, or look at its saved attributes",
      placeholder.as<Placeholder>().stands_for, question);
}

// The entries of one of an nn.Module's dicts: _parameters, _buffers or _modules.
std::vector<std::pair<Value, Value>> slot_of(const Placeholder& module, std::string_view slot) {
  const Value entries = find_in_attributes(module.attributes, Symbol(slot));
  return entries.is(Kind::kDict) ? entries.as<Dict>().items()
                                 : std::vector<std::pair<Value, Value>>();
}

bool is_module(const Placeholder& object) {
  return find_in_attributes(object.attributes, Symbol("_parameters")).is(Kind::kDict) &&
         find_in_attributes(object.attributes, Symbol("_modules")).is(Kind::kDict);
}

void collect_state(const Placeholder& module, const std::string& prefix, Dict& state, int depth) {
  kernels::throw_if_interrupted();
  if (depth > io::pickle::kMaxDepth) throw RecursionError("the module contains itself");
  // PyTorch's quantized modules put their weights into a state dict by methods of their own.
  const bool is_quantized = module.stands_for.starts_with("torch.") &&
                            module.stands_for.find(".quantized.") != std::string::npos;
  if (is_quantized || !slot_of(module, "_state_dict_hooks").empty() ||
      !slot_of(module, "_state_dict_pre_hooks").empty()) {
    throw MissingFeature<kRuntimeError>(
        "{} has code that changes its state dict, and tensorsh runs no code from a file\nhelp: "
        "read its _parameters and _buffers",
        module.stands_for);
  }
  const Value transient =
      find_in_attributes(module.attributes, Symbol("_non_persistent_buffers_set"));
  for (const std::string_view slot : {"_parameters", "_buffers"}) {
    for (const auto& [name, item] : slot_of(module, slot)) {
      if (item.is_none() || (transient.is(Kind::kSet) && contains(transient, name))) continue;
      state.set(make_str(prefix + str(name)),
                is_tensor(item) ? to_value(detach(as_tensor(item))) : item);
    }
  }
  for (const auto& [name, child] : slot_of(module, "_modules")) {
    if (const auto* inner = child.try_as<Placeholder>())
      collect_state(*inner, prefix + str(name) + '.', state, depth + 1);
  }
}

Value state_dict_of(const Bound& args) {
  begin_operation("state_dict");
  const Ref<Dict> state = make_ref<Dict>(ordered_dict_type());
  collect_state(args[0].as<Placeholder>(), "", *state, 0);
  return state;
}

struct PlaceholderType final : Type {
  PlaceholderType() : Type("placeholder") {}

  std::string repr(const Value& self) const override {
    return fmt::format("<placeholder for {}>", self.as<Placeholder>().stands_for);
  }
  // Type's defaults, always true and `is`, would be wrong for an empty array or an equal object.
  bool truthy(const Value& self) const override { refuse(self, "whether it is true"); }
  Value compare(CompareOp /*op*/, const Value& left, const Value& right) const override {
    refuse(is_instance(left) ? left : right, "how it compares");
  }
  bool is_opaque() const override { return true; }

  // Type's defaults raise an error that a script could catch, where the real object may raise none.
  std::optional<int64_t> index(const Value& self) const override { refuse(self, "its value"); }
  Value number(const Value& self) const override { refuse(self, "its value"); }
  Value unary(UnaryOp /*op*/, const Value& self) const override { refuse(self, "its value"); }
  Value absolute(const Value& self) const override { refuse(self, "its value"); }
  Value binary(BinaryOp /*op*/, const Value& left, const Value& right) const override {
    refuse(is_instance(left) ? left : right, "its value");
  }
  std::string format(const Value& self, std::string_view spec) const override {
    if (!spec.empty()) refuse(self, "its value");
    return repr(self);
  }
  int64_t length(const Value& self) const override { refuse(self, "its length"); }
  Ref<Iterator> iterate(const Value& self) const override { refuse(self, "its items"); }
  Ref<Iterator> iterate_reversed(const Value& self) const override { refuse(self, "its items"); }
  Value get_property(const Value& self, Symbol name) const override {
    Value own = Type::get_property(self, name);
    const Placeholder& object = self.as<Placeholder>();
    if (own.present() || !is_module(object)) return own;
    if (name.text() == "state_dict")
      return bind_method(*make_native("state_dict", "self", state_dict_of, this), self);
    for_each_attribute(object.attributes, [&](std::string_view member, const Value& item) {
      if (member == name.text()) own = item;
    });
    return own;
  }
  // The items of nn.Sequential and nn.ModuleList are attributes, named by their positions.
  Value get_item(const Value& self, const Value& key) const override {
    Value item =
        key.is(Kind::kInt) ? get_property(self, Symbol(std::to_string(key.as_int()))) : Value();
    if (!item.present()) refuse(self, "its items");
    return item;
  }
  void set_item(const Value& self, const Value&, const Value&) const override {
    refuse(self, "its items");
  }
  void delete_item(const Value& self, const Value&) const override { refuse(self, "its items"); }
  void set_property(const Value& self, Symbol, const Value&) const override {
    refuse(self, "what setting an attribute does");
  }

  Value shallow_copy(const Value& self) const override { return deep_copy(self, {}); }
  Value deep_copy(const Value& self, const Value& memo) const override {
    const Ref<Placeholder> copy = make_ref<Placeholder>(self.as<Placeholder>().stands_for);
    if (memo.present()) remember_copy(memo, self, copy);
    copy->attributes = copy_attributes(self.as<Placeholder>().attributes, memo);
    copy->pickled = self.as<Placeholder>().pickled;
    if (auto* call = std::get_if<PickledCall>(&copy->pickled); call != nullptr && memo.present()) {
      for (Value* part : call->parts()) {
        if (part->present()) *part = interp::deep_copy(*part, memo);
      }
    }
    return copy;
  }

  std::string why_left_out(const Value& self, Symbol /*name*/) const override {
    if (!self.present()) return {};
    return fmt::format("it stands for {}, which tensorsh cannot make\nhelp: {}",
                       self.as<Placeholder>().stands_for, self.as<Placeholder>().help);
  }
};

}  // namespace

Value name_from_file(std::string_view bytes) {
  return decode(Bytes(std::string(bytes)), {}, make_str("replace"));
}

std::string printable(std::string_view bytes) {
  const std::string quoted = quote(name_from_file(bytes).as<Str>().text());
  return quoted.substr(1, quoted.size() - 2);
}

const Type& Placeholder::type() const { return the_type<PlaceholderType>(); }

void Placeholder::traverse(const ReferenceVisitor& visit) const {
  traverse_attributes(attributes, visit);
  const auto* call = std::get_if<PickledCall>(&pickled);
  if (call == nullptr) return;
  for (const Value* part :
       {&call->callee, &call->arguments, &call->keywords, &call->items, &call->state}) {
    if (part->present()) visit({Reference::Via::kUnnamed, *part});
  }
}

Ref<Placeholder> placeholder_for(const io::StoredTensor& tensor) {
  const std::string dtype = printable(tensor.dtype_name());
  Ref<Placeholder> placeholder = make_ref<Placeholder>(fmt::format(
      "a {} tensor of {} and sizes {}", tensor.kind, dtype, tuple_text(tensor.layout.sizes())));
  placeholder->attributes = make_ref<Dict>();
  placeholder->attributes->set(make_str("shape"), make_size(tensor.layout.sizes()));
  placeholder->attributes->set(make_str("dtype"), make_str(fmt::format("torch.{}", dtype)));
  return placeholder;
}

}  // namespace tsh::interp

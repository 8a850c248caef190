// torch.Tensor: what a tensor does under each of the language's protocols.

#include "interp/library/torch/autograd_module.h"
#include "interp/library/torch/indexing.h"
#include "interp/library/torch/missing.h"
#include "interp/library/torch/op_variant.h"
#include "interp/library/torch/operators.h"
#include "interp/library/torch/storage_object.h"
#include "interp/library/torch/typed_tensors.h"
#include "interp/values/attributes.h"
#include "interp/values/classes/special_methods.h"
#include "interp/values/dict.h"
#include "interp/values/errors.h"
#include "interp/values/left_out.h"
#include "interp/values/limits.h"
#include "interp/values/protocol.h"
#include "interp/values/tensor_protocol.h"
#include "runtime/base/missing_feature.h"
#include "runtime/gate/relayout.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/pointwise.h"
#include "runtime/ops/rearrange.h"
#include "runtime/ops/resize.h"
#include "runtime/ops/split.h"
#include "runtime/ops/views.h"
#include "runtime/print/print.h"

namespace tsh::interp {
namespace {

// Gives the rows one at a time, of the tensor as it was laid out when the loop began.
class RowIterator final : public Iterator {
 public:
  explicit RowIterator(const Tensor& tensor)
      : tensor_(tensor), layout_(tensor.layout()), site_(context.site) {
    if (tensor.rank() == 0)
      throw TypeError("a zero-dimensional tensor has no rows to iterate over\nhelp: use item()");
  }

  uint64_t length_hint() const override { return layout_.size(0) - next_; }
  Value next() override {
    if (next_ == layout_.size(0)) return {};
    context.site = site_;
    begin_operation("iteration");
    if (tensor_.layout() != layout_)
      tensor_ = as_strided(tensor_, layout_.sizes(), layout_.strides(), layout_.offset);
    Tensor row = select(tensor_, 0, next_++);
    mark_as_one_of_many("UnbindBackward0", row);
    return to_value(std::move(row));
  }

 private:
  Tensor tensor_;
  Layout layout_;
  Site site_;
  int64_t next_ = 0;
};

void copy_flags(const Tensor& from, const Tensor& to) {
  autograd::set_requires_grad(to, autograd::requires_grad(from));
  if (autograd::is_parameter(from)) autograd::state_of(to).is_parameter = true;
}

// As PyTorch's _rebuild_tensor makes a tensor: an empty one, which is then set_ to the storage.
Value rebuilt_on(Storage& storage, const Tensor& model, const Tensor& source) {
  const Tensor result = zeros(contiguous_layout(DimVector{0}), TensorOptions().like(model));
  rebind(result, storage, model.layout(), &source);
  result.impl().signs = model.signs();
  copy_flags(model, result);
  return to_value(result);
}

Value cloned(const Tensor& tensor) {
  const Tensor copy = clone(tensor);
  copy_flags(tensor, copy);
  return to_value(copy);
}

Value on_copied_storage(const Tensor& tensor, const Value& memo) {
  const Tensor bytes = copy_storage_once(tensor, memo);
  return rebuilt_on(bytes.storage(), tensor, bytes);
}

// Gives `copy` the attributes of `original`, copied deeply if there is a memo.
Value with_attributes(Value copy, const Value& original, const Value& memo = {}) {
  if (memo.present()) remember_copy(memo, original, copy);
  as_tensor(copy).impl().attributes = copy_attributes(attributes_of(as_tensor(original)), memo);
  return copy;
}

class TensorType final : public Type {
 public:
  TensorType() : Type("torch.Tensor") {
    add_methods({{"new", "self, *arguments, **options", [](const Bound& args) {
                    const Tensor model = as_tensor(args[0]);
                    return construct_tensor("new", args.rest, {model.dtype(), model.device()});
                  }}});
  }

  Value call(const Arguments& arguments) const override {
    return construct_tensor(name(), arguments, {});
  }

  const Type& class_of(const Value& self) const override {
    return autograd::is_parameter(as_tensor(self)) ? parameter_type() : *this;
  }

  std::string repr(const Value& self) const override { return to_string(as_tensor(self)); }
  std::string format(const Value& self, std::string_view spec) const override {
    const Tensor tensor = as_tensor(self);
    if (tensor.rank() == 0 && tensor.device() != Device::kMeta && !autograd::is_parameter(tensor))
      return format_value(to_value(item(tensor)), spec);
    return Type::format(self, spec);
  }

  bool truthy(const Value& self) const override {
    const Tensor tensor = as_tensor(self);
    if (tensor.numel() == 1) return !item(tensor).equals(0);
    throw RuntimeError(
        "a tensor of sizes {} is neither true nor false\nhelp: use .any(), .all() or torch.equal; "
        "to combine masks, use & and |",
        tuple_text(tensor.sizes()));
  }
  std::optional<int64_t> index(const Value& self) const override {
    const Tensor tensor = as_tensor(self);
    if (tensor.numel() != 1 || is_inexact(tensor.dtype())) return std::nullopt;
    return item(tensor).to_int();
  }
  Value number(const Value& self) const override {
    const Tensor tensor = as_tensor(self);
    if (tensor.numel() == 1)
      return to_value(is_complex(tensor.dtype()) ? item(tensor).to_double() : item(tensor));
    throw ValueError("a tensor of sizes {} is not one number\nhelp: index or reduce it first",
                     tuple_text(tensor.sizes()));
  }

  Value unary(UnaryOp op, const Value& self) const override { return apply_unary(op, self); }
  Value absolute(const Value& self) const override {
    begin_operation("abs");
    return to_value(tsh::unary<kernels::Abs>(as_tensor(self)));
  }
  Value binary(BinaryOp op, const Value& left, const Value& right) const override {
    return apply_binary(op, left, right);
  }
  Value binary_in_place(BinaryOp op, const Value& self, const Value& right) const override {
    return apply_in_place(op, self, right);
  }
  Value compare(CompareOp op, const Value& left, const Value& right) const override {
    return apply_comparison(op, left, right);
  }

  int64_t length(const Value& self) const override {
    const Tensor tensor = as_tensor(self);
    if (tensor.rank() == 0)
      throw TypeError("a zero-dimensional tensor has no len(); numel() counts its one element");
    return tensor.size(0);
  }
  Ref<Iterator> iterate(const Value& self) const override {
    return make_ref<RowIterator>(as_tensor(self));
  }
  bool contains(const Value& self, const Value& element) const override {
    const Value matches = apply_comparison(CompareOp::kEqual, self, element);
    refuse_if_opaque(element);
    if (!matches.present())
      throw RuntimeError("`in` looks for a number or a tensor, not {}", type_name(element));
    return !item(any(as_tensor(matches), {}, false)).equals(0);
  }
  Value get_item(const Value& self, const Value& key) const override {
    return index_by_key(self, key);
  }
  void set_item(const Value& self, const Value& key, const Value& element) const override {
    assign_by_key(self, key, element);
  }

  Value get_property(const Value& self, Symbol name) const override {
    if (const OpVariant* getter = getter_of(name)) return getter->call({{&self, 1}});
    Ref<Dict> attributes = attributes_of(as_tensor(self));
    Value own = get_own_attribute(attributes, name);
    if (name == dunder().dict) as_tensor(self).impl().attributes = attributes;
    return own;
  }
  Value get_class_property(Symbol name) const override {
    const OpVariant* getter = getter_of(name);
    return getter != nullptr ? Value(*getter) : Value();
  }
  void set_property(const Value& self, Symbol name, const Value& value) const override {
    if (name.text() == "data") {
      refuse_if_opaque(value);
      if (!is_tensor(value))
        throw TypeError("x.data must be set to a tensor, not {}", type_name(value));
      begin_operation("data =");
      set_data(as_tensor(self), as_tensor(value));
    } else if (name.text() == "requires_grad") {
      if (!value.is(Kind::kBool))
        throw RuntimeError("requires_grad must be True or False, not {}", type_name(value));
      autograd::set_requires_grad(as_tensor(self), value.as_int() != 0);
    } else if (name.text() == "grad") {
      refuse_if_opaque(value);
      if (!Parameter<std::optional<Tensor>>::accepts(value))
        throw TypeError("x.grad must be set to a tensor or None, not {}", type_name(value));
      autograd::set_grad(as_tensor(self), Parameter<std::optional<Tensor>>::from({&value, 1}));
    } else if (is_among(name.text(), "real imag")) {
      assign_by_key(get_property(self, name), Value::ellipsis(), value);
    } else if (getter_of(name) == nullptr) {
      // PyTorch may refuse to set it, or do more than keep it.
      if (is_among(name.text(), "_grad _grad_fn _backward_hooks grad_dtype names"))
        refuse_if_left_out(self, name);
      Ref<Dict> attributes = attributes_of(as_tensor(self));
      set_own_attribute(attributes, name, value);
      as_tensor(self).impl().attributes = attributes;
    } else {
      throw AttributeError("a tensor's '{}' cannot be set{}", name.text(),
                           name.text() == "shape" ? "\nhelp: use view, reshape or resize_" : "");
    }
  }
  void delete_property(const Value& self, Symbol name) const override {
    if (name.text() == "grad") return set_property(self, name, Value::none());
    Type::delete_property(self, name);
  }

  std::vector<std::string_view> property_names(const Value& self) const override {
    std::vector<std::string_view> names = variant_names(kProperty);
    if (is_tensor(self))
      std::ranges::copy(names_in_attributes(attributes_of(as_tensor(self))),
                        std::back_inserter(names));
    return names;
  }
  std::vector<std::string_view> method_names() const override {
    std::vector<std::string_view> names = variant_names(kMethod | kInPlace);
    std::ranges::copy(Type::method_names(), std::back_inserter(names));
    return names;
  }
  std::string why_left_out(const Value& self, Symbol name) const override {
    if (const std::string* known = reasons_left_out_.find(name)) return *known;
    const std::string reason = why_left_out_of_tensor(name.text());
    return reasons_left_out_[name] = reason.empty() ? Type::why_left_out(self, name) : reason;
  }
  std::string explain_missing(const Value& /*self*/, Symbol name) const override {
    return hint_about_member(name.text());
  }

  Value shallow_copy(const Value& self) const override {
    begin_operation("copy.copy");
    const Tensor tensor = as_tensor(self);
    if (!tensor.is_sparse() && !autograd::is_parameter(tensor))
      return with_attributes(rebuilt_on(tensor.storage(), tensor, tensor), self);
    const Tensor copy = tsh::shallow_copy(tensor, Counter::kOwn);
    copy_flags(tensor, copy);
    return with_attributes(to_value(copy), self);
  }

  Value deep_copy(const Value& self, const Value& memo) const override {
    begin_operation("copy.deepcopy");
    const Tensor tensor = as_tensor(self);
    if (!autograd::is_leaf(tensor))
      throw RuntimeError(
          "only a leaf can be deep-copied, not a tensor with a grad_fn\nhelp: use "
          "x.detach().clone()");
    const autograd::Pause pause;
    // PyTorch's __deepcopy__ clones parameters and meta tensors, so their copies share no storage.
    // A parameter loses its attributes too.
    if (autograd::is_parameter(tensor)) return cloned(tensor);
    if (tensor.device() == Device::kMeta) return with_attributes(cloned(tensor), self, memo);
    Value copy = tensor.is_sparse() || tensor.signs().any() ? cloned(tensor)
                                                            : on_copied_storage(tensor, memo);
    if (const autograd::State* state = autograd::state_if_any(tensor);
        state != nullptr && state->grad) {
      const NestingGuard guard;
      autograd::set_grad(as_tensor(copy),
                         as_tensor(interp::deep_copy(to_value(*state->grad), memo)));
    }
    return with_attributes(std::move(copy), self, memo);
  }

 private:
  Ref<Callable> make_method(Symbol name) const override {
    return make_variant(name, kMethod | kInPlace);
  }

  // Null if it is no property.
  const OpVariant* getter_of(Symbol name) const {
    const Ref<OpVariant>* known = getters_.find(name);
    return (known != nullptr ? *known : getters_[name] = make_variant(name, kProperty)).get();
  }

  mutable SymbolMap<Ref<OpVariant>> getters_;
  // Scripts probe tensors with hasattr, and each answer takes a search of PyTorch's other names.
  mutable SymbolMap<std::string> reasons_left_out_;
};

}  // namespace

const Type& tensor_type() { return the_type<TensorType>(); }

void traverse_tensor(const Value& tensor, const ReferenceVisitor& visit) {
  traverse_attributes(attributes_of(as_tensor(tensor)), visit);
  traverse_hooks(as_tensor(tensor), visit);
}

Value reversed_tensor(const Value& tensor) {
  begin_operation("reversed");
  return as_tensor(tensor).rank() == 0 ? tensor : to_value(flip(as_tensor(tensor), DimVector{0}));
}

}  // namespace tsh::interp

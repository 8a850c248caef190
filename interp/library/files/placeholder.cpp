#include "interp/library/files/placeholder.h"

#include <fmt/core.h>

#include "interp/library/torch/tuples.h"
#include "interp/values/attributes.h"
#include "interp/values/errors.h"
#include "interp/values/protocol.h"
#include "interp/values/str.h"

namespace tsh::interp {
namespace {

[[noreturn]] void refuse(const Value& placeholder, std::string_view question) {
  throw MissingFeature<kTypeError>(
      "this is a placeholder for {}, so tensorsh cannot tell {}\nhelp: test it with `is` or `is "
      "not None`, or look at its saved attributes",
      placeholder.as<Placeholder>().stands_for, question);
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
    return copy;
  }

  std::string why_left_out(const Value& self, Symbol /*name*/) const override {
    if (!self.present()) return {};
    return fmt::format("it stands for {}, which tensorsh cannot make\nhelp: {}",
                       self.as<Placeholder>().stands_for, self.as<Placeholder>().help);
  }
};

}  // namespace

const Type& Placeholder::type() const { return the_type<PlaceholderType>(); }

Value placeholder_for(const io::StoredTensor& tensor) {
  const Ref<Placeholder> placeholder =
      make_ref<Placeholder>(fmt::format("a {} tensor of {} and sizes {}", tensor.kind,
                                        tensor.dtype->name, tuple_text(tensor.layout.sizes())));
  placeholder->attributes = make_ref<Dict>();
  placeholder->attributes->set(make_str("shape"), make_size(tensor.layout.sizes()));
  placeholder->attributes->set(make_str("dtype"),
                               make_str(fmt::format("torch.{}", tensor.dtype->name)));
  return placeholder;
}

}  // namespace tsh::interp

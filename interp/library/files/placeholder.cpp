#include "interp/library/files/placeholder.h"

#include <fmt/core.h>

#include "interp/library/torch/tuples.h"
#include "interp/values/str.h"

namespace tsh::interp {
namespace {

struct PlaceholderType final : Type {
  PlaceholderType() : Type("placeholder") {}

  std::string repr(const Value& self) const override {
    return fmt::format("<placeholder for {}>", self.as<Placeholder>().stands_for);
  }
  Value get_property(const Value& self, Symbol name) const override {
    const Ref<Dict>& attributes = self.as<Placeholder>().attributes;
    if (!attributes) return {};
    if (name.text() == "__dict__") return attributes;
    return attributes->find(make_str(std::string(name.text())));
  }
  std::vector<std::string_view> property_names(const Value& self) const override {
    std::vector<std::string_view> names;
    if (const Ref<Dict>& attributes = self.as<Placeholder>().attributes) {
      for (const Dict::Entry& entry : attributes->entries()) {
        if (entry.key.is(Kind::kStr)) names.push_back(entry.key.as<Str>().text());
      }
    }
    return names;
  }
  std::string why_left_out(const Value& self, Symbol /*name*/) const override {
    if (!self.present()) return {};
    return fmt::format(
        "it stands for {}, which tensorsh cannot make\n`tensorsh inspect FILE` lists every tensor "
        "in the file",
        self.as<Placeholder>().stands_for);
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

#include "interp/library/files/container_class.h"

#include <fmt/core.h>

#include "interp/eval/interpreter.h"
#include "interp/values/sequence.h"
#include "interp/values/str.h"
#include "runtime/io/pickled_calls.h"

namespace tsh::interp {
namespace {

// A member of a stand-in class.
struct StoredRecipe final : Object {
  explicit StoredRecipe(ContainerRecipe given) : recipe(std::move(given)) {}
  const Type& type() const override { return object_type(); }
  void traverse(const ReferenceVisitor& visit) const override {
    for (const Value* part : {&recipe.call.callee, &recipe.call.arguments})
      visit({Reference::Via::kUnnamed, *part});
  }

  const ContainerRecipe recipe;
};

const Value& recipe_key() { return str_of(Symbol("__pickled__")); }

const Type* builtin_container(const io::pickle::Node& base, const io::pickle::Node& contents) {
  using enum io::pickle::Kind;
  if (base.is_global("builtins.dict") && contents.is(kDict)) return &dict_type();
  if (base.is_global("builtins.list") && contents.is(kList)) return &list_type();
  return base.is_global("builtins.tuple") && contents.is(kTuple) ? &the_type<TupleType>() : nullptr;
}

}  // namespace

std::optional<ContainerForm> container_form_of(const io::pickle::Node& call) {
  using enum io::pickle::Kind;
  const io::pickle::Nodes arguments = call.arguments->items;
  const Type* tuple = &the_type<TupleType>();
  if (call.keywords != nullptr ||
      (call.state != nullptr && call.state != &call && !call.state->is(kDict)))
    return std::nullopt;
  if (!call.items.empty()) {
    // An OrderedDict is made by a plain call, and a dict by __new__.
    const Type& dict =
        call.opcode == io::pickle::Opcode::kReduce ? ordered_dict_type() : dict_type();
    return ContainerForm{call.has_pairs ? &dict : &list_type(), Contents::kAddedAfter};
  }
  if (io::is_reconstructed(call)) {
    const Type* base = builtin_container(*arguments[1], *arguments[2]);
    return base != nullptr ? std::optional(ContainerForm{base, Contents::kAsThirdArgument})
                           : std::nullopt;
  }
  if (io::class_name(call).starts_with("torch.return_types.") && !arguments.empty() &&
      arguments[0]->is(kTuple)) {
    return ContainerForm{tuple, Contents::kAsFirstArgument};
  }
  // A single argument could as well be the value of a subclass of int or str.
  if (call.opcode == io::pickle::Opcode::kNewObj && arguments.size() > 1 && call.state == nullptr)
    return ContainerForm{tuple, Contents::kAsArguments};
  return std::nullopt;
}

Value make_stand_in(std::string_view name, ContainerForm form, PickledCall call) {
  const std::string text = printable(name);
  const size_t dot = text.rfind('.');
  const Ref<Dict> members = make_ref<Dict>();
  members->set(make_str("__module__"),
               make_str(dot != std::string::npos ? text.substr(0, dot) : "?"));
  members->set(make_str("__qualname__"), make_str(text.substr(dot + 1)));
  members->set(recipe_key(),
               make_ref<StoredRecipe>(ContainerRecipe{std::move(call), form.contents}));
  Value made = make_class({std::array{Value(*form.base)}}, members);
  made.as<Class>().why_members_are_missing = fmt::format(
      "the file names the class {} but does not define it, so this is only a {}\nhelp: {}", text,
      form.base->name(),
      form.contents == Contents::kAddedAfter ? "use its items" : "index it, or unpack it");
  return made;
}

Value script_class_for(const io::pickle::Node& call, ContainerForm form) {
  constexpr std::string_view kPrefix = "__main__.";
  const std::string_view name = io::class_name(call);
  if (!name.starts_with(kPrefix)) return {};
  Value found = Interpreter::innermost().find_global(Symbol(name.substr(kPrefix.size())));
  const auto* type = found.try_as<Class>();
  const std::optional<ContainerRecipe> recipe = type != nullptr ? recipe_for(*type) : std::nullopt;
  if (!recipe || recipe->contents != form.contents || &type->native() != form.base) return {};
  const size_t count = call.arguments->items.size();
  const Value fields = type->lookup(Symbol("_fields"));
  const size_t expected = fields.is(Kind::kTuple) ? fields.as<Tuple>().items().size() : 0;
  return count == expected ? found : Value();
}

std::optional<ContainerRecipe> recipe_for(const Class& type) {
  if (const auto* stored = type.members().find(recipe_key()).try_as<StoredRecipe>())
    return stored->recipe;
  for (const char* method : {"__reduce__", "__reduce_ex__", "__getstate__", "__setstate__",
                             "__getnewargs__", "__getnewargs_ex__"}) {
    if (type.find_special(Symbol(method)).present()) return std::nullopt;
  }
  const Type& base = type.native();
  const bool is_named_tuple =
      &base == &the_type<TupleType>() && type.lookup(Symbol("_fields")).is(Kind::kTuple);
  const bool is_ordered = &base == &ordered_dict_type();
  if (!is_named_tuple && !is_ordered && &base != &dict_type() && &base != &list_type())
    return std::nullopt;
  if (type.qualname().find('<') != std::string_view::npos) return std::nullopt;  // A local class.
  const Ref<Placeholder> callee = make_ref<Placeholder>(std::string(type.qualified_name()));
  callee->pickled =
      PickledName{str(type.own_attribute(Symbol("__module__"))), std::string(type.qualname())};
  return ContainerRecipe{{is_ordered ? io::pickle::Opcode::kReduce : io::pickle::Opcode::kNewObj,
                          callee, make_tuple({})},
                         is_named_tuple ? Contents::kAsArguments : Contents::kAddedAfter};
}

}  // namespace tsh::interp

// Classes and imports.

#include "interp/eval/frame.h"
#include "interp/eval/function.h"
#include "interp/values/attributes.h"
#include "interp/values/classes/class.h"
#include "interp/values/protocol.h"
#include "interp/values/str.h"

namespace tsh::interp {

Value Frame::evaluate_class(const ast::Class& definition) {
  // The bases are a call's arguments, with * and ** too.
  const Ref<Callable> define = make_native("class", "*bases, **keywords", [&](const Bound& args) {
    return run_class_body(definition, args.rest);
  });
  return call_with_many(*define, {}, definition.bases);
}

Value Frame::run_class_body(const ast::Class& definition, const Arguments& bases) {
  const ast::FrameLayout& layout = definition.layout;
  const ValueWindow slots(machine_.values, layout.slot_names.size());
  for (const auto& [outer_slot, slot] : layout.captures) slots[slot] = cell_in(outer_slot);
  machine_.run_call(
      layout, [&] { return Frame(machine_, layout, slots.items()).run_body(definition.body); });

  const Ref<Dict> members = make_ref<Dict>();
  members->set(make_str("__module__"), make_str(machine_.modules[layout.module]->name()));
  members->set(make_str("__qualname__"), str_of(definition.qualname));
  members->set(make_str("__doc__"), docstring_of(definition.body, machine_));
  if (!definition.annotations.empty()) {
    const Ref<Dict> annotations = make_ref<Dict>();
    for (const auto& [name, range] : definition.annotations)
      annotations->set(str_of(name), make_str(std::string(text_of(range))));
    members->set(make_str("__annotations__"), annotations);
  }
  for (const uint32_t slot : definition.member_slots) {
    if (slots[slot].present())
      members->set(str_of(layout.slot_names[slot]), std::move(slots[slot]));
  }
  return make_class(bases, members, [&](const Value& made) {
    const Cell* cell =
        definition.class_slot ? slots[*definition.class_slot].try_as<Cell>() : nullptr;
    if (cell != nullptr) slots[*definition.class_slot].as<Cell>().value = made;
  });
}

// The import of a module that tensorsh lacks is deferred, so that it fails only if the name is
// used. The library defers all of its own imports, so that no more of it is parsed than a script
// needs.
void Frame::execute_import(const ast::ImportItem& item) {
  site = item.module_range;
  if (item.binds == ast::ImportItem::Binds::kAllMembers)
    return import_all_members(perform_import(machine_, item));
  const bool is_global = item.target->storage == ast::Name::Storage::kGlobal;
  Value value = is_global && is_library() ? Value() : try_import(item);
  if (is_global) globals_[item.target->slot].import = value.present() ? nullptr : &item;
  variable(*item.target) = std::move(value);
}

// Absent if the import is to be deferred.
Value Frame::try_import(const ast::ImportItem& item) {
  Value package;
  Value value;
  const Ref<Exception> failure = attempt([&] {
    package = machine_.import_module(item.package());
    machine_.import_module(item.module);
    if (item.binds == ast::ImportItem::Binds::kMember) site = item.member_range;
    value = perform_import(machine_, item);
  });
  if (!failure) return value;
  // A longer trace means that the module was found, and failed while it ran.
  const bool may_be_installed = !package.present() && !item.is_guarded;
  if (failure->trace.size() > 1 || !(is_missing_feature(failure->error_class) ||
                                     (failure->is_a(kModuleNotFoundError) && may_be_installed)))
    throw Raised(failure);
  return item.binds == ast::ImportItem::Binds::kPackage ? package : Value();
}

void Frame::import_all_members(const Value& module) {
  const Value listed = find_attribute(module, Symbol("__all__"));
  std::vector<Symbol> names;
  if (listed.present()) {
    for (const Value& name : Each(listed))
      names.emplace_back(text_argument(name, "an item of __all__"));
  } else {
    for (const std::string_view name : attribute_names(module)) {
      if (!name.starts_with('_')) names.emplace_back(name);
    }
  }
  for (const Symbol name : names) globals_.set(name, get_attribute(module, name));
}

}  // namespace tsh::interp

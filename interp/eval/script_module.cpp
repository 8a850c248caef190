#include "interp/eval/script_module.h"

#include "interp/eval/frame.h"
#include "interp/values/limits.h"
#include "interp/values/protocol.h"
#include "interp/values/str.h"

namespace tsh::interp {
namespace {

// `from package import name` also finds a submodule, and else raises ImportError.
Value import_member(Machine& machine, const Value& module, Symbol name) {
  if (Value member = find_attribute(module, name); member.present()) return member;
  if (!module.as<ScriptModule>().is_library) {
    const std::string child = fmt::format("{}.{}", module.as<Module>().name(), name.text());
    if (machine.environment.has_module(child)) return machine.import_module(child);
  }
  try {
    refuse_attribute(module, name);
  } catch (const Raised& raised) {
    if (!raised.exception->is_a(kAttributeError)) throw;
    throw ImportError("{}", raised.exception->message());
  } catch (const MissingFeature<kAttributeError>& error) {
    throw MissingFeature<kImportError>("{}", error.what());
  }
}

}  // namespace

ScriptModule::ScriptModule(Machine& machine, std::string name, uint32_t of_number, ModuleSpec spec)
    : Module(std::move(name)),
      number(of_number),
      is_library(spec.is_library),
      machine_(machine),
      spec_(std::move(spec)) {
  if (spec_.native != nullptr && spec_.native->why_left_out) {
    why_left_out = spec_.native->why_left_out;
  } else if (is_library) {
    why_left_out = [this](std::string_view member) {
      return fmt::format("tensorsh has only part of {}, and leaves out the rest{}", this->name(),
                         suggest(member, names()));
    };
  }
}

void ScriptModule::traverse(const ReferenceVisitor& visit) const {
  for (const Globals::Entry& entry : globals.entries())
    visit({Reference::Via::kAttribute, entry.value, {}, entry.name.text()});
}

void ScriptModule::define(std::string_view name, Value value) {
  globals.set(Symbol(name), std::move(value));
}

// Logically const: a script cannot tell whether a member was loaded now or earlier.
Value ScriptModule::find(Symbol name) const {
  return const_cast<ScriptModule*>(this)->find_member(name);
}

Value ScriptModule::find_member(Symbol name) {
  if (Value own = global(name); own.present()) return own;
  if (Value member = spec_.native != nullptr ? spec_.native->find(name) : Value();
      member.present()) {
    if (const auto* child = member.try_as<Module>()) member = machine_.import_module(child->name());
    globals.set(name, member);
    return member;
  }
  run_source();
  return global(name);
}

Value ScriptModule::global(Symbol name) {
  const Globals::Entry* entry = globals.entry_of(name);
  if (entry == nullptr) return {};
  if (entry->value.present() || entry->import == nullptr) return entry->value;
  const NestingGuard guard;
  Value value = perform_import(machine_, *entry->import);
  globals.set(name, value);
  return value;
}

std::vector<std::string_view> ScriptModule::names() const {
  const_cast<ScriptModule*>(this)->run_source();
  std::vector<std::string_view> all =
      spec_.native != nullptr ? spec_.native->names() : std::vector<std::string_view>();
  for (const Globals::Entry& entry : globals.entries()) {
    if (entry.value.present() || entry.import != nullptr) all.push_back(entry.name.text());
  }
  return all;
}

void ScriptModule::run_source() {
  if (!spec_.source) return;
  std::string text = *std::exchange(spec_.source, std::nullopt);
  define("__name__", make_str(name()));
  const Source& source =
      is_library ? add_verbatim_source(spec_.file, std::move(text)) : add_source(spec_.file, text);
  const ast::FrameLayout boundary = {.is_library = is_library};
  // A library module can fail because of a Ctrl-C or a deep recursion. It then gets its source
  // back, so that the next use runs it again and does not find it half made.
  Ref<Exception> exception = attempt([&] {
    machine_.run_call(boundary, [&] {
      const ast::Program& program = machine_.load(source, *this);
      const ValueWindow slots(machine_.values, program.layout.slot_names.size());
      return Frame(machine_, program.layout, slots.items()).run_body(program.body);
    });
  });
  if (!exception) return;
  if (is_library) spec_.source = source.text;
  throw Raised(std::move(exception));
}

Value perform_import(Machine& machine, const ast::ImportItem& item) {
  using enum ast::ImportItem::Binds;
  Value module = machine.import_module(item.module);
  if (item.binds == kPackage) return machine.import_module(item.package());
  return item.binds == kMember ? import_member(machine, module, item.member) : module;
}

}  // namespace tsh::interp

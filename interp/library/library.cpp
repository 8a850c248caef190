#include "interp/library/library.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "interp/library/files/functions.h"
#include "interp/library/files/safetensors.h"
#include "interp/library/python/python.h"
#include "interp/library/torch/missing.h"
#include "interp/library/torch/torch.h"
#include "interp/values/errors.h"
#include "interp/values/str.h"
#include "interp/values/tensor_protocol.h"

namespace tsh::interp {
namespace {

constexpr std::array<std::string_view, 7> kModuleNames = {
    "torch", "safetensors", "math", "time", "sys", "copy", "collections"};

std::string reason_missing(const Module& module, std::string_view name) {
  return module.explain_missing ? module.explain_missing(name) : "";
}

}  // namespace

Library::Library(std::vector<std::string> argv) : argv_(std::move(argv)) {
  define("__name__", make_str("__main__"));
}

void Library::define(std::string_view name, Value value) {
  own_names_.define(name, std::move(value));
}

Value Library::find_builtin(Symbol name) {
  if (Value own = own_names_.find(name); own.present()) return own;
  if (Value builtin = python_builtins().find(name); builtin.present()) return builtin;
  if (name.text() == "torch") return Value(torch_module());
  if (Value function = file_functions().find(name); function.present()) return function;
  if (name.text().starts_with('_') || is_left_out_builtin(name.text())) return {};
  if (Value member = torch_module().find(name); member.present()) return member;
  const Callable* method = tensor_type().find_method(name);
  return method != nullptr ? Value(*method) : Value();
}

std::vector<std::string_view> Library::builtin_names() {
  std::vector<std::string_view> names = {"torch"};
  for (const auto& group : {own_names_.names(), python_builtins().names(), torch_module().names(),
                            file_functions().names(), tensor_type().method_names()}) {
    names.insert(names.end(), group.begin(), group.end());
  }
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  std::erase_if(names,
                [this](std::string_view name) { return !find_builtin(Symbol(name)).present(); });
  return names;
}

std::string Library::explain_missing(Symbol name) {
  const std::string_view text = name.text();
  if (std::find(kModuleNames.begin(), kModuleNames.end(), text) != kModuleNames.end()) {
    return fmt::format("{0} is a module; write 'import {0}' first", text);
  }
  if (is_left_out_builtin(text))
    return fmt::format("tensorsh leaves out Python's builtin {}", text);
  return why_missing(text);
}

Value Library::import_top_level(std::string_view name) {
  if (name == "torch") return Value(torch_module());
  if (Value known = imported_.find(Symbol(name)); known.present()) return known;
  Ref<Module> module;
  if (name == "math") module = make_math_module();
  if (name == "time") module = make_time_module();
  if (name == "sys") module = make_sys_module(argv_);
  if (name == "copy") module = make_copy_module();
  if (name == "collections") module = make_collections_module();
  if (name == "safetensors") module = make_safetensors_module();
  if (!module) {
    const std::string near = suggest(name, kModuleNames);
    throw ModuleNotFoundError(
        "tensorsh leaves out the module '{}'{}", name,
        near.empty() ? fmt::format("\nit has {}", fmt::join(kModuleNames, ", ")) : near);
  }
  imported_.define(name, module);
  return module;
}

Value Library::import_module(std::string_view name) {
  size_t dot = name.find('.');
  Value module = import_top_level(name.substr(0, dot));
  while (dot != std::string_view::npos) {
    const size_t start = dot + 1;
    dot = name.find('.', start);
    const std::string_view part = name.substr(start, dot - start);
    const Module& parent = module.as<Module>();
    Value member = parent.find(Symbol(part));
    if (!member.present()) {
      const std::string reason = reason_missing(parent, part);
      throw ModuleNotFoundError("tensorsh leaves out the module '{}'{}{}", name.substr(0, dot),
                                reason.empty() ? "" : "\n", reason);
    }
    if (member.try_as<Module>() == nullptr) {
      throw ModuleNotFoundError("{0}.{1} is not a module\nwrite 'from {0} import {1}'",
                                parent.name(), part);
    }
    module = std::move(member);
  }
  return module;
}

}  // namespace tsh::interp

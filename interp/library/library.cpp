#include "interp/library/library.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "interp/library/files/numpy_files.h"
#include "interp/library/files/safetensors.h"
#include "interp/library/numpy/numpy.h"
#include "interp/library/python/python.h"
#include "interp/library/support.h"
#include "interp/library/torch/missing.h"
#include "interp/library/torch/torch.h"
#include "interp/system/files.h"
#include "interp/values/errors.h"
#include "interp/values/left_out.h"
#include "interp/values/protocol.h"
#include "interp/values/str.h"
#include "interp/values/tensor_protocol.h"
#include "runtime/base/missing_feature.h"

namespace tsh::interp {
namespace {

constexpr auto kNativeModules =
    std::to_array<std::string_view>({"torch", "numpy", "safetensors", "math", "time", "sys", "copy",
                                     "collections", "gc", "tensorsh"});

struct EmbeddedSource {
  std::string_view module;
  std::string_view text;
};

// The files in modules/.
constexpr auto kEmbeddedSources = std::to_array<EmbeddedSource>({
#include "modules.inc"
});

std::vector<std::string_view> top_level_modules() {
  std::vector<std::string_view> names(kNativeModules.begin(), kNativeModules.end());
  for (const auto& [module, text] : kEmbeddedSources) {
    if (module.find('.') == std::string_view::npos && !module.starts_with('_') &&
        std::ranges::count(names, module) == 0)
      names.push_back(module);
  }
  std::ranges::sort(names);
  return names;
}

// The modules that a script written for PyTorch may count on: Python's own, PyTorch's requirements
// and its usual companions. Any other may well be absent there too, so its import can be caught.
constexpr std::string_view kLeftOutModules =
    "antigravity argparse array ast asyncio atexit base64 bdb binascii bisect builtins bz2 "
    "cProfile calendar cmath cmd code codecs codeop colorsys compileall concurrent configparser "
    "contextvars copyreg csv ctypes curses datetime dbm decimal difflib dis doctest email "
    "encodings ensurepip enum errno faulthandler fcntl filecmp fileinput fnmatch fractions ftplib "
    "genericpath getopt getpass gettext glob graphlib grp gzip hashlib heapq hmac html http "
    "idlelib imaplib importlib inspect ipaddress json keyword linecache locale logging lzma "
    "mailbox marshal mimetypes mmap modulefinder multiprocessing netrc ntpath nturl2path numbers "
    "opcode optparse pathlib pdb pickle pickletools pkgutil platform plistlib poplib posix "
    "posixpath pprint profile pstats pty pwd py_compile pyclbr pydoc pydoc_data pyexpat queue "
    "quopri re readline reprlib resource rlcompleter runpy sched secrets select selectors shelve "
    "shlex shutil signal site smtplib socket socketserver sqlite3 sre_compile sre_constants "
    "sre_parse ssl stat statistics string stringprep struct subprocess symtable sysconfig syslog "
    "tabnanny tarfile tempfile termios textwrap this threading timeit tkinter token tokenize "
    "tomllib trace traceback tracemalloc tty turtle turtledemo types unicodedata unittest urllib "
    "uuid venv wave weakref webbrowser wsgiref xml xmlrpc zipapp zipfile zipimport zlib zoneinfo "
    "filelock fsspec functorch jinja2 markupsafe mpmath networkx setuptools sympy torchgen triton "
    "typing_extensions accelerate einops IPython matplotlib packaging pandas PIL pytest "
    "scipy sklearn torchaudio torchvision tqdm transformers yaml ";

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
  if (name.text() == "torch") return interpreter->import_module("torch");
  if (Value function = file_functions().find(name); function.present()) return function;
  if (name.text().starts_with('_') || is_left_out_builtin(name.text())) return {};
  Value member = torch_module().find(name);
  if (member.present() && member.try_as<Module>() == nullptr) return member;
  if (const Callable* method = tensor_type().find_method(name);
      method != nullptr && !member.present())
    return Value(*method);
  return member.present() || name.text() == "optim"
             ? find_attribute(interpreter->import_module("torch"), name)
             : Value();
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

std::string Library::why_left_out(Symbol name) {
  const std::string_view text = name.text();
  if (is_left_out_builtin(text))
    return fmt::format("tensorsh leaves out Python's builtin {}", text);
  return why_left_out_of_torch(text);
}

std::string Library::explain_missing(Symbol name) {
  if (name.text() == "np") return "help: write 'import numpy as np' first";
  if (name.text() == "F") return "help: write 'import torch.nn.functional as F' first";
  if (std::ranges::count(top_level_modules(), name.text()) == 0) return {};
  return fmt::format("{0} is a module\nhelp: write 'import {0}' first", name.text());
}

const Module* Library::find_native(std::string_view name) {
  if (const size_t dot = name.rfind('.'); dot != std::string_view::npos) {
    const Module* parent = find_native(name.substr(0, dot));
    return parent != nullptr ? parent->find(Symbol(name.substr(dot + 1))).try_as<Module>()
                             : nullptr;
  }
  if (name == "torch") return &torch_module();
  if (name == "tensorsh") return &own_names_;  // As a program has it under `tensorsh watch`.
  if (const Module* known = natives_.find(Symbol(name)).try_as<Module>()) return known;
  Ref<Module> module;
  if (name == "math") module = make_math_module();
  if (name == "time") module = make_time_module();
  if (name == "sys") module = make_sys_module(argv_);
  if (name == "copy") module = make_copy_module();
  if (name == "collections") module = make_collections_module();
  if (name == "gc") module = make_gc_module();
  if (name == "numpy") numpy::define_file_functions(*(module = numpy::make_module()));
  if (name == "safetensors") module = make_safetensors_module();
  if (name == "_tensorsh") module = make_support_module(*interpreter);
  if (module) natives_.define(name, module);
  return module.get();
}

std::optional<std::filesystem::path> Library::find_file(std::string_view name) const {
  if (std::ranges::count(top_level_modules(), name.substr(0, name.find('.'))) > 0)
    return std::nullopt;
  std::string relative(name);
  std::ranges::replace(relative, '.', '/');
  const std::string stem =
      std::filesystem::path(argv_.empty() ? "" : argv_.front()).parent_path() / relative;
  std::error_code missing;
  for (const char* ending : {"/__init__.tsc", "/__init__.py", ".tsc", ".py"}) {
    if (std::filesystem::is_regular_file(stem + ending, missing)) return stem + ending;
  }
  // As in Python, a folder without __init__ gives way to an installed package.
  const bool is_package =
      std::filesystem::is_directory(stem, missing) && !is_among(name, kLeftOutModules);
  return is_package ? std::optional(stem) : std::nullopt;
}

ModuleSpec Library::find_module(std::string_view name) {
  ModuleSpec spec = {.native = find_native(name), .file = std::string(name), .is_library = true};
  const auto* embedded = std::ranges::find(kEmbeddedSources, name, &EmbeddedSource::module);
  if (embedded != kEmbeddedSources.end()) spec.source = embedded->text;
  if (spec.native != nullptr || spec.source) return spec;
  const std::optional<std::filesystem::path> path = find_file(name);
  if (!path) refuse_module(name);
  return {.source = std::filesystem::is_directory(*path) ? "" : read_file(*path), .file = *path};
}

void Library::refuse_module(std::string_view name) {
  if (const size_t dot = name.rfind('.'); dot != std::string_view::npos) {
    const Value parent = interpreter->import_module(name.substr(0, dot));
    const Module& module = parent.as<Module>();
    const std::string_view part = name.substr(dot + 1);
    if (module.find(Symbol(part)).present())
      throw ModuleNotFoundError("{0}.{1} is not a module\nhelp: write 'from {0} import {1}'",
                                module.name(), part);
    const std::string reason = module.why_left_out ? module.why_left_out(part) : "";
    if (reason.empty())
      throw ModuleNotFoundError("there is no module '{}'{}", name, suggest(part, module.names()));
    throw MissingFeature<kModuleNotFoundError>("tensorsh leaves out the module '{}'\n{}", name,
                                               reason);
  }
  const std::vector<std::string_view> names = top_level_modules();
  const std::string modules = fmt::format("{}", fmt::join(names, ", "));
  if (is_among(name, kLeftOutModules))
    throw MissingFeature<kModuleNotFoundError>("tensorsh leaves out the module '{}'\nit has {}",
                                               name, modules);
  const std::string near = suggest(name, names);
  throw ModuleNotFoundError(
      "there is no module '{}'{}", name,
      near.empty() ? "\ntensorsh has " + modules + ", and the files beside the script" : near);
}

}  // namespace tsh::interp

#include "interp/library/library.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "interp/library/files/safetensors.h"
#include "interp/library/python/python.h"
#include "interp/library/torch/missing.h"
#include "interp/library/torch/torch.h"
#include "interp/values/errors.h"
#include "interp/values/left_out.h"
#include "interp/values/str.h"
#include "interp/values/tensor_protocol.h"
#include "runtime/base/missing_feature.h"

namespace tsh::interp {
namespace {

constexpr std::array<std::string_view, 7> kModuleNames = {
    "torch", "safetensors", "math", "time", "sys", "copy", "collections"};

// The modules that a script written for PyTorch may count on: Python's own, PyTorch's requirements
// and its usual companions. Any other may well be absent there too, so its import can be caught.
constexpr std::string_view kLeftOutModules =
    "abc antigravity argparse array ast asyncio atexit base64 bdb binascii bisect builtins bz2 "
    "cProfile calendar cmath cmd code codecs codeop colorsys compileall concurrent configparser "
    "contextlib contextvars copyreg csv ctypes curses dataclasses datetime dbm decimal difflib "
    "dis doctest email encodings ensurepip enum errno faulthandler fcntl filecmp fileinput "
    "fnmatch fractions ftplib functools gc genericpath getopt getpass gettext glob graphlib grp "
    "gzip hashlib heapq hmac html http idlelib imaplib importlib inspect io ipaddress itertools "
    "json keyword linecache locale logging lzma mailbox marshal mimetypes mmap modulefinder "
    "multiprocessing netrc ntpath nturl2path numbers opcode operator optparse os pathlib pdb "
    "pickle pickletools pkgutil platform plistlib poplib posix posixpath pprint profile pstats "
    "pty pwd py_compile pyclbr pydoc pydoc_data pyexpat queue quopri random re readline reprlib "
    "resource rlcompleter runpy sched secrets select selectors shelve shlex shutil signal site "
    "smtplib socket socketserver sqlite3 sre_compile sre_constants sre_parse ssl stat statistics "
    "string stringprep struct subprocess symtable sysconfig syslog tabnanny tarfile tempfile "
    "termios textwrap this threading timeit tkinter token tokenize tomllib trace traceback "
    "tracemalloc tty turtle turtledemo types typing unicodedata unittest urllib uuid venv "
    "warnings wave weakref webbrowser wsgiref xml xmlrpc zipapp zipfile zipimport zlib zoneinfo "
    "filelock fsspec functorch jinja2 markupsafe mpmath networkx setuptools sympy torchgen triton "
    "typing_extensions accelerate einops IPython matplotlib numpy packaging pandas PIL pytest "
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

std::string Library::why_left_out(Symbol name) {
  const std::string_view text = name.text();
  if (is_left_out_builtin(text))
    return fmt::format("tensorsh leaves out Python's builtin {}", text);
  return why_left_out_of_torch(text);
}

std::string Library::explain_missing(Symbol name) {
  if (name.text() == "F") return "help: write 'import torch.nn.functional as F' first";
  if (std::ranges::count(kModuleNames, name.text()) == 0) return {};
  return fmt::format("{0} is a module\nhelp: write 'import {0}' first", name.text());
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
    const std::string modules = fmt::format("{}", fmt::join(kModuleNames, ", "));
    if (is_among(name, kLeftOutModules)) {
      throw MissingFeature<kModuleNotFoundError>("tensorsh leaves out the module '{}'\nit has {}",
                                                 name, modules);
    }
    const std::string near = suggest(name, kModuleNames);
    throw ModuleNotFoundError("there is no module '{}'{}", name,
                              near.empty() ? "\ntensorsh has " + modules : near);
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
      const std::string reason = parent.why_left_out ? parent.why_left_out(part) : "";
      if (reason.empty()) {
        throw ModuleNotFoundError("there is no module '{}'{}", name.substr(0, dot),
                                  suggest(part, parent.names()));
      }
      throw MissingFeature<kModuleNotFoundError>("tensorsh leaves out the module '{}'\n{}",
                                                 name.substr(0, dot), reason);
    }
    if (member.try_as<Module>() == nullptr) {
      throw ModuleNotFoundError("{0}.{1} is not a module\nhelp: write 'from {0} import {1}'",
                                parent.name(), part);
    }
    module = std::move(member);
  }
  return module;
}

}  // namespace tsh::interp

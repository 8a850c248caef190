// print, the streams that it writes to, and the builtins that turn a value into text.

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "interp/library/python/python.h"
#include "interp/values/errors.h"
#include "interp/values/protocol.h"
#include "interp/values/str.h"
#include "interp/values/unicode.h"

namespace tsh::interp {
namespace {

// A closed pipe is not seen here: SIGPIPE ends the process, quietly, as it does any filter.
class Stream final : public Object {
 public:
  explicit Stream(std::FILE* file) : file_(file) {}

  const Type& type() const override;

  void write(std::string_view text) const {
    if (file_ == stderr) std::fflush(stdout);  // Keeps the order where both go to one place.
    if (std::fwrite(text.data(), 1, text.size(), file_) != text.size()) fail();
  }

  void flush() const {
    if (std::fflush(file_) != 0) fail();
  }

 private:
  [[noreturn]] void fail() const {
    const int cause = errno;
    throw OSError("cannot write to standard {}: {}", file_ == stderr ? "error" : "output",
                  std::generic_category().message(cause));
  }

  std::FILE* file_;
};

class StreamType final : public Type {
 public:
  StreamType() : Type("_io.TextIOWrapper") {
    add_methods({
        {"write", "self, text, /",
         [](const Bound& args) {
           args[0].as<Stream>().write(text_argument(args[1], "what is written"));
           return Value::integer(args[1].as<Str>().length());
         }},
        {"flush", "self",
         [](const Bound& args) {
           args[0].as<Stream>().flush();
           return Value::none();
         }},
    });
  }
};

const Type& Stream::type() const { return the_type<StreamType>(); }

std::string_view text_or(const Value& given, std::string_view role, std::string_view fallback) {
  return given.is_none() ? fallback : text_argument(given, role);
}

Value print(const Bound& args) {
  const std::string_view separator = text_or(args[0], "sep", " ");
  const std::string_view end = text_or(args[1], "end", "\n");
  const Value& file = args[2].is_none() ? standard_output() : args[2];
  const Stream* stream = file.try_as<Stream>();
  const Value write_method = stream != nullptr ? Value() : get_attribute(file, Symbol("write"));
  const auto write = [&](std::string_view text) {
    if (stream != nullptr) return stream->write(text);
    call_function(write_method, {std::array{make_str(std::string(text))}});
  };
  for (const Value& value : args.rest.positional) {
    if (&value != args.rest.positional.data()) write(separator);
    write(str(value));
  }
  write(end);
  if (truthy(args[3])) call_function(get_attribute(file, Symbol("flush")), {});
  return Value::none();
}

}  // namespace

const Value& standard_output() {
  static const Value stream = make_ref<Stream>(stdout);
  return stream;
}

const Value& standard_error() {
  static const Value stream = make_ref<Stream>(stderr);
  return stream;
}

void define_output_builtins(Module& builtins) {
  builtins.define_functions({
      {"print", "*values, sep=None, end=None, file=None, flush=False", print},
      {"repr", "object, /", [](const Bound& args) { return make_str(repr(args[0])); }},
      {"ascii", "object, /",
       [](const Bound& args) { return make_str(escape_non_ascii(repr(args[0]))); }},
      {"format", "value, spec='', /",
       [](const Bound& args) {
         return make_str(format_value(args[0], text_argument(args[1], "the format spec")));
       }},
  });
}

}  // namespace tsh::interp

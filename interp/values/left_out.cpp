#include "interp/values/left_out.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "interp/values/exception.h"

namespace tsh::interp {
namespace {

struct MissingAttributes {
  std::string_view classes;  // By qualified name.
  std::string_view attributes;
};

// The parity run checks the commoner classes against the real ones.
constexpr auto kMissingAttributes = std::to_array<MissingAttributes>({
    {"str", "maketrans translate"},
    {"bytes bytearray",
     "capitalize center count expandtabs find fromhex index isalnum isalpha isascii isdigit "
     "islower isspace istitle isupper join ljust lower lstrip maketrans partition removeprefix "
     "removesuffix replace rfind rindex rjust rpartition rsplit rstrip split splitlines strip "
     "swapcase title translate upper zfill"},
    {"bytearray", "insert pop remove reverse"},
    {"int bool", "as_integer_ratio conjugate denominator from_bytes numerator"},
    {"float", "conjugate fromhex hex"},
    {"dict collections.OrderedDict", "fromkeys"},
    {"dict_keys dict_values dict_items", "isdisjoint mapping"},
    {"generator", "gi_*"},
    {"typing.ParamSpec", "args kwargs"},
    {"io.BytesIO io.StringIO",
     "detach encoding errors fileno getbuffer isatty line_buffering newlines read1 readable "
     "readinto* seekable writable"},
    {"os.stat_result", "st_* count index n_*"},
    {"random.Random", "*variate getstate randbytes setstate triangular"},
    {"warnings.WarningMessage", "file filename line lineno source"},
    {"_io.TextIOWrapper",
     "buffer close closed detach encoding errors fileno isatty line_buffering mode name newlines "
     "read* reconfigure seek* tell truncate writable write_through writelines"},
    {"torch.dtype", "abbr to_complex to_real"},
    {"torch.Generator",
     "clone_state device get_offset get_state graphsafe_* philox_state seed set_offset set_state"},
    {"torch.storage.TypedStorage torch.storage.UntypedStorage",
     "bfloat16 bool byte byteswap char complex_* cpu cuda double filename float "
     "float8_* from_buffer from_file get_device half hpu int is_cuda is_hpu is_pinned is_shared "
     "is_sparse* long mps new pickle_storage_type pin_memory share_memory_ short to type "
     "_cdata _untyped_storage"},
});

bool matches_pattern(std::string_view name, std::string_view pattern) {
  if (pattern.starts_with('*')) return name.ends_with(pattern.substr(1));
  return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                : name == pattern;
}

// Whether `name` is a dunder that Python's classes may have. Three are excluded, as scripts probe
// any value for them with getattr and most Python values lack them too.
bool is_special(std::string_view name) {
  return name.starts_with("__") && name.ends_with("__") &&
         !is_among(name, "__name__ __qualname__ __wrapped__");
}

bool real_class_has(const Type& type, std::string_view name) {
  if (type.derives_from(exception_type(kBaseException))) {
    return type.derives_from(exception_type(kOSError)) &&
           is_among(name, "errno strerror filename filename2");
  }
  return std::ranges::any_of(kMissingAttributes, [&](const MissingAttributes& missing) {
    return is_among(name, missing.attributes) &&
           std::ranges::any_of(type.mro(), [&](const Type* ancestor) {
             return is_among(ancestor->qualified_name(), missing.classes);
           });
  });
}

}  // namespace

bool is_among(std::string_view name, std::string_view names) {
  while (!names.empty()) {
    const std::string_view first = names.substr(0, names.find(' '));
    if (matches_pattern(name, first)) return true;
    names.remove_prefix(std::min(names.size(), first.size() + 1));
  }
  return false;
}

std::string why_left_out_of_class(const Type& type, std::string_view name) {
  if (is_special(name)) return "tensorsh leaves out most special attributes";
  if (!real_class_has(type, name)) return {};
  return fmt::format("tensorsh leaves out {}.{}", type.name(), name);
}

}  // namespace tsh::interp

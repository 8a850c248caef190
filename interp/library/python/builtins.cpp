#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include "interp/library/python/python.h"
#include "interp/values/classes/descriptors.h"
#include "interp/values/classes/special_methods.h"
#include "interp/values/complex.h"
#include "interp/values/dict.h"
#include "interp/values/exception.h"
#include "interp/values/left_out.h"
#include "interp/values/limits.h"
#include "interp/values/number.h"
#include "interp/values/protocol.h"
#include "interp/values/proxy.h"
#include "interp/values/range.h"
#include "interp/values/sequence.h"
#include "interp/values/str.h"
#include "interp/values/unicode.h"
#include "runtime/core/context.h"

namespace tsh::interp {
namespace {

constexpr std::array kErrorClasses = {
    &kArithmeticError,
    &kAssertionError,
    &kAttributeError,
    &kBaseException,
    &kDeprecationWarning,
    &kEOFError,
    &kException,
    &kFileNotFoundError,
    &kFloatingPointError,
    &kFutureWarning,
    &kGeneratorExit,
    &kImportError,
    &kIndexError,
    &kIsADirectoryError,
    &kKeyError,
    &kKeyboardInterrupt,
    &kLookupError,
    &kMemoryError,
    &kModuleNotFoundError,
    &kNameError,
    &kNotImplementedError,
    &kOSError,
    &kOverflowError,
    &kPermissionError,
    &kRecursionError,
    &kRuntimeError,
    &kRuntimeWarning,
    &kStopIteration,
    &kSyntaxError,
    &kSystemExit,
    &kTimeoutError,
    &kTypeError,
    &kUnboundLocalError,
    &kUnicodeDecodeError,
    &kUnicodeEncodeError,
    &kUnicodeError,
    &kUserWarning,
    &kValueError,
    &kWarning,
    &kZeroDivisionError,
};

// Numbers the objects in the order in which they are first asked about. Each is kept alive while it
// is listed; otherwise the numbers would depend on when the allocator reuses an address.
class StableIds {
 public:
  int64_t id_of(const Value& value) {
    if (const auto found = ids_.find(value.counted()); found != ids_.end()) return found->second.id;
    if (ids_.size() >= sweep_at_) {
      std::erase_if(ids_, [](const auto& entry) { return entry.first->use_count() == 1; });
      sweep_at_ = 2 * ids_.size();
    }
    return ids_.emplace(value.counted(), Entry{value, next_id()}).first->second.id;
  }

  // A serial number is never reused, so the subject need not be kept alive.
  int64_t id_of(const Type& type, Proxy::Subject subject) {
    int64_t& id = subject_ids_[{&type, subject.serial}];
    if (id == 0) id = next_id();
    return id;
  }

 private:
  int64_t next_id() { return last_id_ += 64; }

  struct Entry {
    Value object;
    int64_t id;
  };

  std::unordered_map<const RefCounted*, Entry> ids_;
  std::map<std::pair<const Type*, uint64_t>, int64_t> subject_ids_;
  size_t sweep_at_ = 0;
  int64_t last_id_ = 0x7E00'0000'0000;
};

Value identity(const Bound& args) {
  const Value& value = args[0];
  if (!value.is_counted()) {
    // A number, None and the like have no address. Their ids are odd, so never equal an address.
    const uint64_t mixed = hash(value) * 8 + static_cast<uint64_t>(value.kind());
    return Value::integer(static_cast<int64_t>((mixed << 2 | 2) >> 1));
  }
  const auto* proxy = value.try_as<Proxy>();
  const std::optional<Proxy::Subject> subject = proxy != nullptr ? proxy->subject() : std::nullopt;
  if (!context.stable_addresses)
    return Value::integer(reinterpret_cast<intptr_t>(subject ? subject->object : value.counted()));
  static StableIds& stable = *new StableIds();
  return Value::integer(subject ? stable.id_of(type_of(value), *subject) : stable.id_of(value));
}

const Type& class_argument(const Value& value) {
  if (const auto* type = value.try_as<Type>()) return *type;
  throw TypeError("expected a class or a tuple of classes, but got {}", describe_type(value));
}

// `classes` is a class, or a tuple of such.
bool any_class(const Value& classes, const std::function<bool(const Type&)>& test) {
  if (!classes.is(Kind::kTuple)) return test(class_argument(classes));
  const NestingGuard guard;
  return std::ranges::any_of(classes.as<Tuple>().items(),
                             [&](const Value& item) { return any_class(item, test); });
}

// An abstract class such as collections.abc.Mapping can claim those that do not derive from it.
bool claims(const Type& base, const Type& other) {
  const Value hook = base.get_class_property(Symbol("__subclasshook__"));
  if (!hook.present()) return false;
  const Value answer = call_function(hook, {std::array{Value(other)}});
  return answer.is(Kind::kBool) && truthy(answer);
}

Value is_instance(const Bound& args) {
  return Value::boolean(any_class(args[1], [&](const Type& type) {
    return type.is_instance(args[0]) || &type_of(args[0]).class_of(args[0]) == &type ||
           (&type.native() != &type && claims(type, type_of(args[0])));
  }));
}

Value is_subclass(const Bound& args) {
  const Type& derived = class_argument(args[0]);
  return Value::boolean(any_class(args[1], [&](const Type& type) {
    return derived.derives_from(type) || claims(type, derived);
  }));
}

Symbol attribute_name(const Value& name) {
  return name.is(Kind::kStr) ? name.as<Str>().symbol()
                             : Symbol(text_argument(name, "an attribute's name"));
}

// Absent if the attribute is missing, or if its getter raises AttributeError.
Value try_attribute(const Value& owner, const Value& name) {
  return unless_raised(kAttributeError,
                       [&] { return find_attribute(owner, attribute_name(name)); });
}

Value getattr(const Bound& args) {
  if (!args[2].present()) return get_attribute(args[0], attribute_name(args[1]));
  Value found = try_attribute(args[0], args[1]);
  if (found.present()) return found;
  // Python would give the real attribute, so the default would be a wrong answer.
  refuse_if_left_out(args[0], attribute_name(args[1]));
  return args[2];
}

Value setattr(const Bound& args) {
  set_attribute(args[0], attribute_name(args[1]), args[2]);
  return Value::none();
}

Value delattr(const Bound& args) {
  delete_attribute(args[0], attribute_name(args[1]));
  return Value::none();
}

Value vars(const Bound& args) {
  Value own = find_attribute(args[0], dunder().dict);
  if (own.present()) return own;
  throw Error(args[0].try_as<Module>() != nullptr ? kMissingFeatureShownAs<kTypeError> : kTypeError,
              fmt::format("vars() needs a value with a __dict__, not {}", describe_type(args[0])));
}

Value dir(const Bound& args) {
  std::vector<Value> names;
  if (const Value own = call_special(args[0], Symbol("__dir__")); own.present()) {
    names = collect(own);
    sort_values(names, Value::none(), /*reverse=*/false);
    return make_list(std::move(names));
  }
  for (const std::string_view name : attribute_names(args[0]))
    names.push_back(make_str(std::string(name)));
  return make_list(std::move(names));
}

Value ord(const Bound& args) {
  if (length(args[0]) != 1)
    throw TypeError("ord() takes one character but got {}", length(args[0]));
  if (args[0].try_as<Bytes>() != nullptr) return get_item(args[0], Value::integer(0));
  std::string_view text = text_argument(args[0], "the character");
  return Value::integer(pop_front(text));
}

const Module& make_builtins() {
  auto& builtins = make_immortal<Module>("builtins");
  for (const Type* type : std::initializer_list<const Type*>{
           &bool_type(),     &int_type(),           &float_type(),        &complex_type(),
           &str_type(),      &bytes_type(),         &bytearray_type(),    &the_type<TupleType>(),
           &list_type(),     &dict_type(),          &set_type(),          &frozenset_type(),
           &range_type(),    &slice_type(),         &type_type(),         &object_type(),
           &property_type(), &static_method_type(), &class_method_type(), &super_type()}) {
    builtins.define(type->name(), Value(*type));
  }
  for (const ErrorClass* error_class : kErrorClasses) {
    builtins.define(error_class->name, Value(exception_type(*error_class)));
  }
  builtins.define("IOError", Value(exception_type(kOSError)));
  builtins.define("Ellipsis", Value::ellipsis());
  builtins.define("NotImplemented", not_implemented());

  builtins.define_functions({
      {"id", "object, /", identity},
      {"isinstance", "object, classes, /", is_instance},
      {"issubclass", "derived, classes, /", is_subclass},
      {"getattr", "object, name, default=, /", getattr},
      {"setattr", "object, name, value, /", setattr},
      {"delattr", "object, name, /", delattr},
      {"vars", "object, /", vars},
      {"dir", "object, /", dir},
      {"ord", "character, /", ord},
      {"exit", "code=", raise_system_exit},
      {"quit", "code=", raise_system_exit},
      {"hasattr", "object, name, /",
       [](const Bound& args) { return Value::boolean(try_attribute(args[0], args[1]).present()); }},
      {"callable", "object, /",
       [](const Bound& args) { return Value::boolean(is_callable(args[0])); }},
      {"len", "object, /", [](const Bound& args) { return Value::integer(length(args[0])); }},
      {"hash", "object, /",
       [](const Bound& args) { return Value::integer(static_cast<int64_t>(hash(args[0]))); }},
      {"chr", "code, /", [](const Bound& args) { return make_str(character(to_index(args[0]))); }},
  });
  define_iteration_builtins(builtins);
  define_number_builtins(builtins);
  define_output_builtins(builtins);
  return builtins;
}

}  // namespace

const Module& python_builtins() {
  static const Module& builtins = make_builtins();
  return builtins;
}

bool is_left_out_builtin(std::string_view name) {
  return is_among(
      name,
      "__import__ aiter anext breakpoint compile eval exec globals input locals memoryview open "
      "BaseExceptionGroup BlockingIOError BrokenPipeError BufferError BytesWarning "
      "ChildProcessError Connection* EncodingWarning EnvironmentError ExceptionGroup "
      "FileExistsError ImportWarning IndentationError InterruptedError NotADirectoryError "
      "PendingDeprecationWarning ProcessLookupError PythonFinalizationError ReferenceError "
      "ResourceWarning StopAsyncIteration SyntaxWarning SystemError TabError UnicodeTranslateError "
      "UnicodeWarning __builtins__ __debug__ __doc__ __file__");
}

Value raise_system_exit(const Bound& args) {
  throw_exception(kSystemExit, args[0].present() ? std::vector{args[0]} : std::vector<Value>());
}

void leave_out(Module& module, std::string_view names) {
  module.why_left_out = [&module, names](std::string_view name) {
    return is_among(name, names) ? fmt::format("tensorsh leaves out {}.{}", module.name(), name)
                                 : "";
  };
}

}  // namespace tsh::interp

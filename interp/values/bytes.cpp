#include <algorithm>
#include <cctype>

#include "interp/values/classes/special_methods.h"
#include "interp/values/container.h"
#include "interp/values/errors.h"
#include "interp/values/limits.h"
#include "interp/values/protocol.h"
#include "interp/values/str.h"
#include "interp/values/unicode.h"

namespace tsh::interp {
namespace {

const std::string& bytes_of(const Value& value) { return value.as<Bytes>().bytes(); }

bool is_bytes_like(const Value& value) { return value.try_as<Bytes>() != nullptr; }

// Of the same class as `model`.
Value bytes_like(const Value& model, std::string bytes) {
  return make_ref<Bytes>(std::move(bytes), model.as<Bytes>().is_array());
}

const std::string& bytes_argument(const Value& value) {
  if (!is_bytes_like(value)) throw TypeError("expected bytes but got {}", describe_type(value));
  return bytes_of(value);
}

char to_byte(const Value& value) {
  const int64_t byte = to_index(value);
  if (byte < 0 || byte > 255) throw ValueError("a byte is from 0 to 255, not {}", byte);
  return static_cast<char>(byte);
}

// Whether `encoding` names ASCII rather than UTF-8, the default. Refuses any other encoding.
bool means_ascii(const Value& encoding) {
  if (!encoding.present()) return false;
  std::string name;
  for (const unsigned char c : text_argument(encoding, "the encoding")) {
    if (c != '-' && c != '_') name += static_cast<char>(std::tolower(c));
  }
  if (name != "utf8" && name != "ascii") {
    throw MissingFeature<kLookupError>(
        "tensorsh leaves out the encoding {}\nit has 'utf-8' and 'ascii'", repr(encoding));
  }
  return name == "ascii";
}

std::string bytes_from_items(const Value& iterable) {
  if (is_bytes_like(iterable)) return bytes_of(iterable);
  std::string bytes;
  for (const Value& item : Each::to_keep(iterable)) bytes += to_byte(item);
  return bytes;
}

Value construct_bytes(const Bound& args) {
  const Value& source = args[0];
  if (source.is(Kind::kStr) != args[1].present()) {
    throw TypeError("bytes() takes an encoding if and only if it is given a str");
  }
  if (source.is(Kind::kStr)) return encode(source.as<Str>(), args[1]);
  if (bytes_type().is_instance(source)) return source;
  if (Value own = call_special(source, Symbol("__bytes__")); own.present()) {
    if (bytes_type().is_instance(own)) return own;
    throw TypeError("{}.__bytes__() must return bytes, not {}", type_name(source),
                    describe_type(own));
  }
  if (source.is_integral()) {
    if (source.as_int() < 0) throw ValueError("cannot make {} bytes", source.as_int());
    check_text_size(source.as_int());
    return make_bytes(std::string(source.as_int(), '\0'));
  }
  return make_bytes(bytes_from_items(source));
}

Value to_hex(const Bound& args) {
  std::string text;
  for (const unsigned char byte : bytes_of(args[0])) {
    if (!text.empty()) text += text_argument(args[1], "the separator");
    text += fmt::format("{:02x}", byte);
    check_text_size(text.size());
  }
  return make_str(std::move(text));
}

// What bytes and bytearray have in common. Neither derives from the other in Python.
class BytesType : public Type {
 public:
  explicit BytesType(std::string_view name = "bytes", NativeFunction construct = construct_bytes)
      : Type(name) {
    set_constructor("source=0, encoding=", construct);
    add_methods({
        {"hex", "self, sep=''", to_hex},
        {"decode", "self, encoding=, errors=",
         [](const Bound& args) { return decode(args[0].as<Bytes>(), args[1], args[2]); }},
        {"startswith", "self, prefix, /",
         [](const Bound& args) {
           return Value::boolean(bytes_of(args[0]).starts_with(bytes_argument(args[1])));
         }},
        {"endswith", "self, suffix, /",
         [](const Bound& args) {
           return Value::boolean(bytes_of(args[0]).ends_with(bytes_argument(args[1])));
         }},
    });
  }

  std::string repr(const Value& self) const override {
    return quote_bytes(bytes_of(self)).insert(0, 1, 'b');
  }
  bool truthy(const Value& self) const override { return !bytes_of(self).empty(); }
  uint64_t hash(const Value& self) const override {
    return std::hash<std::string>()(bytes_of(self));
  }
  int64_t length(const Value& self) const override { return std::ssize(bytes_of(self)); }
  Ref<Iterator> iterate_reversed(const Value& self) const override {
    return iterate_backwards(self);
  }

  Value binary(BinaryOp op, const Value& left, const Value& right) const override {
    if (op == BinaryOp::kAdd && is_bytes_like(left) && is_bytes_like(right)) {
      check_text_size(bytes_of(left).size() + bytes_of(right).size());
      return bytes_like(left, bytes_of(left) + bytes_of(right));
    }
    if (op == BinaryOp::kModulo && is_bytes_like(left))
      throw MissingFeature<kTypeError>("tensorsh leaves out % formatting of bytes");
    const auto repetition = as_repetition(*this, op, left, right);
    if (!repetition) return {};
    const Value& unit = repetition->sequence;
    return bytes_like(unit, repeat_bytes(bytes_of(unit), repetition->times));
  }

  Value compare(CompareOp op, const Value& left, const Value& right) const override {
    if (!is_bytes_like(left) || !is_bytes_like(right)) return {};
    return Value::boolean(satisfies(op, bytes_of(left) <=> bytes_of(right)));
  }

  Ref<Iterator> iterate(const Value& self) const override {
    return make_iterator([this, self, position = int64_t{0}]() mutable {
      return position < length(self) ? get_item(self, Value::integer(position++)) : Value();
    });
  }

  bool contains(const Value& self, const Value& item) const override {
    const std::string& bytes = bytes_of(self);
    return (item.is_integral() ? bytes.find(to_byte(item)) : bytes.find(bytes_argument(item))) !=
           std::string::npos;
  }

  Value get_item(const Value& self, const Value& key) const override {
    const Value index = plain_key(key);
    const std::string& bytes = bytes_of(self);
    if (index.is(Kind::kSlice))
      return bytes_like(self, take_slice<std::string>(bytes, index.as<Slice>()));
    return Value::integer(
        static_cast<unsigned char>(bytes[resolve_index(self, index, length(self))]));
  }
};

std::string& array_of(const Value& bytearray) { return bytearray.as<Bytes>().array(); }

// Changes a bytearray in a way that may change its length. Bytes that are lent stay where they are.
template <typename Change>
void change_array(const Value& bytearray, Change change) {
  if (bytearray.as<Bytes>().loans == 0) return change(array_of(bytearray));
  std::string changed = bytes_of(bytearray);
  change(changed);
  if (changed.size() != bytes_of(bytearray).size()) {
    throw RuntimeError(
        "a bytearray of {} bytes cannot be resized to {} while a tensor from frombuffer lies on "
        "it\nhelp: keep only a clone of the tensor, or change a copy of the bytearray",
        bytes_of(bytearray).size(), changed.size());
  }
  std::ranges::copy(changed, array_of(bytearray).begin());
}

Value construct_bytearray(const Bound& args) {
  return make_ref<Bytes>(bytes_of(construct_bytes(args)), true);
}

Value extend(const Value& bytearray, const std::string& added) {
  check_text_size(array_of(bytearray).size() + added.size());
  change_array(bytearray, [&](std::string& bytes) { bytes += added; });
  return Value::none();
}

class BytearrayType final : public BytesType {
 public:
  BytearrayType() : BytesType("bytearray", construct_bytearray) {
    add_methods({
        {"append", "self, item, /",
         [](const Bound& args) { return extend(args[0], std::string(1, to_byte(args[1]))); }},
        {"extend", "self, iterable, /",
         [](const Bound& args) { return extend(args[0], bytes_from_items(args[1])); }},
        {"copy", "self", [](const Bound& args) { return bytes_like(args[0], bytes_of(args[0])); }},
        {"clear", "self",
         [](const Bound& args) {
           change_array(args[0], [](std::string& bytes) { bytes.clear(); });
           return Value::none();
         }},
    });
  }

  std::string repr(const Value& self) const override {
    return fmt::format("bytearray({})", BytesType::repr(self));
  }
  uint64_t hash(const Value& self) const override { refuse_to_hash(self); }
  Value shallow_copy(const Value& self) const override { return bytes_like(self, bytes_of(self)); }
  Value deep_copy(const Value& self, const Value& /*memo*/) const override {
    return shallow_copy(self);
  }

  Value binary_in_place(BinaryOp op, const Value& self, const Value& right) const override {
    if (op == BinaryOp::kAdd && is_bytes_like(right)) {
      extend(self, bytes_of(right));
      return self;
    }
    const auto repetition = as_repetition(*this, op, self, right);
    if (!repetition) return {};
    change_array(self, [&](std::string& bytes) { bytes = repeat_bytes(bytes, repetition->times); });
    return self;
  }

  void set_item(const Value& self, const Value& key, const Value& item) const override {
    const Value index = plain_key(key);
    if (index.is(Kind::kSlice)) {
      const std::string added = bytes_from_items(item);
      return change_array(
          self, [&](std::string& bytes) { assign_slice(bytes, index.as<Slice>(), added); });
    }
    array_of(self)[resolve_index(self, index, length(self))] = to_byte(item);
  }

  void delete_item(const Value& self, const Value& key) const override {
    const Value index = plain_key(key);
    change_array(self, [&](std::string& bytes) { erase_subscript(self, bytes, index); });
  }
};

}  // namespace

const Type& bytes_type() { return the_type<BytesType>(); }

const Type& bytearray_type() { return the_type<BytearrayType>(); }

Value make_bytes(std::string bytes) { return make_ref<Bytes>(std::move(bytes)); }

Value encode(const Str& text, const Value& encoding) {
  if (means_ascii(encoding) && !text.is_ascii()) {
    throw ErrorOf<kUnicodeEncodeError>("the text is not all ASCII\nhelp: encode it as 'utf-8'");
  }
  return make_bytes(text.text());
}

Value decode(const Bytes& bytes, const Value& encoding, const Value& errors) {
  const bool ascii = means_ascii(encoding);
  const std::string policy = errors.present() ? text_argument(errors, "errors") : "strict";
  std::string text;
  for (std::string_view rest = bytes.bytes(); !rest.empty();) {
    const size_t length = valid_sequence_length(rest.substr(0, ascii ? 1 : 4));
    if (length > 0) {
      text += rest.substr(0, length);
    } else if (policy == "replace") {
      append_code_point(text, kReplacementCharacter);
    } else if (policy != "ignore") {
      if (policy != "strict")
        throw MissingFeature<kLookupError>("tensorsh leaves out errors={}", quote(policy));
      throw ErrorOf<kUnicodeDecodeError>(
          "byte {} is {:#04x}, which is not valid {}\nhelp: pass errors='replace' or "
          "errors='ignore' to go on",
          bytes.bytes().size() - rest.size(), static_cast<unsigned char>(rest.front()),
          ascii ? "ASCII" : "UTF-8");
    }
    rest.remove_prefix(std::max<size_t>(length, 1));
  }
  return make_str(std::move(text));
}

}  // namespace tsh::interp

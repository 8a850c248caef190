#include "interp/values/str.h"

#include "interp/values/container.h"
#include "interp/values/errors.h"
#include "interp/values/format.h"
#include "interp/values/limits.h"
#include "interp/values/protocol.h"
#include "interp/values/str_methods.h"
#include "interp/values/unicode.h"

namespace tsh::interp {
namespace {

const std::string& text_of_str(const Value& value) { return value.as<Str>().text(); }

Value construct_str(const Bound& args) {
  if (!args[1].present() && !args[2].present()) {
    return args[0].is(Kind::kStr) ? args[0] : make_str(str(args[0]));
  }
  const auto* bytes = args[0].try_as<Bytes>();
  if (bytes == nullptr)
    throw TypeError("only bytes can be decoded, not {}", describe_type(args[0]));
  return decode(*bytes, args[1], args[2]);
}

Value first_character(std::string_view text) {
  return make_str(std::string(first_code_points(text, 1)));
}

class StrType final : public Type {
 public:
  StrType() : Type("str") {
    set_constructor("object='', encoding=, errors=", construct_str);
    add_methods(str_methods());
  }

  std::string repr(const Value& self) const override { return quote(text_of_str(self)); }
  std::string str(const Value& self) const override { return text_of_str(self); }

  std::string format(const Value& self, std::string_view spec) const override {
    return spec.empty() ? str(self) : format_text(text_of_str(self), parse_format_spec(spec));
  }

  bool truthy(const Value& self) const override { return !text_of_str(self).empty(); }
  uint64_t hash(const Value& self) const override { return self.as<Str>().hash(); }
  int64_t length(const Value& self) const override { return self.as<Str>().length(); }

  Value binary(BinaryOp op, const Value& left, const Value& right) const override {
    if (op == BinaryOp::kModulo && left.is(Kind::kStr))
      return make_str(format_percent(text_of_str(left), right));
    if (op == BinaryOp::kAdd && left.kind() == right.kind())
      return make_ref<Str>(left.as<Str>(), right.as<Str>());
    const auto repetition = as_repetition(*this, op, left, right);
    return repetition ? make_str(repeat_bytes(text_of_str(repetition->sequence), repetition->times))
                      : Value();
  }

  // UTF-8 sorts by code point.
  Value compare(CompareOp op, const Value& left, const Value& right) const override {
    if (left.kind() != right.kind()) return {};
    return Value::boolean(satisfies(op, text_of_str(left) <=> text_of_str(right)));
  }

  Ref<Iterator> iterate(const Value& self) const override {
    return make_iterator([self, offset = size_t{0}]() mutable {
      const std::string_view rest = std::string_view(text_of_str(self)).substr(offset);
      if (rest.empty()) return Value();
      Value next = first_character(rest);
      offset += text_of_str(next).size();
      return next;
    });
  }

  Ref<Iterator> iterate_reversed(const Value& self) const override {
    return iterate(
        get_item(self, make_ref<Slice>(Value::none(), Value::none(), Value::integer(-1))));
  }

  bool contains(const Value& self, const Value& item) const override {
    return text_of_str(self).find(text_argument(item, "what is sought in a str")) !=
           std::string::npos;
  }

  Value get_item(const Value& self, const Value& key) const override {
    const Str& whole = self.as<Str>();
    if (!key.is(Kind::kSlice)) {
      const size_t offset = whole.offset_of(resolve_index(self, key, whole.length()));
      return first_character(std::string_view(whole.text()).substr(offset));
    }
    if (whole.is_ascii()) return make_str(take_slice<std::string>(whole.text(), key.as<Slice>()));
    std::string text;
    for (const char32_t c :
         take_slice<std::u32string>(code_points(whole.text()), key.as<Slice>())) {
      append_code_point(text, c);
    }
    return make_str(std::move(text));
  }
};

}  // namespace

Str::Str(std::string text) : text_(std::move(text)), length_(count_code_points(text_)) {}

Str::Str(const Str& head, const Str& tail) : length_(head.length_ + tail.length_) {
  check_text_size(head.text_.size() + tail.text_.size());
  text_.reserve(head.text_.size() + tail.text_.size());
  text_.append(head.text_).append(tail.text_);
}

const Type& Str::type() const { return str_type(); }

size_t Str::offset_of(int64_t index) const {
  return is_ascii() ? index : first_code_points(text_, index).size();
}

uint64_t Str::hash() const {
  if (hash_ == 0) hash_ = std::hash<std::string>()(text_);
  return hash_;
}

const Type& str_type() { return the_type<StrType>(); }

Value make_str(std::string text) { return make_ref<Str>(std::move(text)); }

const std::string& text_argument(const Value& value, std::string_view role) {
  if (!value.is(Kind::kStr))
    throw TypeError("{} must be a str, not {}", role, describe_type(value));
  return text_of_str(value);
}

}  // namespace tsh::interp

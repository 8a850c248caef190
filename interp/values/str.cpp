#include "interp/values/str.h"

#include <algorithm>

#include "interp/values/container.h"
#include "interp/values/errors.h"
#include "interp/values/format.h"
#include "interp/values/limits.h"
#include "interp/values/protocol.h"
#include "interp/values/unicode.h"

namespace tsh::interp {
namespace {

// Finding a code point reads at most this many others, at a cost of one offset for each block.
constexpr int64_t kCodePointsPerBlock = 32;

const std::string& text_of_str(const Value& value) { return value.as<Str>().text(); }

Value construct_str(const Bound& args) {
  if (!args[1].present() && !args[2].present()) {
    return &type_of(args[0]) == &str_type() ? args[0] : make_str(str(args[0]));
  }
  const auto* bytes = args[0].try_as<Bytes>();
  if (bytes == nullptr)
    throw TypeError("only bytes can be decoded, not {}", describe_type(args[0]));
  return decode(*bytes, args[1], args[2]);
}

Value first_character(std::string_view text) {
  return make_str(std::string(first_code_points(text, 1)));
}

std::string slice_of(const Str& whole, const Slice& slice) {
  const std::string_view text = whole.text();
  const SlicePositions positions = resolve_slice(slice, whole.length());
  if (positions.step == 1) {
    const size_t begin = whole.offset_of(positions.start);
    const size_t end = whole.offset_of(positions.start + positions.count);
    return std::string(text.substr(begin, end - begin));
  }
  if (whole.is_ascii()) return take_slice<std::string>(text, slice);
  std::string taken;
  for (int64_t i = 0; i < positions.count; ++i) {
    taken += first_code_points(text.substr(whole.offset_of(positions[i])), 1);
  }
  return taken;
}

}  // namespace

StrType::StrType() : Type("str") {
  set_constructor("object='', encoding=, errors=", construct_str);
  add_methods(str_methods());
}

std::string StrType::repr(const Value& self) const { return quote(text_of_str(self)); }
std::string StrType::str(const Value& self) const { return text_of_str(self); }

std::string StrType::format(const Value& self, std::string_view spec) const {
  return spec.empty() ? str(self) : format_text(text_of_str(self), parse_format_spec(spec));
}

bool StrType::truthy(const Value& self) const { return !text_of_str(self).empty(); }
uint64_t StrType::hash(const Value& self) const { return self.as<Str>().hash(); }
int64_t StrType::length(const Value& self) const { return self.as<Str>().length(); }

Value StrType::binary(BinaryOp op, const Value& left, const Value& right) const {
  if (op == BinaryOp::kModulo && left.is(Kind::kStr))
    return make_str(format_percent(text_of_str(left), right));
  if (op == BinaryOp::kAdd && left.kind() == right.kind())
    return make_ref<Str>(left.as<Str>(), right.as<Str>());
  const auto repetition = as_repetition(str_type(), op, left, right);
  return repetition ? make_str(repeat_bytes(text_of_str(repetition->sequence), repetition->times))
                    : Value();
}

// UTF-8 sorts by code point.
Value StrType::compare(CompareOp op, const Value& left, const Value& right) const {
  if (left.kind() != right.kind()) return {};
  return Value::boolean(satisfies(op, text_of_str(left) <=> text_of_str(right)));
}

Ref<Iterator> StrType::iterate(const Value& self) const {
  return make_iterator([self, offset = size_t{0}]() mutable {
    const std::string_view rest = std::string_view(text_of_str(self)).substr(offset);
    if (rest.empty()) return Value();
    Value next = first_character(rest);
    offset += text_of_str(next).size();
    return next;
  });
}

Ref<Iterator> StrType::iterate_reversed(const Value& self) const {
  return iterate(get_item(self, make_ref<Slice>(Value::none(), Value::none(), Value::integer(-1))));
}

bool StrType::contains(const Value& self, const Value& item) const {
  return text_of_str(self).find(text_argument(item, "what is sought in a str")) !=
         std::string::npos;
}

Value StrType::get_item(const Value& self, const Value& key) const {
  const Str& whole = self.as<Str>();
  if (!key.is(Kind::kSlice)) {
    const size_t offset = whole.offset_of(resolve_index(self, key, whole.length()));
    return first_character(std::string_view(whole.text()).substr(offset));
  }
  return make_str(slice_of(whole, key.as<Slice>()));
}

Str::Str(std::string text) : text_(std::move(text)), length_(count_code_points(text_)) {}

Str::Str(const Str& head, const Str& tail) : length_(head.length_ + tail.length_) {
  check_text_size(head.text_.size() + tail.text_.size());
  text_.reserve(head.text_.size() + tail.text_.size());
  text_.append(head.text_).append(tail.text_);
}

const std::vector<size_t>& Str::block_offsets() const {
  if (!block_offsets_) {
    std::vector<size_t> offsets;
    offsets.reserve(length_ / kCodePointsPerBlock + 1);
    for (size_t offset = 0; std::ssize(offsets) * kCodePointsPerBlock <= length_;) {
      offsets.push_back(offset);
      offset +=
          first_code_points(std::string_view(text_).substr(offset), kCodePointsPerBlock).size();
    }
    block_offsets_ = std::make_unique<std::vector<size_t>>(std::move(offsets));
  }
  return *block_offsets_;
}

size_t Str::offset_of(int64_t index) const {
  if (is_ascii()) return index;
  if (index == length_) return text_.size();
  const int64_t block = index / kCodePointsPerBlock;
  const size_t start = block == 0 ? 0 : block_offsets()[block];
  const std::string_view rest = std::string_view(text_).substr(start);
  return start + first_code_points(rest, index % kCodePointsPerBlock).size();
}

int64_t Str::index_at(size_t offset) const {
  if (is_ascii()) return static_cast<int64_t>(offset);
  const std::string_view before = std::string_view(text_).substr(0, offset);
  if (std::ssize(before) <= kCodePointsPerBlock) return count_code_points(before);
  const std::vector<size_t>& offsets = block_offsets();
  const auto start = std::ranges::upper_bound(offsets, offset) - 1;
  return (start - offsets.begin()) * kCodePointsPerBlock + count_code_points(before.substr(*start));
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

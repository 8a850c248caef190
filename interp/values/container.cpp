#include "interp/values/container.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "interp/values/classes/class.h"
#include "interp/values/exception.h"
#include "interp/values/protocol.h"
#include "interp/values/sequence.h"

namespace tsh::interp {
namespace {

std::vector<Value> parts_of(const Value& slice) {
  const Slice& parts = slice.as<Slice>();
  return {parts.start, parts.stop, parts.step};
}

Value construct_slice(const Bound& args) {
  const bool stop_only = !args[1].present();
  return make_ref<Slice>(stop_only ? Value::none() : args[0], args[stop_only ? 0 : 1], args[2]);
}

Value slice_indices(const Bound& args) {
  const int64_t size = to_index(args[1]);
  if (size < 0) throw ValueError("length must not be negative, but is {}", size);
  const SlicePositions positions = resolve_slice(args[0].as<Slice>(), size);
  return make_tuple({Value::integer(positions.start), Value::integer(positions.stop),
                     Value::integer(positions.step)});
}

class SliceType final : public Type {
 public:
  SliceType() : Type("slice") {
    set_constructor("start, stop=, step=None, /", construct_slice);
    add_methods({{"indices", "self, length, /", slice_indices}});
  }

  std::string repr(const Value& self) const override {
    const NestingGuard guard;
    return fmt::format("slice({})", join_reprs(parts_of(self)));
  }

  uint64_t hash(const Value& self) const override { return hash_items(parts_of(self)); }

  Value compare(CompareOp op, const Value& left, const Value& right) const override {
    if (left.kind() != right.kind()) return {};
    return interp::compare(op, make_tuple(parts_of(left)), make_tuple(parts_of(right)));
  }

  Value get_property(const Value& self, Symbol name) const override {
    if (name.text() == "start") return self.as<Slice>().start;
    if (name.text() == "stop") return self.as<Slice>().stop;
    return name.text() == "step" ? self.as<Slice>().step : Value();
  }

  std::vector<std::string_view> property_names(const Value&) const override {
    return {"start", "stop", "step"};
  }
};

class BackwardIterator final : public Iterator {
 public:
  // A list has its own __reversed__, which ignores a subclass's __len__ and __getitem__.
  explicit BackwardIterator(const Value& sequence)
      : sequence_(sequence),
        reader_(sequence.is(Kind::kList) ? list_type() : type_of(sequence)),
        left_(reader_.length(sequence)) {}

  Value next() override {
    if (left_ == 0) return {};
    Value item = unless_raised(
        kIndexError, [&] { return reader_.get_item(sequence_, Value::integer(--left_)); });
    if (!item.present()) left_ = 0;  // The sequence has shrunk.
    return item;
  }

  void traverse(const ReferenceVisitor& visit) const override {
    visit({Reference::Via::kUnnamed, sequence_});
  }

 private:
  Value sequence_;
  const Type& reader_;
  int64_t left_;
};

}  // namespace

const Type& slice_type() { return the_type<SliceType>(); }

SlicePositions resolve_slice(const Slice& slice, int64_t length) {
  // INT64_MIN cannot be negated, and INT64_MIN + 1 picks the same items (CPython's PySlice_Unpack).
  const int64_t step = slice.step.is_none()
                           ? 1
                           : std::max(to_index(slice.step), -std::numeric_limits<int64_t>::max());
  if (step == 0) throw ValueError("a slice's step cannot be zero");
  const bool forward = step > 0;
  const int64_t low = forward ? 0 : -1;
  const int64_t high = forward ? length : length - 1;
  const auto bound = [&](const Value& given, int64_t omitted) {
    if (given.is_none()) return omitted;
    const int64_t index = to_index(given);
    return std::clamp(index < 0 ? index + length : index, low, high);
  };
  const int64_t start = bound(slice.start, forward ? low : high);
  const int64_t stop = bound(slice.stop, forward ? high : low);
  const int64_t distance = forward ? stop - start : start - stop;
  return {start, stop, step, distance > 0 ? (distance - 1) / std::abs(step) + 1 : 0};
}

int64_t resolve_index(const Value& sequence, const Value& key, int64_t length) {
  const std::optional<int64_t> index = key.is_integral() ? key.as_int() : type_of(key).index(key);
  if (!index) {
    throw TypeError("{} indices must be integers or slices, not '{}'{}", type_name(sequence),
                    type_name(key),
                    key.is(Kind::kTuple) ? "\nhelp: index one level at a time: items[i][j]" : "");
  }
  if (*index < -length || *index >= length) {
    throw IndexError("index {} is out of range for a {} of length {}", *index, type_name(sequence),
                     length);
  }
  return *index < 0 ? *index + length : *index;
}

Value plain_key(const Value& key) {
  const auto plain = [](const Value& part) {
    const std::optional<int64_t> index =
        is_class_instance(part) ? type_of(part).index(part) : std::nullopt;
    return index ? Value::integer(*index) : part;
  };
  const auto* slice = key.try_as<Slice>();
  if (slice == nullptr) return plain(key);
  if (!slice->start.is_object() && !slice->stop.is_object() && !slice->step.is_object()) return key;
  const auto bound = [](const Value& part) {
    return part.is_none() ? part : Value::integer(to_index(part));
  };
  return make_ref<Slice>(bound(slice->start), bound(slice->stop), bound(slice->step));
}

int64_t clamp_index(const Value& index, int64_t length) {
  const int64_t given = to_index(index);
  return std::clamp<int64_t>(given < 0 ? given + length : given, 0, length);
}

std::optional<Repetition> as_repetition(const Type& type, BinaryOp op, const Value& left,
                                        const Value& right) {
  if (op != BinaryOp::kMultiply) return std::nullopt;
  const bool on_left = type.is_instance(left);
  const Value& count = on_left ? right : left;
  const std::optional<int64_t> times = type_of(count).index(count);
  if (!times) return std::nullopt;
  return Repetition{on_left ? left : right, static_cast<uint64_t>(std::max<int64_t>(*times, 0))};
}

std::string repeat_bytes(const std::string& unit, uint64_t times) {
  check_text_size(unit.size(), times);
  const size_t total = unit.size() * times;
  std::string repeated = unit.substr(0, total);
  repeated.reserve(total);
  while (repeated.size() < total) repeated.append(repeated, 0, total - repeated.size());
  return repeated;
}

std::string join_reprs(std::span<const Value> items) {
  std::string text;
  for (const Value& item : items) {
    if (&item != items.data()) text += ", ";
    text += repr(item);
    check_text_size(text.size());
  }
  return text;
}

uint64_t hash_items(std::span<const Value> items) {
  // One lane of xxHash64.
  constexpr uint64_t kPrime1 = 11400714785074694791U;
  constexpr uint64_t kPrime2 = 14029467366897019727U;
  constexpr uint64_t kPrime5 = 2870177450012600261U;
  const NestingGuard guard;
  uint64_t state = kPrime5;
  for (const Value& item : items) state = std::rotl(state + hash(item) * kPrime2, 31) * kPrime1;
  return state + (items.size() ^ kPrime5 ^ 3527539);
}

void refuse_to_hash(const Value& value) {
  throw TypeError(
      "{} can change, so it cannot be a dict key or a set member\nhelp: use a {} instead",
      describe_type(value), value.is(Kind::kSet) ? "frozenset" : "tuple");
}

Ref<Iterator> iterate_backwards(const Value& sequence) {
  return make_ref<BackwardIterator>(sequence);
}

}  // namespace tsh::interp

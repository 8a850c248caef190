#include "interp/values/range.h"

#include <algorithm>
#include <array>
#include <limits>

#include "interp/values/container.h"
#include "interp/values/errors.h"
#include "interp/values/number.h"
#include "interp/values/protocol.h"
#include "kernels/common/interrupt.h"

namespace tsh::interp {
namespace {

// How far `to` lies beyond `from`, in the direction of `step`. The caller knows that it does.
uint64_t distance(int64_t from, int64_t to, int64_t step) {
  const uint64_t forward = static_cast<uint64_t>(to) - static_cast<uint64_t>(from);
  return step > 0 ? forward : 0 - forward;
}

uint64_t count_steps(int64_t start, int64_t stop, int64_t step) {
  if (step > 0 ? start >= stop : start <= stop) return 0;
  return (distance(start, stop, step) - 1) / magnitude(step) + 1;
}

class RangeIterator final : public Iterator {
 public:
  RangeIterator(uint64_t first, uint64_t step, uint64_t count)
      : next_(first), step_(step), left_(count) {}

  Value next() override {
    if (left_ == 0) return {};
    // A huge range can keep a native loop such as sum() busy for ever, so check for Ctrl-C here.
    kernels::throw_if_interrupted();
    --left_;
    return Value::integer(static_cast<int64_t>(std::exchange(next_, next_ + step_)));
  }

  uint64_t length_hint() const override { return left_; }

 private:
  uint64_t next_;
  uint64_t step_;
  uint64_t left_;
};

Value construct_range(const Bound& args) {
  const int64_t first = to_index(args[0]);
  if (!args[1].present()) return make_ref<Range>(0, first, 1);
  const int64_t stop = to_index(args[1]);
  const int64_t step = to_index(args[2]);
  if (step == 0) throw ValueError("a range's step cannot be zero");
  return make_ref<Range>(first, stop, step);
}

std::optional<uint64_t> position_in(const Value& self, const Value& item) {
  if (!item.is_integral()) {
    uint64_t position = 0;
    for (const Value& candidate : Each(self)) {
      if (equal(candidate, item)) return position;
      ++position;
    }
    return std::nullopt;
  }
  const Range& range = self.as<Range>();
  const uint64_t position =
      distance(range.start, item.as_int(), range.step) / magnitude(range.step);
  return position < range.count && range.at(position) == item.as_int() ? std::optional(position)
                                                                       : std::nullopt;
}

Value range_index(const Bound& args) {
  if (const auto position = position_in(args[0], args[1]))
    return Value::integer(with_sign(false, *position));
  throw ValueError("{} is not in {}", repr(args[1]), repr(args[0]));
}

// Ranges are equal if their items are (CPython's range_equals), so an unused start or step is None.
std::array<Value, 3> comparison_key(const Value& self) {
  const Range& range = self.as<Range>();
  return {Value::integer(static_cast<int64_t>(range.count)),
          range.count > 0 ? Value::integer(range.start) : Value::none(),
          range.count > 1 ? Value::integer(range.step) : Value::none()};
}

int64_t saturate(__int128_t value) {
  using Limits = std::numeric_limits<int64_t>;
  return static_cast<int64_t>(std::clamp<__int128_t>(value, Limits::min(), Limits::max()));
}

class RangeType final : public Type {
 public:
  RangeType() : Type("range") {
    set_constructor("start, stop=, step=1, /", construct_range);
    add_methods({
        {"index", "self, value, /", range_index},
        {"count", "self, value, /",
         [](const Bound& args) { return Value::integer(position_in(args[0], args[1]) ? 1 : 0); }},
    });
  }

  std::string repr(const Value& self) const override {
    const Range& range = self.as<Range>();
    if (range.step == 1) return fmt::format("range({}, {})", range.start, range.stop);
    return fmt::format("range({}, {}, {})", range.start, range.stop, range.step);
  }

  bool truthy(const Value& self) const override { return self.as<Range>().count != 0; }
  uint64_t hash(const Value& self) const override { return hash_items(comparison_key(self)); }
  int64_t length(const Value& self) const override {
    const uint64_t count = self.as<Range>().count;
    if (count > INT64_MAX)
      throw OverflowError("len() cannot give {}, which is over sys.maxsize", count);
    return static_cast<int64_t>(count);
  }

  Value compare(CompareOp op, const Value& left, const Value& right) const override {
    if (!is_range(left) || !is_range(right)) return {};
    return equality_result(
        op, std::ranges::equal(comparison_key(left), comparison_key(right), identical));
  }

  Ref<Iterator> iterate(const Value& self) const override {
    const Range& range = self.as<Range>();
    return make_ref<RangeIterator>(range.start, range.step, range.count);
  }

  Ref<Iterator> iterate_reversed(const Value& self) const override {
    const Range& range = self.as<Range>();
    return make_ref<RangeIterator>(range.at(range.count - 1), 0 - static_cast<uint64_t>(range.step),
                                   range.count);
  }

  bool contains(const Value& self, const Value& item) const override {
    return position_in(self, item).has_value();
  }

  Value get_item(const Value& self, const Value& key) const override {
    const Range& range = self.as<Range>();
    if (!key.is(Kind::kSlice))
      return Value::integer(range.at(resolve_index(self, key, length(self))));
    const SlicePositions positions = resolve_slice(key.as<Slice>(), length(self));
    const __int128_t step = range.step;
    return make_ref<Range>(saturate(range.start + positions.start * step),
                           saturate(range.start + positions.stop * step),
                           saturate(positions.step * step));
  }

  Value get_property(const Value& self, Symbol name) const override {
    if (name.text() == "start") return Value::integer(self.as<Range>().start);
    if (name.text() == "stop") return Value::integer(self.as<Range>().stop);
    return name.text() == "step" ? Value::integer(self.as<Range>().step) : Value();
  }

  std::vector<std::string_view> property_names(const Value&) const override {
    return {"start", "stop", "step"};
  }
};

}  // namespace

Range::Range(int64_t from, int64_t to, int64_t by)
    : start(from), stop(to), step(by), count(count_steps(from, to, by)) {}

const Type& range_type() { return the_type<RangeType>(); }

bool is_range(const Value& value) {
  return value.is(Kind::kOther) && &value.as<Object>().type() == &range_type();
}

}  // namespace tsh::interp

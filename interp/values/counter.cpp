// collections.Counter: a dict in which a missing key counts as 0.

#include <algorithm>

#include "interp/values/container.h"
#include "interp/values/dict_type.h"
#include "interp/values/errors.h"
#include "interp/values/limits.h"
#include "interp/values/protocol.h"

namespace tsh::interp {
namespace {

Value zero() { return Value::integer(0); }

Value count_of(const Dict& counter, const Value& key) {
  const Value count = counter.find(key);
  return count.present() ? count : zero();
}

bool is_less(const Value& a, const Value& b) { return truthy(compare(CompareOp::kLess, a, b)); }

// Adds or subtracts the counts of a dict, or 1 for each item of any other iterable.
void add_counts(Dict& counter, BinaryOp op, const Value& source) {
  const auto change = [&](const Value& key, const Value& amount) {
    counter.set(key, binary(op, count_of(counter, key), amount));
  };
  if (!source.is(Kind::kDict)) {
    for (const Value& key : Each(source)) change(key, Value::integer(1));
  } else if (op == BinaryOp::kAdd && counter.size() == 0) {
    // As in Python's Counter.update, copied counts need not be numbers.
    update(counter, source, {});
  } else {
    for (const auto& [key, amount] : source.as<Dict>().items()) change(key, amount);
  }
}

void add_argument_counts(Dict& counter, BinaryOp op, const Value& source,
                         const Arguments& keywords) {
  if (!source.is_none()) add_counts(counter, op, source);
  add_counts(counter, op, keyword_dict(keywords));
}

template <BinaryOp op>
Value add_counts_method(const Bound& args) {
  add_argument_counts(args[0].as<Dict>(), op, args[1], args.rest);
  return Value::none();
}

Value construct_counter(const Bound& args) {
  const Ref<Dict> counter = make_ref<Dict>(counter_type());
  add_argument_counts(*counter, BinaryOp::kAdd, args[0], args.rest);
  return counter;
}

// Pairs of key and count, the largest count first.
std::vector<Value> ranked(const Dict& counter) {
  std::vector<Value> pairs;
  for (const auto& [key, count] : counter.items()) pairs.push_back(make_tuple({key, count}));
  const auto count_in = [](const Bound& args) { return args[0].as<Tuple>().items()[1]; };
  sort_values(pairs, make_native("count", "pair, /", count_in), true);
  return pairs;
}

Value most_common(const Bound& args) {
  std::vector<Value> pairs = ranked(args[0].as<Dict>());
  if (!args[1].is_none())
    pairs.resize(std::clamp<int64_t>(to_index(args[1]), 0, std::ssize(pairs)));
  return make_list(std::move(pairs));
}

Value total(const Bound& args) {
  Value sum = zero();
  for (const auto& [key, count] : args[0].as<Dict>().items())
    sum = binary(BinaryOp::kAdd, sum, count);
  return sum;
}

Value elements(const Bound& args) {
  return make_iterator(
      [pairs = args[0].as<Dict>().items(), next = size_t{0}, given = int64_t{0}]() mutable {
        for (; next < pairs.size(); ++next, given = 0) {
          if (given++ < to_index(pairs[next].second)) return pairs[next].first;
        }
        return Value();
      });
}

bool is_multiset_operator(BinaryOp op) {
  return op == BinaryOp::kAdd || op == BinaryOp::kSubtract || op == BinaryOp::kOr ||
         op == BinaryOp::kAnd;
}

// `|` takes the larger count and `&` the smaller. Only positive counts are kept.
void combine(Dict& counter, BinaryOp op, const Dict& other) {
  const auto combined = [&](const Value& own, const Value& theirs) {
    if (op == BinaryOp::kOr) return is_less(own, theirs) ? theirs : own;
    if (op == BinaryOp::kAnd) return is_less(theirs, own) ? theirs : own;
    return binary(op, own, theirs);
  };
  for (const auto& [key, count] : (op == BinaryOp::kAnd ? counter : other).items())
    counter.set(key, combined(count_of(counter, key), count_of(other, key)));
  for (const auto& [key, count] : counter.items()) {
    if (!is_less(zero(), count)) counter.remove(key);
  }
}

bool holds_for_every_key(CompareOp op, const Dict& left, const Dict& right) {
  const NestingGuard guard;
  for (const auto& [key, count] : left.items()) {
    if (!truthy(compare(op, count, count_of(right, key)))) return false;
  }
  return std::ranges::all_of(right.items(), [&](const auto& pair) {
    return left.find(pair.first).present() || truthy(compare(op, zero(), pair.second));
  });
}

class CounterType final : public DictType {
 public:
  CounterType() : DictType("collections.Counter") {
    set_constructor("iterable=None, /, **counts", construct_counter);
    add_methods(
        {{"update", "self, iterable=None, /, **counts", add_counts_method<BinaryOp::kAdd>},
         {"subtract", "self, iterable=None, /, **counts", add_counts_method<BinaryOp::kSubtract>},
         {"most_common", "self, n=None", most_common},
         {"total", "self", total},
         {"elements", "self", elements}});
  }

  std::string repr(const Value& self) const override {
    if (!truthy(self)) return "Counter()";
    const NestingGuard guard;
    const Ref<Dict> shown = make_ref<Dict>();
    try {
      update(*shown, make_list(ranked(self.as<Dict>())), {});
    } catch (const TypeError&) {  // The counts have no order.
      update(*shown, self, {});
    }
    return fmt::format("Counter({})", interp::repr(shown));
  }

  Value unary(UnaryOp op, const Value& self) const override {
    if (op == UnaryOp::kInvert) return {};
    return binary(op == UnaryOp::kPlus ? BinaryOp::kAdd : BinaryOp::kSubtract, call({}), self);
  }

  Value binary(BinaryOp op, const Value& left, const Value& right) const override {
    return is_instance(left) && is_instance(right) ? binary_in_place(op, shallow_copy(left), right)
                                                   : Value();
  }

  Value binary_in_place(BinaryOp op, const Value& self, const Value& right) const override {
    if (!is_multiset_operator(op) || !right.is(Kind::kDict)) return {};
    combine(self.as<Dict>(), op, right.as<Dict>());
    return self;
  }

  // Counters are ordered as multisets: a <= b if no count in a exceeds that in b.
  Value compare(CompareOp op, const Value& left, const Value& right) const override {
    if (!is_instance(left) || !is_instance(right)) return DictType::compare(op, left, right);
    const auto always = [&](CompareOp each) {
      return holds_for_every_key(each, left.as<Dict>(), right.as<Dict>());
    };
    if (is_equality(op)) return equality_result(op, always(CompareOp::kEqual));
    const bool is_upward = op == CompareOp::kLess || op == CompareOp::kLessEqual;
    const bool is_strict = op == CompareOp::kLess || op == CompareOp::kGreater;
    return Value::boolean(always(is_upward ? CompareOp::kLessEqual : CompareOp::kGreaterEqual) &&
                          !(is_strict && always(CompareOp::kEqual)));
  }

  void delete_item(const Value& self, const Value& key) const override {
    self.as<Dict>().remove(key);
  }

  Value get_class_property(Symbol /*name*/) const override { return {}; }  // It has no fromkeys.

 protected:
  Value missing(const Value& /*self*/, const Value& /*key*/) const override { return zero(); }
};

}  // namespace

const Type& counter_type() { return the_type<CounterType>(); }

}  // namespace tsh::interp

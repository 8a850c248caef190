// The builtins that make iterators, and those that reduce an iterable to one value.

#include <algorithm>
#include <cmath>

#include "interp/library/python/python.h"
#include "interp/library/torch/torch.h"
#include "interp/values/classes/class.h"
#include "interp/values/classes/special_methods.h"
#include "interp/values/container.h"
#include "interp/values/exception.h"
#include "interp/values/limits.h"
#include "interp/values/number.h"
#include "interp/values/protocol.h"
#include "interp/values/tensor_protocol.h"

namespace tsh::interp {
namespace {

Value call_with(const Value& function, const Value& argument) {
  return call(function, {.positional = {&argument, 1}});
}

// An iterator that draws from others. Derived has kName, kSignature, a constructor from the bound
// arguments, and advance().
template <typename Derived>
class IteratorAdapter : public Iterator {
 public:
  static const Type& python_class() { return the_type<Class>(); }
  const Type& type() const final { return python_class(); }

  Value next() final {
    const NestingGuard guard;
    return static_cast<Derived&>(*this).advance();
  }

 private:
  struct Class final : Type {
    Class() : Type(Derived::kName) {
      set_constructor(Derived::kSignature,
                      [](const Bound& args) { return Value(make_ref<Derived>(args)); });
    }
  };
};

// Several iterators, advanced together.
class Lockstep {
 public:
  void add(const Value& iterable) { sources_.push_back(iterate(iterable)); }
  size_t size() const { return sources_.size(); }
  Iterator& operator[](size_t position) const { return *sources_[position]; }

  // An item from each, stopping short at the first that has ended.
  std::vector<Value> next() const {
    std::vector<Value> items;
    items.reserve(sources_.size());
    for (const Ref<Iterator>& source : sources_) {
      Value item = source->next();
      if (!item.present()) break;
      items.push_back(std::move(item));
    }
    return items;
  }

  uint64_t length_hint() const {
    const NestingGuard guard;
    uint64_t least = sources_.empty() ? 0 : UINT64_MAX;
    for (const Ref<Iterator>& source : sources_) least = std::min(least, source->length_hint());
    return least;
  }

  void traverse(const ReferenceVisitor& visit) const {
    for (const Ref<Iterator>& source : sources_) visit({Reference::Via::kUnnamed, source});
  }

 private:
  std::vector<Ref<Iterator>> sources_;
};

class Enumerate final : public IteratorAdapter<Enumerate> {
 public:
  static constexpr std::string_view kName = "enumerate";
  static constexpr std::string_view kSignature = "iterable, start=0";

  explicit Enumerate(const Bound& args)
      : source_(iterate(args[0])), start_(Value::integer(to_index(args[1]))) {}

  Value advance() {
    Value item = source_->next();
    if (!item.present()) return {};
    return make_tuple(
        {arithmetic(BinaryOp::kAdd, start_, Value::integer(count_++)), std::move(item)});
  }

  uint64_t length_hint() const override {
    const NestingGuard guard;
    return source_->length_hint();
  }

  void traverse(const ReferenceVisitor& visit) const override {
    visit({Reference::Via::kUnnamed, source_});
  }

 private:
  Ref<Iterator> source_;
  Value start_;
  int64_t count_ = 0;
};

class Zip final : public IteratorAdapter<Zip> {
 public:
  static constexpr std::string_view kName = "zip";
  static constexpr std::string_view kSignature = "*iterables, strict=False";

  explicit Zip(const Bound& args) : strict_(truthy(args[0])) {
    for (const Value& iterable : args.rest.positional) sources_.add(iterable);
  }

  Value advance() {
    std::vector<Value> items = sources_.next();
    if (!items.empty() && items.size() == sources_.size()) return make_tuple(std::move(items));
    if (!strict_) return {};
    if (!items.empty())
      throw ValueError("zip() argument {} is shorter than argument 1", items.size() + 1);
    for (size_t i = 1; i < sources_.size(); ++i) {
      if (sources_[i].next().present())
        throw ValueError("zip() argument {} is longer than argument 1", i + 1);
    }
    return {};
  }

  uint64_t length_hint() const override { return sources_.length_hint(); }

  void traverse(const ReferenceVisitor& visit) const override { sources_.traverse(visit); }

 private:
  Lockstep sources_;
  bool strict_;
};

class Map final : public IteratorAdapter<Map> {
 public:
  static constexpr std::string_view kName = "map";
  static constexpr std::string_view kSignature = "function, iterable, /, *iterables";

  explicit Map(const Bound& args) : function_(args[0]) {
    sources_.add(args[1]);
    for (const Value& iterable : args.rest.positional) sources_.add(iterable);
  }

  Value advance() {
    const std::vector<Value> items = sources_.next();
    return items.size() == sources_.size() ? call(function_, {.positional = items}) : Value();
  }

  uint64_t length_hint() const override { return sources_.length_hint(); }

  void traverse(const ReferenceVisitor& visit) const override {
    visit({Reference::Via::kUnnamed, function_});
    sources_.traverse(visit);
  }

 private:
  Value function_;
  Lockstep sources_;
};

class Filter final : public IteratorAdapter<Filter> {
 public:
  static constexpr std::string_view kName = "filter";
  static constexpr std::string_view kSignature = "function, iterable, /";

  explicit Filter(const Bound& args) : function_(args[0]), source_(iterate(args[1])) {}

  Value advance() {
    Value item = source_->next();
    while (item.present() && !truthy(function_.is_none() ? item : call_with(function_, item))) {
      item = source_->next();
    }
    return item;
  }

  void traverse(const ReferenceVisitor& visit) const override {
    visit({Reference::Via::kUnnamed, function_});
    visit({Reference::Via::kUnnamed, source_});
  }

 private:
  Value function_;
  Ref<Iterator> source_;
};

Value iter(const Bound& args) {
  if (!args[1].present()) {
    Value own = call_special(args[0], dunder().iter);
    if (!own.present()) return iterate(args[0]);
    if (own.try_as<Iterator>() != nullptr || type_of(own).find_special(dunder().next).present())
      return own;
    throw TypeError("{}.__iter__() must return an iterator, not {}", type_name(args[0]),
                    describe_type(own));
  }
  if (!is_callable(args[0])) {
    throw TypeError("with a sentinel, iter() takes a function, not {}", describe_type(args[0]));
  }
  return make_iterator([function = args[0], sentinel = args[1], ended = false]() mutable {
    if (ended) return Value();
    const NestingGuard guard;
    Value item = call(function, {});
    ended = equal(item, sentinel);
    return ended ? Value() : item;
  });
}

Value next(const Bound& args) {
  if (type_of(args[0]).find_special(dunder().next).present()) {
    const auto advance = [&] { return call_special(args[0], dunder().next); };
    const Value item = args[1].present() ? unless_raised(kStopIteration, advance) : advance();
    return item.present() ? item : args[1];
  }
  auto* iterator = args[0].try_as<Iterator>();
  if (iterator == nullptr) {
    throw TypeError(
        "'{}' object is not an iterator\nhelp: for its first item, use next(iter(items))",
        type_name(args[0]));
  }
  if (Value item = iterator->next(); item.present()) return item;
  if (!args[1].present()) raise_stop_iteration(iterator->take_result());
  return args[1];
}

Value sorted(const Bound& args) {
  std::vector<Value> items = collect(args[0]);
  sort_values(items, args[1], truthy(args[2]));
  return make_list(std::move(items));
}

// `any` looks for a true item, and `all` for a false one.
template <bool sought>
Value find_truth(const Bound& args) {
  for (const Value& item : Each(args[0])) {
    if (truthy(item) == sought) return Value::boolean(sought);
  }
  return Value::boolean(!sought);
}

template <CompareOp beats>
Value min_or_max(const Bound& args) {
  constexpr std::string_view kName = beats == CompareOp::kLess ? "min" : "max";
  const std::span<const Value> others = args.rest.positional;
  const Value& key = args[1];
  const Value& fallback = args[2];
  Value best;
  Value best_key;
  const auto consider = [&](const Value& item) {
    Value item_key = key.is_none() ? item : call_with(key, item);
    if (best.present() && !truthy(compare(beats, item_key, best_key))) return;
    best = item;
    best_key = std::move(item_key);
  };

  if (others.empty()) {
    for (const Value& item : Each(args[0])) consider(item);
  } else {
    if (fallback.present())
      throw TypeError("{}() takes a default only with a single iterable", kName);
    consider(args[0]);
    for (const Value& item : others) consider(item);
  }
  if (best.present()) return best;
  if (!fallback.present())
    throw ValueError("{}() got no items\nhelp: pass default= for that case", kName);
  return fallback;
}

// Neumaier's summation: what each addition rounds off is added up apart.
class CompensatedSum {
 public:
  explicit CompensatedSum(double start) : sum_(start) {}

  void add(const Value& number) {
    const double term = as_double(number);
    const double before = std::exchange(sum_, sum_ + term);
    if (number.is_integral()) return;  // Python leaves these uncorrected.
    lost_ += std::fabs(before) >= std::fabs(term) ? (before - sum_) + term : (term - sum_) + before;
  }

  double total() const { return lost_ != 0 && std::isfinite(lost_) ? sum_ + lost_ : sum_; }

 private:
  double sum_;
  double lost_ = 0;
};

Value sum(const Bound& args) {
  Value total = args[1];
  if (total.is(Kind::kStr)) throw TypeError("sum() does not join strs\nhelp: use ''.join(items)");
  const Ref<Iterator> source = iterate(args[0]);
  Value item = source->next();
  for (; item.present() && total.is_integral(); item = source->next()) {
    total = binary(BinaryOp::kAdd, total, item);
  }
  // Like CPython's builtin_sum_impl, compensates for rounding in a run of floats.
  if (total.is(Kind::kFloat)) {
    CompensatedSum run(total.as_float());
    for (; item.is_number(); item = source->next()) run.add(item);
    total = Value::real(run.total());
  }
  for (; item.present(); item = source->next()) total = binary(BinaryOp::kAdd, total, item);
  return total;
}

// A builtin that PyTorch has too. Given `dim=`, which Python's never takes, it is PyTorch's.
class ReducingBuiltin final : public Callable {
 public:
  explicit ReducingBuiltin(const NativeDefinition& definition)
      : builtin_(make_native(definition)), takes_start_(definition.function == sum) {}

  std::string_view name() const override { return builtin_->name(); }

  std::vector<std::string_view> keywords() const override {
    std::vector<std::string_view> names = builtin_->keywords();
    names.emplace_back("dim");
    return names;
  }

  Value call(const Arguments& arguments) const override {
    for (const Symbol keyword : arguments.keyword_names) {
      if (keyword.text() == "dim") {
        return interp::call(get_attribute(Value(torch_module()), Symbol(name())), arguments);
      }
    }
    const std::span<const Value> given = arguments.positional;
    if (takes_start_ && given.size() == 2 && given[0].is(Kind::kTensor) &&
        given[1].is(Kind::kInt)) {
      throw TypeError(
          "sum(x, {0}) is Python's sum, which would add up the rows of x, starting from {0}\nto "
          "reduce a dimension, write x.sum({0}) or sum(x, dim={0})\nhelp: to start from {0}, write "
          "sum(x, start={0})",
          given[1].as_int());
    }
    return builtin_->call(arguments);
  }

 private:
  Ref<Callable> builtin_;
  bool takes_start_;  // As its second argument, where PyTorch takes dim.
};

}  // namespace

void define_iteration_builtins(Module& builtins) {
  for (const Type* type : {&Enumerate::python_class(), &Zip::python_class(), &Map::python_class(),
                           &Filter::python_class()}) {
    builtins.define(type->name(), Value(*type));
  }
  builtins.define_functions({
      {"iter", "iterable, sentinel=, /", iter},
      {"next", "iterator, default=, /", next},
      {"sorted", "iterable, /, *, key=None, reverse=False", sorted},
      {"reversed", "sequence, /",
       [](const Bound& args) {
         if (args[0].is(Kind::kTensor)) return reversed_tensor(args[0]);
         const Value own = call_special(args[0], dunder().reversed);
         return own.present() ? own : Value(type_of(args[0]).iterate_reversed(args[0]));
       }},
  });
  constexpr std::string_view kMinOrMax = "first, /, *others, key=None, default=";
  for (const NativeDefinition& reduction : std::initializer_list<NativeDefinition>{
           {"sum", "iterable, /, start=0", sum},
           {"min", kMinOrMax, min_or_max<CompareOp::kLess>},
           {"max", kMinOrMax, min_or_max<CompareOp::kGreater>},
           {"any", "iterable, /", find_truth<true>},
           {"all", "iterable, /", find_truth<false>},
       }) {
    builtins.define(reduction.name, make_ref<ReducingBuiltin>(reduction));
  }
}

}  // namespace tsh::interp

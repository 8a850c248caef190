#include <algorithm>
#include <bit>

#include "interp/values/container.h"
#include "interp/values/dict.h"
#include "interp/values/exception.h"
#include "interp/values/limits.h"
#include "interp/values/protocol.h"
#include "interp/values/str.h"

namespace tsh::interp {
namespace {

// Visits slots in the order of CPython's set_lookkey, until `accept` returns true for one.
template <typename Accept>
size_t probe(uint64_t item_hash, size_t slot_count, Accept accept) {
  constexpr size_t kLinearProbes = 9;
  const size_t mask = slot_count - 1;
  uint64_t perturb = item_hash;
  for (size_t first = item_hash & mask;; first = (first * 5 + 1 + perturb) & mask) {
    const size_t last = first + kLinearProbes <= mask ? first + kLinearProbes : first;
    for (size_t slot = first; slot <= last; ++slot) {
      if (accept(slot)) return slot;
    }
    perturb >>= 5;
  }
}

Ref<Set> set_of(const Value& iterable, bool frozen) {
  Ref<Set> set = make_ref<Set>(frozen);
  if (iterable.present()) set->add_all(iterable);
  return set;
}

Value as_set(const Value& iterable) {
  return iterable.is(Kind::kSet) ? iterable : make_set(iterable);
}

bool is_subset(const Value& part, const Value& whole) {
  for (const Value& item : Each(part)) {
    if (!contains(whole, item)) return false;
  }
  return true;
}

// A new set, frozen if `like` is, of those `candidates` that are in `other`, or that are not.
Ref<Set> select(const Set& like, const Value& candidates, const Value& other, bool inside) {
  Ref<Set> selected = make_ref<Set>(like.is_frozen());
  for (const Value& item : Each(candidates)) {
    if (other.as<Set>().contains(item) == inside) selected->add(item);
  }
  return selected;
}

Ref<Set> intersect(const Value& set, const Value& other) {
  const bool walk_set = other.is(Kind::kSet) && length(other) > length(set);
  return select(set.as<Set>(), walk_set ? set : other, walk_set ? other : set, true);
}

void combine_in_place(BinaryOp op, const Value& self, const Value& other) {
  Set& set = self.as<Set>();
  if (op == BinaryOp::kOr) {
    set.add_all(other);
  } else if (op == BinaryOp::kAnd) {
    set.swap(*intersect(self, other));
  } else {
    for (const Value& item : collect(as_set(other))) {
      if (!set.remove(item) && op == BinaryOp::kXor) set.add(item);
    }
    if (op == BinaryOp::kSubtract) set.compact();
  }
}

// Builds each result as CPython does (set_intersection, set_difference), to get its order of items.
Value combine(BinaryOp op, const Value& self, const Value& other) {
  const Set& set = self.as<Set>();
  if (op == BinaryOp::kAnd) return intersect(self, other);
  if (op == BinaryOp::kSubtract && other.is(Kind::kSet) && set.size() / 4 <= length(other)) {
    return select(set, self, other, false);
  }
  const bool swapped = op == BinaryOp::kXor;
  Value result = set_of(swapped ? other : self, set.is_frozen());
  combine_in_place(op, result, swapped ? self : other);
  return result;
}

template <BinaryOp op>
Value combine_all(const Bound& args) {
  if (args.rest.positional.empty()) return set_of(args[0], args[0].as<Set>().is_frozen());
  Value result = args[0];
  for (const Value& other : args.rest.positional) result = combine(op, result, other);
  return result;
}

template <BinaryOp op>
Value update_with_all(const Bound& args) {
  for (const Value& other : args.rest.positional) combine_in_place(op, args[0], other);
  return Value::none();
}

Value set_pop(const Bound& args) {
  Value item = args[0].as<Set>().pop();
  if (!item.present()) throw_exception(kKeyError, {make_str("cannot pop from an empty set")});
  return item;
}

// What set and frozenset share.
class AnySetType : public Type {
 public:
  explicit AnySetType(std::string_view name) : Type(name) {
    add_methods({
        {"copy", "self", combine_all<BinaryOp::kOr>},
        {"union", "self, *others", combine_all<BinaryOp::kOr>},
        {"intersection", "self, *others", combine_all<BinaryOp::kAnd>},
        {"difference", "self, *others", combine_all<BinaryOp::kSubtract>},
        {"symmetric_difference", "self, other, /",
         [](const Bound& args) { return combine(BinaryOp::kXor, args[0], args[1]); }},
        {"issubset", "self, other, /",
         [](const Bound& args) { return Value::boolean(is_subset(args[0], as_set(args[1]))); }},
        {"issuperset", "self, other, /",
         [](const Bound& args) { return Value::boolean(is_subset(args[1], args[0])); }},
        {"isdisjoint", "self, other, /",
         [](const Bound& args) {
           return Value::boolean(intersect(args[0], args[1])->size() == 0);
         }},
    });
  }

  std::string repr(const Value& self) const override {
    const Set& set = self.as<Set>();
    if (set.size() == 0) return fmt::format("{}()", name());
    const NestingGuard guard;
    const std::string braced = fmt::format("{{{}}}", join_reprs(set.items()));
    return set.is_frozen() ? fmt::format("frozenset({})", braced) : braced;
  }

  bool truthy(const Value& self) const override { return length(self) != 0; }
  int64_t length(const Value& self) const override { return self.as<Set>().size(); }

  Value binary(BinaryOp op, const Value& left, const Value& right) const override {
    return is_set_operator(op) && left.kind() == right.kind() ? combine(op, left, right) : Value();
  }

  Value compare(CompareOp op, const Value& left, const Value& right) const override {
    return left.kind() == right.kind() ? compare_as_sets(op, left, right) : Value();
  }

  Ref<Iterator> iterate(const Value& self) const override {
    return make_iterator(
        [set = Ref(&self.as<Set>()), size = length(self), slot = size_t{0}]() mutable {
          if (set && set->size() != size) {
            throw RuntimeError(
                "the set changed size during the loop over it\nhelp: loop over a copy: list(s)");
          }
          while (set && slot < set->slots().size()) {
            if (const Value& item = set->slots()[slot++].item; item.present()) return item;
          }
          set = {};
          return Value();
        });
  }

  bool contains(const Value& self, const Value& item) const override {
    // A set cannot be a member, but may be asked for in place of the equal frozenset.
    return self.as<Set>().contains(set_type().is_instance(item) ? set_of(item, true) : item);
  }

  Value deep_copy(const Value& self, const Value& memo) const override {
    const Ref<Set> copy = make_ref<Set>(self.as<Set>().is_frozen());
    for (const Value& item : self.as<Set>().items()) copy->add(interp::deep_copy(item, memo));
    return copy;
  }
};

class FrozenSetType final : public AnySetType {
 public:
  FrozenSetType() : AnySetType("frozenset") {
    set_constructor("iterable=, /", [](const Bound& args) { return Value(set_of(args[0], true)); });
  }

  uint64_t hash(const Value& self) const override {
    uint64_t sum = 0;  // A sum, so that the order does not matter.
    for (const Set::Slot& slot : self.as<Set>().slots()) {
      if (slot.item.present()) sum += std::rotl(slot.hash * 0x9E3779B97F4A7C15, 29) + 1;
    }
    return sum;
  }
};

class SetType final : public AnySetType {
 public:
  SetType() : AnySetType("set") {
    set_constructor("iterable=, /", [](const Bound& args) { return make_set(args[0]); });
    add_methods({
        {"update", "self, *others", update_with_all<BinaryOp::kOr>},
        {"intersection_update", "self, *others", update_with_all<BinaryOp::kAnd>},
        {"difference_update", "self, *others", update_with_all<BinaryOp::kSubtract>},
        {"symmetric_difference_update", "self, *others", update_with_all<BinaryOp::kXor>},
        {"pop", "self", set_pop},
        {"add", "self, item, /",
         [](const Bound& args) {
           args[0].as<Set>().add(args[1]);
           return Value::none();
         }},
        {"discard", "self, item, /",
         [](const Bound& args) {
           args[0].as<Set>().remove(args[1]);
           return Value::none();
         }},
        {"remove", "self, item, /",
         [](const Bound& args) {
           if (!args[0].as<Set>().remove(args[1])) throw_exception(kKeyError, {args[1]});
           return Value::none();
         }},
        {"clear", "self",
         [](const Bound& args) {
           args[0].as<Set>().clear();
           return Value::none();
         }},
    });
  }

  uint64_t hash(const Value& self) const override { refuse_to_hash(self); }
  Value shallow_copy(const Value& self) const override { return make_set(self); }

  Value binary_in_place(BinaryOp op, const Value& self, const Value& right) const override {
    if (!is_set_operator(op) || !right.is(Kind::kSet)) return {};
    combine_in_place(op, self, right);
    return self;
  }
};

}  // namespace

const Type& set_type() { return the_type<SetType>(); }
const Type& frozenset_type() { return the_type<FrozenSetType>(); }

size_t Set::find_slot(const Value& item, uint64_t item_hash) const {
  std::optional<size_t> vacated;
  const size_t found = probe(item_hash, slots_.size(), [&](size_t position) {
    const Slot& slot = slots_[position];
    if (slot.item.present())
      return slot.hash == item_hash && is_same_key(slot.item, item, changes_);
    if (slot.used) vacated = position;
    return !slot.used;
  });
  return slots_[found].used ? found : vacated.value_or(found);
}

size_t Set::look_up(const Value& item) const {
  const size_t slot = find_slot(item, hash(item));
  if (!slots_[slot].item.present() && size_ > 0 && (has_opaque_item() || is_opaque(item)))
    refuse_opaque_lookup(item);
  return slot;
}

void Set::insert(const Value& item, uint64_t item_hash) {
  Slot& slot = slots_[find_slot(item, item_hash)];
  if (slot.item.present()) return;
  used_slots_ += slot.used ? 0 : 1;
  ++size_;
  ++changes_;
  opaque_count_ += is_opaque(item) ? 1 : 0;
  slot = {item, item_hash, true};
  if (used_slots_ * 5 >= (slots_.size() - 1) * 3) resize(growth_target());
}

void Set::compact() {
  if (used_slots_ - size_ > (slots_.size() - 1) / 4) resize(growth_target());
}

void Set::resize(size_t more_than) {
  check_item_count(size_);
  std::vector<Slot> grown(std::max(kMinSlots, std::bit_ceil(more_than + 1)));
  for (Slot& slot : slots_) {
    if (!slot.item.present()) continue;
    const size_t free =
        probe(slot.hash, grown.size(), [&](size_t position) { return !grown[position].used; });
    grown[free] = std::move(slot);
  }
  slots_ = std::move(grown);
  ++changes_;
  used_slots_ = size_;
}

bool Set::contains(const Value& item) const { return slots_[look_up(item)].item.present(); }

void Set::add(const Value& item) { insert(item, hash(item)); }

void Set::add_all(const Value& iterable) {
  const Set* other = iterable.try_as<Set>();
  if (other == this) return;
  if (other != nullptr || iterable.is(Kind::kDict)) {
    const size_t added = other != nullptr ? other->size() : iterable.as<Dict>().size();
    if ((used_slots_ + added) * 5 >= (slots_.size() - 1) * 3) resize((size_ + added) * 2);
  }
  if (other != nullptr && used_slots_ == 0 && slots_.size() == other->slots_.size() &&
      std::cmp_equal(other->used_slots_, other->size_)) {
    slots_ = other->slots_;
    ++changes_;
    used_slots_ = other->used_slots_;
    size_ = other->size_;
    opaque_count_ = other->opaque_count_;
    return;
  }
  for (const Value& item : Each::to_keep(iterable)) add(item);
}

bool Set::remove(const Value& item) {
  const Value removed = std::move(slots_[look_up(item)].item);
  size_ -= removed.present() ? 1 : 0;
  ++changes_;
  opaque_count_ -= is_opaque(removed) ? 1 : 0;
  return removed.present();
}

Value Set::pop() {
  while (size_ > 0) {
    const size_t position = next_to_pop_ % slots_.size();
    next_to_pop_ = position + 1;
    if (slots_[position].item.present()) {
      --size_;
      ++changes_;
      opaque_count_ -= is_opaque(slots_[position].item) ? 1 : 0;
      return std::move(slots_[position].item);
    }
  }
  return {};
}

void Set::clear() {
  Set empty;
  swap(empty);
}

void Set::swap(Set& other) {
  std::swap(slots_, other.slots_);
  ++changes_;
  ++other.changes_;
  std::swap(used_slots_, other.used_slots_);
  std::swap(size_, other.size_);
  std::swap(opaque_count_, other.opaque_count_);
}

std::vector<Value> Set::items() const {
  std::vector<Value> present;
  for (const Slot& slot : slots_) {
    if (slot.item.present()) present.push_back(slot.item);
  }
  return present;
}

Value make_set(const Value& iterable) { return set_of(iterable, false); }

bool is_set_operator(BinaryOp op) {
  return op == BinaryOp::kOr || op == BinaryOp::kAnd || op == BinaryOp::kSubtract ||
         op == BinaryOp::kXor;
}

Value compare_as_sets(CompareOp op, const Value& left, const Value& right) {
  const NestingGuard guard;
  const std::strong_ordering by_size = length(left) <=> length(right);
  const bool nested = std::is_gt(by_size) ? is_subset(right, left) : is_subset(left, right);
  return Value::boolean(satisfies(op, nested ? by_size : std::partial_ordering::unordered));
}

}  // namespace tsh::interp

#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "interp/values/collector.h"
#include "interp/values/type.h"

namespace tsh::interp {

const Type& dict_type();
const Type& ordered_dict_type();
const Type& default_dict_type();
const Type& counter_type();
const Type& set_type();
const Type& frozenset_type();

// Whether a key is or holds an opaque value, such as a checkpoint's placeholder for an unknown
// object. It matches itself but might equal any other key, so a lookup that misses is refused.
bool is_opaque(const Value& key);
[[noreturn]] void refuse_opaque_lookup(const Value& key);

// Whether `key` equals one that a dict or a set has. `changes` counts the changes to that table,
// whose slots the caller is going through, so it is an error if __eq__ makes one.
bool is_same_key(const Value& stored, const Value& key, const uint64_t& changes);

// Keeps insertion order: the entries lie in a vector, and a hash table holds their positions.
class Dict : public Collectable {
 public:
  static constexpr Kind kKind = Kind::kDict;
  Kind kind() const override { return kKind; }
  const Type& type() const override { return *type_; }
  void traverse(const ReferenceVisitor& visit) const override;
  void drop_references() override;

  // `of_type` is dict or one of its subclasses.
  explicit Dict(const Type& of_type = dict_type()) : type_(&of_type) {}

  struct Entry {
    uint64_t hash;
    Value key;  // Absent once removed.
    Value item;
  };

  int64_t size() const { return size_; }
  // Grows whenever a key is added or removed.
  uint64_t change_count() const { return changes_; }
  Value find(const Value& key) const;  // Absent if there is none.
  void set(const Value& key, Value item);
  Value remove(const Value& key);  // Gives the item, or absent if there was none.
  void clear();
  std::vector<std::pair<Value, Value>> items() const;
  // Includes removed entries, though never as the last. Valid until the dict next changes.
  std::span<const Entry> entries() const { return entries_; }

  // What an instance of a subclass has besides its items, such as a state dict's _metadata or a
  // defaultdict's default_factory. May be null.
  Ref<Dict> attributes;

 private:
  static constexpr int32_t kEmpty = -1;
  static constexpr int32_t kRemoved = -2;

  // The slot that holds `key`, or else the empty one where it belongs. The table is not empty.
  size_t find_slot(const Value& key, uint64_t key_hash) const;
  // The same, but refuses a miss that an opaque key makes uncertain.
  size_t look_up(const Value& key, uint64_t key_hash) const;
  void rebuild();

  std::vector<Entry> entries_;
  std::vector<int32_t> slots_;  // A power of two many, at most half of them used.
  size_t used_slots_ = 0;
  int64_t size_ = 0;
  int64_t opaque_count_ = 0;  // Of keys.
  uint64_t changes_ = 0;
  const Type* type_;
};

// Probes and grows as CPython's setobject.c does, so that sets of numbers print in its order.
class Set final : public Object {
 public:
  static constexpr Kind kKind = Kind::kSet;
  Kind kind() const override { return kKind; }
  const Type& type() const override { return frozen_ ? frozenset_type() : set_type(); }
  void traverse(const ReferenceVisitor& visit) const override {
    for (const Slot& slot : slots_) visit({Reference::Via::kUnnamed, slot.item});
  }

  struct Slot {
    Value item;  // Absent if the slot is free.
    uint64_t hash = 0;
    bool used = false;  // Stays set after a removal, so that probing continues past the slot.
  };

  explicit Set(bool frozen = false) : frozen_(frozen) {}

  bool is_frozen() const { return frozen_; }
  int64_t size() const { return size_; }
  bool has_opaque_item() const { return opaque_count_ > 0; }
  bool contains(const Value& item) const;
  void add(const Value& item);
  void add_all(const Value& iterable);
  bool remove(const Value& item);  // Whether it was there.
  Value pop();                     // Absent if there is nothing.
  void clear();
  void compact();  // Rebuilds the table if over a quarter of its slots hold removed items.
  void swap(Set& other);
  std::vector<Value> items() const;
  std::span<const Slot> slots() const { return slots_; }

 private:
  static constexpr size_t kMinSlots = 8;

  // The slot that holds `item`, or else the free one where it belongs.
  size_t find_slot(const Value& item, uint64_t item_hash) const;
  size_t look_up(const Value& item) const;  // As Dict::look_up.
  void insert(const Value& item, uint64_t item_hash);
  void resize(size_t more_than);
  size_t growth_target() const { return size_ * (size_ > 50000 ? 2 : 4); }

  std::vector<Slot> slots_{kMinSlots};
  size_t used_slots_ = 0;
  size_t next_to_pop_ = 0;
  int64_t size_ = 0;
  int64_t opaque_count_ = 0;
  uint64_t changes_ = 0;
  bool frozen_;
};

// The keywords of a call, as a dict.
Ref<Dict> keyword_dict(const Arguments& arguments);

// A new set of the items of `iterable`.
Value make_set(const Value& iterable);

// For sets, and for the views of a dict that behave as sets.
bool is_set_operator(BinaryOp op);
Value compare_as_sets(CompareOp op, const Value& left, const Value& right);

}  // namespace tsh::interp

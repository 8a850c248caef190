#include "interp/values/dict.h"

#include <algorithm>
#include <bit>

#include "interp/values/attributes.h"
#include "interp/values/errors.h"
#include "interp/values/limits.h"
#include "interp/values/protocol.h"
#include "interp/values/sequence.h"
#include "interp/values/str.h"

namespace tsh::interp {
namespace {

// Fibonacci hashing: multiplying spreads out keys such as addresses, whose low bits are all alike.
size_t first_slot(uint64_t key_hash, size_t mask) {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  return key_hash * kGoldenRatio >> std::countl_zero(mask);
}

}  // namespace

bool is_opaque(const Value& key) {
  if (key.is(Kind::kTuple)) return std::ranges::any_of(key.as<Tuple>().items(), is_opaque);
  if (key.is(Kind::kSet)) return key.as<Set>().has_opaque_item();
  return key.is(Kind::kOther) && type_of(key).is_opaque();
}

void refuse_opaque_lookup(const Value& key) {
  throw MissingFeature<kTypeError>(
      "tensorsh cannot tell whether {} is among these keys, as that means comparing a "
      "placeholder\nhelp: loop over the keys, and test each with `is` or isinstance()",
      repr(key));
}

bool is_same_key(const Value& stored, const Value& key, const uint64_t& changes) {
  if (identical(stored, key)) return true;
  const uint64_t before = changes;
  const bool is_same = equal(Value(stored), key);
  if (changes == before) return is_same;
  throw RuntimeError(
      "a dict or set changed while it was comparing two keys\nhelp: let __eq__ leave it alone");
}

size_t Dict::find_slot(const Value& key, uint64_t key_hash) const {
  const size_t mask = slots_.size() - 1;
  for (size_t slot = first_slot(key_hash, mask);; slot = (slot + 1) & mask) {
    const int32_t position = slots_[slot];
    if (position == kEmpty) return slot;
    if (position == kRemoved) continue;
    if (entries_[position].hash == key_hash && is_same_key(entries_[position].key, key, changes_))
      return slot;
  }
}

size_t Dict::look_up(const Value& key, uint64_t key_hash) const {
  const size_t slot = find_slot(key, key_hash);
  if (slots_[slot] == kEmpty && (opaque_count_ > 0 || is_opaque(key))) refuse_opaque_lookup(key);
  return slot;
}

void Dict::rebuild() {
  check_item_count(size_ + 1);
  std::vector<int32_t> slots(std::bit_ceil(static_cast<size_t>(size_) * 3 + 8), kEmpty);
  slots_.swap(slots);
  ++changes_;
  std::erase_if(entries_, [](const Entry& entry) { return !entry.key.present(); });
  used_slots_ = entries_.size();
  const size_t mask = slots_.size() - 1;
  for (int32_t position = 0; position < size_; ++position) {
    size_t slot = first_slot(entries_[position].hash, mask);
    while (slots_[slot] != kEmpty) slot = (slot + 1) & mask;
    slots_[slot] = position;
  }
}

Value Dict::find(const Value& key) const {
  const uint64_t key_hash = key.is(Kind::kStr) ? key.as<Str>().hash() : hash(key);
  if (size_ == 0) return {};
  // The name of an attribute is always the same str, and is mostly in the first slot tried.
  const int32_t first = slots_[first_slot(key_hash, slots_.size() - 1)];
  if (key.is(Kind::kStr) && first >= 0 && entries_[first].key.is(Kind::kStr) &&
      entries_[first].key.counted() == key.counted())
    return entries_[first].item;
  const int32_t position = slots_[look_up(key, key_hash)];
  return position == kEmpty ? Value() : entries_[position].item;
}

void Dict::set(const Value& key, Value item) {
  const uint64_t key_hash = hash(key);
  if (slots_.empty()) rebuild();
  size_t slot = find_slot(key, key_hash);
  if (slots_[slot] != kEmpty) {
    entries_[slots_[slot]].item = std::move(item);
    return;
  }
  // Only a new key moves the entries, so a loop over the dict may assign to the keys it has.
  if (used_slots_ * 2 >= slots_.size()) {
    rebuild();
    slot = find_slot(key, key_hash);
  }
  entries_.push_back({key_hash, key, std::move(item)});
  slots_[slot] = static_cast<int32_t>(entries_.size() - 1);
  ++used_slots_;
  ++size_;
  ++changes_;
  opaque_count_ += is_opaque(key) ? 1 : 0;
}

Value Dict::remove(const Value& key) {
  const uint64_t key_hash = hash(key);
  if (size_ == 0) return {};
  int32_t& position = slots_[look_up(key, key_hash)];
  if (position == kEmpty) return {};
  Entry removed = std::move(entries_[std::exchange(position, kRemoved)]);
  --size_;
  ++changes_;
  opaque_count_ -= is_opaque(removed.key) ? 1 : 0;
  while (!entries_.empty() && !entries_.back().key.present()) entries_.pop_back();
  return std::move(removed.item);
}

void Dict::clear() {
  slots_.clear();
  ++changes_;
  used_slots_ = 0;
  size_ = opaque_count_ = 0;
  entries_.clear();
}

std::vector<std::pair<Value, Value>> Dict::items() const {
  std::vector<std::pair<Value, Value>> pairs;
  pairs.reserve(size_);
  for (const Entry& entry : entries_) {
    if (entry.key.present()) pairs.emplace_back(entry.key, entry.item);
  }
  return pairs;
}

void Dict::traverse(const ReferenceVisitor& visit) const {
  for (const Entry& entry : entries_) {
    visit({Reference::Via::kUnnamed, entry.key});
    visit({Reference::Via::kItem, entry.item, entry.key});
  }
  traverse_attributes(attributes, visit);
}

void Dict::drop_references() {
  clear();
  attributes = {};
}

}  // namespace tsh::interp

#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "interp/explore/names.h"

namespace tsh::interp {

// The tensors that the global variables hold, by provenance step and by the bytes that they span.
//
// An update looks only at the variables that can have changed: those that the script has used,
// those with a tensor that the runtime reported to context.on_change, and those with a container
// that something else refers to. The index holds steps and no tensors, so it changes no lifetime.
class NameIndex {
 public:
  // Orders the names as NameSearch finds them.
  struct Place {
    uint32_t variable;
    uint32_t position;

    auto operator<=>(const Place&) const = default;
  };

  struct Entry {
    std::string name;
    Ref<Step> step;  // The tensor's latest.
    // These may have been freed since the last update, so they are only ever compared.
    const RefCounted* tensor;
    const RefCounted* storage;
    const RefCounted* autograd_state;
    uint64_t bound_in;  // The update that first found this tensor under this name.
  };

  // What an update found in the variables that it looked at.
  struct Changes {
    std::vector<Named> kept;   // The names that hold the same tensor as before.
    std::vector<Named> bound;  // The others.
    std::set<Place> lost;      // Where the names were that no longer hold their tensor.
  };

  explicit NameIndex(Interpreter& interpreter);
  ~NameIndex();
  NameIndex(const NameIndex&) = delete;
  NameIndex& operator=(const NameIndex&) = delete;

  Changes update();

  // The rest answers as of the last update.
  const Entry& at(Place place) const { return variables_[place.variable][place.position]; }
  bool has_names_on(uint64_t storage_id) const;
  // Prefers names from before the last update, so that `y = x` is reported as "y is x itself".
  StepOwners owners() const;
  // Visits, perhaps twice, each name for the tensor of `step` or whose span of bytes meets its own.
  void visit_neighbours(const Step& step, const std::function<void(Place)>& visit) const;

 private:
  // A storage's id, the bit width of the span's length, and its first byte. Spans of one width
  // that reach a given byte begin within a known distance of it, so they are one range of keys.
  using Span = std::tuple<uint64_t, int, int64_t, Place>;

  void replace(uint32_t variable, std::vector<Named> tensors, Changes& changes);
  void set_listed(Place place, bool listed);

  Interpreter& interpreter_;
  uint64_t updates_ = 0;
  std::vector<std::vector<Entry>> variables_;  // By the slot of the global.
  std::set<uint32_t> stale_;                   // The variables for the next update to look at.
  // From a tensor's own steps, its storage and its autograd state to its names.
  std::set<std::pair<const RefCounted*, Place>> by_part_;
  std::set<Span> by_span_;
  std::set<const RefCounted*> changed_;  // The keys of `by_part_` that the runtime has reported.
};

}  // namespace tsh::interp

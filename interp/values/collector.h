#pragma once

// Frees the cycles that counting references cannot.

#include <utility>

#include "interp/values/value.h"
#include "runtime/core/storage.h"

namespace tsh::interp {

// Set when there is work that must wait until any code may run, such as a collection. The evaluator
// tests it between statements and before calls.
inline bool is_safe_point_wanted = false;

class Collectable;

struct Collector {
  bool is_due() const;

  bool is_enabled = true;
  Collectable* newest = nullptr;
  int64_t count = 0;
  // Past either, it is time to collect. A few small objects can hold much memory.
  int64_t most_objects = 2000;
  int64_t most_bytes = int64_t{32} << 20;
};

inline Collector collector;

inline bool Collector::is_due() const {
  return (count > most_objects || Storage::allocated_bytes() > most_bytes) && is_enabled;
}

// An object that can be changed to refer to another: a list, a dict, a cell or an exception. Cycles
// run through these, so the collector starts from them, and breaks a cycle by emptying them.
class Collectable : public Object {
 public:
  Collectable() : older_(std::exchange(collector.newest, this)) {
    if (older_ != nullptr) older_->link_ = &older_;
    ++collector.count;
    is_safe_point_wanted |= collector.is_due();
  }
  ~Collectable() override {
    if (older_ != nullptr) older_->link_ = link_;
    *link_ = older_;
    --collector.count;
  }

  virtual void drop_references() = 0;
  Collectable* older() const { return older_; }

 private:
  Collectable* older_;
  Collectable** link_ = &collector.newest;  // The pointer to this one in the list.
};

// Frees what only cycles keep alive, and returns how many objects that was.
int64_t collect_cycles();

}  // namespace tsh::interp

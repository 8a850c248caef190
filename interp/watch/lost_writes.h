#pragma once

// Finds writes into a copy that nothing reads. The evaluator knows when a value is a temporary.
// Here that is told from the source text and from when the storage is freed, and the text also has
// to rule out the reads that no dispatch mode sees, such as print.

#include <cstdint>
#include <map>

#include "interp/watch/findings.h"
#include "interp/watch/shadows.h"

namespace tsh::interp::watch {

class LostWrites {
 public:
  explicit LostWrites(Findings& findings) : findings_(findings) {}

  void note_call(const Where& where);
  void note_read(uint64_t storage) { suspects_.erase(storage); }
  void note_write(uint64_t storage, const ShadowStorage& shadow, const Tensor& destination,
                  const Where& where);
  void note_free(uint64_t storage);
  void finish();

 private:
  enum class Holder : uint8_t {
    kTemporary,  // x[mask].zero_(), which must be freed before the next call.
    kParameter,  // clear(x[mask])
    kLoop,       // for row in x[mask]: row.zero_()
  };

  struct Suspect {
    Holder holder;
    Ref<Step> copy;
    Where where;  // Of the warning.
  };

  void report(const Suspect& suspect);

  Findings& findings_;
  std::map<uint64_t, Suspect> suspects_;  // By storage.
};

}  // namespace tsh::interp::watch

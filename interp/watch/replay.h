#pragma once

// Follows the program's operations on meta tensors. PyTorch has worked out every layout, so nothing
// is computed again. Each operation passes the same checks as tensorsh's own would, and leaves the
// same records in the provenance, the write log and the ledger of copies.

#include <cstdint>
#include <set>
#include <unordered_map>
#include <vector>

#include "interp/watch/hidden_copies.h"
#include "interp/watch/lost_writes.h"
#include "interp/watch/operators.h"
#include "interp/watch/passes.h"
#include "interp/watch/shadows.h"
#include "interp/watch/shared_memory.h"
#include "interp/watch/uses.h"

namespace tsh::interp::watch {

class Replay {
 public:
  explicit Replay(Findings& findings) : findings_(findings), lost_writes_(findings) {}

  void add_operator(const Record& record);
  void run(const Call& call);
  void free(uint64_t storage);
  void rebind(const Record& record);
  void resize(const Record& record);
  void start_backward(const Record& record);
  // Brings the reports up to date.
  void end_call();
  void finish();

  // Makes `call` the current operation, and gives the shadows of its arguments.
  std::vector<Tensor> begin(const Call& call);
  const Operator& operator_of(const Call& call) const {
    return operators_.at(call.operator_number);
  }
  const Where& current_where() const { return *where_; }  // After begin.
  // The result of the latest operation that had one. Its storage may have been freed since.
  const std::optional<Tensor>& latest_result() const { return latest_result_; }

  Places places;
  Shadows shadows;
  SharedMemory shared_memory{shadows};
  Uses uses;
  Passes passes;

 private:
  bool continues_call(const Call& call, const Where& where);
  bool is_derivative(const Call& call) const;
  void note_reads(const Call& call);
  void note_writes(const Call& call, std::span<Tensor> arguments);
  Tensor make_result(const Call& call, const TensorFacts& result,
                     std::span<const Tensor> arguments);
  void note_uses(const Call& call, std::span<const Tensor> arguments,
                 std::span<const Tensor> results);
  void note_uses_by_function(const Call& call, std::span<const Tensor> arguments,
                             std::span<const Tensor> results, NodeRange nodes);

  Findings& findings_;
  std::unordered_map<int, Operator> operators_;
  PendingCopies copies_;
  LostWrites lost_writes_;
  std::optional<Tensor> latest_result_;

  const Where* where_ = nullptr;           // Of the latest operation.
  bool has_multiplied_ = false;            // In the current call.
  NodeRange nodes_{};                      // Made since the program came to `where_`.
  const Where* backward_ = &places.at(0);  // Of the latest backward pass.
  std::set<std::pair<uint32_t, uint32_t>> backward_sites_;  // Of all of them.
};

}  // namespace tsh::interp::watch

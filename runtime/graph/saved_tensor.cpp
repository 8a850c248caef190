#include "runtime/graph/saved_tensor.h"

#include <algorithm>
#include <vector>

#include "runtime/base/error.h"
#include "runtime/core/advice.h"
#include "runtime/core/context.h"
#include "runtime/core/overwrites.h"
#include "runtime/core/transfer.h"
#include "runtime/graph/node.h"

namespace tsh::autograd {
namespace {

// What the log knows of the writes to a storage after its first `seen`.
struct LaterWrites {
  int64_t count = 0;
  Answer overwritten = Answer::kNo;
  std::optional<Writer> culprit;  // The first that overwrote an element, or else one that may have.
};

LaterWrites writes_since(const Storage& storage, int64_t seen, const Footprint& saved) {
  const WriteLog* log = storage.write_log_if_any();
  if (log == nullptr || log->total() <= seen) return {};
  LaterWrites later = {log->total() - seen};
  int64_t recorded = 0;
  int64_t first_overwrite = INT64_MAX;
  for (const WriteLog::Entry& entry : log->entries()) {
    for (const WriteRecord& record : entry.records) {
      if (record.number <= seen) continue;
      ++recorded;
      const Answer answer = overwrites(record, saved);
      if (answer == Answer::kYes ? record.number > first_overwrite
                                 : answer == Answer::kNo || later.culprit)
        continue;
      if (answer == Answer::kYes) first_overwrite = record.number;
      later.overwritten = answer;
      later.culprit = {entry.site, entry.operation.name, record.destination, record.callers};
    }
  }
  if (later.overwritten == Answer::kNo && recorded < later.count)
    later.overwritten = Answer::kUndecided;
  return later;
}

// Counts them, and says where the first few were saved.
std::string others_text(std::span<const SavedTensor* const> others) {
  if (others.empty()) return "";
  constexpr size_t kMostListed = 3;
  std::string text = others.size() == 1
                         ? "1 more saved tensor has changed too\n"
                         : fmt::format("{} more saved tensors have changed too\n", others.size());
  std::vector<std::string> lines;
  for (const SavedTensor* other : others) {
    std::string line =
        fmt::format("  saved by {}{}\n", other->saver().operation, place_of(other->saver().site));
    if (std::ranges::find(lines, line) != lines.end()) continue;
    text += lines.emplace_back(std::move(line));
    if (lines.size() == kMostListed) break;
  }
  return text;
}

}  // namespace

std::string place_of(Site site, const Callers& callers) {
  if (context.quote_site == nullptr) return "";
  const Quote quote = context.quote_site(site);
  std::string text = fmt::format(" on line {}: {}", quote.line, quote.text);
  for (const Site caller : {callers.innermost, callers.outermost}) {
    if (caller == Site() || caller.contains(site)) continue;
    const Quote call = context.quote_site(site = caller);
    text += fmt::format("\n  called from line {}: {}", call.line, call.text);
  }
  return text;
}

std::string writer_text(const Writer& writer) {
  const std::string route = context.describe_route && writer.through
                                ? " through " + context.describe_route(*writer.through, writer.site)
                                : "";
  return fmt::format("{}{}{}", writer.operation, route, place_of(writer.site, writer.callers));
}

void note_rebinding(const Tensor& tensor) {
  const State* state = state_if_any(tensor);
  if (state == nullptr || !state->changes) return;
  ++state->changes->rebindings;
  state->changes->data = shallow_copy(tensor, Counter::kShared);
  state->changes->rebound_at = context.site;
}

SavedTensor::SavedTensor(const Tensor& tensor, const Node& saver, Role role, Use use,
                         int check_position)
    : saver_(saver),
      storage_(tensor.impl().storage),
      layout_(tensor.layout()),
      counter_(tensor.impl().counter),
      version_(tensor.version()),
      writes_(storage_->write_log_if_any() != nullptr ? storage_->write_log().total() : 0),
      check_position_(check_position),
      dtype_(tensor.dtype()),
      role_(role),
      use_(use) {
  if (use == Use::kRead && tensor.device() != Device::kMeta) watch(*storage_);
  if (role == Role::kResult || role == Role::kResultInPlace) return;
  as_passed_ = Ref(&step_as_passed(tensor));
  Ref<InputChanges>& shared = state_of(tensor).changes;
  if (!shared) shared = make_ref<InputChanges>();
  changes_ = shared;
  rebindings_ = shared->rebindings;
  // A tensor that had no grad_fn when it was saved needs none later.
  if (!passes_for_leaf(tensor)) detachments_ = shared->detachments;
}

void SavedTensor::before_write(const VersionCounter* counter) {
  if (counter == counter_.get() || is_stale()) return;
  if (const Tensor tensor = as_saved(); tensor.fits_storage()) checksum_ = checksum(tensor);
}

bool SavedTensor::may_be_overwritten() const {
  return writes_since(*storage_, writes_, footprint_of(layout_, dtype_)).overwritten != Answer::kNo;
}

std::string SavedTensor::saved_by() const {
  return fmt::format("{} saved its {}, of sizes {},{}", saver_.operation,
                     as_passed_ ? "input" : "result", tuple_text(layout_.sizes()),
                     place_of(saver_.site, saver_.callers));
}

// Moving the write to after backward is no way out: if it is an optimizer's step, it would then
// apply this graph's gradient too.
std::string SavedTensor::advice(Answer overwritten) const {
  const std::string_view saver = saver_.operation;
  if (role_ == Role::kParameter && overwritten != Answer::kNo)
    return "run the forward pass again after that update, and call backward on the new result";
  if (role_ == Role::kResult)
    return fmt::format("put .clone() right after that {}, so that the write goes to a copy", saver);
  if (role_ == Role::kResultInPlace) {
    return fmt::format(
        "let {0} work on a clone and copy that back, as in t.copy_(t.clone().{0}(…))", saver);
  }
  const std::string clone = clones_text(std::array<const Step*, 1>{as_passed_.get()}, saver_.site);
  return fmt::format("give {} a clone of {}{}", saver, clone.empty() ? "each input" : "that input",
                     clone);
}

void SavedTensor::refuse(std::span<const SavedTensor* const> others) const {
  if (was_detached()) {
    throw RuntimeError(
        "a tensor that backward needs was detached in place\n{}\ndetached{}\n{}"
        "help: write t = t.detach() instead, which leaves the saved tensor its history",
        saved_by(), place_of(changes_->detached_at), others_text(others));
  }
  const LaterWrites later = writes_since(*storage_, writes_, footprint_of(layout_, dtype_));
  throw RuntimeError(
      "a tensor that backward needs was modified by an inplace operation: it is at version {}, "
      "but was saved at {}\n{}\nchanged by {}\n{}{}help: {}",
      counter_->version, version_, saved_by(),
      writer_text(later.culprit.value_or(counter_->last_writer)),
      later.overwritten != Answer::kNo ? ""
                                       : "that touched none of the saved elements: only the shared "
                                         "version counter is to blame\n",
      others_text(others), advice(later.overwritten));
}

// The values decide where there are any. On meta, only the log of writes can.
Answer SavedTensor::has_other_values() const {
  if (!checksum_) {
    const Answer overwritten =
        writes_since(*storage_, writes_, footprint_of(layout_, dtype_)).overwritten;
    if (!was_rebound() || overwritten != Answer::kNo || storage_->device() == Device::kMeta)
      return overwritten;
  }
  // Backward is about to refuse a tensor that no longer fits its storage.
  const Tensor now = get();
  if (!now.fits_storage()) return Answer::kNo;
  return checksum(now) == (checksum_ ? *checksum_ : checksum(as_saved())) ? Answer::kNo
                                                                          : Answer::kYes;
}

// What happened, and what to do about it.
std::pair<std::string, std::string> SavedTensor::hidden_change() const {
  const std::string advice_text = advice(Answer::kYes);
  if (was_rebound()) return {"given other data" + place_of(changes_->rebound_at), advice_text};
  const LaterWrites later = writes_since(*storage_, writes_, footprint_of(layout_, dtype_));
  if (later.culprit) return {"written by " + writer_text(*later.culprit), advice_text};
  if (const auto& move = storage_->write_log().last_move;
      move && later.overwritten == Answer::kNo) {
    return {"its storage was shrunk, and grown again" + place_of(move->site),
            "copy the old values back in before backward, through .data"};
  }
  return {"its storage has since had more writes than are recorded", advice_text};
}

void SavedTensor::warn_of_hidden_write() const {
  if (use_ == Use::kOnlyChecked) return;
  const Answer changed = has_other_values();
  if (changed == Answer::kNo) return;
  warn({"hidden-write", [&] {
          const auto [cause, advice_text] = hidden_change();
          return fmt::format(
              "backward uses a saved tensor that {} overwritten where its version counter could "
              "not see\n{}\n{}\n"
              "PyTorch says nothing, and computes the gradient from the new values\nhelp: {}",
              changed == Answer::kYes ? "was" : "may have been", saved_by(), cause, advice_text);
        }});
}

Tensor SavedTensor::as_saved() const {
  Tensor tensor(make_ref<TensorImpl>(storage_, Layout(layout_), dtype_, counter_));
  record_step(tensor, StepKind::kAlias, nullptr);
  return tensor;
}

Tensor SavedTensor::get() const { return was_rebound() ? *changes_->data : as_saved(); }

}  // namespace tsh::autograd

#include "runtime/autograd/saved.h"

#include "runtime/alias/touch.h"
#include "runtime/autograd/graph.h"
#include "runtime/core/error.h"
#include "runtime/core/warning.h"
#include "runtime/print/explain.h"

namespace tsh::autograd {
namespace {

// What the log knows of the writes to a storage after its first `seen`.
struct LaterWrites {
  int64_t count = 0;
  Answer touched = Answer::kNo;
  std::optional<Writer> culprit;  // The first that touched, or else one that may have.
};

LaterWrites writes_since(const Storage& storage, int64_t seen, const Footprint& saved) {
  const WriteLog* log = storage.write_log_if_any();
  if (log == nullptr || log->total() <= seen) return {};
  LaterWrites later = {log->total() - seen};
  int64_t recorded = 0;
  int64_t first_touch = INT64_MAX;
  for (const WriteLog::Entry& entry : log->entries()) {
    for (const WriteRecord& record : entry.records) {
      if (record.number <= seen) continue;
      ++recorded;
      const Answer answer = touches(record, saved);
      if (answer == Answer::kYes ? record.number > first_touch
                                 : answer == Answer::kNo || later.culprit)
        continue;
      if (answer == Answer::kYes) first_touch = record.number;
      later.touched = answer;
      later.culprit = {entry.site, entry.operation.name, record.destination};
    }
  }
  if (later.touched == Answer::kNo && recorded < later.count) later.touched = Answer::kUndecided;
  return later;
}

std::string place_of(Site site) {
  if (quote_site == nullptr) return "";
  const Quote quote = quote_site(site);
  return fmt::format(" on line {}: {}", quote.line, quote.text);
}

std::string written_by(const Writer& writer) {
  const std::string route =
      describe_route ? " through " + describe_route(*writer.through, writer.site) : "";
  return fmt::format("changed by {}{}{}", writer.operation, route, place_of(writer.site));
}

}  // namespace

SavedTensor::SavedTensor(const Tensor& tensor, std::string_view role)
    : storage_(tensor.impl().storage),
      layout_(tensor.layout()),
      dtype_(tensor.dtype()),
      counter_(tensor.impl().counter),
      version_(tensor.version()),
      writes_(storage_->write_log_if_any() != nullptr ? storage_->write_log().total() : 0),
      role_(role) {
  if (const State* state = state_if_any(tensor); state != nullptr && state->requires_grad)
    leaf_ = tensor;
}

void SavedTensor::check(Site site, std::string_view operation) const {
  const LaterWrites later = writes_since(*storage_, writes_, footprint_of(layout_, dtype_));
  const auto saved_by = [&] {
    return fmt::format("{} saved its {}, of sizes {},{}", operation, role_,
                       tuple_text(layout_.sizes()), place_of(site));
  };
  if (counter_->version != version_) {
    throw RuntimeError(
        "a tensor that backward needs was modified by an inplace operation: it is at version {}, "
        "but was saved at {}\n{}\n{}\n{}",
        counter_->version, version_, saved_by(),
        written_by(later.culprit.value_or(counter_->last_writer)),
        later.touched != Answer::kNo
            ? "write to a .clone() instead, or use the operation without the underscore, as in x = "
              "x + y"
            : "that touched none of the saved elements: only the version counter, which all the "
              "views share, is to blame\n"
              "give the saving operation a .clone(), which has a counter of its own");
  }
  const bool rebound = leaf_ && (&leaf_->storage() != storage_.get() || leaf_->layout() != layout_);
  if (!rebound && later.touched == Answer::kNo) return;
  warn({"hidden-write", [&] {
          const Step::Facts& latest = rebound ? leaf_->history().facts : Step::Facts{};
          const std::string writer =
              rebound         ? "given other data" + place_of(latest.site)
              : later.culprit ? written_by(*later.culprit)
                              : "its storage has since had more writes than are recorded";
          return fmt::format(
              "backward uses a saved tensor that {} changed where its version counter could not "
              "see\n{}\n{}\n"
              "PyTorch says nothing, and gives a gradient from the new values, as tensorsh does "
              "here\n"
              "make the write after backward, or write through .detach() to have it checked",
              rebound || later.touched == Answer::kYes ? "was" : "may have been", saved_by(),
              writer);
        }});
}

bool SavedTensor::was_touched() const {
  return writes_since(*storage_, writes_, footprint_of(layout_, dtype_)).touched == Answer::kYes;
}

Tensor SavedTensor::get() const {
  if (leaf_) return shallow_copy(*leaf_, Counter::kShared);
  Tensor tensor(make_ref<TensorImpl>(storage_, Layout(layout_), dtype_, counter_));
  record_step(tensor, StepKind::kAlias, nullptr);
  return tensor;
}

}  // namespace tsh::autograd

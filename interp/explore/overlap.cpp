#include <fmt/ranges.h>

#include "interp/explore/reports.h"
#include "interp/values/protocol.h"
#include "runtime/base/error.h"
#include "runtime/core/bytes_used.h"
#include "runtime/gate/hazards.h"

namespace tsh::interp {
namespace {

std::string collision_text(const Named& a, const Named& b, const Overlap& overlap) {
  const std::string first = shown_name(a.name) + index_text(shown_index(a.tensor, overlap.first));
  const std::string second = shown_name(b.name) + index_text(shown_index(b.tensor, overlap.second));
  const int64_t element = a.tensor.layout().offset_of(overlap.first);
  if (a.tensor.element_size() == b.tensor.element_size())
    return fmt::format("{} and {} are both element {}", first, second, element);
  const int64_t byte =
      std::max(element * a.tensor.element_size(),
               b.tensor.layout().offset_of(overlap.second) * b.tensor.element_size());
  return fmt::format("{} and {} both hold byte {}", first, second, byte);
}

// Empty unless the bytes of one are all among those of the other.
std::string containment_text(const Named& a, const Named& b) {
  if (!a.tensor.fits_storage() || !b.tensor.fits_storage()) return "";
  const BytesUsed together = count_bytes_used(std::array{a.tensor, b.tensor});
  const auto covers = [&](const Named& one) {
    return count_bytes_used({&one.tensor, 1}).least == together.most;
  };
  if (covers(a) && covers(b)) return "  they cover the same bytes, under different indices";
  if (!covers(a) && !covers(b)) return "";
  return fmt::format("  {} lies wholly within {}", shown_name(covers(a) ? b.name : a.name),
                     shown_name(covers(a) ? a.name : b.name));
}

// PyTorch looks first for a destination that is expanded (assert_no_internal_overlap), and only
// then compares it with the source (assert_no_partial_overlap).
std::string pytorch_text(const Named& a, const Named& b, bool order_matters) {
  const std::string_view risk = order_matters ? ", which can corrupt it in silence" : "";
  const bool a_is_expanded = is_expanded(a.tensor.layout());
  const bool b_is_expanded = is_expanded(b.tensor.layout());
  if (a_is_expanded && b_is_expanded) return "refuses most writes to either, as each is expanded";
  if (a_is_expanded || b_is_expanded) {
    return fmt::format(
        "refuses most writes to {}, which is expanded, but lets a write to {} pass{}",
        shown_name(a_is_expanded ? a.name : b.name), shown_name(a_is_expanded ? b.name : a.name),
        risk);
  }
  switch (pytorch_verdict(a.tensor, b.tensor)) {
    case PyTorchVerdict::kNone:
      return "finds no overlap, and allows a write from one to the other";
    case PyTorchVerdict::kFull:
      return fmt::format(
          "finds a full overlap, and allows a pointwise write from one to the other{}", risk);
    case PyTorchVerdict::kPartial:
      return "finds a partial overlap, and refuses most writes from one to the other";
    case PyTorchVerdict::kGivesUp:
      break;
  }
  return fmt::format("gives up, as {} is not dense, and lets a write from one to the other pass{}",
                     shown_name(is_non_overlapping_and_dense(a.tensor.layout()) ? b.name : a.name),
                     risk);
}

}  // namespace

bool address_alike(const Tensor& first, const Tensor& second) {
  const Layout a = shown_layout(first);
  const Layout b = shown_layout(second);
  if (!same(a.sizes(), b.sizes()) || a.offset != b.offset ||
      first.element_size() != second.element_size())
    return false;
  for (int d = 0; d < a.rank(); ++d) {
    // The stride of a dimension of size 1 is never used.
    if (a.size(d) > 1 && a.stride(d) != b.stride(d)) return false;
  }
  return true;
}

bool is_overlapping(const Overlap& overlap) {
  if (overlap.answer != Answer::kUndecided) return overlap.answer == Answer::kYes;
  throw RuntimeError(
      "the overlap is undecided: the search ran past its budget of {} steps\nthese strides amount "
      "to a subset-sum problem\nhelp: ask about slices with fewer dimensions",
      kOverlapBudget);
}

std::string report_overlap(const Named& a, const Named& b, const Scope& scope) {
  const std::string both = fmt::format("{} and {}", shown_name(a.name), shown_name(b.name));
  const std::string storage = storage_label(a.tensor.storage().id());
  Report report(scope.terminal);
  if (!a.tensor.shares_storage(b.tensor)) {
    report.heading(fmt::format("{} have separate storages, {} and {}", both, storage,
                               storage_label(b.tensor.storage().id())));
    report.line("  no write to one can change the other");
    return report.text();
  }
  const Overlap overlap = find_overlap(a.tensor.footprint(), b.tensor.footprint());
  const bool overlapping = is_overlapping(overlap);
  const bool identical = overlapping && address_alike(a.tensor, b.tensor);
  report.heading(
      identical     ? fmt::format("{} are identical: each index is the same element of storage {}",
                                  both, storage)
      : overlapping ? fmt::format("{} have a partial overlap in storage {}", both, storage)
                    : fmt::format("{} are disjoint: they share storage {}, but no byte of it", both,
                                  storage));
  for (const Named* named : {&a, &b})
    report.row(
        {shown_name(named->name), fmt::to_string(fmt::join(layout_fields(named->tensor), "  "))});
  if (overlapping) {
    if (const std::string text = containment_text(a, b); !identical && !text.empty())
      report.line(text);
    // Two different indices show the danger best.
    const bool comparable = !identical && same(a.tensor.sizes(), b.tensor.sizes());
    const Overlap across =
        comparable && !is_array(a.tensor) && !is_array(b.tensor)
            ? find_overlap_across_indices(a.tensor.footprint(), b.tensor.footprint())
            : overlap;
    report.line("  " + collision_text(a, b, across.answer == Answer::kYes ? across : overlap));
  }
  const bool order_matters =
      identical ? find_self_overlap(a.tensor.footprint()).answer != Answer::kNo : overlapping;
  if (is_array(a.tensor) || is_array(b.tensor)) {
    if (overlapping)
      report.line("  NumPy reads its inputs before it writes, so no order of a loop can spoil one");
    return report.text();
  }
  // PyTorch checks nothing on meta, where a script explores what it would do with data.
  report.line(fmt::format("  {}{} {}",
                          a.tensor.device() == Device::kMeta ? "on a device with data, " : "",
                          kVerdictLabel, pytorch_text(a, b, order_matters)));
  return report.text();
}

}  // namespace tsh::interp

#include <fmt/ranges.h>

#include "interp/explore/reports.h"
#include "runtime/core/bytes_used.h"
#include "runtime/core/sparse_parts.h"
#include "runtime/graph/node.h"
#include "runtime/print/explain.h"

namespace tsh::interp {
namespace {

std::string yes_or_no(bool holds) { return holds ? "yes" : "no"; }

template <typename Test>
std::vector<std::string> names_where(std::span<const Named> all, Test test) {
  std::vector<std::string> names;
  for (const Named& named : all) {
    if (test(named.tensor)) names.push_back(shown_name(named.name));
  }
  return names;
}

std::string bytes_used_text(const Tensor& tensor) {
  if (!tensor.fits_storage()) return "nothing: it " + out_of_bounds_note(tensor);
  const BytesUsed used = count_bytes_used({&tensor, 1});
  std::string text = share_text(used, tensor.storage().nbytes()) + " held";
  if (tensor.numel() > 0) {
    const int64_t last = tensor.layout().end_offset() - 1;
    text += last == tensor.offset() ? fmt::format(", element {}", last)
                                    : fmt::format(", from element {} to {}", tensor.offset(), last);
  }
  return text;
}

std::string strides_text(const Tensor& tensor) {
  Layout layout = shown_layout(tensor);
  std::string text = fmt::format("{} in elements of {}", tuple_text(layout.strides()),
                                 bytes_text(tensor.element_size()));
  if (!is_array(tensor)) return text;
  for (int64_t& stride : layout.strides()) stride = checked_mul(stride, tensor.element_size());
  return fmt::format("{}, which NumPy gives in bytes: {}", text, tuple_text(layout.strides()));
}

std::string density_text(const Tensor& tensor) {
  if (is_non_overlapping_and_dense(tensor.layout())) return "yes: no gaps and no repeats";
  const Answer repeats = find_self_overlap(tensor.footprint()).answer;
  return fmt::format("no: it has {}", repeats == Answer::kYes  ? "repeats"
                                      : repeats == Answer::kNo ? "gaps"
                                                               : "gaps or repeats");
}

std::string self_overlap_text(const Tensor& tensor) {
  const Overlap overlap = find_self_overlap(tensor.footprint());
  if (overlap.answer == Answer::kUndecided) return "undecided: the search ran past its budget";
  if (overlap.answer == Answer::kNo) return "no";
  return fmt::format(
      "yes: {} and {} are both element {}", index_text(shown_index(tensor, overlap.first)),
      index_text(shown_index(tensor, overlap.second)), tensor.layout().offset_of(overlap.first));
}

std::string base_text(const Tensor& tensor, std::span<const Named> others) {
  const std::optional<Tensor> base = tensor.base();
  if (!base) return "none";
  if (base->is_sparse()) return "the sparse tensor whose values these are";
  const auto names = names_where(others, [&](const Tensor& other) { return other.is(*base); });
  const Site made = base->provenance().facts.site;
  std::string text = names.empty() ? fmt::format("has no name; from {}: {}", shown_line(made),
                                                 shown_code(made, 40))
                                   : names[0];
  if (const Named* source = nearest_source(others, tensor);
      source != nullptr && !source->tensor.is(*base)) {
    text += fmt::format("\ntaken from {}, which is a view itself", shown_name(source->name));
  }
  return text;
}

std::string version_text(const Tensor& tensor, std::span<const Named> others) {
  const auto same_counter = [&](const Tensor& other) {
    return other.impl().counter == tensor.impl().counter;
  };
  const auto together = names_where(others, same_counter);
  const auto apart = names_where(others, [&](const Tensor& other) {
    return other.shares_storage(tensor) && !same_counter(other);
  });
  std::string text = fmt::to_string(tensor.version());
  if (!together.empty()) text += ", one counter with " + listed(together);
  if (!apart.empty()) text += fmt::format("\nwrites through {} do not count here", listed(apart));
  return text;
}

std::string autograd_text(const Tensor& tensor) {
  if (!autograd::requires_grad(tensor)) return "does not require grad";
  const autograd::State* state = autograd::state_if_any(tensor);
  std::string text = state != nullptr && state->requires_grad ? "a leaf that requires grad"
                                                              : autograd::state_text(tensor);
  if (state != nullptr && state->grad) text += "; has a .grad";
  if (tensor.base() && tensor.impl().view_kind == ViewKind::kUnderNoGrad)
    text += "\nviewed under no_grad, so it passes no gradient to its base";
  if (tensor.base() && tensor.impl().view_kind == ViewKind::kOneOfMany)
    text += "\none of several views made together, so it cannot be written in place";
  return text;
}

// The stored indices or values share the version counter of the tensor that they were built from.
// No script can read that counter through the sparse tensor, so it is shown as the inner version.
std::string part_text(const Tensor& stored, const Named& seen, const Scope& scope) {
  const NameSearch search = {[&](const Tensor& other) { return other.shares_storage(stored); }};
  const std::vector<Named> others = OtherNames(seen, search.in_scope(scope.interpreter)).others;
  const std::vector<std::string> sharers = shown_names(others);
  const auto counting = names_where(
      others, [&](const Tensor& other) { return other.impl().counter == stored.impl().counter; });
  std::string text = fmt::format(
      "{}\n{}{}\nuses {}", fmt::join(layout_fields(stored), "  "), storage_text(stored.storage()),
      sharers.empty() ? "" : ", shared with " + listed(sharers), bytes_used_text(stored));
  if (!counting.empty())
    text +=
        fmt::format("\ninner version {}, one counter with {}", stored.version(), listed(counting));
  return text;
}

std::string sparse_info(const Named& subject, const Scope& scope) {
  const Tensor& tensor = subject.tensor;
  const sparse::Parts& parts = sparse::parts_of(tensor);
  const std::vector<Named> seen = strided_parts(subject);
  Report report(scope.terminal);
  report.heading(fmt::format("{}: sparse {} on {}, {}", shown_name(subject.name),
                             name_of(tensor.dtype()), name_of(tensor.device()),
                             counted(tensor.numel(), "element")));
  const NameSearch search = {
      [&](const Tensor& other) { return is_same_tensor(other, seen[1].tensor); }};
  std::vector<Named> same = OtherNames(seen[1], search.in_scope(scope.interpreter)).same;
  for (Named& named : same) named.name.erase(named.name.rfind('.'));  // Drops "._values()".
  if (!same.empty()) report.row({"same tensor as", listed(shown_names(same))});
  report.row({"sizes", tuple_text(tensor.sizes())});
  report.row({"entries", fmt::to_string(fmt::join(sparse_fields(tensor), ", "))});
  report.row({"indices", part_text(parts.indices, seen[0], scope)});
  report.row({"values", part_text(parts.values, seen[1], scope)});
  report.row({"version", fmt::format("{}, which _indices() and _values() carry too\nwrites through "
                                     "what it was built from do not count here",
                                     tensor.version())});
  report.row({"autograd", autograd_text(tensor)});
  return report.text();
}

}  // namespace

std::string report_info(const Named& subject, const Scope& scope) {
  const Tensor& tensor = subject.tensor;
  if (tensor.is_sparse()) return sparse_info(subject, scope);
  const auto is_related = [&](const Tensor& other) {
    return other.shares_storage(tensor) || other.impl().counter == tensor.impl().counter;
  };
  const OtherNames other_names(subject, NameSearch{is_related}.in_scope(scope.interpreter));
  const std::vector<Named>& others = other_names.others;
  const auto sharers =
      names_where(others, [&](const Tensor& other) { return other.shares_storage(tensor); });
  const Layout layout = shown_layout(tensor);
  const Storage& storage = tensor.storage();
  const Site made = tensor.provenance().facts.site;

  Report report(scope.terminal);
  report.heading(fmt::format("{}: {}{} on {}, {}", shown_name(subject.name),
                             name_of(tensor.dtype()), is_array(tensor) ? " array" : "",
                             name_of(tensor.device()), counted(tensor.numel(), "element")));
  if (!other_names.same.empty())
    report.row({"same tensor as", listed(shown_names(other_names.same))});
  report.row({"sizes", tuple_text(tensor.sizes())});
  report.row({"strides", strides_text(tensor)});
  report.row({"offset", fmt::to_string(layout.offset)});
  if (tensor.signs().any()) report.row({"signs", signs_text(tensor.signs())});
  report.row(
      {"data pointer", fmt::format("{:#x}{}",
                                   tensor.shown_address() +
                                       (layout.offset - tensor.offset()) * tensor.element_size(),
                                   tensor.numel() == 0 ? ", as it has no elements" : "")});
  report.row({"storage", fmt::format("{} at {:#x}, {}{}", storage_label(storage.id()),
                                     storage.shown_address(), bytes_text(storage.nbytes()),
                                     sharers.empty() ? "" : ", shared with " + listed(sharers))});
  report.row({"uses", bytes_used_text(tensor)});
  report.row({"contiguous", yes_or_no(is_contiguous(layout))});
  report.row({"channels-last", yes_or_no(is_channels_last(layout))});
  report.row({"dense", density_text(tensor)});
  report.row({"self-overlapping", self_overlap_text(tensor)});
  report.row({"base", base_text(tensor, others)});
  report.row({"version", is_array(tensor) ? "none: no tensor counts a write through an array"
                                          : version_text(tensor, others)});
  if (!is_array(tensor)) report.row({"autograd", autograd_text(tensor)});
  report.row({"latest step", fmt::format("{}: {}", shown_line(made), shown_code(made, 40))});
  return report.text();
}

}  // namespace tsh::interp

#include "runtime/ops/search.h"

#include "interp/library/torch/op_table.h"
#include "runtime/base/error.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/tally.h"

namespace tsh::interp {
namespace {

Value asked_for(const Distinct& found, bool inverse, bool counts) {
  std::vector<Tensor> results = {found.values};
  if (inverse) results.push_back(found.inverse);
  if (counts) results.push_back(found.counts);
  return results.size() == 1 ? to_value(found.values) : to_value(results);
}

Tensor search_on_side(const Tensor& sequence, const Operand& values, bool out_int32, bool right,
                      std::optional<std::string_view> side, const std::optional<Tensor>& sorter,
                      Destination into) {
  if (side && side != "right" && (side != "left" || right)) {
    throw RuntimeError(
        "cannot search with side=\"{}\" and right={}\nhelp: give only side, as \"left\" or "
        "\"right\"",
        *side, right ? "True" : "False");
  }
  return searchsorted(sequence, values, {right || side == "right", out_int32, sorter}, into);
}

Tensor bucketize(const Operand& values, const Tensor& boundaries, bool out_int32, bool right,
                 Destination into) {
  if (boundaries.rank() != 1) {
    throw RuntimeError(
        "bucketize needs a vector of boundaries, but got sizes {}\nhelp: searchsorted takes a "
        "batch",
        tuple_text(boundaries.sizes()));
  }
  return searchsorted(boundaries, values, {right, out_int32}, into);
}

template <typename Elements, typename Candidates>
Tensor is_among_candidates(const Elements& elements, const Candidates& candidates,
                           bool /*assume_unique*/, bool invert, Destination into) {
  return isin(elements, candidates, invert, into);
}

}  // namespace

void declare_search_ops(OpTable& table) {
  using enum OpKind;
  table.start_family("Search");
  table.add(
      [](const Tensor& x, bool /*sorted*/, bool inverse, bool counts, std::optional<int64_t> dim) {
        return asked_for(tsh::unique(x, dim), inverse, counts);
      },
      {"unique", "input, sorted=True, return_inverse=False, return_counts=False, dim=None",
       kComputes, kBoth, "The distinct elements, or slices along dim, in ascending order.",
       "tensor([3, 1, 3]).unique(return_counts=True)"});
  table.add(
      [](const Tensor& x, bool inverse, bool counts, std::optional<int64_t> dim) {
        return asked_for(unique_consecutive(x, dim), inverse, counts);
      },
      {"unique_consecutive", "input, return_inverse=False, return_counts=False, dim=None",
       kComputes, kBoth, "As unique, but merges only neighbours, and keeps their order.",
       "tensor([3, 3, 1, 3]).unique_consecutive()"});
  table.add(bincount, {"bincount", "input, weights=None, minlength: SymInt=0", kComputes, kBoth,
                       "How often each integer from 0 up occurs, or the sum of its weights.",
                       "tensor([0, 2, 2]).bincount()"});
  table.add([](const Tensor& x) { return !item(x).equals(0); },
            {"is_nonzero", "input", kInspects, kBoth, "Whether the one element is not zero.",
             "tensor([0.5]).is_nonzero()"});
  table.add(search_on_side,
            {"searchsorted",
             "sorted_sequence, input|self, *, out_int32=False, right=False, side=None, sorter=None",
             kComputes, kFunction | kOut, "Where each value would go in a sorted sequence.",
             "searchsorted(tensor([1, 3, 5]), tensor([3, 6]))"});
  table.add(bucketize, {"bucketize", "input|self, boundaries, *, out_int32=False, right=False",
                        kComputes, kFunction | kOut, "searchsorted, with the values first.",
                        "bucketize(tensor([3, 6]), tensor([1, 3, 5]))"});
  table
      .add(is_among_candidates<Tensor, Operand>,
           {"isin", "elements, test_elements|test_element, *, assume_unique=False, invert=False",
            kComputes, kFunction | kOut, "Whether each element equals one of test_elements.",
            "isin(arange(4), tensor([3, 1]))"})
      .overload(is_among_candidates<Scalar, Tensor>,
                "element, test_elements, *, assume_unique=False, invert=False");
}

}  // namespace tsh::interp

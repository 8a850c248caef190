#include "runtime/alias/hazards.h"

#include <algorithm>
#include <vector>

#include "runtime/core/error.h"
#include "runtime/core/index_walk.h"
#include "runtime/core/transfer.h"
#include "runtime/core/warning.h"

namespace tsh {
namespace {

constexpr int64_t kNobody = -1;
constexpr std::string_view kTag = "overlap";

// Two indices that meet, and the element of the storage where they do.
struct Collision {
  Answer answer = Answer::kNo;
  DimVector first;
  DimVector second;
  int64_t offset = 0;
};

Collision collision_of(const Overlap& overlap, const Layout& first) {
  if (overlap.answer != Answer::kYes) return {overlap.answer};
  return {Answer::kYes, IntSpan(overlap.first), IntSpan(overlap.second),
          first.offset_of(overlap.first)};
}

// The index into `sizes` that broadcasting turns into `index`.
DimVector before_broadcast(IntSpan index, IntSpan sizes) {
  DimVector own = index.last(sizes.size());
  for (size_t d = 0; d < sizes.size(); ++d) own[d] = std::min(own[d], sizes[d] - 1);
  return own;
}

std::string collision_text(const Collision& collision, const Tensor& destination,
                           std::string_view second_role) {
  if (collision.answer != Answer::kYes) {
    return "whether two elements really collide is undecided: the search ran past its budget";
  }
  return fmt::format("destination{} and {}{} are both element {} of storage {}",
                     index_text(collision.first), second_role, index_text(collision.second),
                     collision.offset, storage_label(destination.storage().id()));
}

// Quotes the source where this statement spells it out.
std::string clone_advice(const Tensor& input) {
  const Site site = input.history().facts.site;
  if (quote_site == nullptr || site == current_site || !current_site.contains(site)) {
    return "clone the source first, with .clone()";
  }
  return fmt::format("clone the source: {}.clone()", quote_site(site).text);
}

bool spans_walkable_stretch(const Tensor& tensor) {
  return tensor.layout().end_offset() - tensor.offset() <= 2 * StoreWalk::kLimit;
}

// Marks what is stored to, then looks for a read of it from another index. Elements of two widths
// are compared in grains of the narrower.
Collision walk_for_overwritten_read(const Tensor& destination, const Tensor& input,
                                    const Write& write) {
  const StoreWalk walk(destination, write.stores);
  const Layout read = broadcast_layout(input.layout(), walk.sizes());
  const int64_t grain = std::min(destination.element_size(), input.element_size());
  const int64_t stored_grains = destination.element_size() / grain;
  const int64_t read_grains = input.element_size() / grain;
  const int64_t first_grain = destination.offset() * stored_grains;
  const bool plain_copy = write.effect == Effect::kCopy && input.dtype() == destination.dtype();

  std::vector<int32_t> writers(destination.layout().end_offset() * stored_grains - first_grain,
                               kNobody);
  int32_t position = 0;
  walk_indices(walk.sizes(), [&](IntSpan index) {
    const int64_t offset = walk.offset_at(index);
    if (walk.stores_at(index) && !(plain_copy && read.offset_of(index) == offset)) {
      std::fill_n(&writers[offset * stored_grains - first_grain], stored_grains, position);
    }
    ++position;
    return true;
  });

  Collision found;
  position = 0;
  walk_indices(walk.sizes(), [&](IntSpan index) {
    const int64_t begin = read.offset_of(index) * read_grains - first_grain;
    const int64_t end = std::min(begin + read_grains, std::ssize(writers));
    for (int64_t at = std::max<int64_t>(begin, 0); at < end; ++at) {
      if (writers[at] == kNobody || writers[at] == position) continue;
      const DimVector writer = index_at(writers[at], walk.sizes());
      found = {Answer::kYes, writer, index, walk.offset_at(writer)};
      return false;
    }
    ++position;
    return true;
  });
  return found;
}

// Whether `read` is `stored` with some dimensions pinned, as in a[:] = a[0]. One element that is
// rewritten with itself then shows that all the shared ones are.
bool pins_dimensions_of(const Layout& read, const Layout& stored) {
  for (int d = 0; d < read.rank(); ++d) {
    if (read.size(d) > 1 && read.stride(d) != 0 && read.stride(d) != stored.stride(d)) return false;
  }
  return true;
}

Collision find_overwritten_read(const Tensor& destination, const Tensor& input,
                                const Write& write) {
  const Layout& stored = destination.layout();
  if (write.effect == Effect::kMixing) {
    return collision_of(find_overlap(destination.footprint(), input.footprint()), stored);
  }
  Collision found = {Answer::kUndecided};
  if (write.stores.selection == nullptr) {
    const Layout read = broadcast_layout(input.layout(), destination.sizes());
    const Footprint footprint = {read.sizes(), read.strides(), read.offset, input.element_size()};
    found = collision_of(find_overlap_across_indices(destination.footprint(), footprint), stored);
    if (found.answer == Answer::kNo) return found;
    if (found.answer == Answer::kYes && write.stores.everywhere()) {
      const bool rewrites_itself = write.effect == Effect::kCopy &&
                                   input.dtype() == destination.dtype() &&
                                   read.offset_of(found.first) == found.offset;
      if (!rewrites_itself) return found;
      const bool distinct = find_self_overlap(destination.footprint()).answer == Answer::kNo;
      if (distinct && pins_dimensions_of(read, stored)) return {};
    }
  }
  if (!StoreWalk::possible(destination, write.stores) || !spans_walkable_stretch(destination)) {
    return {Answer::kUndecided};
  }
  return walk_for_overwritten_read(destination, input, write);
}

// Tells whether two indices of a destination that share an element must get the same value.
class Agreement {
 public:
  Agreement(const Tensor& destination, const Write& write) : triangle_(write.stores.triangle) {
    const Tensor* selector =
        write.stores.mask != nullptr ? write.stores.mask : write.stores.origins;
    if (selector != nullptr) {
      selector_ = on_host(*selector);
      selector_layout_ = broadcast_layout(selector_->layout(), destination.sizes());
      return;
    }
    never_ = write.effect == Effect::kRandom || write.effect == Effect::kMixing;
    for (const Tensor* input : write.inputs) {
      if (never_) break;
      // PyTorch updates the shared element once for each index.
      never_ = write.effect == Effect::kPointwise && input->coincides_with(destination);
      reads_.push_back(broadcast_layout(input->layout(), destination.sizes()));
    }
  }

  bool never() const { return never_; }

  bool varies_along(int dim, int rank) const {
    if (triangle_ != nullptr) return dim >= rank - 2;
    if (selector_) return selector_layout_.stride(dim) != 0;
    return std::ranges::any_of(reads_, [&](const Layout& read) { return read.stride(dim) != 0; });
  }

  bool holds(IntSpan a, IntSpan b) const {
    if (triangle_ != nullptr) {
      const size_t row = a.size() - 2;
      return triangle_->contains(a[row], a.back()) == triangle_->contains(b[row], b.back());
    }
    if (selector_) return selector_at(a) == selector_at(b);
    return !never_ && std::ranges::all_of(reads_, [&](const Layout& read) {
      return read.offset_of(a) == read.offset_of(b);
    });
  }

 private:
  int64_t selector_at(IntSpan index) const {
    return element_at(*selector_, before_broadcast(index, selector_->sizes())).to_int();
  }

  const ZeroedTriangle* triangle_;
  std::optional<Tensor> selector_;
  Layout selector_layout_;
  std::vector<Layout> reads_;
  bool never_ = false;
};

Collision find_colliding_stores(const Tensor& destination, const Write& write) {
  if (destination.device() == Device::kMeta &&
      (write.stores.mask != nullptr || write.stores.selection != nullptr)) {
    return {};  // There are no values, so there is nothing to disagree about.
  }
  const Agreement agreement(destination, write);
  Layout layout = destination.layout();
  bool varies = agreement.never();
  for (int d = 0; d < layout.rank(); ++d) {
    const bool matters = agreement.never() || agreement.varies_along(d, layout.rank());
    if (layout.stride(d) == 0 && !matters) layout.sizes()[d] = 1;
    varies |= matters;
  }
  if (!varies) return {};

  const Footprint footprint = {layout.sizes(), layout.strides(), layout.offset, 1};
  Collision found = collision_of(find_self_overlap(footprint), layout);
  if (found.answer == Answer::kNo) return found;
  if (found.answer == Answer::kYes && !agreement.holds(found.first, found.second)) return found;
  if (!spans_walkable_stretch(destination)) return {Answer::kUndecided};

  found = {};
  std::vector<int32_t> first_visitors(layout.end_offset() - layout.offset, kNobody);
  int32_t position = 0;
  walk_indices(layout.sizes(), [&](IntSpan index) {
    const int64_t offset = layout.offset_of(index);
    int32_t& visitor = first_visitors[offset - layout.offset];
    if (visitor == kNobody) {
      visitor = position;
    } else if (const DimVector earlier = index_at(visitor, layout.sizes());
               !agreement.holds(earlier, index)) {
      found = {Answer::kYes, earlier, index, offset};
    }
    if (++position > StoreWalk::kLimit) found = {Answer::kUndecided};
    return found.answer == Answer::kNo;
  });
  return found;
}

}  // namespace

PyTorchVerdict pytorch_verdict(const Tensor& a, const Tensor& b) {
  if (a.is(b)) return PyTorchVerdict::kFull;
  if (a.numel() == 0 || b.numel() == 0 || !a.shares_storage(b)) return PyTorchVerdict::kNone;
  if (!is_dense(a.layout()) || !is_dense(b.layout())) return PyTorchVerdict::kGivesUp;
  const int64_t a_begin = a.offset() * a.element_size();
  const int64_t b_begin = b.offset() * b.element_size();
  if (a_begin == b_begin && a.nbytes() == b.nbytes() && same(a.strides(), b.strides())) {
    return PyTorchVerdict::kFull;
  }
  const bool cross = a_begin < b_begin + b.nbytes() && b_begin < a_begin + a.nbytes();
  return cross ? PyTorchVerdict::kPartial : PyTorchVerdict::kNone;
}

void refuse_expanded_destination(const Tensor& destination) {
  if (!is_expanded(destination.layout())) return;
  const Collision collision =
      collision_of(find_self_overlap(destination.footprint()), destination.layout());
  throw RuntimeError(
      "{} cannot write to an expanded tensor, whose strides {} repeat elements\n{}\n"
      "give each index its own element with .clone(), or use repeat instead of expand",
      current_operation.name, tuple_text(destination.strides()),
      collision_text(collision, destination, "destination"));
}

void refuse_overlapping_input(const Tensor& destination, const Tensor& input, Refuses refuses) {
  if (refuses == Refuses::kNothing) return;
  const PyTorchVerdict verdict = pytorch_verdict(destination, input);
  if (verdict != PyTorchVerdict::kPartial &&
      (verdict != PyTorchVerdict::kFull || refuses != Refuses::kAnyOverlap)) {
    return;
  }
  // A pair of different indices shows the danger best, but there need not be one.
  Collision collision;
  if (broadcasts_to(input.sizes(), destination.sizes())) {
    collision = find_overwritten_read(destination, input, {Effect::kPointwise});
  }
  if (collision.answer == Answer::kYes) {
    collision.second = before_broadcast(collision.second, input.sizes());
  } else {
    collision = find_overwritten_read(destination, input, {Effect::kMixing});
  }
  throw RuntimeError("{} would write to memory that it also reads\n{}\n{}", current_operation.name,
                     collision.answer == Answer::kNo
                         ? "the destination and the source are one tensor"
                         : collision_text(collision, destination, "source"),
                     clone_advice(input));
}

bool warn_if_input_is_overwritten(const Tensor& destination, const Tensor& input,
                                  const Write& write) {
  Collision collision = find_overwritten_read(destination, input, write);
  if (collision.answer == Answer::kNo) return false;
  const bool certain = collision.answer == Answer::kYes;
  if (certain) collision.second = before_broadcast(collision.second, input.sizes());
  warn({kTag, [&] {
          return fmt::format(
              "this write {} elements that it also reads\n{}\n"
              "PyTorch lets this pass, and its result depends on loop order. Here all inputs were "
              "read first.\nto get the same result in PyTorch, {}",
              certain ? "changes" : "may change", collision_text(collision, destination, "source"),
              clone_advice(input));
        }});
  return true;
}

bool warn_if_stores_collide(const Tensor& destination, const Write& write) {
  const Collision collision = find_colliding_stores(destination, write);
  if (collision.answer == Answer::kNo) return false;
  warn({kTag, [&] {
          return fmt::format(
              "indices of the destination {} elements, but need not get the same value\n{}\n{}\n"
              "to give each index its own element, write to a .clone() of the destination",
              collision.answer == Answer::kYes ? "share" : "may share",
              collision_text(collision, destination, "destination"),
              write.stores.everywhere()
                  ? "PyTorch lets this pass, and its result depends on loop order. Here all inputs "
                    "were read first, and the later index won."
                  : "PyTorch lets this pass: what is stored for one index shows at the other too.");
        }});
  return true;
}

}  // namespace tsh

#include "interp/library/numpy/indexing.h"

#include <algorithm>
#include <variant>
#include <vector>

#include "interp/library/numpy/conversion.h"
#include "interp/values/aliasing_lints.h"
#include "interp/values/container.h"
#include "interp/values/protocol.h"
#include "interp/values/sequence.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/rearrange.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/subscript.h"
#include "runtime/ops/views.h"
#include "runtime/print/lost_write.h"

namespace tsh::interp::numpy {
namespace {

// A part of a key that is no slice, None or `...`: an int, or an array of integers or bools.
using Picker = std::variant<int64_t, Ref<Array>>;

bool is_basic(const Value& part) {
  return part.is_none() || part.is(Kind::kEllipsis) || part.is(Kind::kSlice);
}

Picker picker_of(const Value& part) {
  if (!part.is(Kind::kBool) && !is_array(part)) {
    if (const std::optional<int64_t> index = type_of(part).index(part)) return *index;
  }
  if (is_array_like(part)) {
    Ref<Array> array = as_array(part);
    if (array->numel() == 0 && !is_array(part)) return as_array(array, Dtype::kInt64);
    if (!is_inexact(array->dtype())) return array;
  }
  throw IndexError(
      "an array cannot be indexed by {}\nhelp: use an int, a slice, None, ..., or integers or "
      "bools in a list or an array",
      is_array(part) ? fmt::format("one of {}", name_of(part.as<Array>().dtype()))
                     : describe_type(part));
}

int axes_taken_by(const Picker& picker) {
  const auto* array = std::get_if<Ref<Array>>(&picker);
  return array != nullptr && (*array)->dtype() == Dtype::kBool ? (*array)->rank() : 1;
}

// A key, applied to one array.
class Subscription {
 public:
  Subscription(const Array& array, const Value& key)
      : array_(array), rest_({}, array.layout().offset) {
    const std::vector<Value> parts = key.is(Kind::kTuple) ? collect(key) : std::vector{key};
    std::vector<Picker> pickers;
    int taken = 0;
    for (const Value& part : parts) {
      if (!is_basic(part)) taken += axes_taken_by(pickers.emplace_back(picker_of(part)));
      taken += part.is(Kind::kSlice) ? 1 : 0;
      if (part.is(Kind::kEllipsis) && std::exchange(has_ellipsis_, true))
        throw IndexError("an index may have only one ...");
    }
    if (taken > array.rank())
      throw IndexError("too many indices: {} for the shape {}", taken, tuple_text(array.sizes()));
    is_advanced_ = std::ranges::any_of(pickers, [](const Picker& one) { return one.index() == 1; });
    auto picker = pickers.begin();
    for (size_t i = 0; i < parts.size(); ++i) {
      if (parts[i].is_none()) rest_.push_back(1, 0);
      if (parts[i].is(Kind::kEllipsis)) keep_axes(array.rank() - taken);
      if (parts[i].is(Kind::kSlice)) add_slice(parts[i].as<Slice>());
      if (is_basic(parts[i])) continue;
      // The picked axes stay in their place only if they stand together.
      if (picker == pickers.begin()) place_ = rest_.rank();
      if (picker != pickers.begin() && is_basic(parts[i - 1])) place_ = 0;
      std::visit([&](const auto& one) { add_picker(one); }, *picker++);
    }
    keep_axes(array.rank() - axis_);
  }

  Value read() const {
    const bool is_one_element = rest_.rank() == 0 && !has_ellipsis_;
    if (!is_advanced_) {
      Ref<Array> view = view_of(array_, rest_);
      return is_one_element ? scalar_or_array(std::move(view)) : view;
    }
    const Ref<Array> source = picked_axes_first();
    const DimVector sizes = picked_sizes();
    const Tensor values =
        flip(index(source->memory(), forward_indices(*source)), reversed_rest(*source, sizes));
    Ref<Array> copy =
        array_of(values, result_layout(sizes), array_.dtype(), StepKind::kIndexedCopy, &array_);
    if (place_ == 0 || sizes.empty())
      return is_one_element ? scalar_or_array(std::move(copy)) : copy;
    return view_of(*copy, permuted(copy->layout(), axes_as_shown(sizes.size())));
  }

  void write(const Value& value) const {
    const Tensor given = values_of(*as_array(value, array_.dtype()));
    // Here an index array without axes counts as an int. Then only an array may have more axes than
    // its destination, and not for a single element.
    const bool is_one_element = rest_.rank() == 0 && !has_ellipsis_;
    if (picked_sizes().empty() && given.rank() > rest_.rank() &&
        (is_one_element || sequence_items(value))) {
      throw ValueError(
          "values of the shape {} have more axes than their destination, of the shape {}",
          tuple_text(given.sizes()), tuple_text(rest_.sizes()));
    }
    if (!is_advanced_) return store(*view_of(array_, rest_), given);
    const Ref<Array> destination = picked_axes_first();
    const DimVector sizes = picked_sizes();
    const DimVector shown = axes_as_shown(sizes.size());
    DimVector back(shown.size(), 0);
    for (size_t d = 0; d < shown.size(); ++d) back[shown[d]] = static_cast<int64_t>(d);
    const Tensor values =
        permute(broadcast_values(given, permuted(result_layout(sizes), shown).sizes()), back);
    assign(destination->memory(), forward_indices(*destination),
           flip(values, reversed_rest(*destination, sizes)));
  }

 private:
  int64_t size() const { return array_.layout().size(axis_); }
  int64_t stride() const { return array_.layout().stride(axis_); }

  void keep_axes(int count) {
    for (; count > 0; --count, ++axis_) rest_.push_back(size(), stride());
  }

  void add_slice(const Slice& slice) {
    const SlicePositions range = resolve_slice(slice, size());
    const bool is_empty = range.count == 0;
    if (!is_empty) rest_.offset += range.start * stride();
    rest_.push_back(range.count, is_empty ? stride() : checked_mul(stride(), range.step));
    ++axis_;
  }

  void add_picker(int64_t position) {
    rest_.offset += wrap_index(position, size(), axis_) * stride();
    ++axis_;
  }

  void add_picker(const Ref<Array>& picker) {
    if (picker->dtype() != Dtype::kBool)
      return add_index(values_of(*picker, Dtype::kInt64), picker->layout());
    const IntSpan covered = array_.sizes().subspan(axis_, picker->rank());
    if (!same(picker->sizes(), covered)) {
      throw IndexError("a mask of the shape {} does not match the axes from {} on, of the shape {}",
                       tuple_text(picker->sizes()), axis_, tuple_text(covered));
    }
    for (const Tensor& positions : nonzero_by_dim(atleast(values_of(*picker), 1))) {
      if (picker->rank() > 0) {
        add_index(positions, positions.layout());
      } else {
        picked_.push_back(1, 0);
        indices_.push_back({positions, positions.layout(), axis_});
      }
    }
  }

  void add_index(const Tensor& positions, const Layout& as_given) {
    picked_.push_back(size(), stride());
    indices_.push_back({positions, as_given, axis_++});
  }

  Ref<Array> picked_axes_first() const {
    Layout layout(picked_, rest_.offset);
    for (int d = 0; d < rest_.rank(); ++d) layout.push_back(rest_.size(d), rest_.stride(d));
    return view_of(array_, std::move(layout));
  }

  DimVector picked_sizes() const {
    DimVector sizes;
    for (const Index& one : indices_) {
      try {
        sizes = broadcast_sizes(sizes, one.positions.sizes());
      } catch (const RuntimeError&) {
        throw IndexError("index arrays of the shapes {} and {} do not broadcast together",
                         tuple_text(sizes), tuple_text(one.positions.sizes()));
      }
    }
    return sizes;
  }

  // For the memory of picked_axes_first(), where a reversed axis counts from its other end. They
  // are fresh, so none can overlap the destination.
  std::vector<subscript::Item> forward_indices(const Array& view) const {
    const bool picks_any = element_count(picked_sizes()) > 0;
    std::vector<subscript::Item> items;
    for (int d = 0; d < picked_.rank(); ++d) {
      const Tensor& positions = indices_[d].positions;
      if (picks_any) {
        for (const Tensor& extreme : {greatest(positions), least(positions)})
          wrap_index(item(extreme).to_int(), picked_.size(d), indices_[d].axis);
      }
      items.emplace_back(view.layout().stride(d) < 0 ? -1 - positions : clone(positions));
    }
    return items;
  }

  // The reversed axes that are not picked from, as axes of what is picked.
  DimVector reversed_rest(const Array& view, IntSpan sizes) const {
    DimVector axes;
    for (const int64_t axis : view.reversed_axes()) {
      if (axis >= picked_.rank()) axes.push_back(axis - picked_.rank() + std::ssize(sizes));
    }
    return axes;
  }

  // The picked axes lie outermost in memory, and the others in the array's own order.
  Layout result_layout(IntSpan sizes) const {
    std::vector<Layout> given;
    if (element_count(rest_.sizes()) == 1) {
      for (const Index& one : indices_) given.push_back(one.as_given);
    }
    DimVector axes = iteration_axes(sizes, given);
    for (const int64_t axis : axes_by_stride(rest_)) axes.push_back(axis + std::ssize(sizes));
    DimVector all = sizes;
    all.append(rest_.sizes());
    return dense_layout(all, axes);
  }

  // The result's axes, with the first `count` moved to where the key has them.
  DimVector axes_as_shown(size_t count) const {
    DimVector axes = axes_in_order(count + rest_.rank());
    std::rotate(axes.begin(), axes.begin() + count, axes.begin() + count + place_);
    return axes;
  }

  struct Index {
    Tensor positions;
    Layout as_given;
    int axis;
  };

  const Array& array_;
  int axis_ = 0;   // The next of the array's.
  Layout rest_;    // The axes that slices leave.
  Layout picked_;  // Those that arrays pick from, each with one of indices_.
  std::vector<Index> indices_;
  int place_ = 0;
  bool has_ellipsis_ = false;
  bool is_advanced_ = false;
};

}  // namespace

Value read_items(const Array& array, const Value& key) { return Subscription(array, key).read(); }

void write_items(const Array& array, const Value& key, const Value& value) {
  require_writeable(array);
  Subscription(array, key).write(value);
}

}  // namespace tsh::interp::numpy

void tsh::interp::warn_if_assigning_to_copied_array(const Value& object) {
  const auto* array = object.try_as<numpy::Array>();
  if (array == nullptr) return;
  const Value& base = array->base();
  const bool is_last_holder = base.is_none()
                                  ? array->memory().storage().use_count() == 1
                                  : numpy::is_array(base) && base.counted()->use_count() == 1 &&
                                        array->memory().storage().use_count() == 2;
  const Step* origin = is_last_holder ? origin_of_storage(array->memory()) : nullptr;
  if (origin != nullptr && origin->facts.kind != StepKind::kNew) warn_of_lost_write(*origin);
}

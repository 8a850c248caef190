#include "runtime/layers/padding.h"

#include <array>
#include <vector>

#include "runtime/base/error.h"
#include "runtime/layers/layer_scope.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/gather.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

constexpr OpInfo kConstantPad = {"pad", "ConstantPadNdBackward0"};

// What is added to one dimension.
struct Margins {
  int dim;
  int64_t size;
  int64_t before;
  int64_t after;

  int64_t padded_size() const { return checked_add(checked_add(size, before), after); }
  // The input's elements that remain, and where they go.
  int64_t kept_size() const {
    return checked_add(size + std::min<int64_t>(before, 0), std::min<int64_t>(after, 0));
  }
  Tensor kept_of(const Tensor& input) const {
    return slice(input, dim, std::max<int64_t>(-before, 0), size + std::min<int64_t>(after, 0));
  }
  Tensor middle_of(const Tensor& padded) const {
    return slice(padded, dim, std::max<int64_t>(before, 0),
                 padded_size() - std::max<int64_t>(after, 0));
  }
};

struct Padding {
  Padding(const Tensor& input, IntSpan amounts) : sizes(input.sizes()) {
    if (amounts.size() % 2 != 0 || std::ssize(amounts) / 2 > input.rank()) {
      throw RuntimeError(
          "pad needs two amounts for each padded dimension, from the last one backwards, but got "
          "{} for sizes {}",
          tuple_text(amounts), tuple_text(input.sizes()));
    }
    for (int dim = input.rank() - 1; !amounts.empty(); --dim, amounts = amounts.subspan(2)) {
      margins.push_back({dim, input.size(dim), amounts[0], amounts[1]});
      sizes[dim] = margins.back().padded_size();
    }
  }

  // Refuses the first margins for which `holds` is false.
  template <typename Predicate>
  void require(Predicate holds, std::string_view rule) const {
    for (const Margins& m : margins) {
      if (holds(m)) continue;
      throw RuntimeError(
          "cannot pad dim {}, of size {}, by {} and {}: {}\nhelp: use smaller amounts", m.dim,
          m.size, m.before, m.after, rule);
    }
  }

  void copy_middle(const Tensor& padded, const Tensor& input) const {
    Tensor to = padded;
    Tensor from = input;
    for (const Margins& m : margins) {
      to = m.middle_of(to);
      from = m.kept_of(from);
    }
    copy_into(to, from);
  }

  std::vector<Margins> margins;
  DimVector sizes;  // Of the result.
};

void require_cuts_to_fit(const Padding& padding) {
  padding.require([](const Margins& m) { return m.kept_size() >= 0; },
                  "that cuts off more than there is");
}

// A way to pad with the input's own elements.
struct Border {
  std::array<std::string_view, 3> nodes;  // By the number of padded dimensions.
  // Brings positions that lie outside [0, last] into it.
  Tensor (*fold)(const Tensor& positions, int64_t last);

  Tensor sources(const Margins& m, Device device) const {
    return fold(arange(0, m.padded_size(), 1, {Dtype::kInt64, device}) - m.before, m.size - 1);
  }
};

constexpr Border kReflect = {
    {"ReflectionPad1DBackward0", "ReflectionPad2DBackward0", "ReflectionPad3DBackward0"},
    [](const Tensor& positions, int64_t last) {
      return last - unary<kernels::Abs>(last - unary<kernels::Abs>(positions));
    }};
constexpr Border kReplicate = {
    {"ReplicationPad1DBackward0", "ReplicationPad2DBackward0", "ReplicationPad3DBackward0"},
    [](const Tensor& positions, int64_t last) { return clamp(positions, 0, last); }};

Tensor pad_from_border(const Border& border, const Tensor& input, const Padding& padding) {
  LayerScope op({"pad", border.nodes[padding.margins.size() - 1]}, {&input});
  if (input.dtype() == Dtype::kBool) refuse_dtype(Dtype::kBool);
  if (element_count(input.sizes().last(padding.margins.size() + 1)) == 0) {
    throw RuntimeError(
        "only the batch may be empty in this mode, but the input has sizes {}\nhelp: use "
        "mode=\"constant\"",
        tuple_text(input.sizes()));
  }
  op.derive(0, {only_checked(input)}, [&border, margins = padding.margins](const Backward& b) {
    Tensor grad = wide(b.grad);
    for (const Margins& m : margins) {
      DimVector sizes = grad.sizes();
      sizes[m.dim] = m.size;
      grad = index_add(zeros(contiguous_layout(sizes), TensorOptions().like(grad)), m.dim,
                       border.sources(m, grad.device()), grad, 1);
    }
    return grad;
  });
  Tensor values = input;
  for (const Margins& m : padding.margins)
    values = index_select(values, m.dim, border.sources(m, input.device()));
  return op.store_as(values, layout_in_format_of(input, padding.sizes), input.dtype());
}

// PyTorch's _pad_circular copies slice by slice, which shows in the result's node and version.
Tensor pad_in_circles(const Tensor& input, const Padding& padding) {
  padding.require([](const Margins& m) { return std::max(m.before, m.after) <= m.kept_size(); },
                  "that would wrap around more than once");
  require_cuts_to_fit(padding);
  const Tensor result = zeros(contiguous_layout(padding.sizes), TensorOptions().like(input));
  padding.copy_middle(result, input);
  for (const Margins& m : padding.margins) {
    const auto repeat_part = [&](int64_t to, int64_t from, int64_t length) {
      if (length <= 0) return;
      copy_into(slice(result, m.dim, to, to + length), slice(result, m.dim, from, from + length));
    };
    const int64_t end = m.padded_size() - std::max<int64_t>(m.after, 0);
    repeat_part(0, end - m.before, m.before);
    repeat_part(end, std::max<int64_t>(m.before, 0), m.after);
  }
  return as_one_step(result, input);
}

}  // namespace

Tensor pad_with(const Tensor& input, IntSpan amounts, Scalar value) {
  LayerScope op(kConstantPad, {&input});
  const Padding padding(input, amounts);
  require_cuts_to_fit(padding);
  std::vector<int64_t> opposite;
  for (const int64_t amount : amounts) opposite.push_back(-amount);
  op.derive(0, {}, [opposite](const Backward& b) { return pad_with(b.grad, opposite, 0); });

  if (std::ranges::all_of(amounts, [](int64_t amount) { return amount <= 0; })) {
    Tensor kept = input;
    for (const Margins& m : padding.margins) kept = m.kept_of(kept);
    return op.store_as(kept, layout_like(kept.layout()), input.dtype());
  }
  const Tensor result =
      full(layout_in_format_of(input, padding.sizes), value, TensorOptions().like(input));
  padding.copy_middle(result, input);
  return op.finish(result);
}

Tensor pad(const Tensor& input, IntSpan amounts, std::string_view mode,
           std::optional<double> value) {
  if (mode == "constant") return pad_with(input, amounts, value.value_or(0));
  const Padding padding(input, amounts);
  if (mode != "reflect" && mode != "replicate" && mode != "circular") {
    throw NotImplementedError(
        R"(mode must be "constant", "reflect", "replicate" or "circular", not "{}")", mode);
  }
  if (value.value_or(0) != 0)
    throw RuntimeError("mode=\"{}\" takes no value, but got {}\nhelp: use mode=\"constant\"", mode,
                       *value);
  const auto padded_rank = std::ssize(padding.margins);
  const auto leading_rank = input.rank() - padded_rank;
  if (padded_rank < 1 || padded_rank > 3 || leading_rank < 1 || leading_rank > 2) {
    throw NotImplementedError(
        "mode=\"{}\" pads the 1 to 3 dimensions that follow (channels) or (batch, channels), but "
        "got {} for sizes {}\nhelp: unsqueeze the input, or give 0, 0 for a dimension to leave",
        mode, tuple_text(amounts), tuple_text(input.sizes()));
  }
  if (mode == "circular") return pad_in_circles(input, padding);
  const auto keeps_some = [](const Margins& m) { return m.padded_size() > 0; };
  // PyTorch lets a reflection cut a dimension to nothing if another one keeps an element.
  if (mode == "replicate" || std::ranges::none_of(padding.margins, keeps_some))
    padding.require(keeps_some, "that leaves no element");
  if (mode == "replicate") return pad_from_border(kReplicate, input, padding);
  padding.require([](const Margins& m) { return std::max(m.before, m.after) < m.size; },
                  "a reflection must be shorter than the dimension");
  return pad_from_border(kReflect, input, padding);
}

}  // namespace tsh

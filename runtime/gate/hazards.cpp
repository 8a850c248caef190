#include "runtime/gate/hazards.h"

#include <algorithm>
#include <vector>

#include "runtime/base/error.h"
#include "runtime/core/advice.h"
#include "runtime/core/context.h"
#include "runtime/core/stride_origin.h"
#include "runtime/gate/collisions.h"
#include "runtime/geometry/index_walk.h"

namespace tsh {
namespace {

constexpr std::string_view kTag = "overlap";

// An operation may hand the gate a view of its own making, such as a value that it has broadcast.
// The user knows only the tensor that they passed.
DimVector index_as_passed(const Tensor& input, IntSpan loop_index) {
  const DimVector index = before_broadcast(loop_index, input.sizes());
  const Layout& passed = step_as_passed(input).facts.layout;
  if (passed == input.layout()) return index;
  const Overlap found =
      find_overlap(passed.footprint(), {{}, {}, input.layout().offset_of(index), 1});
  return found.answer == Answer::kYes ? DimVector(found.first) : index;
}

constexpr std::string_view kUndecidedText =
    "whether two elements really collide is undecided: the search ran past its budget";

// `ours` says in which order tensorsh did the write. A replay leaves that out, as PyTorch did it.
std::string order_text(std::string_view ours) {
  if (context.is_replay) return "PyTorch went ahead, and its result depends on loop order.";
  return fmt::format("PyTorch lets this pass, and its result depends on loop order. Here {}.",
                     ours);
}

Diagnostic shared_elements(std::string fault, const Collision& collision,
                           const Tensor& destination) {
  std::vector<Fact> facts = {
      std::move(fault),
      collision.answer != Answer::kYes
          ? std::string(kUndecidedText)
          : fmt::format("destination{} and destination{} are both element {} of storage {}",
                        index_text(collision.first), index_text(collision.second), collision.offset,
                        storage_label(destination.storage().id()))};
  if (std::optional<Fact> origin = origin_of_repeats(destination.provenance()))
    facts.push_back(*std::move(origin));
  return {std::move(facts),
          "to give each index its own element, write to a .clone() of the destination"};
}

bool is_index(const Tensor& input, const Stores& stores) {
  return std::ranges::any_of(stores.indices, [&](const Tensor& index) { return &index == &input; });
}

std::string_view role_of(const Tensor& input, const Write& write) {
  if (&input == write.stores.mask) return "mask";
  const bool is_argument = std::ranges::count(write.arguments.last(write.index_count), &input) > 0;
  return is_argument || is_index(input, write.stores) ? "index" : "source";
}

std::string overwritten_read_text(const Collision& collision, const Tensor& destination,
                                  const Tensor& input, const Write& write) {
  if (collision.answer != Answer::kYes) return std::string(kUndecidedText);
  const int64_t read = input.layout().offset_of(before_broadcast(collision.second, input.sizes()));
  const std::string place =
      destination.element_size() == input.element_size()
          ? fmt::format("are both element {}", read)
          : fmt::format("share byte {}", std::max(collision.offset * destination.element_size(),
                                                  read * input.element_size()));
  const bool picked = write.stores.selection != nullptr;
  const std::string_view stored = picked ? "selection" : "destination";
  const DimVector index = index_as_passed(input, collision.second);
  std::string text = fmt::format(
      "{}{} and {}{} {} of storage {}", stored, index_text(collision.first), role_of(input, write),
      index_text(index), place, storage_label(destination.storage().id()));
  if (write.effect != Effect::kMixing && !same(index, collision.second)) {
    text +=
        fmt::format("\nthrough broadcasting, {}{} reads it", stored, index_text(collision.second));
  }
  if (picked) text += "\n(the selection is what the indices pick from the destination)";
  return text;
}

// Names every input that shares a byte with the destination, but for the destination itself where
// each index reads only its own element.
std::string clone_advice(const Tensor& destination, const Write& write, TensorRefs inputs,
                         std::span<const Tensor> indices = {}) {
  const bool may_be_own = write.effect != Effect::kMixing && write.stores.selection == nullptr &&
                          write.refuses != Refuses::kAnyOverlap;
  std::vector<const Step*> culprits;
  const auto consider = [&](const Tensor& input) {
    if (!input.shares_storage(destination) || (may_be_own && input.coincides_with(destination)))
      return;
    if (input.is(destination) ||
        find_overlap(destination.footprint(), input.footprint()).answer != Answer::kNo)
      culprits.push_back(&step_as_passed(input));
  };
  for (const Tensor& index : indices) consider(index);
  for (const Tensor* input : inputs) consider(*input);
  return "clone each input that overlaps the destination" + clones_text(culprits, context.site);
}

}  // namespace

PyTorchVerdict pytorch_verdict(const Tensor& a, const Tensor& b) {
  if (a.is(b)) return PyTorchVerdict::kFull;
  if (a.numel() == 0 || b.numel() == 0 || !a.shares_storage(b)) return PyTorchVerdict::kNone;
  if (!is_non_overlapping_and_dense(a.layout()) || !is_non_overlapping_and_dense(b.layout()))
    return PyTorchVerdict::kGivesUp;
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
  throw RuntimeError(shared_elements(
      fmt::format("{} cannot write to an expanded tensor, whose strides {} repeat elements",
                  context.operation.name, tuple_text(destination.strides())),
      collision, destination));
}

void refuse_overlapping_input(const Tensor& destination, const Tensor& input, const Write& write) {
  const Refuses refuses = write.refuses;
  if (refuses == Refuses::kNothing) return;
  const PyTorchVerdict verdict = pytorch_verdict(destination, input);
  if (verdict != PyTorchVerdict::kPartial &&
      (verdict != PyTorchVerdict::kFull || refuses != Refuses::kAnyOverlap)) {
    return;
  }
  // For the message, prefer two different indices that meet. Failing that, name any shared element.
  Write plain = {{Effect::kPointwise}, {}, write.arguments, write.index_count};
  Collision collision;
  if (broadcasts_to(input.sizes(), destination.sizes())) {
    collision = find_overwritten_read(destination, input, plain);
  }
  if (collision.answer != Answer::kYes) {
    plain.effect = Effect::kMixing;
    collision = find_overwritten_read(destination, input, plain);
  }
  throw RuntimeError(
      "{} would write to memory that it also reads\n{}\nhelp: {}", context.operation.name,
      collision.answer == Answer::kNo
          ? fmt::format("the destination and the {} are one tensor", role_of(input, write))
          : overwritten_read_text(collision, destination, input, plain),
      clone_advice(destination, write, write.arguments));
}

bool warn_if_input_is_overwritten(const Tensor& destination, const Tensor& input,
                                  const Write& write) {
  // An index is read as a pointwise input is, and never copied onto itself.
  Write reading = write;
  if (is_index(input, write.stores)) {
    reading.effect = Effect::kPointwise;
    if (input.dtype() == Dtype::kBool) reading.stores = {.mask = &input};
  }
  const Collision collision = find_overwritten_read(destination, input, reading);
  if (collision.answer == Answer::kNo) return false;
  warn({kTag, [&] {
          return fmt::format("this write {} elements that it also reads\n{}\n{}\nhelp: {}",
                             collision.answer == Answer::kYes ? "changes" : "may change",
                             overwritten_read_text(collision, destination, input, reading),
                             order_text("all inputs were read first"),
                             clone_advice(destination, write, write.inputs, write.stores.indices));
        }});
  return true;
}

bool warn_if_stores_collide(const Tensor& destination, const Write& write) {
  const Collision collision = find_colliding_stores(destination, write);
  if (collision.answer == Answer::kNo) return false;
  warn({kTag, [&] {
          Diagnostic diagnostic = shared_elements(
              fmt::format("indices of the destination {} elements, but need not get the same value",
                          collision.answer == Answer::kYes ? "share" : "may share"),
              collision, destination);
          diagnostic.facts.emplace_back(
              write.stores.everywhere()
                  ? order_text("all inputs were read first, and the later index won")
                  : "PyTorch lets this pass: what is stored for one index shows at the other too.");
          return diagnostic;
        }});
  return true;
}

}  // namespace tsh

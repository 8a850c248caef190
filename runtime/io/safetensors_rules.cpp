#include "runtime/io/safetensors_rules.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "runtime/core/context.h"
#include "runtime/geometry/view_layout.h"
#include "runtime/io/errors.h"
#include "runtime/io/safetensors_header.h"

namespace tsh::io {
namespace {

using Tensors = std::span<const NamedTensor>;

constexpr size_t kMaxListed = 8;

// `describe` of each member, or of the first few and then a count.
template <typename Describe>
std::string joined(const Group& group, std::string_view separator, Describe describe) {
  std::vector<std::string> texts;
  const size_t shown = group.size() > kMaxListed ? kMaxListed - 1 : group.size();
  for (size_t i = 0; i < shown; ++i) texts.push_back(describe(group[i]));
  if (shown < group.size()) texts.push_back(fmt::format("and {} more", group.size() - shown));
  return fmt::to_string(fmt::join(texts, separator));
}

std::string names_text(const Group& group, Tensors tensors) {
  return joined(group, group.size() == 2 ? " and " : ", ",
                [&](size_t i) { return in_quotes(tensors[i].name); });
}

std::string ranges_text(const Group& group, Tensors tensors) {
  return joined(group, "\n  ", [&](size_t i) {
    const Tensor& tensor = tensors[i].tensor;
    const std::string name = in_quotes(tensors[i].name);
    if (tensor.numel() == 0) return fmt::format("{} is an empty view", name);
    const auto [begin, end] = byte_range(tensor);
    return fmt::format("{} {} bytes [{}, {})", name,
                       is_non_overlapping_and_dense(tensor.layout()) ? "covers" : "covers some of",
                       begin, end);
  });
}

// Keeps the widest member, as a clone of it would cost the most.
std::string collision_text(Group group, Tensors tensors) {
  const bool tied = is_tied(group, tensors);
  const auto keeper = std::ranges::max_element(group, {}, [&](size_t i) {
    const auto [begin, end] = byte_range(tensors[i].tensor);
    return end - begin;
  });
  const Tensor& kept = tensors[*keeper].tensor;
  const ByteRange whole = byte_range(kept);
  const bool covers_all =
      is_non_overlapping_and_dense(kept.layout()) && std::ranges::all_of(group, [&](size_t i) {
        const ByteRange range = byte_range(tensors[i].tensor);
        return range.begin >= whole.begin && range.end <= whole.end;
      });

  const std::string storage = fmt::format("storage {} ({})", storage_label(kept.storage().id()),
                                          bytes_text(kept.storage().nbytes()));
  const std::string facts =
      tied ? fmt::format("{} are tied: each covers bytes [{}, {}) of {}",
                         names_text(group, tensors), whole.begin, whole.end, storage)
           : fmt::format("these overlap in {}:\n  {}", storage, ranges_text(group, tensors));
  const std::string kept_name = in_quotes(tensors[*keeper].name);
  group.erase(keeper);
  const std::string_view them = group.size() == 1 ? "it" : "them";
  if (!covers_all) return fmt::format("{}\nhelp: clone {}", facts, names_text(group, tensors));
  return fmt::format("{0}\nhelp: drop {1} and take {2} from {3} after loading, or clone {2}", facts,
                     names_text(group, tensors), them, kept_name);
}

// The library judges by ranges, which it finds through view(-1). So on a shared storage, some gaps
// raise its RuntimeError before it comes to the ValueError for contiguity.
bool trips_range_check(const SharedStorage& shared, Tensors tensors) {
  std::vector<ByteRange> ranges;
  for (const size_t i : shared.members) {
    const Tensor& tensor = tensors[i].tensor;
    if (tensor.numel() == 0) continue;
    if (!why_no_view(tensor.layout(), DimVector{tensor.numel()}).empty()) return true;
    ranges.push_back(byte_range(tensor));
  }
  std::ranges::sort(ranges, {}, &ByteRange::begin);
  return std::ranges::adjacent_find(
             ranges, [](ByteRange a, ByteRange b) { return b.begin < a.end; }) != ranges.end();
}

class Reviewer {
 public:
  explicit Reviewer(Tensors tensors) : tensors_(tensors) {}

  template <typename Predicate>
  Group those(Predicate predicate) const {
    Group group;
    for (size_t i = 0; i < tensors_.size(); ++i) {
      if (predicate(tensors_[i])) group.push_back(i);
    }
    return group;
  }

  void object(std::string_view kind, const ErrorClass& error_class, const Group& group,
              std::string message) {
    if (group.empty()) return;
    Violation violation = {kind, &error_class, {}, std::move(message)};
    for (const size_t i : group) violation.names.push_back(tensors_[i].name);
    violations.push_back(std::move(violation));
  }

  std::vector<Violation> violations;

 private:
  Tensors tensors_;
};

}  // namespace

std::vector<Violation> violations_by(Tensors tensors, std::span<const SharedStorage> sharing) {
  Reviewer review(tensors);

  const Group sparse = review.those([](const NamedTensor& it) { return it.tensor.is_sparse(); });
  review.object("sparse", kValueError, sparse,
                fmt::format("safetensors has no sparse tensors, so it cannot hold {}\nhelp: save "
                            ".to_dense(), or the indices and values as tensors of their own",
                            names_text(sparse, tensors)));

  Group colliding;
  std::string groups;
  for (const SharedStorage& shared : sharing) {
    for (const Group& group : shared.collisions) {
      colliding.insert(colliding.end(), group.begin(), group.end());
      groups += '\n' + collision_text(group, tensors);
    }
  }
  review.object("shared-memory", kRuntimeError, colliding,
                fmt::format("{} tensors share memory, which safetensors cannot record{}\na clone "
                            "loads as a separate tensor; torch.save keeps the sharing",
                            colliding.size(), groups));

  const Group gapped = review.those([](const NamedTensor& it) {
    return !it.tensor.is_sparse() && !is_contiguous(it.tensor.layout());
  });
  const bool tripped = std::ranges::any_of(
      sharing, [&](const SharedStorage& shared) { return trips_range_check(shared, tensors); });
  const std::string layouts = joined(gapped, "\n", [&](size_t i) {
    const Layout& layout = tensors[i].tensor.layout();
    const bool channels_last = is_contiguous(layout, MemoryFormat::kChannelsLast) ||
                               is_contiguous(layout, MemoryFormat::kChannelsLast3d);
    return fmt::format("{} has sizes {} and {}strides {}", in_quotes(tensors[i].name),
                       tuple_text(layout.sizes()), channels_last ? "channels-last " : "",
                       tuple_text(layout.strides()));
  });
  review.object(
      "non-contiguous", tripped ? kRuntimeError : kValueError, gapped,
      fmt::format("safetensors records no strides, so each tensor must be contiguous\n{}\nhelp: "
                  "save packed copies: {{k: v.contiguous() for k, v in tensors.items()}}",
                  layouts));

  const Group meta = review.those([](const NamedTensor& it) { return !it.has_data(); });
  review.object(
      "meta", kNotImplementedError, meta,
      fmt::format("a meta tensor has no data, so there is none to save for {}\nhelp: load or "
                  "initialise the values first; torch.save can keep a layout alone",
                  names_text(meta, tensors)));

  review.object("reserved-name", kValueError,
                review.those([](const NamedTensor& it) { return it.name == kMetadataKey; }),
                fmt::format("the format keeps the name '{}' for itself, so the file could not be "
                            "read back\nhelp: rename that tensor",
                            kMetadataKey));
  return std::move(review.violations);
}

std::string shared_storage_text(Tensors tensors, std::span<const SharedStorage> sharing) {
  Group storages(sharing.size());
  for (size_t i = 0; i < storages.size(); ++i) storages[i] = i;
  const std::string facts = joined(storages, "\n", [&](size_t i) {
    const Storage& storage = tensors[sharing[i].members[0]].tensor.storage();
    return fmt::format("in storage {} ({}):\n  {}", storage_label(storage.id()),
                       bytes_text(storage.nbytes()), ranges_text(sharing[i].members, tensors));
  });
  return fmt::format(
      "these tensors share a storage but no byte, and will load as separate tensors\n{}\nhelp: if "
      "that is what you want, save their clones; torch.save keeps them in one storage",
      facts);
}

void check_saveable(Tensors tensors) {
  const std::vector<SharedStorage> sharing = find_sharing(tensors);
  const std::vector<Violation> violations = violations_by(tensors, sharing);
  if (!violations.empty()) {
    std::string message = violations[0].message;
    for (const Violation& further : std::span(violations).subspan(1))
      message += "\nbesides, " + further.message;
    throw Error(*violations[0].error_class, message);
  }
  if (!sharing.empty())
    warn({"shared-storage", [&] { return shared_storage_text(tensors, sharing); }});
}

}  // namespace tsh::io

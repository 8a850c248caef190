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

// Advises keeping the widest tensor and cloning or dropping the rest, which costs the least.
std::string collision_text(Group group, Tensors tensors) {
  const bool tied = is_tied(group, tensors);
  const auto widest = std::ranges::max_element(group, {}, [&](size_t i) {
    const auto [begin, end] = byte_range(tensors[i].tensor);
    return end - begin;
  });
  const Tensor& kept = tensors[*widest].tensor;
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
  const std::string kept_name = in_quotes(tensors[*widest].name);
  group.erase(widest);
  const std::string_view them = group.size() == 1 ? "it" : "them";
  if (!covers_all) return fmt::format("{}\nhelp: clone {}", facts, names_text(group, tensors));
  return fmt::format("{0}\nhelp: drop {1} and take {2} from {3} after loading, or clone {2}", facts,
                     names_text(group, tensors), them, kept_name);
}

// Whether safetensors raises RuntimeError, not ValueError, for a non-contiguous tensor here. On a
// shared storage it compares byte ranges, which its _end_ptr finds through view(-1).
bool fails_range_check(const SharedStorage& shared, Tensors tensors) {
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

// The message of warning[shared-storage].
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

}  // namespace

std::vector<Violation> violations_by(Tensors tensors, std::span<const SharedStorage> sharing) {
  const auto those = [&](auto predicate) {
    Group group;
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (predicate(tensors[i])) group.push_back(i);
    }
    return group;
  };
  std::vector<Violation> violations;
  const auto add = [&](std::string_view kind, const ErrorClass& error_class, const Group& group,
                       std::string message) {
    if (group.empty()) return;
    violations.push_back({kind, &error_class, {}, std::move(message)});
    for (const size_t i : group) violations.back().names.push_back(tensors[i].name);
  };

  const Group sparse = those([](const NamedTensor& it) { return it.tensor.is_sparse(); });
  add("sparse", kValueError, sparse,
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
  add("shared-memory", kRuntimeError, colliding,
      fmt::format("{} tensors share memory, which safetensors cannot record{}\na clone "
                  "loads as a separate tensor; torch.save keeps the sharing, and for a module so "
                  "do save_model and load_model",
                  colliding.size(), groups));

  const Group non_contiguous = those([](const NamedTensor& it) {
    return !it.tensor.is_sparse() && !is_contiguous(it.tensor.layout());
  });
  const bool has_bad_ranges = std::ranges::any_of(
      sharing, [&](const SharedStorage& shared) { return fails_range_check(shared, tensors); });
  const std::string layouts = joined(non_contiguous, "\n", [&](size_t i) {
    const Layout& layout = tensors[i].tensor.layout();
    const bool channels_last = is_channels_last(layout);
    return fmt::format("{} has sizes {} and {}strides {}", in_quotes(tensors[i].name),
                       tuple_text(layout.sizes()), channels_last ? "channels-last " : "",
                       tuple_text(layout.strides()));
  });
  add("non-contiguous", has_bad_ranges ? kRuntimeError : kValueError, non_contiguous,
      fmt::format("safetensors records no strides, so each tensor must be contiguous\n{}\nhelp: "
                  "save packed copies: {{k: v.contiguous() for k, v in tensors.items()}}",
                  layouts));

  const Group meta = those([](const NamedTensor& it) { return !it.has_data(); });
  add("meta", kNotImplementedError, meta,
      fmt::format("a meta tensor has no data, so there is none to save for {}\nhelp: load or "
                  "initialise the values first; torch.save can keep a layout alone",
                  names_text(meta, tensors)));

  add("reserved-name", kValueError,
      those([](const NamedTensor& it) { return it.name == kMetadataKey; }),
      fmt::format("the format keeps the name '{}' for itself, so the file could not be "
                  "read back\nhelp: rename that tensor",
                  kMetadataKey));
  return violations;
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

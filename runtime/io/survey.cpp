#include "runtime/io/survey.h"

#include <algorithm>
#include <set>

#include "runtime/io/catalog.h"
#include "runtime/io/errors.h"
#include "runtime/io/stored.h"
#include "runtime/ops/sparse_coo.h"

namespace tsh::io {
namespace {

// Sharing depends only on the bytes addressed, so any dtype of the same width will do.
Tensor stand_in_on(Storage& storage, const StoredTensor& stored) {
  const StoredDtype& dtype = *stored.dtype;
  if (!dtype.is_addressable())  // It is taken to fill its storage.
    return Tensor::on(storage, contiguous_layout(DimVector{storage.nbytes()}), Dtype::kUInt8);
  return Tensor::on(storage, stored.layout, dtype_of_width(dtype.element_size()));
}

NamedTensor stand_in_for(const Catalog::Entry& entry, std::span<const Survey::Use> uses) {
  const StoredTensor& stored = entry.tensor;
  if (stored.storage)
    return {entry.name, stand_in_on(*uses[*stored.storage].stand_in, stored), true};
  if (stored.is_sparse())
    return {entry.name, sparse::without_entries(DimVector{0}, 1, Dtype::kUInt8, Device::kMeta),
            true};
  return {entry.name, Tensor::allocate(stored.layout, Dtype::kUInt8, Device::kMeta,
                                       kernels::Contents::kAnything)};
}

void measure_bytes_used(Survey& survey) {
  std::vector<std::vector<Tensor>> users(survey.uses.size());
  for (size_t i = 0; i < survey.catalog.entries.size(); ++i) {
    const StoredTensor& whole = survey.catalog.entries[i].tensor;
    for (const StoredTensor& part : whole.is_sparse() ? whole.parts : std::span(&whole, 1)) {
      if (!part.storage) continue;
      Survey::Use& use = survey.uses[*part.storage];
      if (use.entries.empty() || use.entries.back() != i) use.entries.push_back(i);
      users[*part.storage].push_back(stand_in_on(*use.stand_in, part));
    }
  }
  for (size_t i = 0; i < users.size(); ++i) {
    Survey::Use& use = survey.uses[i];
    if (!users[i].empty()) use.bytes_used = count_bytes_used(users[i]);
    survey.bytes_stored = checked_add(survey.bytes_stored, use.stand_in->nbytes());
    survey.bytes_used.least += use.bytes_used.least;
    survey.bytes_used.most += use.bytes_used.most;
  }
}

void list_relations(Survey& survey, const SharedStorage& shared) {
  const size_t storage = *survey.catalog.entries[shared.members[0]].tensor.storage;
  Group colliding;
  for (const Group& group : shared.collisions) {
    survey.relations.push_back(
        {is_tied(group, survey.tensors) ? "tied" : "overlapping", storage, group});
    colliding.insert(colliding.end(), group.begin(), group.end());
  }
  std::ranges::sort(colliding);
  Group others;
  std::ranges::set_difference(shared.members, colliding, std::back_inserter(others));
  if (!others.empty())
    survey.relations.push_back(
        {shared.undecided ? "undecided" : "disjoint", storage, std::move(others)});
}

void count_parameters(Survey& survey) {
  // A storage, where the elements begin and end in it, and their count. A tie agrees in all four,
  // even if it is transposed or reshaped. A matrix's first row and first column do not.
  std::set<std::tuple<size_t, int64_t, int64_t, int64_t>> counted;
  for (const auto& [name, whole] : survey.catalog.entries) {
    const StoredTensor& values = whole.is_sparse() ? whole.parts.back() : whole;
    const Layout& layout = values.layout;
    const int64_t count = element_count(layout.sizes());
    if (!values.storage ||
        counted.emplace(*values.storage, layout.offset, layout.end_offset(), count).second)
      survey.parameters += std::min(count, INT64_MAX - survey.parameters);
  }
}

void count_bytes_by_dtype(Survey& survey) {
  std::vector<bool> is_counted(survey.uses.size());
  for (const auto& [name, whole] : survey.catalog.entries) {
    for (const StoredTensor& part : whole.is_sparse() ? whole.parts : std::span(&whole, 1)) {
      if (!part.storage || is_counted[*part.storage]) continue;
      is_counted[*part.storage] = true;
      survey.bytes_by_dtype[std::string(part.dtype_name())] +=
          survey.catalog.storages[*part.storage].bytes.size;
    }
  }
}

// The violations that a file's contents can have, but a dict of our own tensors cannot.
void add_file_violations(Survey& survey) {
  Violation foreign = {"dtype", &kValueError};
  for (const auto& [name, tensor] : survey.catalog.entries) {
    if (!tensor.dtype->safetensors.empty() || tensor.dtype->name == "float4_e2m1fn_x2") continue;
    if (tensor.storage &&
        survey.catalog.files[survey.catalog.storages[*tensor.storage].file].format ==
            Format::kSafetensors)
      continue;  // The library knows more dtypes than we do.
    if (foreign.names.empty())
      foreign.message = fmt::format("safetensors has no {}, the dtype of {}", tensor.dtype_name(),
                                    in_quotes(name));
    foreign.names.push_back(name);
  }
  if (foreign.names.size() > 1)
    foreign.message += fmt::format(" ({} tensors have such dtypes)", foreign.names.size());
  foreign.message += "\nhelp: convert before saving, with .to(dtype) or .dequantize()";
  if (!foreign.names.empty()) survey.violations.push_back(std::move(foreign));

  if (survey.catalog.is_flat) return;
  survey.violations.insert(survey.violations.begin(),
                           {"not-flat",
                            &kValueError,
                            {},
                            "it takes one flat dict of names and tensors, which this file is "
                            "not\nhelp: save one such dict from it, or make one with the names "
                            "above; other values can go in metadata=, as text"});
}

}  // namespace

Survey::Survey(Catalog listed, Depth depth) : catalog(std::move(listed)) {
  for (const Catalog::Storage& storage : catalog.storages) {
    uses.push_back(
        {make_ref<Storage>(storage.bytes.size, Device::kMeta, kernels::Contents::kAnything)});
    storage_label(uses.back().stand_in->id());  // Numbers them in the file's order.
  }
  for (const Catalog::Entry& entry : catalog.entries) tensors.push_back(stand_in_for(entry, uses));
  measure_bytes_used(*this);
  count_parameters(*this);
  count_bytes_by_dtype(*this);
  if (depth == Depth::kDuplicatesToo) duplicates = find_duplicates(catalog);
  const std::vector<SharedStorage> sharing = find_sharing(tensors);
  for (const SharedStorage& shared : sharing) list_relations(*this, shared);
  violations = violations_by(tensors, sharing);
  add_file_violations(*this);
  warns = violations.empty() && !sharing.empty();
}

int64_t Survey::bytes_duplicated() const {
  if (!duplicates) return 0;
  int64_t total = 0;
  for (const Duplicates& group : duplicates->found) total += group.bytes_wasted;
  return total;
}

Survey survey_checkpoint(const std::string& file_or_folder, Depth depth) {
  Catalog catalog = read_catalog(file_or_folder);
  return naming_file(file_or_folder, kRuntimeError,
                     [&] { return Survey(std::move(catalog), depth); });
}

}  // namespace tsh::io

#include <nlohmann/json.hpp>

#include "interp/explore/checkpoint_report.h"

namespace tsh::interp {
namespace {

using Json = nlohmann::ordered_json;

Json numbers(IntSpan values) { return std::vector(values.begin(), values.end()); }

// Storages count from 1, as in the text.
Json describe(const io::StoredTensor& tensor, Json fields) {
  fields["dtype"] = tensor.dtype_name();
  fields["layout"] = tensor.kind;
  fields["sizes"] = numbers(tensor.layout.sizes());
  if (!tensor.is_sparse()) {
    fields["strides"] = numbers(tensor.layout.strides());
    fields["offset"] = tensor.layout.offset;
    fields["storage"] = tensor.storage ? Json(*tensor.storage + 1) : Json();
  }
  for (const io::StoredTensor& part : tensor.parts)
    fields["parts"].push_back(describe(part, Json::object()));
  fields["loadable"] = tensor.is_loadable();
  return fields;
}

Json exactly(BytesUsed used) { return used.exact() ? Json(used.least) : Json(); }

}  // namespace

std::string checkpoint_json(const std::string& path, const io::Survey& survey) {
  const io::Catalog& catalog = survey.catalog;
  Json json = {{"file", path}, {"format", io::name_of(catalog.format)}};
  for (const char* list : {"files", "tensors", "storages", "sharing"}) json[list] = Json::array();
  for (const auto& file : catalog.files)
    json["files"].push_back({{"path", file.path}, {"bytes", file.nbytes}});
  for (const auto& [name, tensor] : catalog.entries)
    json["tensors"].push_back(describe(tensor, {{"name", name}}));
  for (size_t i = 0; i < catalog.storages.size(); ++i) {
    json["storages"].push_back({{"storage", i + 1},
                                {"file", catalog.files[catalog.storages[i].file].path},
                                {"bytes_stored", catalog.storages[i].bytes.size},
                                {"bytes_reached", exactly(survey.uses[i].bytes_used)}});
  }
  const auto names_of = [&](const io::Group& entries) {
    Json names = Json::array();
    for (const size_t entry : entries) names.push_back(catalog.entries[entry].name);
    return names;
  };
  for (const auto& [kind, storage, entries] : survey.relations) {
    json["sharing"].push_back(
        {{"kind", kind}, {"storage", storage + 1}, {"tensors", names_of(entries)}});
  }
  json["duplicates"] = survey.duplicates ? Json::array() : Json();
  if (survey.duplicates) {
    for (const io::Duplicates& group : survey.duplicates->found) {
      json["duplicates"].push_back(
          {{"names", names_of(group.entries)}, {"bytes_wasted", group.bytes_wasted}});
    }
    json["not_compared"] = names_of(survey.duplicates->not_compared);
  }
  json["parameters"] = survey.parameters;
  json["bytes_by_dtype"] = survey.bytes_by_dtype;
  json["bytes_wasted"] = survey.bytes_wasted();
  json["bytes_stored"] = survey.bytes_stored;
  json["bytes_reached"] = exactly(survey.bytes_used);
  json["metadata"] = catalog.metadata ? Json(*catalog.metadata) : Json();
  json["not_indexed"] = catalog.unlisted;
  json["unknown_classes"] = catalog.unknown_classes;

  Json violations = Json::array();
  for (const io::Violation& violation : survey.violations)
    violations.push_back(
        {{"kind", violation.kind}, {"tensors", violation.names}, {"message", violation.message}});
  json["save_file"] = {{"accepts", survey.violations.empty()},
                       {"warns", survey.warns},
                       {"objections", std::move(violations)}};
  return json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
}

}  // namespace tsh::interp

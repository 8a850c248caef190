#include "runtime/io/safetensors_header.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <set>

#include "runtime/geometry/dims.h"
#include "runtime/io/errors.h"

namespace tsh::io {
namespace {

using Json = nlohmann::json;
using Event = Json::parse_event_t;

// Hands over each member of the top-level object as soon as it is parsed. The library would keep
// the last of two equal keys in silence, and other readers the first.
void for_each_member(std::string_view text, std::string_view what, int max_depth,
                     const std::function<void(const std::string&, const Json&)>& take) {
  std::vector<std::set<std::string>> keys_by_depth(max_depth + 2);
  std::string member;
  const auto watch = [&](int depth, Event event, Json& parsed) {
    if (depth == 0 && event != Event::object_start && event != Event::object_end)
      throw RuntimeError("{} is not a JSON object", what);
    if ((event == Event::object_start && depth > max_depth) ||
        (event == Event::array_start && depth > max_depth + 1))
      throw RuntimeError("{} nests deeper at {} than the format does", what, in_quotes(member));
    if (event == Event::object_start) keys_by_depth[depth + 1].clear();
    if (event == Event::key) {
      const auto& key = parsed.get_ref<const std::string&>();
      if (!keys_by_depth[depth].insert(key).second)
        throw RuntimeError("{} has the duplicate key {}, so it is ambiguous", what, in_quotes(key));
      if (depth == 1) member = key;
    }
    const bool ends =
        event == Event::object_end || event == Event::array_end || event == Event::value;
    if (depth != 1 || !ends) return true;
    take(member, parsed);
    return false;  // Keeps the library from building the whole document.
  };
  try {
    std::ignore = Json::parse(text, watch);
  } catch (const Json::parse_error& error) {
    throw RuntimeError("{} is not valid UTF-8 JSON from its byte {} on\nthe file is damaged", what,
                       error.byte);
  } catch (const Json::out_of_range&) {
    throw RuntimeError("{} holds a number that overflows", what);
  }
}

std::map<std::string, std::string> texts_in(const Json& object, std::string_view what) {
  const auto is_text = [](const Json& value) { return value.is_string(); };
  if (!object.is_object() || !std::all_of(object.begin(), object.end(), is_text))
    throw RuntimeError("its {} is not an object of strings", what);
  return object.get<std::map<std::string, std::string>>();
}

std::vector<int64_t> counts_in(const Json& fields, const char* key) {
  const auto is_count = [](const Json& value) {
    return value.is_number_unsigned() && value.get<uint64_t>() <= INT64_MAX;
  };
  const auto list = fields.find(key);
  if (list == fields.end() || !list->is_array() ||
      !std::all_of(list->begin(), list->end(), is_count))
    throw RuntimeError("its {} is not a list of whole numbers from 0 to 2**63 - 1", key);
  return list->get<std::vector<int64_t>>();
}

SafetensorsHeader::Entry parse_entry(const std::string& name, const Json& fields) try {
  const auto code = fields.find("dtype");
  if (code == fields.end() || !code->is_string()) throw RuntimeError("it has no dtype");
  const StoredDtype* dtype = find_stored_dtype(&StoredDtype::safetensors, code->get<std::string>());

  std::vector<int64_t> sizes = counts_in(fields, "shape");
  if (sizes.size() > kMaxRank) throw_too_many_dims(sizes.size());
  const std::vector<int64_t> range = counts_in(fields, "data_offsets");
  if (range.size() != 2 || range[0] > range[1])
    throw RuntimeError("its data_offsets are not a start and then an end");
  if (dtype == nullptr)
    return {name, &unknown_dtype(), std::move(sizes), range[0], range[1], code->get<std::string>()};
  const int64_t bits = checked_mul(element_count(sizes), dtype->bits);
  if (bits % 8 != 0 || bits / 8 != range[1] - range[0]) {
    throw RuntimeError("sizes {} of {} take {} bytes, but its data_offsets [{}, {}] span {}",
                       tuple_text(sizes), dtype->name, static_cast<double>(bits) / 8, range[0],
                       range[1], range[1] - range[0]);
  }
  return {name, dtype, std::move(sizes), range[0], range[1]};
} catch (const Error& error) {
  throw RuntimeError("tensor {}: {}", in_quotes(name), error.what());
}

}  // namespace

SafetensorsHeader parse_header(std::string_view json) {
  SafetensorsHeader header;
  for_each_member(json, "the header", 1, [&](const std::string& name, const Json& fields) {
    if (name != kMetadataKey) {
      header.entries.push_back(parse_entry(name, fields));
    } else if (!fields.is_null()) {
      header.metadata = texts_in(fields, kMetadataKey);
    }
  });
  std::ranges::sort(header.entries, {},
                    [](const auto& entry) { return std::tie(entry.begin, entry.end, entry.name); });
  return header;
}

std::string format_header(const SafetensorsHeader& header) {
  std::vector<std::string> members;
  if (header.metadata)
    members.push_back(fmt::format(R"("{}":{})", kMetadataKey, Json(*header.metadata).dump()));
  for (const auto& [name, dtype, sizes, begin, end, unknown_name] : header.entries) {
    members.push_back(fmt::format(R"({}:{{"dtype":"{}","shape":[{}],"data_offsets":[{},{}]}})",
                                  Json(name).dump(), dtype->safetensors, fmt::join(sizes, ","),
                                  begin, end));
  }
  return fmt::format("{{{}}}", fmt::join(members, ","));
}

std::map<std::string, std::string> parse_shard_index(std::string_view json) {
  std::optional<std::map<std::string, std::string>> shards;
  constexpr int kMaxDepthOfMetadata = 100;
  for_each_member(json, "the index", kMaxDepthOfMetadata,
                  [&](const std::string& name, const Json& value) {
                    if (name == "weight_map") shards = texts_in(value, name);
                  });
  if (!shards) throw RuntimeError("its weight_map is not at the top, as an index's is");
  return *std::move(shards);
}

}  // namespace tsh::io

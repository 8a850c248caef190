// Lists the tensors of a pickle, each named by the keys that lead to it, as in a state dict.

#include <fmt/ranges.h>

#include <deque>
#include <set>
#include <unordered_set>

#include "runtime/io/pickled_calls.h"
#include "runtime/io/pickled_numpy.h"
#include "runtime/io/torch_reader.h"

namespace tsh::io {
namespace {

using pickle::Kind;
using pickle::Node;
using pickle::Nodes;

// A key as Python would show it, or nothing if it is too intricate for a name.
std::optional<std::string> repr_of_key(const Node& key, int depth = 0) {
  constexpr size_t kMaxItems = 8;
  switch (key.kind) {
    case Kind::kNone:
      return "None";
    case Kind::kBool:
      return key.integer != 0 ? "True" : "False";
    case Kind::kInt:
      return std::to_string(key.integer);
    case Kind::kFloat: {
      const std::string text = fmt::format("{}", key.real);
      return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
    }
    case Kind::kStr:
      return depth == 0 ? key.text : fmt::format("'{}'", key.text);
    case Kind::kGlobal:
      return key.text;
    case Kind::kTuple: {
      if (depth > 1 || key.items.size() > kMaxItems) return std::nullopt;
      std::vector<std::string> items;
      for (const Node* item : key.items) {
        const std::optional<std::string> text = repr_of_key(*item, depth + 1);
        if (!text) return std::nullopt;
        items.push_back(*text);
      }
      return fmt::format("({}{})", fmt::join(items, ", "), items.size() == 1 ? "," : "");
    }
    case Kind::kCall: {
      if (const std::optional<NumpyScalar> scalar = numpy_scalar_in(key)) {
        const Dtype dtype = scalar->element.dtype;
        if (dtype == Dtype::kUInt64) return std::to_string(scalar->element.bits);
        if (is_floating(dtype) || is_complex(dtype)) return std::nullopt;
        return std::to_string(scalar->element.number().to_int());
      }
      const std::optional<std::string> arguments = repr_of_key(*key.arguments, depth);
      if (!arguments || !key.callee->is(Kind::kGlobal) || key.state != nullptr) return std::nullopt;
      return std::string(last_name(*key.callee)) + *arguments;  // An enum's member, or a path.
    }
    default:
      return std::nullopt;
  }
}

bool is_module_slot(const Node& key) {
  return key.is(Kind::kStr) &&
         (key.text == "_parameters" || key.text == "_buffers" || key.text == "_modules");
}

std::string joined(const std::string& name, const std::string& key) {
  return name.empty() ? key : name + '.' + key;
}

// A pickle repeats tensors in places that a state dict leaves out, as an LSTM does in its
// _flat_weights. Listing those would report ties that the state dict lacks. So these "side places"
// are searched last, and only for bytes that have no name yet.
class TensorFinder {
 public:
  TensorFinder(const TorchReader& reader, Catalog& catalog)
      : reader_(reader), budget_(reader.budget()), catalog_(catalog) {}

  void run() {
    visit(reader_.root(), "", 0);
    is_in_side_places_ = true;
    finished_.clear();
    for (; !side_places_.empty(); side_places_.pop_front())
      visit(*side_places_.front().first, side_places_.front().second, 1);
    catalog_.unknown_classes.assign(classes_.begin(), classes_.end());
  }

 private:
  void visit_later(const Node* node, const std::string& name) {
    budget_.spend(name.size() + 1);
    if (node != nullptr && node->kind >= Kind::kTuple) side_places_.emplace_back(node, name);
  }

  void visit(const Node& node, const std::string& name, int depth) {
    pickle::check_depth(depth);
    budget_.spend(name.size() + 1);
    if (finished_.contains(&node)) return;
    if (is_in_side_places_) finished_.insert(&node);
    if (std::optional<StoredTensor> tensor = reader_.tensor_in(node))
      return add(node, *std::move(tensor), name.empty() && depth == 0 ? "tensor" : name);
    if (numpy_scalar_in(node) || numpy_dtype_in(node)) return;
    // A module that is used twice has its weights under both names, so only a cycle stops us.
    if (!ancestors_.insert(&node).second) {
      ++cycles_;
      return;
    }
    const size_t finds = catalog_.entries.size() + cycles_;
    if (const auto items = dict_items(node)) {
      visit_items(*items, true, name, depth);
      visit_later(node.state, name);
    } else if (node.is(Kind::kCall)) {
      visit_object(node, name, depth);
    } else {
      visit_items(node.items, false, name, depth);
    }
    ancestors_.erase(&node);
    if (catalog_.entries.size() + cycles_ == finds) finished_.insert(&node);
  }

  void add(const Node& node, StoredTensor tensor, const std::string& name) {
    bool is_new = false;
    for (const StoredTensor& part : tensor.is_sparse() ? tensor.parts : std::span(&tensor, 1)) {
      if (part.storage)
        is_new |=
            named_.emplace(*part.storage, part.layout.offset, part.layout.end_offset()).second;
    }
    visit_later(attributes_in(node), name);
    // A quantized tensor may have tensors of scales.
    if (!tensor.is_loadable()) visit_later(node.arguments, name);
    if (is_new || !is_in_side_places_) catalog_.entries.push_back({name, std::move(tensor)});
  }

  void visit_object(const Node& call, const std::string& name, int depth) {
    if (!plain_call(call)) classes_.emplace(class_name(call));
    visit_later(call.keywords, name);
    if (!call.items.empty()) {
      visit_items(call.items, call.has_pairs, name, depth);
      visit_later(call.arguments, name);
      return visit_later(call.state, name);
    }
    visit(*(is_reconstructed(call) ? call.arguments->items[2] : call.arguments), name, depth + 1);
    if (call.state == nullptr) return;
    if (const std::vector<const Node*> dicts = slot_dicts_in(call); !dicts.empty()) {
      for (const Node* dict : dicts) visit(*dict, name, depth + 2);
      return;
    }
    const Nodes state = call.state->items;
    budget_.spend(state.size());
    if (!call.state->is(Kind::kDict) ||
        std::ranges::none_of(state, [](const Node* key) { return is_module_slot(*key); })) {
      return visit(*call.state, name, depth + 1);
    }
    for (size_t i = 0; i < state.size(); i += 2) {
      if (is_module_slot(*state[i])) {
        visit(*state[i + 1], name, depth + 2);
      } else if (state[i + 1]->kind >= Kind::kTuple) {
        visit_later(state[i + 1], joined(name, state[i]->text));
      }
    }
  }

  void visit_items(Nodes items, bool are_pairs, const std::string& name, int depth) {
    const size_t step = are_pairs ? 2 : 1;
    budget_.spend(items.size());
    for (size_t i = 0; i < items.size(); i += step) {
      if (are_pairs && items[i]->kind >= Kind::kTuple) visit_later(items[i], joined(name, "key"));
      const Node& item = *items[i + step - 1];
      if (item.kind < Kind::kTuple) continue;
      const std::string key = are_pairs
                                  ? repr_of_key(*items[i]).value_or(fmt::format("<key {}>", i / 2))
                                  : std::to_string(i);
      visit(item, joined(name, key), depth + 1);
    }
  }

  const TorchReader& reader_;
  pickle::Budget budget_;
  Catalog& catalog_;
  std::unordered_set<const Node*> ancestors_;
  size_t cycles_ = 0;
  // Nodes with nothing more to list, so that a shared one, as in [[0] * n] * n, is walked once.
  std::unordered_set<const Node*> finished_;
  std::deque<std::pair<const Node*, std::string>> side_places_;
  bool is_in_side_places_ = false;
  std::set<std::tuple<size_t, int64_t, int64_t>> named_;  // A storage, and a range of it.
  std::set<std::string> classes_;
};

}  // namespace

Catalog TorchReader::catalog() const {
  Catalog catalog = {.format = format_, .files = {{input_->name(), input_->size(), format_}}};
  for (const StorageRecord& storage : storages_)
    catalog.storages.push_back({storage.bytes, storage.is_big_endian});
  const auto items = dict_items(root());
  catalog.is_flat = items.has_value();
  for (size_t i = 0; catalog.is_flat && i < items->size(); i += 2) {
    const std::optional<StoredTensor> item = tensor_in(*(*items)[i + 1]);
    catalog.is_flat = (*items)[i]->is(Kind::kStr) && item && !item->is_array;
  }
  TensorFinder(*this, catalog).run();
  return catalog;
}

}  // namespace tsh::io

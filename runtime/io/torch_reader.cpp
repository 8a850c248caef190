#include "runtime/io/torch_reader.h"

#include <algorithm>
#include <array>

#include "runtime/core/transfer.h"
#include "runtime/gate/write_gate.h"
#include "runtime/graph/node.h"
#include "runtime/io/errors.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/sparse_coo.h"
#include "runtime/ops/views.h"

namespace tsh::io {
namespace {

using pickle::Kind;
using pickle::Node;
using Nodes = std::span<const Node* const>;

// A parameter of a subclass that is sparse comes to four.
constexpr int kMaxWrappers = 8;

constexpr std::array<std::string_view, 5> kSparseKinds = {"sparse_coo", "sparse_csr", "sparse_csc",
                                                          "sparse_bsr", "sparse_bsc"};

[[noreturn]] void refuse(std::string_view what) {
  throw UnpicklingError("its pickle has {}\nthe file is damaged, or not from torch.save", what);
}

const Node& argument(Nodes arguments, size_t position, Kind kind) {
  if (position >= arguments.size() || !arguments[position]->is(kind))
    refuse("a tensor or storage with a field that is missing or of the wrong type");
  return *arguments[position];
}

bool flag(Nodes arguments, size_t position) {
  return position < arguments.size() && arguments[position]->is(Kind::kBool) &&
         arguments[position]->integer != 0;
}

// A tuple of ints, or a torch.Size.
DimVector dims(Nodes arguments, size_t position) {
  if (position < arguments.size() && arguments[position]->is_call_of("torch.Size")) {
    arguments = arguments[position]->arguments->items;
    position = 0;
  }
  const Nodes items = argument(arguments, position, Kind::kTuple).items;
  DimVector numbers;
  for (size_t i = 0; i < items.size(); ++i)
    numbers.push_back(argument(items, i, Kind::kInt).integer);
  return numbers;
}

std::string_view last_name(const Node& global) {
  return std::string_view(global.text).substr(global.text.rfind('.') + 1);
}

const StoredDtype& dtype_named(std::string_view StoredDtype::* column, const Node& global) {
  const StoredDtype* dtype = find_stored_dtype(column, last_name(global));
  if (dtype == nullptr)
    throw UnpicklingError("it holds tensors of the unknown dtype {}", in_quotes(global.text));
  return *dtype;
}

// PyTorch's conjugate and negative bits, which come as a dict.
bool is_negated(Nodes arguments, size_t position) {
  return position < arguments.size() &&
         std::ranges::any_of(
             arguments[position]->items,
             [](const Node* key) { return key->is(Kind::kStr) && key->text == "neg"; });
}

}  // namespace

TorchReader::TorchReader(Input input) : input_(std::move(input)) {
  require_format(input_, Format::kTorchZip);
  if (identify(input_) == Format::kTorchZip) {
    read_zip();
  } else {
    read_legacy();
  }
}

void TorchReader::read_zip() {
  const auto& records = zip_.emplace(input_).records();
  const auto named = [&](std::string_view ending) {
    return std::ranges::find_if(records,
                                [&](const auto& record) { return record.first.ends_with(ending); });
  };
  const auto main = named("/data.pkl");
  if (main == records.end()) {
    throw RuntimeError(
        "it is {}", named(".npy") != records.end()
                        ? "a NumPy .npz archive\nhelp: unzip it, and read each array with load_npy"
                        : "a zip archive without a data.pkl, so torch.save did not write it\nhelp: "
                          "unzip it to see what it holds");
  }
  folder_ = main->first.substr(0, main->first.rfind('/') + 1);
  if (records.contains(folder_ + "constants.pkl")) {
    throw RuntimeError(
        "it is a TorchScript archive, which holds code\nhelp: in Python, keep its weights with "
        "torch.save(torch.jit.load(path).state_dict(), new_path)");
  }
  is_big_endian_ =
      records.contains(folder_ + "byteorder") && zip_->read(folder_ + "byteorder") == "big";

  const std::string bytes = zip_->read(main->first);
  root_ = &pickles_.read(Input::of_bytes(bytes), pickle_bytes_);
  list_storages();
  for (const StorageRecord& storage : storages_) {
    const auto record = records.find(folder_ + "data/" + storage.key);
    if (record == records.end())
      throw RuntimeError("the archive lacks the data of storage {}", in_quotes(storage.key));
    if (record->second.size != storage.nbytes) {
      throw RuntimeError("storage {} should hold {} bytes, but its record has {}",
                         in_quotes(storage.key), storage.nbytes, record->second.size);
    }
  }
}

// Five pickles (a magic number, a version, facts about the machine, the object, the storages'
// keys), and then each storage as its number of elements and its bytes.
void TorchReader::read_legacy() {
  int64_t offset = 0;
  for (int i = 0; i < 4; ++i) root_ = &pickles_.read(input_, offset);
  const Nodes keys = pickles_.read(input_, offset).items;
  pickle_bytes_ = offset;
  list_storages();
  for (size_t i = 0; i < keys.size(); ++i) {
    const auto position = positions_by_key_.find(argument(keys, i, Kind::kStr).text);
    if (position == positions_by_key_.end() || storages_[position->second].offset >= 0)
      refuse("a list of storages that differs from those that it uses");
    StorageRecord& storage = storages_[position->second];
    const std::string what = "storage " + in_quotes(storage.key);
    if (input_.read_number<int64_t>(offset, what) != storage.nbytes / storage.dtype->element_size())
      refuse("two sizes for " + what);
    storage.offset = offset + static_cast<int64_t>(sizeof(int64_t));
    input_.require(storage.offset, storage.nbytes, what);
    offset = storage.offset + storage.nbytes;
  }
  if (keys.size() != storages_.size()) refuse("storages without data");
}

// A reference is ("storage", its class, key, location, number of elements).
void TorchReader::list_storages() {
  for (const Node& node : pickles_.nodes()) {
    if (!node.is(Kind::kPersistent)) continue;
    const Nodes fields = node.arguments->items;
    if (argument(fields, 0, Kind::kStr).text != "storage") continue;
    const Node& storage_class = argument(fields, 1, Kind::kGlobal);
    const StoredDtype& dtype = last_name(storage_class) == "UntypedStorage"
                                   ? stored_dtype(Dtype::kUInt8)
                                   : dtype_named(&StoredDtype::storage_class, storage_class);
    const std::string& key = argument(fields, 2, Kind::kStr).text;
    const std::string& location = argument(fields, 3, Kind::kStr).text;
    if (key.size() + location.size() > 1000) refuse("a storage whose key is over 1000 bytes long");
    if (fields.size() > 5 && !fields[5]->is(Kind::kNone))
      throw RuntimeError(
          "it has views of storages, from before PyTorch 0.4\nhelp: load and save it in PyTorch");
    const int64_t nbytes =
        checked_mul(argument(fields, 4, Kind::kInt).integer, dtype.element_size());

    const auto [known, is_new] = positions_by_key_.try_emplace(key, storages_.size());
    if (is_new) storages_.push_back({key, &dtype, nbytes, location});
    const StorageRecord& storage = storages_[known->second];
    if (storage.nbytes != nbytes || (storage.dtype != &dtype && nbytes > 0))
      refuse("two sizes or dtypes for storage " + in_quotes(key));
    positions_[&node] = known->second;
  }
}

std::optional<size_t> TorchReader::storage_in(const Node& node) const {
  const auto found = positions_.find(&node);
  return found != positions_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<StoredTensor> TorchReader::parse_tensor(const Node& node, int depth) const {
  if (!node.is(Kind::kCall) || !node.callee->is(Kind::kGlobal)) return std::nullopt;
  return rebuild(node.callee->text, node.arguments->items, depth);
}

std::optional<StoredTensor> TorchReader::rebuild(std::string_view function, Arguments arguments,
                                                 int depth) const {
  if (depth > kMaxWrappers) refuse("a tensor wrapped in too many others");
  // A subclass, or a tensor with attributes: (the function for a plain one, class, its arguments).
  if (function.starts_with("torch._tensor._rebuild_from_type")) {
    return rebuild(argument(arguments, 0, Kind::kGlobal).text,
                   argument(arguments, 2, Kind::kTuple).items, depth + 1);
  }
  constexpr std::string_view kPrefix = "torch._utils._rebuild_";
  if (!function.starts_with(kPrefix)) return std::nullopt;
  function.remove_prefix(kPrefix.size());

  if (function == "tensor" || function == "tensor_v2" || function == "qtensor") {
    StoredTensor tensor = rebuild_dense(arguments, nullptr);
    tensor.is_negated = function == "tensor_v2" && is_negated(arguments, 6);
    return tensor;
  }
  if (function == "tensor_v3") {
    StoredTensor tensor = rebuild_dense(
        arguments, &dtype_named(&StoredDtype::name, argument(arguments, 6, Kind::kGlobal)));
    tensor.is_negated = is_negated(arguments, 7);
    return tensor;
  }
  if (function == "sparse_tensor") return rebuild_sparse(arguments, depth);
  if (function == "meta_tensor_no_storage") {
    StoredTensor tensor = {&dtype_named(&StoredDtype::name, argument(arguments, 0, Kind::kGlobal)),
                           explicit_layout(dims(arguments, 1), dims(arguments, 2), 0)};
    tensor.requires_grad = flag(arguments, 3);
    return tensor;
  }
  if (function == "parameter" || function == "parameter_with_state") {
    std::optional<StoredTensor> tensor =
        parse_tensor(argument(arguments, 0, Kind::kCall), depth + 1);
    if (!tensor) return std::nullopt;
    tensor->is_parameter = true;
    tensor->requires_grad = flag(arguments, 1);
    return tensor;
  }
  return std::nullopt;
}

// (storage, offset, sizes, strides, requires_grad, …). A null `dtype` stands for the storage's.
StoredTensor TorchReader::rebuild_dense(Arguments arguments, const StoredDtype* dtype) const {
  const Node& reference = argument(arguments, 0, Kind::kPersistent);
  const std::optional<size_t> position = storage_in(reference);
  if (!position) refuse("a tensor on something that is no storage");
  const StorageRecord& storage = storages_[*position];
  if (dtype == nullptr) {
    // Empty storages may share a key whatever their dtypes.
    dtype =
        find_stored_dtype(&StoredDtype::storage_class, last_name(*reference.arguments->items[1]));
    if (dtype == nullptr) dtype = storage.dtype;
  }
  Layout layout = explicit_layout(dims(arguments, 2), dims(arguments, 3),
                                  argument(arguments, 1, Kind::kInt).integer);
  const int64_t needed = checked_mul(layout.end_offset(), dtype->element_size());
  if (needed > storage.nbytes) {
    throw RuntimeError(
        "a tensor of sizes {}, strides {} and offset {} needs {} bytes, but storage {} has {}",
        tuple_text(layout.sizes()), tuple_text(layout.strides()), layout.offset, needed,
        in_quotes(storage.key), storage.nbytes);
  }
  return {dtype, std::move(layout), position, flag(arguments, 4)};
}

// (layout, (one or two tensors of indices, values, sizes, is_coalesced)).
StoredTensor TorchReader::rebuild_sparse(Arguments arguments, int depth) const {
  const Node& layout =
      argument(argument(arguments, 0, Kind::kCall).arguments->items, 0, Kind::kStr);
  const auto* kind = std::ranges::find(kSparseKinds, last_name(layout));
  if (kind == kSparseKinds.end()) refuse("a sparse tensor of the layout " + in_quotes(layout.text));
  const Nodes fields = argument(arguments, 1, Kind::kTuple).items;
  const size_t part_count = kind == kSparseKinds.begin() ? 2 : 3;

  StoredTensor tensor = {.kind = *kind, .is_coalesced = flag(fields, part_count + 1)};
  for (size_t i = 0; i < part_count; ++i) {
    std::optional<StoredTensor> part = parse_tensor(argument(fields, i, Kind::kCall), depth + 1);
    const bool is_indices = i + 1 < part_count;
    if (!part || part->is_sparse() || (is_indices && !part->is_loadable()))
      refuse("a sparse tensor whose parts are not plain tensors");
    tensor.parts.push_back(*std::move(part));
  }
  const DimVector sizes = dims(fields, part_count);
  tensor.dtype = tensor.parts.back().dtype;
  tensor.layout = explicit_layout(sizes, DimVector(sizes.size(), 0), 0);
  return tensor;
}

// Storages from one location are taken to go to one device.
void TorchReader::start_loading(const std::string& location, Device device) {
  int64_t total = 0;
  int64_t from_location = 0;
  for (const StorageRecord& storage : storages_) {
    total += storage.nbytes;
    if (storage.location == location) from_location += storage.nbytes;
  }
  if (device == Device::kCpu) input_.require_memory(from_location);
  progress_.emplace(Direction::kLoading, input_.name(), total);
}

Storage& TorchReader::load_storage(size_t position, const Placement& placement) {
  StorageRecord& record = storages_[position];
  if (record.loaded) return *record.loaded;
  const Device device = placement(record.location);
  if (device == Device::kMeta)
    return *(record.loaded =
                 make_ref<Storage>(record.nbytes, device, kernels::Contents::kAnything));

  if (!progress_) start_loading(record.location, device);
  // An untyped storage may be seen as any dtype.
  const bool is_bytes = record.dtype->computable == Dtype::kUInt8;
  const int64_t width = record.dtype->element_size();
  const int64_t alignment = is_bytes ? element_size(Dtype::kInt64) : width;
  const Ref<Storage> host = zip_ ? zip_->load(folder_ + "data/" + record.key, alignment, *progress_)
                                 : input_.load(record.offset, record.nbytes, alignment, *progress_);
  if (is_big_endian_) swap_bytes(*host, width);
  host->resizable = !zip_;
  const Tensor bytes = Tensor::on(*host, contiguous_layout({&record.nbytes, 1}), Dtype::kUInt8);
  return *(record.loaded = on_device(bytes, device).impl().storage);
}

Tensor TorchReader::load(const StoredTensor& stored, const Placement& placement) {
  const Dtype dtype = *stored.dtype->computable;
  Tensor tensor = [&] {
    if (stored.is_sparse()) {
      return sparse::construct(load(stored.parts[0], placement),
                               detach(load(stored.parts[1], placement)), stored.layout.sizes(),
                               stored.is_coalesced);
    }
    if (!stored.storage)
      return Tensor::allocate(stored.layout, dtype, Device::kMeta, kernels::Contents::kAnything);
    const Tensor dense = Tensor::on(load_storage(*stored.storage, placement), stored.layout, dtype);
    count_write(dense);  // PyTorch makes it with set_, which leaves it at version 1.
    return stored.is_negated ? -dense : dense;
  }();
  if (stored.requires_grad) autograd::set_requires_grad(tensor, true);
  if (stored.is_parameter) autograd::state_of(tensor).is_parameter = true;
  return tensor;
}

std::optional<std::vector<const Node*>> dict_items(const Node& node) {
  if (node.is(Kind::kDict)) return node.items;
  if (!node.is_call_of("collections.OrderedDict") && !node.is_call_of("collections.defaultdict") &&
      !node.is_call_of("collections.Counter")) {
    return std::nullopt;
  }
  // A Counter is given a dict, and Python 2 gave an OrderedDict a list of pairs.
  std::vector<const Node*> items;
  if (const Nodes arguments = node.arguments->items; arguments.size() == 1) {
    if (arguments[0]->is(Kind::kDict)) items = arguments[0]->items;
    for (const Node* pair : arguments[0]->is(Kind::kList) ? Nodes(arguments[0]->items) : Nodes()) {
      if (pair->items.size() != 2) refuse("a dict made from something other than pairs");
      items.insert(items.end(), pair->items.begin(), pair->items.end());
    }
  }
  if (node.has_pairs) items.insert(items.end(), node.items.begin(), node.items.end());
  return items;
}

const Node* attributes_in(const Node& node) {
  const bool is_tensor = node.is_call_of("torch._tensor._rebuild_from_type") ||
                         node.is_call_of("torch._tensor._rebuild_from_type_v2") ||
                         node.is_call_of("torch._utils._rebuild_parameter_with_state");
  const Node* state =
      is_tensor && node.arguments->items.size() == 4 ? node.arguments->items[3] : node.state;
  return state != nullptr && state->is(Kind::kDict) ? state : nullptr;
}

std::optional<PlainCall> plain_call(const Node& node) {
  using enum PlainCall;
  static constexpr auto kCallees = std::to_array<std::pair<std::string_view, PlainCall>>({
      {"torch.Size", kSize},
      {"torch.device", kDevice},
      {"torch.serialization._get_layout", kLayout},
      {"builtins.set", kMutableSet},
      {"builtins.frozenset", kImmutableSet},
      {"builtins.bytes", kByteString},
      {"builtins.bytearray", kMutableBytes},
      {"_codecs.encode", kEncodedBytes},
      {"builtins.slice", kSlice},
      {"builtins.range", kRange},
      {"builtins.xrange", kRange},
  });
  for (const auto& [callee, meaning] : kCallees) {
    if (node.is_call_of(callee)) return meaning;
  }
  return std::nullopt;
}

std::string_view class_name(const Node& call) {
  const Node* named = call.callee;
  const Nodes arguments = call.arguments->items;
  // A pre-1.6 file refers to a module as ("module", class, source file, source).
  if (named->is(Kind::kPersistent) && named->arguments->items.size() > 1)
    named = named->arguments->items[1];
  // These functions are given the class to make.
  if (named->is(Kind::kGlobal) && last_name(*named).starts_with("_reconstruct") &&
      !arguments.empty())
    named = arguments[0];
  return named->is(Kind::kGlobal) ? std::string_view(named->text) : "an unnamed class";
}

}  // namespace tsh::io

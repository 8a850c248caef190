// Reads the calls that a pickle from torch.save records, without making any of them.

#pragma once

#include "runtime/io/pickle.h"
#include "runtime/io/stored.h"

namespace tsh::io {

// Raises "its pickle has WHAT".
[[noreturn]] void refuse_pickle(std::string_view what);
// Raises if the argument is missing or of another kind.
const pickle::Node& argument(pickle::Nodes arguments, size_t position, pickle::Kind kind);
// Of a global: "FloatStorage" for torch.FloatStorage.
std::string_view last_name(const pickle::Node& global);
inline bool is_untyped(const pickle::Node& storage_class) {
  return last_name(storage_class) == "UntypedStorage";
}
// A tuple of ints, or a torch.Size.
DimVector dims_in(pickle::Nodes arguments, size_t position);
// May be unknown_dtype().
const StoredDtype& dtype_named(std::string_view StoredDtype::* column, const pickle::Node& global);

// The pickled keys and values, in turn, of a dict or one of its standard subclasses.
std::optional<std::vector<const pickle::Node*>> dict_items(const pickle::Node& node);

// The pickled __dict__ of a tensor or of an instance of a dict's subclass, or null.
const pickle::Node* attributes_in(const pickle::Node& node);

// Whether the attributes of a dict's subclass are just its items again, as in Munch and EasyDict.
bool mirrors_its_items(const pickle::Node& call);

// The dicts in the state of an object with __slots__, which is (its __dict__ or None, its slots).
std::vector<const pickle::Node*> slot_dicts_in(const pickle::Node& call);

// The global that names the class of a tensor, or null unless that is a subclass.
const pickle::Node* tensor_subclass_in(const pickle::Node& node);

// The calls that stand for values of the language's own, besides tensors and dicts.
enum class PlainCall : uint8_t {
  kSize,
  kDevice,
  kLayout,
  kMutableSet,
  kImmutableSet,
  kByteString,
  kMutableBytes,
  kEncodedBytes,
  kComplex,
  kDeque,
  kSlice,
  kRange
};
std::optional<PlainCall> plain_call(const pickle::Node& node);

// Protocol 1 makes an object with _reconstructor(class, built-in base, contents).
inline bool is_reconstructed(const pickle::Node& call) {
  return call.is_call_of("copy_reg._reconstructor") && call.arguments->items.size() == 3;
}

// The name of the class or function that a call would have called.
std::string_view class_name(const pickle::Node& call);

}  // namespace tsh::io

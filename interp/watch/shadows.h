#pragma once

// Shadows: a meta storage for each of the program's live storages, and on it a meta tensor for each
// of PyTorch's. Every record describes its tensors in full, so a tensor that the recorder did not
// see being made, as in C++ code, gets its shadow when it is first used.

#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "interp/watch/places.h"
#include "interp/watch/records.h"
#include "runtime/core/tensor.h"

namespace tsh::interp::watch {

// The name of every operation that PyTorch's own derivatives run.
constexpr std::string_view kDerivative = "backward";

class ShadowStorage {
 public:
  ShadowStorage(const TensorFacts& facts, const Where& where);
  ~ShadowStorage();
  ShadowStorage(const ShadowStorage&) = delete;
  ShadowStorage& operator=(const ShadowStorage&) = delete;

  // The latest tensor at that address, whatever its layout.
  std::optional<Tensor> at(uint64_t address) const;
  // The latest with that layout, or else the oldest.
  std::optional<Tensor> nearest(const TensorFacts& facts) const;
  void add(uint64_t address, const Tensor& tensor);
  void remove(const Tensor& tensor);
  void resize(int64_t nbytes) const;

  const Ref<Storage> storage;
  const Device device;
  const Where& made_at;
  const uint64_t made_in_call = context.operation.call;
  bool holds_parameter = false;

 private:
  struct Entry {
    uint64_t address;
    Tensor tensor;
  };

  void forget_superseded();

  std::vector<Entry> tensors_;  // The latest is last. Their deaths are not reported.
  size_t next_sweep_ = 0;
};

class Shadows {
 public:
  // Null for a tensor that is new here, or that has another layout now.
  std::optional<Tensor> find(const TensorFacts& facts);
  // The shadow, with the facts' version. If there is none, it makes one of unknown origin.
  Tensor get(const TensorFacts& facts);
  // The same after the current operation, which may have changed its layout.
  Tensor get_relaid(const TensorFacts& facts);
  // A tensor that the current operation has made out of `source`, if any.
  Tensor make(const TensorFacts& facts, StepKind kind, const Tensor* source, const Where& where);

  ShadowStorage* find_storage(uint64_t number);
  void free(uint64_t number) { storages_.erase(number); }

 private:
  std::unordered_map<uint64_t, ShadowStorage> storages_;
};

}  // namespace tsh::interp::watch

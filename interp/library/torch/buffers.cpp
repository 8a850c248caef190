#include "interp/library/torch/buffers.h"

#include "interp/values/protocol.h"
#include "interp/values/str.h"
#include "runtime/base/error.h"
#include "runtime/base/missing_feature.h"
#include "runtime/graph/node.h"

namespace tsh::interp {
namespace {

// Keeps a bytearray alive and its length fixed, for as long as a storage lies on it.
class BytearrayLoan final : public RefCounted {
 public:
  explicit BytearrayLoan(Value lender) : lender_(std::move(lender)) { ++lender_.as<Bytes>().loans; }
  ~BytearrayLoan() override { --lender_.as<Bytes>().loans; }

 private:
  Value lender_;
};

// How many bytes the tensor takes.
int64_t bytes_taken(int64_t length, Dtype dtype, int64_t count, int64_t offset) {
  if (length == 0 || count == 0) {
    throw ValueError(
        "frombuffer makes no empty tensor, but got {} bytes and count={}\nhelp: use torch.empty(0)",
        length, count);
  }
  if (offset < 0 || offset >= length) {
    throw ValueError("offset {} lies outside a buffer of {} bytes\nhelp: give 0 to {}", offset,
                     length, length - 1);
  }
  const int64_t rest = length - offset;
  const int64_t width = element_size(dtype);
  if (count < 0 ? rest % width != 0 : count > rest / width) {
    throw ValueError(
        "the {} bytes from offset {} on do not hold {} elements of {}, which take {} each\nhelp: "
        "give a count of at most {}",
        rest, offset, count < 0 ? "whole" : std::to_string(count), name_of(dtype), width,
        rest / width);
  }
  return count < 0 ? rest : count * width;
}

}  // namespace

Tensor frombuffer(const Value& buffer, Dtype dtype, int64_t count, int64_t offset,
                  bool requires_grad) {
  const auto* given = buffer.try_as<Bytes>();
  if (given == nullptr) {
    throw ValueError("frombuffer needs bytes or a bytearray, not {}\nhelp: use torch.tensor",
                     type_name(buffer));
  }
  const int64_t nbytes = bytes_taken(std::ssize(given->bytes()), dtype, count, offset);
  const bool shares = given->is_array();
  // Kernels rely on aligned elements.
  if (shares && offset % element_size(dtype) != 0) {
    throw MissingFeature<>(
        "tensorsh leaves out unaligned tensors, and offset {} is no multiple of the {} bytes of "
        "{}\nhelp: to get a copy, pass bytes(buffer)",
        offset, element_size(dtype), name_of(dtype));
  }
  const Value lender =
      shares ? buffer : Value(make_ref<Bytes>(given->bytes().substr(offset, nbytes), true));
  auto* first = reinterpret_cast<std::byte*>(lender.as<Bytes>().array().data());
  const auto storage = make_ref<Storage>(std::span(first + (shares ? offset : 0), nbytes),
                                         make_ref<BytearrayLoan>(lender));
  storage->resizable = false;
  Tensor tensor =
      Tensor::on(*storage, contiguous_layout(DimVector{nbytes / element_size(dtype)}), dtype);
  if (requires_grad) autograd::set_requires_grad(tensor, true);
  return tensor;
}

}  // namespace tsh::interp

#include "interp/library/torch/op_table.h"
#include "interp/library/torch/storage_object.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/fill.h"
#include "runtime/ops/resize.h"

namespace tsh::interp {

void declare_write_ops(OpTable& table) {
  using enum OpKind;
  using Strides = std::optional<std::vector<int64_t>>;

  table.start_family("Change the layout in place");
  table.add(resize, {"resize_", "input, size, *, memory_format=None", kRelayouts, kMethod,
                     "Rereads the storage contiguously under other sizes. If that needs more, the "
                     "buffer moves, for every alias.",
                     "arange(6).resize_(2, 2)"});
  table.add(resize_as,
            {"resize_as_", "input, the_template, *, memory_format=None", kRelayouts, kBoth,
             "resize_ to the sizes of another tensor.", "arange(6).resize_as_(ones(2, 2))"});
  table
      .add(set_to, {"set_", "input, source", kRelayouts, kMethod,
                    "Points the tensor at another storage. Its older views stay behind.",
                    "zeros(1).set_(ones(2, 2).t())"})
      .overload([](const Tensor& x,
                   StorageArgument source) { return set_to_storage(x, source.for_tensor(x)); },
                "input, source")
      .overload(
          [](const Tensor& x, StorageArgument source, int64_t offset, IntSpan size,
             const Strides& stride) {
            return set_to_part(x, source.for_tensor(x), offset, size, stride ? *stride : IntSpan());
          },
          "input, source, storage_offset: SymInt, size, stride=None")
      .overload(
          [](const Tensor& x, const Tensor& source, int64_t offset, IntSpan size,
             const Strides& stride) {
            return set_to_part_of(x, source, offset, size, stride ? *stride : IntSpan());
          },
          "input, source, storage_offset: SymInt, size, stride=None")
      .overload(set_empty, "input");

  table.start_family("Write in place");
  table.add(
      [](const Tensor& x, const Operand& source, bool /*non_blocking*/) {
        return source.is_tensor() ? copy_into(x, source.tensor())
                                  : assign_number(x, source.number().wrapped(x.dtype()).number());
      },
      {"copy_", "input, other, non_blocking=False", kWrites, kMethod,
       "Copies elements in, broadcasting and converting them.", "zeros(2, 3).copy_(arange(3))"});
  table.add(fill, {"fill_", "input, value", kWrites, kBoth, "Sets every element to one value.",
                   "zeros(3).fill_(7)"});
  table.add(fill_zeros,
            {"zero_", "input", kWrites, kBoth, "Sets every element to zero.", "ones(3).zero_()"});
  table.add(fill_diagonal,
            {"fill_diagonal_", "input, fill_value, wrap=False", kWrites, kMethod,
             "Sets the main diagonal to one value.", "zeros(2, 3).fill_diagonal_(7)"});
}

}  // namespace tsh::interp

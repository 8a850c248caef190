#include "interp/library/torch/op_table.h"
#include "interp/library/torch/typed_tensors.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/join.h"
#include "runtime/ops/rearrange.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/triangle.h"

namespace tsh::interp {
namespace {

using enum OpKind;
using Format = std::optional<MemoryFormat>;

Tensor convert(const Tensor& x, std::optional<Device> device, std::optional<Dtype> dtype,
               bool /*non_blocking*/, bool copy, Format format) {
  return to(x, {dtype, device, format.value_or(MemoryFormat::kPreserve), copy});
}

Value type_or_conversion(const Tensor& x, const Value& type, bool /*non_blocking*/) {
  if (type.is_none()) return make_str(type_text(x));
  const TensorOptions options = options_of_type(type);
  return to_value(to(x, {options.dtype, options.device}));
}

template <Dtype To>
void declare_cast(OpTable& table, std::string_view name, std::string_view summary,
                  std::string_view example) {
  table.add([](const Tensor& x, Format format) { return convert(x, {}, To, false, false, format); },
            {name, "input, *, memory_format=None", kViewOrCopy, kMethod, summary, example});
}

void declare_conversions(OpTable& table) {
  table
      .add(convert,
           {"to",
            "input, device=None, dtype=None, non_blocking=False, copy=False, *, memory_format=None",
            kViewOrCopy, kMethod,
            "Converts the dtype, device or memory format. Returns the input itself if they are "
            "right already.",
            "arange(3).to(float32)"})
      .overload([](const Tensor& x, Dtype dtype, bool non_blocking, bool copy,
                   Format format) { return convert(x, {}, dtype, non_blocking, copy, format); },
                "input, dtype, non_blocking=False, copy=False, *, memory_format=None")
      .overload(
          [](const Tensor& x, const Tensor& other, bool non_blocking, bool copy, Format format) {
            return convert(x, other.device(), other.dtype(), non_blocking, copy, format);
          },
          "input, other|tensor, non_blocking=False, copy=False, *, memory_format=None");
  table.add(
      [](const Tensor& x, const Tensor& other) { return to(x, {other.dtype(), other.device()}); },
      {"type_as", "input, other", kViewOrCopy, kMethod, "to, with the dtype and device of other.",
       "arange(3).type_as(ones(1))"});
  table.add(
      type_or_conversion,
      {"type", "input, dtype=None, non_blocking=False", kViewOrCopy, kMethod,
       "to, given a dtype or a class such as FloatTensor. Given none, the name of that class.",
       "arange(3).type(FloatTensor).type()"});
  table.add([](const Tensor& x,
               Format format) { return convert(x, Device::kCpu, {}, false, false, format); },
            {"cpu", "input, *, memory_format=None", kViewOrCopy, kMethod, "to(\"cpu\").",
             "ones(2).cpu()"});
  table.add(
      [](const Tensor& x, std::optional<Device> device, bool non_blocking, Format format) {
        return convert(x, device.value_or(Device::kCuda), {}, non_blocking, false, format);
      },
      {"cuda", "input, device=None, non_blocking=False, *, memory_format=None", kViewOrCopy,
       kMethod, "to(\"cuda\").", "ones(2).cuda() if torch.cuda.is_available() else 'no GPU'"});
  declare_cast<Dtype::kBool>(table, "bool", "to(torch.bool).", "arange(3).bool()");
  declare_cast<Dtype::kUInt8>(table, "byte", "to(torch.uint8).", "arange(3).byte()");
  declare_cast<Dtype::kInt8>(table, "char", "to(torch.int8).", "arange(3).char()");
  declare_cast<Dtype::kInt16>(table, "short", "to(torch.int16).", "arange(3).short()");
  declare_cast<Dtype::kInt32>(table, "int", "to(torch.int32).", "arange(3).int()");
  declare_cast<Dtype::kInt64>(table, "long", "to(torch.int64).", "ones(3).long()");
  declare_cast<Dtype::kFloat16>(table, "half", "to(torch.float16).", "arange(3).half()");
  declare_cast<Dtype::kBFloat16>(table, "bfloat16", "to(torch.bfloat16).", "arange(3).bfloat16()");
  declare_cast<Dtype::kFloat32>(table, "float", "to(torch.float32).", "arange(3).float()");
  declare_cast<Dtype::kFloat64>(table, "double", "to(torch.float64).", "arange(3).double()");
  declare_cast<Dtype::kComplex64>(table, "cfloat", "to(torch.complex64).", "arange(3).cfloat()");
  declare_cast<Dtype::kComplex128>(table, "cdouble", "to(torch.complex128).",
                                   "arange(3).cdouble()");
}

void declare_views_or_copies(OpTable& table) {
  table.start_family("View or copy");
  table.add(reshape, {"reshape", "input, shape", kViewOrCopy, kBoth,
                      "A view with other sizes if the strides allow one, else a copy.",
                      "arange(6).view(2, 3).t().reshape(6)"});
  table.add([](const Tensor& x, const Tensor& other) { return reshape(x, other.sizes()); },
            {"reshape_as", "input, other", kViewOrCopy, kMethod, "reshape to the sizes of other.",
             "arange(6).reshape_as(ones(2, 3))"});
  table.add(flatten, {"flatten", "input, start_dim=0, end_dim=-1", kViewOrCopy, kBoth,
                      "reshape that merges a run of dimensions.", "ones(2, 2, 2).flatten(1)"});
  table.add(ravel, {"ravel", "input", kViewOrCopy, kBoth,
                    "A contiguous vector: a view if the input is contiguous, else a copy.",
                    "eye(2).ravel()"});
  table
      .add([](const Tensor& x) { return contiguous(x); },
           {"contiguous", "input", kViewOrCopy, kMethod,
            "The input itself if it is contiguous, else a contiguous copy.",
            "ones(2, 3).t().contiguous()"})
      .overload(contiguous, "input, *, memory_format");
  declare_conversions(table);
}

void declare_copies(OpTable& table) {
  table.start_family("Always a copy");
  table.add(
      [](const Tensor& x, Format format) {
        return clone(x, format.value_or(MemoryFormat::kPreserve));
      },
      {"clone", "input, *, memory_format=None", kCopy, kBoth,
       "A dense copy that keeps the order of the dimensions in memory.", "ones(2, 3).t().clone()"});
  table.add(cat,
            {"cat concat concatenate", "tensors, dim=0", kCopy, kFunction | kOut,
             "Joins tensors along a dimension that they have.", "cat([ones(1, 2), zeros(2, 2)])"});
  table.add(stack, {"stack", "tensors, dim=0", kCopy, kFunction | kOut,
                    "Joins tensors of equal sizes along a new dimension.",
                    "stack([tensor(1), tensor(2)])"});
  table.add(hstack, {"hstack", "tensors", kCopy, kFunction | kOut, "Joins tensors side by side.",
                     "hstack([ones(2, 1), zeros(2, 2)])"});
  table.add(vstack, {"vstack row_stack", "tensors", kCopy, kFunction | kOut,
                     "Joins tensors as rows.", "vstack([ones(2), zeros(2)])"});
  table.add(repeat, {"repeat", "input, repeats", kCopy, kMethod,
                     "Copies side by side. Unlike expand, each has its own elements.",
                     "arange(3).repeat(2, 2)"});
  table.add(tile,
            {"tile", "input, dims", kCopy, kBoth,
             "As repeat, with 1 for the leading counts that are left out.", "eye(2).tile(2)"});
  table.add(flip, {"flip", "input, dims", kCopy, kBoth,
                   "Reverses dimensions. Strides are never negative, so it cannot be a view.",
                   "arange(4).flip(0)"});
  table.add([](const Tensor& x, const IntOrInts& shifts,
               std::optional<IntSpan> dims) { return roll(x, shifts, dims.value_or(IntSpan())); },
            {"roll", "input, shifts, dims=None", kCopy, kBoth,
             "Shifts elements along dimensions, wrapping around.", "arange(5).roll(2)"});
  table.add(tril,
            {"tril", "input, diagonal: SymInt=0", kCopy, kBoth | kInPlace | kOut,
             "Zeroes each matrix above the chosen diagonal.", "tril(ones(3, 3), diagonal=-1)"});
  table.add(triu,
            {"triu", "input, diagonal: SymInt=0", kCopy, kBoth | kInPlace | kOut,
             "Zeroes each matrix below the chosen diagonal.", "triu(ones(3, 3), diagonal=1)"});
  table.add(diag, {"diag", "input, diagonal=0", kCopy, kBoth | kOut,
                   "A matrix with a vector on its diagonal, or the diagonal of a matrix.",
                   "diag(arange(1, 4))"});
  table.add(diag_embed,
            {"diag_embed", "input, offset=0, dim1=-2, dim2=-1", kCopy, kBoth,
             "A diagonal matrix for each vector of a batch.", "diag_embed(ones(2, 2))"});
}

}  // namespace

void declare_copy_ops(OpTable& table) {
  declare_views_or_copies(table);
  declare_copies(table);
}

}  // namespace tsh::interp

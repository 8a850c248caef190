#include "interp/library/torch/op_table.h"
#include "runtime/ops/complex_arithmetic.h"
#include "runtime/ops/complex_views.h"

namespace tsh::interp {

void declare_complex_ops(OpTable& table) {
  using enum OpKind;
  table.start_family("Complex");
  table.add(tsh::complex, {"complex", "real, imag", kComputes, kFunction | kOut,
                           "real + imag * 1j.", "torch.complex(ones(2), zeros(2))"});
  table.add(tsh::polar, {"polar", "abs, angle", kComputes, kFunction | kOut,
                         "abs * exp(angle * 1j).", "polar(ones(2), tensor([0, pi / 2]))"});
  table.add(tsh::real,
            {"real", "input", kView, kFunction | kProperty,
             "The real parts. A real tensor is returned itself.", "tensor([1 + 2j, 3j]).real"});
  table.add(tsh::imag, {"imag", "input", kView, kFunction | kProperty,
                        "The imaginary parts. Those of a lazy conjugate are a lazy negation.",
                        "tensor([1 + 2j, 3j]).imag"});
  table.add(view_as_real, {"view_as_real", "input", kView, kFunction,
                           "Floats, with a last dimension for the two parts.",
                           "view_as_real(tensor([1 + 2j, 3j]))"});
  table.add(view_as_complex,
            {"view_as_complex", "input", kView, kFunction,
             "Takes the two neighbouring floats of the last dimension as one element.",
             "view_as_complex(arange(4.0).view(2, 2))"});
  table.add(tsh::conj,
            {"conj", "input", kView, kBoth, "A lazy conjugate: the same memory, with a bit set.",
             "tensor([1 + 2j]).conj()"});
  table.add(conjugate_transpose,
            {"H", "input", kView, kProperty, "t() and conj().", "tensor([[1j, 2]]).H"});
  table.add(adjoint, {"mH", "input", kView, kProperty, "mT and conj().", "tensor([[1j, 2]]).mH"});
  table.add(adjoint,
            {"adjoint", "input", kView, kBoth, "The same as mH.", "tensor([[1j, 2]]).adjoint()"});
  table.add(resolve_conj, {"resolve_conj", "input", kViewOrCopy, kBoth,
                           "A copy of a lazy conjugate, or else the input itself.",
                           "tensor([1j]).conj().resolve_conj()"});
  table.add(resolve_neg, {"resolve_neg", "input", kViewOrCopy, kBoth,
                          "A copy of a lazy negation, or else the input itself.",
                          "tensor([1j]).conj().imag.resolve_neg()"});
  table.add([](const Tensor& x) { return x.signs().conjugated; },
            {"is_conj", "input", kInspects, kBoth, "Whether it is a lazy conjugate.",
             "tensor([1j]).conj().is_conj()"});
  table.add([](const Tensor& x) { return x.signs().negated; },
            {"is_neg", "input", kInspects, kBoth, "Whether it is a lazy negation.",
             "tensor([1j]).conj().imag.is_neg()"});
  table.add(conj_physical,
            {"conj_physical", "input", kComputes, kBoth | kOut | kInPlace | kFunctionInPlace,
             "The conjugate, computed at once. A real tensor is returned itself.",
             "tensor([1 + 2j]).conj_physical()"});
  table.add(angle,
            {"angle", "input", kComputes, kBoth | kOut,
             "The angle from the positive real axis, in radians.", "tensor([1j, -1]).angle()"});
  table.add(isreal, {"isreal", "input", kComputes, kBoth, "Which elements have no imaginary part.",
                     "tensor([1j, 2]).isreal()"});
}

}  // namespace tsh::interp

#include <string>
#include <vector>

#include "interp/library/torch/nested.h"
#include "interp/library/torch/op_table.h"
#include "runtime/base/error.h"
#include "runtime/ops/contractions.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/einsum.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/scaled_products.h"

namespace tsh::interp {
namespace {

using enum OpKind;
constexpr Forms kProductForms = kBoth | kOut;

// `factors` names the two, as in "mat1, mat2". The overloads with beta in front are in PyTorch's
// deprecated.yaml.
template <Tensor (*Add)(const Tensor&, const Tensor&, const Tensor&, Scalar, Scalar, Destination)>
void declare_scaled_product(OpTable& table, std::string_view name, std::string_view factors,
                            std::string_view summary, std::string_view example, Forms more = 0) {
  const auto around = [&](std::string_view before, std::string_view after = "") {
    return Symbol(fmt::format("{}, {}{}", before, factors, after)).text();
  };
  table
      .add(Add, {name, around("input", ", *, beta=1, alpha=1"), kComputes,
                 kProductForms | kInPlace | more, summary, example})
      .overload(
          [](const Tensor& x, Scalar beta, Scalar alpha, const Tensor& left, const Tensor& right,
             Destination into) { return Add(x, left, right, beta, alpha, into); },
          around("input, beta, alpha"))
      .overload([](const Tensor& x, Scalar beta, const Tensor& left, const Tensor& right,
                   Destination into) { return Add(x, left, right, beta, 1, into); },
                around("input, beta"))
      .overload(
          [](Scalar beta, const Tensor& x, Scalar alpha, const Tensor& left, const Tensor& right,
             Destination into) { return Add(x, left, right, beta, alpha, into); },
          around("beta, input, alpha"))
      .overload([](Scalar beta, const Tensor& x, const Tensor& left, const Tensor& right,
                   Destination into) { return Add(x, left, right, beta, 1, into); },
                around("beta, input"));
}

Tensor tensordot_by(const Tensor& a, const Tensor& b, const Value& dims, Destination into) {
  if (is_tensor(dims)) {
    const Tensor given = as_tensor(dims);
    return tensordot_by(
        a, b, given.numel() <= 1 ? Value::integer(item(given).to_int()) : to_nested_lists(given),
        into);
  }
  if (dims.is(Kind::kInt) || dims.is(Kind::kBool))
    return tensordot_adjacent(a, b, dims.as_int(), into);
  const auto pair = sequence_items(dims);
  if (!pair || pair->size() != 2 || !std::ranges::all_of(*pair, Parameter<IntSpan>::accepts)) {
    throw TypeError(
        "tensordot() needs an int or two lists of ints for 'dims', but got {}\nhelp: call it as "
        "torch.tensordot(a, b, dims=([1], [0]))",
        repr(dims));
  }
  return tensordot(a, b, Parameter<IntSpan>::from(pair->first(1)),
                   Parameter<IntSpan>::from(pair->last(1)), into);
}

// [..., 0, 26] is the term "...Aa".
std::string term_of_sublist(const Value& sublist) {
  constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  std::string term;
  for (const Value& label : Each::to_keep(sublist)) {
    if (label.is(Kind::kEllipsis)) {
      term += "...";
    } else if (label.is(Kind::kInt) && label.as_int() >= 0 &&
               label.as_int() < std::ssize(kLetters)) {
      term += kLetters[label.as_int()];
    } else {
      throw ValueError(
          "a sublist of einsum holds ... and ints from 0 to {}, not {}\nhelp: call it as einsum(a, "
          "[0, 1], b, [1, 2], [0, 2])",
          kLetters.size() - 1, repr(label));
    }
  }
  return term;
}

Tensor einsum_by_sublists(Argument arguments) {
  if (arguments.size() < 2)
    throw ValueError(
        "einsum needs an equation and an operand\nhelp: call it as einsum(\"ij,jk\", a, b)");
  std::string equation;
  std::vector<Tensor> operands;
  for (; arguments.size() >= 2; arguments = arguments.subspan(2)) {
    if (!is_tensor(arguments[0])) {
      throw TypeError(
          "einsum() needs tensors for 'operands', but got {}\nhelp: call it as einsum(\"ij,jk\", "
          "a, b) or einsum(a, [0, 1], b, [1, 2])",
          type_name(arguments[arguments[0].is(Kind::kStr) ? 1 : 0]));
    }
    equation += (operands.empty() ? "" : ",") + term_of_sublist(arguments[1]);
    operands.push_back(as_tensor(arguments[0]));
  }
  if (!arguments.empty()) equation += "->" + term_of_sublist(arguments[0]);
  return einsum(equation, operands);
}

}  // namespace

void declare_product_ops(OpTable& table) {
  table.start_family("Multiply");
  table.add(matmul, {"matmul", "input, other", kComputes, kProductForms,
                     "input @ other, for vectors, matrices and batches that broadcast.",
                     "ones(2, 3) @ ones(3)"});
  table.add(mm, {"mm", "input, mat2", kComputes, kProductForms, "A matrix times a matrix.",
                 "mm(ones(2, 3), ones(3, 2))"});
  table.add(bmm, {"bmm", "input, mat2", kComputes, kProductForms,
                  "Two batches of matrices, pair by pair.", "bmm(ones(2, 1, 3), ones(2, 3, 1))"});
  table.add(mv, {"mv", "input, vec", kComputes, kProductForms, "A matrix times a vector.",
                 "mv(ones(2, 3), ones(3))"});
  table.add(dot, {"dot", "input, tensor", kComputes, kProductForms,
                  "The inner product of two vectors.", "dot(arange(3), arange(3))"});
  table.add(outer,
            {"outer ger", "input, vec2", kComputes, kProductForms,
             "Each element of one vector times each of another.", "outer(arange(2), arange(3))"});
  table.add(vdot, {"vdot", "input, other", kComputes, kProductForms,
                   "The same as dot, for real numbers.", "vdot(arange(3), arange(3))"});
  table.add(inner,
            {"inner", "input, other", kComputes, kProductForms,
             "Sums products over the last dimension of each.", "inner(ones(2, 3), ones(4, 3))"});
  table.add(tensordot_by, {"tensordot", "a, b, dims=2", kComputes, kFunction | kOut,
                           "Sums products over two lists of dimensions, or over so many last ones "
                           "of a and first ones of b.",
                           "tensordot(ones(2, 3), ones(2, 4), ([0], [0]))"});
  table
      .add(einsum, {"einsum", "equation, operands, *more", kComputes, kFunction,
                    "Sums products over the letters that the result lacks. Of one operand with "
                    "nothing to sum, a view.",
                    "einsum('ij,jk->ik', ones(2, 3), ones(3, 2))"})
      .overload(einsum_by_sublists, "operands_and_sublists, *more");
  table.add(kron, {"kron", "input, other", kComputes, kProductForms,
                   "A block for each element of input, which holds it times other.",
                   "kron(eye(2), ones(1, 2))"});
  table.add(cross,
            {"cross", "input, other, dim=None", kComputes, kProductForms,
             "The cross product of vectors of 3 elements.", "cross(eye(3)[0], eye(3)[1], dim=0)"});
  declare_scaled_product<addmm>(table, "addmm", "mat1, mat2",
                                "beta * input + alpha * mm(mat1, mat2).",
                                "addmm(ones(2), ones(2, 3), ones(3, 2))");
  declare_scaled_product<addmv>(table, "addmv", "mat, vec", "beta * input + alpha * mv(mat, vec).",
                                "addmv(ones(2), ones(2, 3), ones(3))", kFunctionInPlace);
  declare_scaled_product<addr>(table, "addr", "vec1, vec2",
                               "beta * input + alpha * outer(vec1, vec2).",
                               "addr(eye(2), ones(2), arange(2))");
  declare_scaled_product<baddbmm>(table, "baddbmm", "batch1, batch2",
                                  "beta * input + alpha * bmm(batch1, batch2).",
                                  "baddbmm(ones(1), ones(2, 1, 3), ones(2, 3, 1))");
  declare_scaled_product<addbmm>(table, "addbmm", "batch1, batch2",
                                 "beta * input + alpha * bmm(batch1, batch2).sum(0).",
                                 "addbmm(ones(1), ones(2, 1, 3), ones(2, 3, 1))");
}

}  // namespace tsh::interp

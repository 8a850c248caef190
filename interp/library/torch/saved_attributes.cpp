// grad_fn._saved_self and its kin.

#include <cstring>
#include <ranges>

#include "interp/library/torch/autograd_module.h"
#include "interp/values/left_out.h"

namespace tsh::interp {
namespace {

using autograd::Node;
using autograd::SavedTensor;

// PyTorch's names for the tensors that its nodes may save.
struct SavedNames {
  std::string_view nodes;   // Without "Backward".
  std::string_view inputs;  // In the order of our node's inputs. A dash is never saved.
  std::string_view others;  // The result, and one tensor that is no input of our node.
};

// clang-format off
constexpr auto kSavedNames = std::to_array<SavedNames>({
    {"Abs0 AdaptiveAvgPool2D0 AvgPool2D0 Clamp1 ClampMax0 ClampMin0 Cos0 Elu0 Erf0 Erfinv0 Gelu0 LeakyRelu0 Log1P0 Log0 "
     "Pow0 ReflectionPad* ReplicationPad* Silu0 Sin0 Softplus0 Var0", "self"},
    {"Elu1 Exp0 Expm10 LeakyRelu1 LogSoftmax0 Reciprocal0 Relu0 Rsqrt0 SafeSoftmax0 Sigmoid0 Softmax0 Sqrt0 Tan0 Tanh0",
     "", "result"},
    {"Amax0 Amin0 LinalgVectorNorm0 Max1 Min1 Prod0 Prod1 Std0", "self", "result"},
    {"Div0 Div2 Fmod1 Maximum0 Minimum0 Mul0 Remainder1", "self other"},
    {"Bmm0 Mm0", "self mat2"},
    {"Mv0", "self vec"},
    {"Dot0", "self tensor"},
    {"Addmm0", "- mat1 mat2"},
    {"Addcdiv0 Addcmul0", "- tensor1 tensor2"},
    {"Lerp1", "self end weight"},
    {"Pow1", "self exponent", "result"},
    {"Pow2", "- exponent", "result"},
    {"Acos0 Acosh0 Asin0 Asinh0 Atan0 Atanh0 Cosh0 Erfc0 Log100 Log20 Logit0 NanToNum0 Nansum0 Sinc0 Sinh0 VarMean0 "
     "Lgamma0 Renorm0 Xlogy2", "self"},
    {"Frexp0", "", "exponent"},
    {"Exp20", "", "result"},
    {"Copysign0 Copysign1 Cumprod0 Logcumsumexp0 Logsumexp0 Median0 Nanmedian0 Sgn0", "self", "result"},
    {"Atan20 Fmax0 Fmin0 LinalgCross0 Logaddexp0 Logaddexp20 Nextafter0 Vdot0 Xlogy0", "self other"},
    {"Dist0 Hypot0", "self other", "result"},
    {"Ldexp0", "- other", "result"},
    {"Xlogy1", "- other"},
    {"Addbmm0 Baddbmm0", "- batch1 batch2"},
    {"Addmv0", "- mat vec"},
    {"Addr0", "- vec1 vec2"},
    {"Cummax0 Cummin0", "self", "indices"},
    {"Kthvalue0 Median1 Nanmedian1", "", "indices"},
    {"Aminmax0 StdMean0", "self"},
    {"Where0", "", "condition"},
    {"MaskedFill0 MaskedFill1 MaskedScatter0", "", "mask"},
    {"MaskedSelect0", "self", "mask"},
    {"Gather0 Take0", "self", "index"},
    {"IndexAdd0 IndexCopy0", "- source", "index"},
    {"Put0", "- source", "index"},
    {"ScatterReduce0", "self src", "index result"},
    {"IndexReduce0", "self source", "index result"},
    {"IndexFill0 IndexFill1 IndexSelect0 ScatterAdd0 Scatter0 Scatter1", "", "index"},
    {"Embedding0 Max0 Min0 Sort0 Sort1 Topk0", "", "indices"},
    {"MseLoss0 BinaryCrossEntropy0 BinaryCrossEntropyWithLogits0", "self target"},
    {"Convolution0 NativeBatchNorm0", "input weight"},
    {"NativeLayerNorm0", "input weight bias"},
});
// clang-format on

const SavedNames* saved_names_of(const Node& node) {
  std::string key(node.name);
  if (const size_t word = key.find("Backward"); word != std::string::npos)
    key.erase(word, std::strlen("Backward"));
  const auto* found = std::ranges::find_if(
      kSavedNames, [&](const SavedNames& names) { return is_among(key, names.nodes); });
  return found != kSavedNames.end() ? found : nullptr;
}

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (const auto word : std::views::split(text, ' ')) words.emplace_back(word.begin(), word.end());
  return words;
}

}  // namespace

std::vector<std::string_view> saved_attribute_names(const Node& node) {
  const SavedNames* names = saved_names_of(node);
  std::vector<std::string_view> attributes;
  if (names == nullptr) return attributes;
  for (const std::string_view list : {names->inputs, names->others}) {
    for (const std::string_view word : words_of(list)) {
      if (word != "-") attributes.push_back(Symbol(fmt::format("_saved_{}", word)).text());
    }
  }
  return attributes;
}

Value saved_attribute(const Node& node, std::string_view name) {
  if (std::ranges::count(saved_attribute_names(node), name) == 0) return {};
  autograd::require_saved_tensors(node);
  name.remove_prefix(std::strlen("_saved_"));
  const SavedNames& names = *saved_names_of(node);
  const std::vector<std::string_view> inputs = words_of(names.inputs);
  const size_t position = std::ranges::find(inputs, name) - inputs.begin();
  bool has_unnamed = false;
  for (const Node::Input& input : node.inputs) {
    for (const auto& saved : input.saved) {
      const auto* held = std::get_if<Ref<SavedTensor>>(&saved);
      const bool is_other = held != nullptr && (*held)->inputs == 0;
      if (position < inputs.size() ? held != nullptr && ((*held)->inputs >> position & 1) != 0
                                   : is_other && (*held)->is_result() == (name == "result"))
        return to_value((*held)->unpack());
      has_unnamed |= held == nullptr || (is_other && !(*held)->is_result() && names.others.empty());
    }
  }
  // PyTorch gives None for a tensor that no wanted gradient needs. But where our node saved the
  // operand as a number or a converted copy, None would be wrong, so the attribute is left out.
  const bool is_number =
      position < inputs.size() && position < node.inputs.size() && !node.inputs[position].node;
  return has_unnamed && is_number ? Value() : Value::none();
}

}  // namespace tsh::interp

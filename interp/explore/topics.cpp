#include "interp/explore/topics.h"

#include <array>

namespace tsh::interp {
namespace {

constexpr auto kTopics = std::to_array<Topic>({
    {"strides", "How an index finds its element in memory.",
     "A tensor's elements lie in a flat storage. The stride of a dimension says how many elements "
     "of the storage one step along it skips, so x[i, j] is at offset + i * stride[0] + j * "
     "stride[1].\n"
     "A transpose swaps two strides, a slice moves the offset, and expand uses a stride of 0. None "
     "of them moves an element. A tensor is contiguous if its elements lie in index order, with no "
     "gaps.\n"
     "info(x) shows the strides, and draw(x) shows where each index lands.",
     R"(>>> x = arange(6).view(2, 3)
>>> print(x.stride(), x.t().stride(), x.t().is_contiguous())
(3, 1) (1, 3) False
>>> print(x[1, ::2].stride(), x[1, ::2].storage_offset())
(2,) 3)"},
    {"views", "Which operations share memory, and which copy.",
     "A view is another tensor on the same storage, so a write through one shows in the other. It "
     "also keeps the whole storage alive.\n"
     "Slices, t, transpose, permute, view and expand always give views. An index that is a list, a "
     "mask or a tensor of positions always copies, as clone does. reshape, flatten, contiguous and "
     "to copy only if they must.\n"
     "why(x) says which it was, aliases(x) lists what shares its memory, and writes(x) says who "
     "changed it.",
     R"(>>> x = zeros(3)
>>> view, copy = x[:2], x[[0, 1]]
>>> x[0] = 5
>>> print(view, copy)
tensor([5., 0.]) tensor([0., 0.]))"},
    {"versions", "Why backward refuses a tensor that was changed in place.",
     "Each write in place adds 1 to a tensor's version, which its views and its detach() share. An "
     "operation that saves a tensor for backward notes the version, and backward fails if that has "
     "changed. The error names the line that saved the tensor and the line that wrote to it.\n"
     "A write through .data or a NumPy array is not counted, so PyTorch then computes a wrong "
     "gradient in silence. Here it gets warning[hidden-write].",
     R"(>>> w = ones(2, requires_grad=True)
>>> y = w.exp()  # exp saves its result.
>>> y[0] = 0
>>> print(y._version)  # Saved at 0, so y.sum().backward() would fail.
1)"},
    {"watch", "The same explanations for a program that runs on PyTorch.",
     "tensorsh watch is a shell command. It runs an unmodified program on your own PyTorch, and "
     "follows each operation. Use it for code that the prompt cannot run, such as code that "
     "imports other packages.\n"
     "It warns of overlapping, lost and hidden writes as they happen, and explains a failed "
     "backward or view. With -i it then opens this prompt on the program's variables, which have "
     "their layouts and history but not their values.",
     R"($ tensorsh watch train.py
$ tensorsh watch --copies --memory train.py
$ tensorsh watch --strict -m pytest)"},
});

}  // namespace

std::span<const Topic> help_topics() { return kTopics; }

}  // namespace tsh::interp

"""When the parity tool lets tensorsh raise another exception class than PyTorch.

tensorsh's messages come from the program, so a new wording that the tool cannot sort fails here.
PyTorch's are quoted from 2.14.1, some of them in part.
"""

import itertools
import sys
import unittest

from support import ROOT, ProgramTest

sys.path.insert(0, str(ROOT / "tests/parity"))
from faults import KINDS, TWO_FAULTS, WRONG_TYPE, kinds_in_tensorsh, rule_for  # noqa: E402

MISTYPED = "ones(2).softmax(0.5)", "softmax(): argument 'dim' (position 1) must be int, not float"

# For each other kind, a call with only that fault.
ONE_FAULT = {
    "sparse input": (
        "ones(2).to_sparse().exp()",
        "Could not run 'aten::exp' with arguments from the 'SparseCPU' backend. ... 'aten::exp' is "
        "only available for these backends: [CPU, Meta, ..., AutogradCPU, ...]",
    ),
    "autograd": (
        "ones(2, requires_grad=True).add_(1)",
        "a leaf Variable that requires grad is being used in an in-place operation.",
    ),
    "dimension": (
        "ones(2).sum(3)",
        "Dimension out of range (expected to be in range of [-1, 0], but got 3)",
    ),
    "unsupported dtype": (
        "arange(2).softmax(0)",
        "\"softmax_lastdim_kernel_impl\" not implemented for 'Long'",
    ),
    "dtypes that differ": (
        "ones(2).lerp(ones(2).double(), 0.5)",
        "expected dtype float for `end` but got dtype double",
    ),
    "dtype of an index or mask": (
        "ones(2).gather(0, zeros(1))",
        "gather(): Expected dtype int32/int64 for index",
    ),
    "sizes": (
        "ones(2) + ones(3)",
        "The size of tensor a (2) must match the size of tensor b (3) at non-singleton dimension 0",
    ),
    "index range": ("ones(2)[5]", "index 5 is out of bounds for dimension 0 with size 2"),
    "step of a slice": ("ones(2)[::0]", "slice step cannot be zero"),
    "value of a number": (
        "ones(2).char().fill_(300)",
        "value cannot be converted to type int8_t without overflow",
    ),
    "dtype of the destination": (
        "cat([ones(2)], out=arange(2))",  # A TypeError, though no argument has the wrong type.
        "torch.cat(): input types can't be cast to the desired output type Long",
    ),
    "memory format": (
        "ones(2, 2).t().contiguous(memory_format=torch.preserve_format)",
        "preserve memory format is unsupported by the contiguous operator",
    ),
    "overlap": (
        "ones(1).expand(2).add_(1)",
        "more than one element of the written-to tensor refers to a single memory location.",
    ),
}

# One fault, which the two sides describe as if it were of different kinds.
WORDED_APART = [
    ("ones(()).mv(ones(4))", "Dimension specified as 0 but tensor has no dimensions"),
    ("ones(()).select(0, 0)", "select() cannot be applied to a 0-dim tensor."),
    ("ones(2, 2).vsplit(0)", "the size of the dimension 2 is not divisible by the split_size 0!"),
    ("ones(0).index_fill(0, tensor([1]), 1)", "setStorage: sizes [1], strides [0], storage offset"),
]


class Rules(ProgramTest):
    def message_of(self, call):
        script = f"try:\n    {call}\nexcept Exception as error:\n    print(error)\n"
        message, _ = self.tensorsh("--quiet", "-c", script)
        self.assertTrue(message, f"{call} did not raise")
        return message

    def test_each_kind_is_known_in_our_wording(self):
        calls = {WRONG_TYPE: MISTYPED, **ONE_FAULT}
        self.assertEqual(calls.keys(), KINDS.keys())
        for kind, (call, _) in calls.items():
            with self.subTest(call):
                self.assertEqual(kinds_in_tensorsh(self.message_of(call)), {kind})

    def test_one_fault_must_keep_its_class(self):
        for call, theirs in [*ONE_FAULT.values(), *WORDED_APART]:
            with self.subTest(call):
                self.assertIsNone(rule_for(theirs, self.message_of(call)))

    def test_faults_of_two_kinds_are_accepted(self):
        ours = {kind: self.message_of(call) for kind, (call, _) in ONE_FAULT.items()}
        for their_kind, our_kind in itertools.permutations(ONE_FAULT, 2):
            # PyTorch has the same words for a tensor of too few dimensions.
            is_proven = (their_kind, our_kind) != ("dimension", "sizes")
            with self.subTest(theirs=their_kind, ours=our_kind):
                rule = rule_for(ONE_FAULT[their_kind][1], ours[our_kind])
                self.assertEqual(rule, TWO_FAULTS if is_proven else None)

    def test_either_side_may_name_a_wrong_type(self):
        call, theirs = MISTYPED
        self.assertEqual(rule_for(theirs, "anything"), WRONG_TYPE)
        self.assertEqual(rule_for("anything", self.message_of(call)), WRONG_TYPE)

    def test_an_unknown_message_is_not_accepted(self):
        call, theirs = ONE_FAULT["overlap"]
        self.assertIsNone(rule_for(theirs, "anything"))
        self.assertIsNone(rule_for("anything", self.message_of(call)))

    def test_raising_on_one_side_is_not_accepted(self):
        for call, theirs in MISTYPED, ONE_FAULT["sizes"]:
            self.assertIsNone(rule_for(theirs, ""))
            self.assertIsNone(rule_for("", self.message_of(call)))


if __name__ == "__main__":
    unittest.main()

"""Which tensors `tensorsh inspect` counts only once among a checkpoint's parameters."""

import unittest

from checkpoint_files import CheckpointTest


class CountingParameters(CheckpointTest):
    def parameters_in(self, tensors):
        self.run_code(f"x = zeros(4, 4); torch.save([{tensors}], 'm.pt')")
        return self.facts("m.pt")["parameters"]

    def test_a_tie_counts_once(self):
        self.assertEqual(self.parameters_in("x, x.detach(), x.T, x.view(16)"), 16)

    def test_views_that_only_start_alike_count_apart(self):
        self.assertEqual(self.parameters_in("x[0], x[:, 0]"), 8)


if __name__ == "__main__":
    unittest.main()

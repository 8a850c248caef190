"""Each name in the table of operations must appear in a script whose output PyTorch recorded."""

import re
import unittest

from support import ROOT


def declared_names(page):
    """The page is made from the table, and another test keeps it current."""
    names = set()
    for row in re.findall(r"^\| `.*", page, re.MULTILINE):
        plain = re.findall(r"`(\w+)`", row.split(" | ")[0])
        names.update(plain)
        if "`x.f_()`" in row:
            names.update(f"{name}_" for name in plain)
    return names


def used_names(script):
    """A bare name may be a variable or a builtin, so it counts only if it is like load_npy."""
    return set(
        re.findall(r"(?<=\.)\w+|\b[a-z]+_[a-z]+(?=\()", re.sub(r"#.*|\"[^\"\n]*\"", "", script))
    )


class Coverage(unittest.TestCase):
    def test_every_operation_has_a_recorded_case(self):
        missing = declared_names((ROOT / "docs/operations.md").read_text(encoding="utf-8"))
        self.assertLessEqual({"view", "concat", "tril_", "_version"}, missing)
        for recorded in (ROOT / "tests/conformance").rglob("*.out"):
            missing -= used_names(recorded.with_suffix(".tsc").read_text(encoding="utf-8"))
        self.assertFalse(missing, "use these in tests/conformance, and record it on PyTorch")

    def test_a_mention_is_no_use(self):
        self.assertEqual(used_names('x.t()  # x.view\nprint("x.flip", sort)'), {"t"})


if __name__ == "__main__":
    unittest.main()

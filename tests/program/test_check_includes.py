import subprocess
import sys
import unittest

from support import ROOT, ProgramTest


class CheckIncludes(ProgramTest):
    def check(self):
        command = [sys.executable, ROOT / "tools/check_includes.py", self.folder]
        return subprocess.run(command, capture_output=True, text=True)

    def test_includes_that_point_down_pass(self):
        self.write("interp/eval/a.cpp", '#include "runtime/io/b.h"\n#include <fmt/core.h>\n')
        self.write("runtime/io/b.h", '#include "kernels/c.h"\n#include "runtime/gate/d.h"\n')
        self.assertEqual(self.check().returncode, 0)

    def test_each_way_of_pointing_up_fails(self):
        self.write("interp/eval/a.cpp", '#include "tests/unit/catch.h"\n')
        self.write("interp/library/torch/b.h", '#include "interp/library/library.h"\n')
        self.write("kernels/cuda/c.cu", "\n#  include <runtime/base/ref.h>\n")
        self.write("runtime/core/d.h", '#include "runtime/ops/e.h"\n#include "../base/ref.h"\n')
        self.write("runtime/unplaced/e.h", "")
        result = self.check()
        self.assertEqual(result.returncode, 1)
        self.assertEqual(
            [line.split(": ")[0] for line in result.stderr.splitlines()],
            [
                "interp/eval/a.cpp:1",
                "interp/library/torch/b.h:1",
                "kernels/cuda/c.cu:2",
                "runtime/core/d.h:1",
                "runtime/core/d.h:2",
                "runtime/unplaced/e.h",
            ],
        )

    def test_finding_no_sources_fails(self):
        self.assertEqual(self.check().returncode, 1)


if __name__ == "__main__":
    unittest.main()

import subprocess
import sys
import unittest

from support import ROOT, ProgramTest


class CheckIncludes(ProgramTest):
    def check(self):
        command = [sys.executable, ROOT / "tools/check_includes.py", self.folder]
        return subprocess.run(command, capture_output=True, text=True)

    def test_includes_that_point_down_pass(self):
        self.write("interp/a.cpp", '#include "runtime/b.h"\n#include <fmt/core.h>\n')
        self.write("runtime/b.h", '#include "kernels/c.h"\n#include "runtime/d.h"\n')
        self.assertEqual(self.check().returncode, 0)

    def test_each_way_of_pointing_up_fails(self):
        self.write("interp/a.cpp", '#include "tests/unit/catch.h"\n')
        self.write("kernels/cuda/b.cu", "\n#  include <runtime/core/ref.h>\n")
        self.write("runtime/c.h", '#include "interp/d.h"\n#include "../interp/d.h"\n')
        result = self.check()
        self.assertEqual(result.returncode, 1)
        places = [line.split(": ")[0] for line in result.stderr.splitlines()]
        self.assertEqual(
            places, ["interp/a.cpp:1", "kernels/cuda/b.cu:2", "runtime/c.h:1", "runtime/c.h:2"]
        )

    def test_finding_no_sources_fails(self):
        self.assertEqual(self.check().returncode, 1)


if __name__ == "__main__":
    unittest.main()

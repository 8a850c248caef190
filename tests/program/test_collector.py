"""Cycles of references are freed, and nothing else is."""

import os
import unittest

from support import SANITIZED, ProgramTest

# Each leaves a cycle that holds `x`.
CYCLES = {
    "a closure": "def f(): return f, x",
    "a list": "a = [x]; a.append(a)",
    "a dict through a tuple": "a = {}; a[0] = (a, x)",
    "an instance": "a = Node(); a.me, a.x = a, x",
    "a bound method": "a = Node(); a.hook, a.x = a.method, x",
    "a set": "a = Node(); a.peers, a.x = {a}, x",
    "a class": "class Local:\n        held = x\n        def f(self): return super()",
    "a generator": "a = Node(); a.steps = steps(a, x); next(a.steps)",
    "a list's iterator": "a = [x]; a.append(iter(a))",
    "a reversed list": "a = [x]; a.append(reversed(a))",
    "an enumeration": "a = [x]; a.append(enumerate(a))",
    "a map": "a = [x]; a.append(map(id, zip(a)))",
    "an exception": "a = KeyError(x); a.me = a",
    "a tensor's attribute": "x.me = x",
}
SETUP = """\
import gc
class Node:
    def method(self): pass
def steps(*held):
    yield 1
def leak(x):
    {}
"""


class Collector(ProgramTest):
    def test_collect_frees_the_tensors_in_a_cycle(self):
        for name, cycle in CYCLES.items():
            with self.subTest(name):
                script = SETUP.format(cycle) + "gc.disable()\nleak(ones(2**18))\nmemory()\n"
                script += "print('then')\ngc.collect()\nmemory()"
                before, after = self.tensorsh("-c", script)[0].split("then\n")
                self.assertIn("1.0 MiB", before)
                self.assertNotIn("1.0 MiB", after)

    @unittest.skipIf(SANITIZED, "AddressSanitizer holds on to freed memory")
    def test_memory_does_not_grow_without_a_call_of_collect(self):
        script = SETUP.format(CYCLES["a closure"]) + "for _ in range(1000): leak(ones(2**18))"
        _, status, usage = os.wait4(self.start("-c", script).pid, 0)
        self.assertEqual(status, 0)
        self.assertLess(usage.ru_maxrss, 200 << 10)

    def test_a_cycle_in_use_is_not_emptied(self):
        script = """\
import gc
def cycle():
    a = [7]
    a.append(a)
    return a
def collected(a):
    gc.collect()
    return a[1][0]
def held():
    for a in [cycle()]:
        del a
        a = cycle()
        yield
        yield a
def raised():
    try:
        raise KeyError(cycle())
    finally:
        gc.collect()
paused = held()
next(paused)
x = ones(1)
x.tag, x.me = cycle(), x
gc.collect()
print(collected(next(paused)), collected(x.tag), (cycle(), gc.collect())[0][0])
print(*map(collected, [cycle(), cycle()]), sorted([cycle()], key=collected)[0][0])
try:
    raised()
except KeyError as error:
    print(error.args[0][0])
"""
        self.assertEqual(self.tensorsh("--quiet", "-c", script)[0].split(), ["7"] * 7)


if __name__ == "__main__":
    unittest.main()

"""What a checkpoint holds besides tensors: it loads without running, and is saved as it came."""

import argparse
import collections
import decimal
import io
import os
import pickle
import struct
import unittest

from checkpoint_files import CheckpointTest, archive, records_of

PROTOCOLS = range(1, 6)
Pair = collections.namedtuple("Pair", "a b")


class Output(collections.OrderedDict):
    pass


class Settings(dict):
    pass


class Mirrored(dict):
    def __getstate__(self):
        return dict(self)

    def __setstate__(self, state):
        self.clear()
        self.update(state)


class Slotted:
    __slots__ = ["size"]


class Steps(list):
    pass


class Net(argparse.Namespace):
    pass


class Stored:
    """Is pickled as a tensor of two zeros, in the storage of that number."""

    def __init__(self, key):
        self.key = key

    def __reduce__(self):
        return rebuild_tensor, (Reference(str(self.key)), 0, (2,), (1,))


class Reference(str):
    pass


def rebuild_tensor():
    """Its name is replaced in the pickle."""


def checkpoint_of(contents, storages):
    class Pickler(pickle.Pickler):
        def persistent_id(self, value):
            return ("storage", Stored, str(value), "cpu", 2) if type(value) is Reference else None

    file = io.BytesIO()
    Pickler(file, 2).dump(contents)
    pickled = file.getvalue().replace(b"__main__\nStored", b"torch\nFloatStorage")
    pickled = pickled.replace(b"__main__\nrebuild_tensor", b"torch._utils\n_rebuild_tensor")
    return archive({"data.pkl": pickled} | {f"data/{key}": bytes(8) for key in range(storages)})


class Keyworded:
    class Inner(argparse.Namespace):
        pass

    def __new__(cls, *, size=0):
        made = super().__new__(cls)
        made.size = size
        return made

    def __getnewargs_ex__(self):
        return (), {"size": self.size}

    def __getstate__(self):
        return None


class Pickles(CheckpointTest):
    def put_pickle(self, contents, protocol=2):
        self.put("m.pt", archive({"data.pkl": pickle.dumps(contents, protocol)}))

    def round_trip(self, contents, protocol=2, edit="pass"):
        self.put_pickle(contents, protocol)
        self.run_code(f"import copy; x = torch.load('m.pt'); {edit}; torch.save(x, 'n.pt')")
        return pickle.loads(records_of(self.folder / "n.pt")["data.pkl"])

    def test_a_pickle_runs_nothing(self):
        class Trap:
            def __reduce__(self):
                return os.mkdir, ("made",)

        contents = {"trap": Trap(), "args": argparse.Namespace(lr=0.5)}
        for protocol in [2, 5]:
            self.put("m.pt", archive({"data.pkl": pickle.dumps(contents, protocol)}))
            output = self.run_code("c = torch.load('m.pt'); print(c['trap'], c['args'].lr)")[0]
            self.assertEqual(output, "<placeholder for posix.mkdir> 0.5\n")
            classes = self.facts("m.pt")["unknown_classes"]
            self.assertEqual(classes, ["argparse.Namespace", "posix.mkdir"])
        self.assertEqual(self.names(), ["m.pt"])

    def test_a_placeholder_does_not_guess(self):
        self.put_pickle([argparse.Namespace(), argparse.Namespace(), decimal.Decimal(3)])
        load = "a, b, three = torch.load('m.pt'); "
        questions = ["a == b", "a != b", "not a", "0 == three", "b in [a]", "ones(1) == a"]
        questions += [
            "three > 0",
            "three % 7",
            "-three",
            "abs(three)",
            "float(three)",
            "hex(three)",
        ]
        questions += ["f'{three:d}'", "round(three)", "ones(1) * three", "a()", "a.lr = 1"]
        questions += ["len(a)", "list(a)", "reversed(a)", "0 in a", "a[0]", "a[0] = 1", "del a[0]"]
        self.check_uncatchable(load, questions, "cannot")
        self.assertEqual(self.run_code(load + "print(a is b, a in [a])")[0], "False True\n")

    def test_a_placeholder_as_a_key(self):
        p, q = decimal.Decimal(70), decimal.Decimal(71)
        self.put_pickle([{p: "a", q: "b", 0: "c"}, {p, q}])
        load = "import copy; d, s = torch.load('m.pt'); p, q, _ = d\n"
        questions = ["{p} == {0}", "{0} == {p}", "p in {0}", "0 in {p}", "{0: 1}.get(p)", "d[1]"]
        questions += ["(p,) in {(0,)}", "frozenset({p}) in {frozenset({0})}", "{p} - {q}"]
        questions += ["d.pop(1, None)", "s.copy().discard(1)", "{p: 1} == {q: 1}"]
        self.check_uncatchable(load, questions, "cannot tell whether")
        self.run_code(
            load + "assert [d[key] for key in d] == list('abc') and dict(d) == d and p not in {}\n"
            "assert len(copy.deepcopy(d)) == 3 and len(s) == 2 and {p} == {p}\n"
            "del d[p], d[q]; assert 1 not in d\n"
            "s.remove(s.copy().pop()); s.pop(); s.add(0); assert 1 not in s"
        )

    def test_a_lone_surrogate_is_never_replaced(self):
        contents = {
            "names": {f"a{chr(code)}": i for i, code in enumerate([0xDC80, 0xDC81, 0xFFFD], 1)}
        }
        self.put("m.pt", archive({"data.pkl": pickle.dumps(contents, 2)}))
        load = "c = torch.load('m.pt'); "
        output = self.run_code(load + "print(list(c['names'].values()), c['names']['a\ufffd'])")[0]
        self.assertEqual(output, "[1, 2, 3] 3\n")
        self.assertEqual(self.round_trip(contents), contents)

    def test_numpy_scalars_compute_as_in_numpy(self):
        def scalar(code, data):
            dtype = b"cnumpy\ndtype\nU\x02" + code + b"\x89\x88\x87R(K\x03U\x01<tb"
            call = b"cnumpy._core.multiarray\nscalar\n" + dtype
            return call + b"C" + bytes([len(data)]) + data + b"\x86R"

        both = scalar(b"f4", struct.pack("<f", 1.5)) + scalar(b"f8", struct.pack("<d", 2.5))
        self.put("m.pt", archive({"data.pkl": b"\x80\x03" + both + b"\x86."}))
        load = "single, double = torch.load('m.pt'); "
        shown = "print([single + 1, single + double, double / 0, round(double), double == [1]])"
        self.assertEqual(
            self.run_code(load + shown)[0],
            "[np.float32(2.5), np.float64(4.0), np.float64(inf), 2, array([False])]\n",
        )

    def test_containers_in_every_protocol(self):
        state = collections.OrderedDict(a=1)
        state._metadata = {"": {"version": 2}}
        contents = [state, collections.Counter("abb"), bytearray(b"\xff"), bytearray(), b"", True]
        contents += [collections.defaultdict(kind, a=1) for kind in [None, int, list, os.getpid]]
        contents += [range(1, 9, 2), slice(2), frozenset([1]), 1 - 2j, 2**40, Pair(1, [2])]
        contents += [collections.deque([1]), collections.deque("ab", 3), Output(w=1), Output()]
        contents += [Settings(lr=0.5), Steps([1, 2]), decimal.Decimal("1.5"), Keyworded.Inner(a=1)]
        for protocol in PROTOCOLS:
            for edit in ["pass", "x = copy.deepcopy(x)"]:
                with self.subTest(protocol=protocol, edit=edit):
                    again = self.round_trip(contents, protocol, edit)
                    self.assertEqual(repr(again), repr(contents))
                    self.assertEqual(list(map(type, again)), list(map(type, contents)))
                    self.assertEqual(vars(again[0]), vars(state))

    def test_keywords_of_new(self):
        self.assertEqual(self.round_trip(Keyworded(size=3), 4).size, 3)

    def test_items_that_are_attributes_too(self):
        edit = "x['lr'] = 5; del x['old']; assert x.lr == 5"
        self.assertEqual(self.round_trip(Mirrored(lr=0.1, old=1), edit=edit), {"lr": 5})

    def test_slots(self):
        slotted = Slotted()
        slotted.size = 3
        self.assertEqual(self.round_trip(slotted, edit="assert x.size == 3").size, 3)

    def test_cycles_and_identity(self):
        loop = argparse.Namespace(output=Output(w=1))
        loop.output["owner"] = loop.itself = loop
        again, output = self.round_trip([loop, loop.output])
        self.assertIs(again.itself, again)
        self.assertIs(again.output, output)
        self.assertIs(output["owner"], again)

    def test_subclasses_work_as_their_containers(self):
        output = Output(w=1)
        output.note = "kept"
        contents = [output, Settings(lr=0.5), Steps([1]), Pair(1, 2), collections.deque([1], 2)]
        edit = (
            "o, s, steps, (a, b), d = x; o['v'] = a + b + len(o.note); s.pop('lr'); "
            "steps.append(isinstance(o, dict)); d.extend([2, 3])"
        )
        for protocol in PROTOCOLS:
            again = self.round_trip(contents, protocol, edit)
            self.assertEqual(again[:4], [{"w": 1, "v": 7}, {}, [1, True], (1, 2)])
            self.assertEqual((again[0].note, repr(again[4])), ("kept", "deque([2, 3], maxlen=2)"))
        self.check_uncatchable("x = torch.load('m.pt')", ["x[3].a"], "index it")

    def test_the_scripts_own_container_classes(self):
        script = (
            "import collections\n"
            "Pair = collections.namedtuple('Pair', 'a b')\n"
            "class Output(collections.OrderedDict):\n  def first(self): return self['w']\n"
            "torch.save([Pair(1, 2), Output(w=3)], 'm.pt')\n"
            "pair, output = torch.load('m.pt'); print(pair, output.first())"
        )
        self.assertEqual(self.run_code(script)[0], "Pair(a=1, b=2) 3\n")
        theirs = pickle.loads(records_of(self.folder / "m.pt")["data.pkl"])
        self.assertEqual(repr(theirs), repr([Pair(1, 2), Output(w=3)]))

    def test_big_integers(self):
        numbers = [2**63 + 5, -(2**63) - 1, 2**64, -(2**64), 10**40, 7**900, -(2**63), 0]
        shown = "print(x, sorted(x), [hash(n) for n in x], [n == 2.0**64 for n in x], type(x[0]))"
        for protocol in [1, 2]:
            self.assertEqual(self.round_trip(numbers, protocol), numbers)
            facts = (
                numbers,
                sorted(numbers),
                list(map(hash, numbers)),
                [n == 2.0**64 for n in numbers],
                int,
            )
            output = self.run_code(f"x = torch.load('m.pt'); {shown}")[0]
            self.assertEqual(output, " ".join(map(str, facts)) + "\n")
        self.check_uncatchable("x = torch.load('m.pt')", ["x[0] + 1", "hex(x[0])"], "64 bits")

    def test_the_strs_of_python_2(self):
        self.put("m.pt", archive({"data.pkl": b"\x80\x02U\x04caf\xe9."}))
        load = "print(repr(torch.load('m.pt', encoding='{}')))".format
        output = self.run_code(f"{load('latin1')}; {load('bytes')}; {load('utf-8')}")[0]
        self.assertRegex(output, r"^'café'\nb'caf\\xe9'\n<placeholder")
        self.run_code("torch.save(torch.load('m.pt'), 'n.pt')")
        saved = records_of(self.folder / "n.pt")["data.pkl"]
        self.assertEqual(pickle.loads(saved, encoding="latin1"), "café")

    def test_arrays(self):
        self.run_code(
            "import numpy as np\n"
            "a = np.arange(6, dtype=np.uint16).reshape(2, 3)\n"
            "torch.save({'a': a, 'same': a, 't': a.T, 'r': a[::-1], 'd': a.dtype}, 'm.pt')\n"
            "x = torch.load('m.pt', map_location='meta')\n"
            "assert x['a'] is x['same'] and x['d'] == np.uint16 and x['t'].flags.f_contiguous\n"
            "assert x['r'].tolist() == [[3, 4, 5], [0, 1, 2]] and np.array_equal(x['t'], a.T)"
        )
        facts = self.facts("m.pt")
        self.assertEqual((facts["bytes_stored"], facts["unknown_classes"]), (36, []))

    def test_a_whole_module(self):
        weight, mean, cache, extra = map(Stored, range(4))
        inner = Net(flat=[weight], _parameters={"weight": weight, "bias": None}, extra=extra)
        inner._buffers, inner._non_persistent_buffers_set = (
            {"mean": mean, "cache": cache},
            {"cache"},
        )
        inner._modules = {}
        self.put("m.pt", checkpoint_of(Net(_parameters={}, _modules={"fc": inner}), storages=4))
        output = self.run_code(
            "m = torch.load('m.pt'); s = m.state_dict(); s['fc.weight'] += 1\n"
            "torch.save(m, 'n.pt')\n"
            "print(list(s), m.fc.weight.tolist(), m.fc.flat[0] is m.fc.weight)"
        )[0]
        self.assertEqual(output, "['fc.weight', 'fc.mean'] [1.0, 1.0] True\n")
        for name in ["m.pt", "n.pt"]:
            facts = self.facts(name)
            names = [tensor["name"] for tensor in facts["tensors"]]
            self.assertEqual(sorted(names), ["fc.cache", "fc.extra", "fc.mean", "fc.weight"])
            self.assertEqual((facts["sharing"], facts["unknown_classes"]), ([], ["__main__.Net"]))

    def test_a_refused_save_names_the_place(self):
        for value, cause in [
            ("{'ok': [0], 'runs': [1, {'f': lambda: 0}]}", "it is at ['runs'][1]['f']\n"),
            ("{'a': x, 'b': x.view(torch.int32)}", "it is at ['b']\n"),
        ]:
            errors = self.run_code(f"x = ones(2); torch.save({value}, 'n')", status=1)[1]
            self.assertIn(cause, errors)


if __name__ == "__main__":
    unittest.main()

"""`tensorsh inspect`: sharing, waste and the verdict, for files and for folders."""

import json
import unittest
from pathlib import Path

from checkpoint_files import (
    SAMPLES,
    CheckpointTest,
    archive,
    entry,
    npy_of,
    npz,
    records_of,
    safetensors,
)


class Inspecting(CheckpointTest):
    def test_sharing_bytes_and_verdict(self):
        self.run_code(
            "x, y, z = zeros(8), zeros(8), zeros(1000)\n"
            "torch.save(dict(a=x, b=x.detach(), c=y[:5], d=y[4:6], e=z[:2], f=z[2:3]), 'm.pt')"
        )
        facts = self.facts("m.pt")
        groups = [(group["kind"], group["tensors"]) for group in facts["sharing"]]
        self.assertEqual(
            groups, [("tied", ["a", "b"]), ("overlapping", ["c", "d"]), ("disjoint", ["e", "f"])]
        )
        self.assertEqual((facts["bytes_stored"], facts["bytes_reached"]), (4064, 68))
        self.assertEqual([facts["tensors"][3][key] for key in ["offset", "storage"]], [4, 2])
        (objection,) = facts["save_file"]["objections"]
        self.assertEqual((objection["kind"], objection["tensors"]), ("shared-memory", list("abcd")))
        text = self.tensorsh("inspect", "m.pt")[0]
        self.assertRegex(text, r"d +float32 +\(2,\) +\(1,\) +4 +#2 +8 B\n")
        self.assertIn("holds 4000 B, and e and f use 12 B", text)
        self.assertIn("drop 'b'", text)

    def test_a_checkpoint_given_as_a_script(self):
        self.tensorsh("-c", "torch.save(ones(2), 'model.pt')")
        self.assertIn("tensorsh inspect model.pt", self.tensorsh("model.pt", status=2)[1])

    def test_nested_names(self):
        facts = self.facts(SAMPLES / "training_checkpoint.pt")
        names = [tensor["name"] for tensor in facts["tensors"]]
        self.assertLessEqual({"model.0.weight", "optimizer.state.0.exp_avg"}, set(names))
        self.assertEqual(facts["save_file"]["objections"][0]["kind"], "not-flat")

    def test_names_stay_text(self):
        name = 'a\x1b[2J\n"\u202e\x9b重'
        header = {name: entry("U8", [], 0, 1), "__metadata__": {name: name}}
        self.put("m.safetensors", safetensors(header, b"x"))
        self.run_code("w = load_file('m.safetensors'); torch.save([w, w], 'm.pt')")
        self.assertEqual(self.facts("m.safetensors")["tensors"][0]["name"], name)
        for args in [("m.safetensors",), ("m.safetensors", "--json"), ("m.pt",)]:
            self.assertNotRegex(self.tensorsh("inspect", *args)[0], '[\x1b\u202e\x9b]|\n"')

    def test_shards(self):
        self.run_code("for n in 'ab': save_file({n: ones(3)}, f'{n}.safetensors')")
        index = "m.safetensors.index.json"

        def write_index(**shards):
            self.write(index, json.dumps({"metadata": {"more": {"a": [{}]}}, "weight_map": shards}))

        write_index(a="a.safetensors", b="b.safetensors")
        facts = self.facts(index)
        self.assertEqual([s["file"] for s in facts["storages"]], ["a.safetensors", "b.safetensors"])
        self.assertTrue(facts["save_file"]["accepts"])
        for shard, cause in [
            ("a.safetensors", "does not hold"),
            ("c", "no such"),
            ("../b", "outside"),
        ]:
            write_index(a="a.safetensors", b=shard)
            self.assertIn(cause, self.tensorsh("inspect", index, status=1)[1])

    def test_a_shard_may_hold_more_than_its_index_lists(self):
        self.run_code(
            "save_file({'a': ones(1), 'b': zeros(1)}, 'p'); torch.save({'c': ones(2)}, 'q')"
        )
        self.write("index", json.dumps({"weight_map": {"a": "p", "c": "q"}}))
        self.assertEqual(self.facts("index")["not_indexed"], ["b"])
        output = self.run_code("print(list(load_file('index')), list(load_file('.')))")[0]
        self.assertEqual(output, "['a', 'b', 'c'] ['a', 'b', 'c']\n")

    def test_folders(self):
        def refusal():
            return self.tensorsh("inspect", ".", status=1)[1]

        def files():
            return [Path(file["path"]).name for file in self.facts(".")["files"]]

        self.write("config.json", '{"model_type": "gpt2"}')
        self.assertIn("without a checkpoint", refusal())
        self.write("w.bin", "version https://git-lfs.github.com/spec/v1\n")
        self.assertIn("git lfs pull", refusal())
        self.run_code("torch.save({'a': ones(1)}, 'w.bin')")
        self.assertEqual(files(), ["w.bin"])
        self.run_code("torch.save({}, 'optimizer.pt')")
        self.assertIn("'optimizer.pt', 'w.bin'", refusal())
        self.run_code("save_file({'a': ones(1)}, 'm-1-of-2.safetensors')")
        self.assertIn("one of 2 shards", refusal())
        self.run_code("save_file({'a': ones(1)}, 'm-2-of-2.safetensors')")
        self.assertIn("hold 'a'", refusal())
        self.run_code("save_file({'b': ones(1)}, 'm-2-of-2.safetensors')")
        self.run_code("assert list(load_file('.')) == ['a', 'b']")
        self.run_code("save_file({'c': ones(1)}, 'model.safetensors')")
        self.assertEqual(files(), ["model.safetensors"])
        self.assertRegex(self.tensorsh("inspect", ".")[0], "not read .*m-1-of-2")

    def duplicates(self, name):
        return [(group["names"], group["bytes_wasted"]) for group in self.facts(name)["duplicates"]]

    def test_duplicates(self):
        self.run_code(
            "x = arange(100_000.0); late = x.clone(); late[-1] = 0; copy = x.clone()\n"
            "both = cat([x, x])\n"
            "d = dict(x=x, late=late, copy=copy, late2=late.clone(), third=x.clone(),\n"
            "    shaped=x.view(2, -1).clone(), bits=x.view(torch.int32).clone(),\n"
            "    none=zeros(0), none2=zeros(0))\n"
            "save_file(d, 'm.safetensors')\n"
            "torch.save(d | dict(tied=x, head=x[:9], head2=copy[:9]), 'm.pt')\n"
            "torch.save([both[:100_000], both[100_000:]], 'one.pt')"
        )
        late = (["late", "late2"], 400_000)
        self.assertEqual(
            self.duplicates("m.safetensors"), [(["copy", "third", "x"], 800_000), late]
        )
        expected = [(["x", "copy", "third", "tied"], 800_000), late]
        self.assertEqual(self.duplicates("m.pt"), expected)
        self.put("packed.pt", archive(records_of(self.folder / "m.pt"), compression=8))
        self.assertEqual(self.duplicates("packed.pt"), expected)
        self.assertEqual(self.duplicates("one.pt"), [])
        self.assertEqual(self.facts("m.pt")["bytes_wasted"], 1_200_000)
        self.assertIsNone(self.facts("m.pt", "--headers-only")["duplicates"])
        self.assertIn("drop copy and third", self.run_code("inspect('m.pt')")[0])
        self.assertNotIn("Duplicates", self.run_code("inspect('m.pt', headers_only=True)")[0])

    def test_equal_bytes_in_another_byte_order_or_layout_are_no_duplicates(self):
        self.put("m.npz", npz({order: npy_of(order + "i2", (1,), b"ab") for order in "<>"}))
        self.run_code("x = arange(4).view(2, 2); torch.save([x, x.clone().t()], 'm.pt')")
        self.assertEqual(self.duplicates("m.npz") + self.duplicates("m.pt"), [])

    def test_the_copy_to_drop_is_the_one_that_frees_memory(self):
        self.run_code("x = rand(9); torch.save(dict(copy=x[:3].clone(), x=x, part=x[:3]), 'm.pt')")
        self.assertIn("drop copy before", self.tensorsh("inspect", "m.pt")[0])

    def test_strict(self):
        for tensors, status in [
            ("dict(a=x, b=x + 1)", 0),
            ("dict(a=x, b=x + 0)", 1),
            ("dict(a=x[:1])", 1),
            ("dict(a=x, b=x)", 1),
        ]:
            self.run_code(f"x = ones(2); torch.save({tensors}, 'm.pt')")
            report, errors = self.tensorsh("inspect", "--strict", "m.pt", status=status)
            self.assertIn("wasted", report)
            self.assertEqual("--strict fails, as" in errors, status == 1)

    def test_layers_are_folded(self):
        self.run_code(
            "names = [f'h.{i}.e.{j}.w' for i in [*range(12), 13] for j in range(3)]\n"
            "save_file({n: rand(1 if n == 'h.0.e.0.w' else 2) for n in names}, 'm')"
        )
        lines = self.tensorsh("inspect", "m")[0].splitlines()
        rows = [line.split(None, 3) for line in lines if line.startswith(("  h.", "  name"))]
        self.assertEqual(
            [(row[0], row[3]) for row in rows],
            [
                ("name", "bytes"),
                ("h.0.e.0.w", "4 B"),
                ("h.{0..11}.e.1.w", "12 x 8 B"),
                ("h.{0..11}.e.2.w", "12 x 8 B"),
                ("h.{1..11}.e.0.w", "11 x 8 B"),
                ("h.13.e.{0..2}.w", "3 x 8 B"),
            ],
        )

    def test_keys_and_attributes_in_names(self):
        self.run_code(
            "w = ones(1); w.scale = ones(2)\n"
            "torch.save({(0, 'a'): ones(3), 2.0: ones(4), None: w}, 'm.pt')"
        )
        facts = self.facts("m.pt")
        names = [tensor["name"] for tensor in facts["tensors"]]
        self.assertEqual(names, ["(0, 'a')", "2.0", "None", "None.scale"])
        self.assertEqual((facts["parameters"], facts["bytes_wasted"]), (10, 0))

    def test_no_data_is_read(self):
        self.put_sparse("m.safetensors", safetensors({"w": entry("F32", [2**36], 0, 2**38)}), 2**38)
        self.assertEqual(self.facts("m.safetensors")["bytes_reached"], 2**38)

    def test_usage(self):
        self.assertIn("needs one file", self.tensorsh("inspect", status=2)[1])
        self.assertIn("--json", self.tensorsh("inspect", "m.pt", "--jsno", status=2)[1])


if __name__ == "__main__":
    unittest.main()

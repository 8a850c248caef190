import random
import unittest
from xml.etree import ElementTree

from support import ProgramTest, Terminal

SVG = "{http://www.w3.org/2000/svg}"
SAMPLE = "x = arange(12).view(3, 4); left = x[:, 1:3]; right = x[:, 2:]\n"


class Pictures(ProgramTest):
    def figure(self, code):
        self.tensorsh("-c", code)
        return ElementTree.parse(self.folder / "map.svg").getroot()

    def lines(self, figure):
        """The words of each line, whatever their shapes."""
        lines = {}
        for text in figure.iter(f"{SVG}text"):
            lines.setdefault(text.get("y"), []).append(text.text)
        return list(lines.values())

    def test_a_figure_tells_layouts_positions_and_sharing(self):
        code = SAMPLE + "draw(left, right, labels='position', file='map.svg')"
        lines = self.lines(self.figure(code))
        self.assertIn(["storage #1, 12 x int64"], lines)
        self.assertIn(["left", "int64, sizes (3, 2), strides (4, 1), offset 1"], lines)
        self.assertIn(["right", *"012345"], lines)
        self.assertIn(["shared", "×2", "×2", "×2"], lines)

    def test_a_figure_joins_each_element_of_a_copy_to_its_source(self):
        code = "d = {'<a>': arange(6).view(2, 3)}; y = d['<a>'].t().contiguous()\n"
        figure = self.figure(code + "draw(d, y, file='map.svg')")
        self.assertIn(
            ["from d['<a>']", "[0,0]", "[1,0]", "[0,1]", "[1,1]", "[0,2]", "[1,2]"],
            self.lines(figure),
        )
        wires = [(wire.get("x1"), wire.get("x2")) for wire in figure.iter(f"{SVG}line")]
        columns = [end for _, end in wires]
        self.assertEqual([columns.index(start) for start, _ in wires], [0, 3, 1, 4, 2, 5])

    def test_a_copy_holds_the_elements_that_it_is_said_to_come_from(self):
        # Each element of the source holds its own number, so a copy's values are the truth.
        copies = [
            "clone()",
            "contiguous()",
            "contiguous(memory_format=channels_last)",
            "reshape(-1)",
            "reshape(1, -1).t()",
            "flatten(1, 2)",
            "ravel()",
            "int()",
            "to(int16, memory_format=contiguous_format)",
        ]
        # These make inner copies, and must not be taken for the ones above.
        others = ["repeat_interleave(1, 0)", "flip(1)", "roll(1, 2)", "take(tensor([0]))", "neg()"]
        rng = random.Random(1)
        script, calls = ["x = arange(40)"], rng.choices(copies + others, k=400)
        for call in calls:
            sizes = [rng.randint(1, 3) for _ in range(4)]
            strides = [rng.randint(0, 4) for _ in range(4)]
            script.append(f"y = x.as_strided({sizes}, {strides}, {rng.randint(0, 7)}).{call}")
            script.append("draw(x, y, labels='value'); print(shares_memory(x, y), '@')")
        (self.folder / "copies.tsc").write_text("\n".join(script))
        pictures = self.tensorsh("copies.tsc")[0].split("@")[:-1]
        for call, picture in zip(calls, pictures, strict=True):
            rows = [line.split() for line in picture.splitlines()]
            values = [word for row in rows if row[:1] == ["y"] for word in row[1:]]
            sources = [word for row in rows if row[:2] == ["from", "#1"] for word in row[2:]]
            is_copy = call in copies and rows[-1] == ["False"]
            self.assertEqual(sources, values if is_copy else [], f"{call}\n{picture}")

    def test_a_figure_shows_one_period(self):
        code = "q, k, v = empty(8, 512, 2304, device='meta').chunk(3, -1)\n"
        lines = self.lines(self.figure(code + "draw(q, k, v, file='map.svg')"))
        self.assertIn(["one period of 2,304 elements, which repeats 4,096 times"], lines)
        self.assertIn(["element", "0", "2303"], lines)

    def test_names_stay_text(self):
        for key, shown in [("<a>&amp;]]>", "<a>&amp;]]>"), ("\x1b\x00", r"\x1b\x00"), ("名", "名")]:
            with self.subTest(key):
                code = f"d = {{{key!r}: ones(2)}}\n"
                figure = self.figure(code + "draw(d, file='map.svg')")
                self.assertIn([f"d['{shown}']", "[0]", "[1]"], self.lines(figure))
                tags = {node.tag.removeprefix(SVG) for node in figure.iter()}
                self.assertEqual(tags, {"svg", "title", "rect", "text"})
                self.assertIn(f"d['{shown}']", self.tensorsh("-c", code + "draw(d)")[0])

    def test_a_character_that_xml_forbids(self):
        figure = self.figure("d = {'\uffff': ones(2)}; draw(d['\uffff'][:], file='map.svg')")
        self.assertIn([r"d['\uffff'][:]", "[0]", "[1]"], self.lines(figure))

    def test_a_figure_is_bounded_and_holds_all_its_shapes(self):
        figure = self.figure(
            "x = empty(1000, 10**9, device='meta'); draw(*x.unbind(), file='map.svg')"
        )
        self.assertIn(["only the first 64 of these 1000 tensors are drawn"], self.lines(figure))
        self.assertLess((self.folder / "map.svg").stat().st_size, 1_000_000)
        for box in figure.iter(f"{SVG}rect"):
            for start, extent in [("x", "width"), ("y", "height")]:
                end = float(box.get(start)) + float(box.get(extent))
                self.assertLessEqual(end, float(figure.get(extent)))

    def test_a_picture_fits_the_terminal(self):
        terminal = Terminal(self, columns=40)
        terminal.prompt()
        terminal.enter("x = arange(24)")
        lines = terminal.enter("draw(x, labels='value')").splitlines()
        self.assertEqual([line.split()[1] for line in lines if line[:2] == "x "], ["0", "8", "16"])
        self.assertLessEqual(max(map(len, lines)), 40)


if __name__ == "__main__":
    unittest.main()

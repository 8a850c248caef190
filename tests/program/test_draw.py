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
        lines = self.lines(self.figure(SAMPLE + "draw(left, right, file='map.svg')"))
        self.assertIn(["storage #1, 12 x int64"], lines)
        self.assertIn(["left", "int64, sizes (3, 2), strides (4, 1), offset 1"], lines)
        self.assertIn(["right", *"012345"], lines)
        self.assertIn(["shared", "×2", "×2", "×2"], lines)

    def test_names_stay_text(self):
        for key, shown in [("<a>&amp;]]>", "<a>&amp;]]>"), ("\x1b\x00", r"\x1b\x00"), ("名", "名")]:
            with self.subTest(key):
                code = f"d = {{{key!r}: ones(2)}}\n"
                figure = self.figure(code + "draw(d, file='map.svg')")
                self.assertIn([f"d['{shown}']", "0", "1"], self.lines(figure))
                tags = {node.tag.removeprefix(SVG) for node in figure.iter()}
                self.assertEqual(tags, {"svg", "title", "rect", "text"})
                self.assertIn(f"d['{shown}']", self.tensorsh("-c", code + "draw(d)")[0])

    def test_a_character_that_xml_forbids(self):
        figure = self.figure("d = {'\uffff': ones(2)}; draw(d['\uffff'][:], file='map.svg')")
        self.assertIn([r"d['\uffff'][:]", "0", "1"], self.lines(figure))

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
        lines = terminal.enter("x = arange(24); draw(x)").splitlines()
        self.assertEqual([line.split()[1] for line in lines if line[:2] == "x "], ["0", "8", "16"])
        self.assertLessEqual(max(map(len, lines)), 40)


if __name__ == "__main__":
    unittest.main()

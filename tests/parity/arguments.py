"""Fills the {blanks} of a template with arguments: mostly valid ones, now and then not."""

import math
import re
import string

FLOATS = ["float16", "bfloat16", "float32", "float64"]
DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", *FLOATS]
FORMATS = ["contiguous_format", "preserve_format", "channels_last", "channels_last_3d"]
NAN, INF = "torch.nan", "torch.inf"
ODD_NUMBERS = ["True", "False", "0.0", "-0.0", "0.1", "-2.3", "200", "-200", "300", "70000", "1e10"]
ODD_NUMBERS += ["2**40", "1e39", NAN, INF, f"-{INF}"]


class Source:
    """Draws the text of new tensors."""

    def __init__(self, rng, dtypes, max_rank):
        self.rng = rng
        self.dtypes = dtypes
        self.max_rank = max_rank

    def chance(self, probability):
        return self.rng.random() < probability

    def shape(self, rank=None):
        if rank is None:
            rank = self.rng.choice([0, 1, 1, 2, 2, 2, 3, 3, 4, 4, *range(5, self.max_rank + 1)])
        sizes = [1, 2, 2, 3, 3, 4] if rank < 4 else [1, 1, 2, 2, 3] if rank < 6 else [1, 2]
        return [0 if self.chance(0.04) else self.rng.choice(sizes) for _ in range(rank)]

    def shape_for(self, template):
        """Mostly a matrix, for the operations that take nothing else."""
        return self.shape(2 if re.search("addmm|trace", template) and self.chance(0.9) else None)

    def elements(self, count, dtype):
        if self.chance(0.3) and count <= 40:
            pool = ["0", "1", "1", "2", "3", "7", "100"]
            if dtype != "uint8":
                pool += ["-1", "-2", "-128"]
            if dtype in FLOATS:
                pool += ["0.5", "-0.0", "-1.5", "2.5", "0.1", "3.7", "-1 / 3", NAN, INF, f"-{INF}"]
            items = ", ".join(self.rng.choices(pool, k=count))
            return f"torch.tensor([{items}], dtype=torch.{dtype})"
        if dtype == "bool":
            return f"(torch.arange({count}) % {self.rng.randint(2, 3)} == 0)"
        start = self.rng.choice([1, 1, 0, -3])
        return f"torch.arange({start}, {start + count}).to(torch.{dtype})"

    def tensor(self, shape, dtype=None, elements=None):
        """Contiguous, or else permuted, with gaps, at an offset or expanded."""
        rng, rank = self.rng, len(shape)
        dtype = dtype or rng.choice(self.dtypes)
        order = list(range(rank))
        if rank in (4, 5) and self.chance(0.3):
            order = [0, *range(2, rank), 1]
        elif self.chance(0.35):
            rng.shuffle(order)
        stored = [shape[d] for d in order]
        suffix = ""
        if rank and self.chance(0.25):
            d = rng.randrange(rank)
            size, cut = rng.choice([(stored[d] * 2, "::2"), (stored[d] + 1, "1:")])
            stored[d] = size
            suffix = f"[{':, ' * d}{cut}]"
        elif rank and self.chance(0.1):
            suffix = f".expand({stored})"
            stored[rng.randrange(rank)] = 1
        if order != sorted(order):
            suffix += f".permute({[order.index(d) for d in range(rank)]})"
        return f"{(elements or self.elements)(math.prod(stored), dtype)}.view({stored}){suffix}"


class Arguments:
    """Each method draws the blank of its name, for the tensor named `x`."""

    def __init__(self, program, source, x, aliasing):
        self.program = program
        self.source = source
        self.rng = source.rng
        self.name = x
        self.aliasing = aliasing  # How often an operand shares the storage of x.
        tensor = program.value(x)
        self.sizes = list(tensor.shape)
        self.rank = len(self.sizes)
        self.own_dtype = str(tensor.dtype).removeprefix("torch.")
        self.d = self.rng.randrange(self.rank) if self.rank else 0
        self.length = self.sizes[self.d] if self.rank else 1
        self.picked = self.sizes  # What the last index selected.

    def fill(self, template):
        """A blank is a method's name, or choices between bars."""
        parts = []
        for text, blank, _, _ in string.Formatter().parse(template):
            parts.append(text)
            if blank is not None:
                choices = blank.split("|")
                parts.append(self.rng.choice(choices) if choices[1:] else getattr(self, blank)())
        return "".join(map(str, parts))

    def slip(self):
        return self.source.chance(0.04)

    def new(self, shape, dtype=None, elements=None):
        if self.slip():
            shape = self.source.shape()
        return self.program.operand(self.source.tensor(shape, dtype, elements))

    def narrowed(self, shape):
        """A shape that broadcasts to `shape`."""
        if self.source.chance(0.6):
            return shape
        kept = shape[self.rng.randint(0, len(shape)) :]
        return [1 if self.source.chance(0.3) else size for size in kept]

    def like(self, shape, same_dtype=0.6):
        if self.source.chance(self.aliasing):
            tensor = self.program.value(self.name)
            fitting = [
                name
                for name in self.program.tensor_names()
                if list(self.program.value(name).shape) == shape
            ]
            if fitting and self.source.chance(0.5):
                return self.rng.choice(fitting)
            strides = [math.prod(shape[d + 1 :]) for d in range(len(shape))]
            room = tensor.untyped_storage().nbytes() // tensor.element_size() - math.prod(shape)
            if room >= 0:
                offset = self.rng.randint(0, room)
                return self.program.operand(f"{self.name}.as_strided({shape}, {strides}, {offset})")
        return self.new(shape, self.own_dtype if self.source.chance(same_dtype) else None)

    # Numbers and options

    def x(self):
        return self.name

    def small(self):
        return self.rng.randint(-2, 4)

    def count(self):
        return self.rng.choice([0, -1]) if self.slip() else self.rng.randint(1, 4)

    def number(self):
        if self.source.chance(0.25):
            return self.rng.choice(ODD_NUMBERS)
        return self.rng.choice([0, 1, 2, 3, -1, -2, 0.5, 2.0, 0.3])

    def norm(self):
        return self.rng.choice([0, 1, 2, 2, 3, 0.5, -1, INF, f"-{INF}", '"fro"', None])

    def flag(self):
        return self.source.chance(0.5)

    def dtype(self):
        return f"torch.{self.rng.choice(DTYPES)}"

    def format(self):
        fitting = {4: FORMATS[2:3], 5: FORMATS[3:]}.get(self.rank, [])
        return f"torch.{self.rng.choice(FORMATS if self.slip() else FORMATS[:2] + fitting * 2)}"

    # Dimensions and positions

    def spelt(self, d):
        if self.slip():
            return self.rng.choice([self.rank + 1, -self.rank - 2, self.rank])
        return d - max(self.rank, 1) if self.source.chance(0.3) else d

    def dim(self):
        """The dimension that `position`, `vector` and their kin refer to."""
        return self.spelt(self.d)

    def any_dim(self):
        return self.spelt(self.rng.randrange(max(self.rank, 1)))

    def new_dim(self):
        return self.rng.randint(-self.rank - 1, self.rank + self.slip())

    def dims(self):
        chosen = self.rng.sample(range(self.rank), self.rng.randint(0, self.rank))
        return tuple(self.spelt(d) for d in chosen)

    def order(self):
        return tuple(self.spelt(d) for d in self.rng.sample(range(self.rank), self.rank))

    def position(self, length=None):
        length = self.length if length is None else length
        return length if self.slip() or length == 0 else self.rng.randrange(-length, length)

    def part(self):
        return self.rng.randint(0, self.length)

    def parts(self):
        cuts = sorted([0, self.length + self.slip(), self.part(), self.part()])
        return [b - a for a, b in zip(cuts, cuts[1:], strict=False)]

    # Shapes

    def shape(self):
        return tuple(self.source.shape())

    def factors(self, count):
        sizes = []
        while count > 1:
            sizes.append(self.rng.choice([n for n in range(2, count + 1) if count % n == 0]))
            count //= sizes[-1]
        sizes += [0, self.rng.randint(1, 3)] if count == 0 else []
        sizes += [1] * self.rng.choice([0, 0, 1, 2]) + [2] * self.slip()
        self.rng.shuffle(sizes)
        if sizes and self.source.chance(0.3):
            sizes[self.rng.randrange(len(sizes))] = -1
        return tuple(sizes)

    def reshaped(self):
        return tuple(self.sizes) if self.slip() else self.factors(math.prod(self.sizes))

    def unflattened(self):
        return self.factors(self.length)

    def expanded(self):
        grown = [self.rng.randint(0, 3) if n == 1 or self.slip() else n for n in self.sizes]
        kept = [-1 if self.source.chance(0.2) else n for n in grown]
        return (*self.source.shape(self.rng.choice([0, 0, 1, 2])), *kept)

    def repeats(self):
        rank = max(self.rank + self.rng.choice([0, 0, 0, 1, -1]), 0)
        return tuple(self.rng.choices([1, 1, 1, 2, 2, 0], k=rank))

    def layout(self):
        shape = self.source.shape(self.rng.randint(0, 3))
        return f"{shape}, {self.rng.choices([0, 1, 1, 2, 3], k=len(shape) + self.slip())}"

    # Other tensors

    def y(self):
        """Broadcasts with x."""
        if self.source.chance(0.1):
            return self.like([2, *(3 if n == 1 else n for n in self.sizes)])
        return self.like(self.narrowed(self.sizes))

    def twin(self):
        return self.like(self.sizes, 0.9)

    def other(self):
        return self.number() if self.source.chance(0.35) else self.y()

    def value(self):
        return self.number() if self.source.chance(0.7) else self.like([])

    def tracked(self):
        names = self.program.tensor_names()
        return self.rng.choice([n for n in names if self.program.value(n).requires_grad] or names)

    def unrelated(self):
        return self.like(self.source.shape(), 0.9)

    def out(self):
        return self.like(self.rng.choice([self.sizes, self.sizes, [0], self.source.shape()]), 0.75)

    def flags(self, shape):
        def elements(count, dtype):
            return f"torch.tensor({self.rng.choices([0, 1], k=count)}, dtype=torch.{dtype})"

        return self.new(
            shape, self.rng.choices(["bool", "uint8", "int64"], [22, 2, 1])[0], elements
        )

    def mask(self):
        return self.flags(self.narrowed(self.sizes))

    def joinable(self):
        names = [self.name]
        for _ in range(self.rng.randint(0, 2)):
            shape = [self.rng.randint(0, 3) if d == self.d else n for d, n in enumerate(self.sizes)]
            names.append(self.like([0] if self.source.chance(0.15) else shape))
        self.rng.shuffle(names)
        return f"[{', '.join(names)}]"

    def factor(self):
        """Can stand to the right of x in a matrix product."""
        inner, columns = self.sizes[-1:], self.source.shape(1)
        batch = self.rng.choice([[], self.narrowed(self.sizes[:-2]), [2, *self.sizes[:-2]]])
        return self.like(inner if self.source.chance(0.3) else batch + inner + columns, 0.95)

    def matrix(self):
        return self.like([*self.sizes[-1:], 3], 0.95)

    def addend(self):
        """Broadcasts to x @ matrix."""
        return self.like(self.narrowed([*self.sizes[:1], 3]), 0.95)

    def positions(self):
        return self.new(self.rng.choice([self.sizes, [0]]), "int64")

    def contents(self):
        """For torch.Tensor and its kin."""
        values = [f"[{self.number()}, {self.number()}]", f"{self.name}.tolist()"]
        sizes = [", ".join(map(str, self.shape())), f"{self.name}.shape"]
        return self.rng.choice([*values, *sizes, self.name, f"{self.name}.storage()"])

    # Indices

    def indices(self, shape, length, lowest=0):
        def elements(count, dtype):
            numbers = self.rng.choices(range(lowest, max(length, 1)), k=count)
            if numbers and self.slip():
                numbers[0] = self.rng.choice([length, -1, -length - 1])
            return f"torch.tensor({numbers}, dtype=torch.{dtype})"

        return self.new(shape, self.rng.choices(["int64", "int32", None], [20, 2, 1])[0], elements)

    def vector(self):
        shape = self.rng.choice([[], [0], [1], [2], [2], [3], [3]])
        self.picked = [math.prod(shape) if d == self.d else n for d, n in enumerate(self.sizes)]
        return self.indices(shape, self.length)

    def entries(self):
        self.picked = [self.rng.choice([n, n, self.rng.randint(0, n + 1)]) for n in self.sizes]
        return self.indices(self.picked, self.length)

    def flat_indices(self):
        count = math.prod(self.sizes)
        return self.indices(self.source.shape(), count, -count)

    def flat_positions(self):
        count = math.prod(self.sizes)
        self.picked = self.source.shape()
        return self.indices(self.picked, count, -count)

    def broadcast_entries(self):
        shape = [self.rng.choice([n, n, 1, 2 if n == 1 else n]) for n in self.sizes]
        return self.indices(shape, self.length, -self.length)

    def bins(self):
        return self.indices([math.prod(self.sizes)], 6)

    def reduction(self):
        return f'"{self.rng.choice(["sum", "prod", "mean", "amax", "amin"])}"'

    def summed(self):
        return tuple(self.source.shape() if self.slip() else self.narrowed(self.sizes))

    def sought(self):
        """For a search along the last dimension of x."""
        return self.like([*self.sizes[:-1], *self.source.shape(1)])

    def repetitive(self):
        """Of the sizes of x, and mostly with equal elements and slices."""
        return self.name if self.flag() else self.indices(self.sizes, 2)

    def source_for(self, view, arguments):
        """A tensor of the sizes of a view of x, and then the `arguments` that name that view."""
        try:
            shape = list(self.program.value(f"{self.name}.data{view}").shape)
        except (IndexError, ValueError, RuntimeError):
            shape = self.sizes
        return f"{self.like(shape, 0.8)}, {arguments}"

    def slice_source(self):
        start, stop = (self.rng.choice([None, self.position()]) for _ in range(2))
        step = self.count()
        view = f"[{':, ' * self.d}{start}:{stop}:{step}]"
        return self.source_for(view, f"{self.dim()}, {start}, {stop}, {step}")

    def select_source(self):
        arguments = f"{self.dim()}, {self.position()}"
        return self.source_for(f".select({arguments})", arguments)

    def diagonal_source(self):
        arguments = f"{self.small()}, {self.any_dim()}, {self.any_dim()}"
        return self.source_for(f".diagonal({arguments})", arguments)

    def strided_source(self):
        arguments = self.layout() + self.rng.choice(["", ", 0", ", 1"])
        return self.source_for(f".as_strided({arguments})", arguments)

    def counts(self):
        return self.indices(self.rng.choice([[self.length], [self.length], [1], []]), 3)

    def updates(self):
        return self.like(self.picked, 0.95)

    def spare_updates(self):
        """For scatter, which takes a source that is larger than its index."""
        return self.like([size + self.source.chance(0.1) for size in self.picked], 0.95)

    def assigned(self):
        if self.source.chance(0.4):
            return self.number()
        return self.like([1] * self.slip() + self.narrowed(self.picked), 0.85)

    def slice(self, length):
        def bound():
            return self.rng.choice(["", "", self.rng.randint(-length - 1, length + 1)])

        step = self.rng.choice([":0", ":-1"] if self.slip() else ["", "", "", ":2", ":3"])
        return ":" if self.source.chance(0.35) else f"{bound()}:{bound()}{step}"

    def subscript(self, kinds):
        items, d, count = [], 0, self.rng.randint(0, 3)
        for _ in range(self.rng.randint(1, self.rank + 1)):
            kind = self.rng.choice(kinds)
            if kind in ("None", "True", "False"):
                items.append(kind)
            elif kind == "..." and kind not in items:
                items.append(kind)
                d = self.rng.randint(min(d, self.rank), self.rank)
            elif d < self.rank or self.slip():
                item, taken = self.item(kind, self.sizes[d:] or [1], count)
                items.append(item)
                d += taken
        if "..." in items and d < self.rank:
            items += [":"] * (self.rank - d)
        text = ", ".join(map(str, items)) or "()"
        try:
            self.picked = list(self.program.value(f"{self.name}.data[{text}]").shape)
        except (IndexError, ValueError, RuntimeError, TypeError):
            self.picked = self.sizes
        return text

    def item(self, kind, sizes, count):
        """One item of a subscript, and how many dimensions it takes."""
        length = sizes[0]
        if kind == "int":
            return self.position(length), 1
        if kind == "list":
            return [self.position(length) for _ in range(count)], 1
        if kind == "bools":
            return [self.flag() for _ in range(length)], 1
        if kind == "tensor":
            shape = self.rng.choice([[count], [count], [], [1], [2, 1], [2, count]])
            return self.indices(shape, length, -length), 1
        if kind == "mask":
            taken = self.rng.randint(1, len(sizes))
            return self.flags(sizes[:taken]), taken
        return self.slice(length), 1

    def basic(self):
        return self.subscript(["int", "int", "slice", "slice", "slice", "slice", "None", "..."])

    def advanced(self):
        usual = [
            "int",
            "slice",
            "slice",
            "list",
            "tensor",
            "tensor",
            "mask",
            "None",
            "...",
            "bools",
        ]
        return self.subscript(usual * 3 + ["True", "False"])

    def index_tuple(self):
        taken = self.rng.randint(1, max(self.rank, 1))
        count = self.rng.randint(0, 3)
        self.picked = [count, *self.sizes[taken:]]
        return f"({''.join(self.indices([count], n, -n) + ', ' for n in self.sizes[:taken])})"

"""The programs of objects.py. Each family takes a random.Random and gives the lines of one."""

PRELUDE = """\
def log(tag, result=None):
    print(" ", tag)
    return result

def fail(kind):
    raise kind

class Manager:
    def __init__(self, tag, swallows):
        self.tag, self.swallows = tag, swallows
    def __enter__(self):
        return log(f"enter {self.tag}", self.tag)
    def __exit__(self, kind, error, traceback):
        return log(f"exit {self.tag} {kind and kind.__name__}", self.swallows)

"""


def indent(lines):
    return [f"    {line}" for line in lines or ["pass"]]


def some(rng, options, most):
    return rng.sample(options, rng.randint(0, min(most, len(options))))


def attempt(statement):
    report = f"print({statement!r}, 'raises', type(error).__name__)"
    return ["try:", f"    {statement}", "except BaseException as error:", f"    {report}"]


def show(expression):
    return attempt(f"print({expression!r}, repr({expression}))")


def method(owner, name, result, parameters="self, *args"):
    return [f"def {name}({parameters}):", f"    log('{owner}.{name}')", f"    return {result}"]


def inheritance(rng):
    """Several bases, of which some have no consistent order, and cooperative methods."""
    lines, names = [], []
    for name in "ABCDE":
        members = [
            [f"value = '{name}'"],
            [f"__hidden = '{name}'", "def reveal(self): return self.__hidden"],
            method(name, "run", "super().run()"),
            method(name, "run", f"'{name}'"),
            method(name, "__init__", "super().__init__()"),
            method(name, "__new__", "super().__new__(cls)", "cls"),
            method(name, "__init_subclass__", "super().__init_subclass__()", "cls"),
            ["@classmethod", *method(name, "make", "super().make()", "cls")],
            ["@classmethod", *method(name, "make", "cls.__name__", "cls")],
            ["@staticmethod", *method(name, "make", f"'{name}'", "")],
            ["@property", *method(name, "value", "super().value")],
        ]
        body = [line for member in some(rng, members, 4) for line in member]
        lines += ["try:", *indent([f"class {name}({', '.join(some(rng, names, 3))}):"])]
        lines += [*indent(indent(body)), "except TypeError:", f"    class {name}: pass"]
        names.append(name)
    for name in names:
        other = rng.choice(names)
        uses = [f"{name}().{use}" for use in ("run()", "value", "make()", "reveal()")]
        uses += [f"{name}.make()", f"{name}.__mro__", f"isinstance({name}(), {other})"]
        uses += [f"super({other}, {name}()).run()", f"super({other}, {name}).make()"]
        lines += [line for use in some(rng, uses, 5) for line in show(use)]
    return lines


def attributes(rng):
    """Descriptors and the hooks of attribute access, against an instance's own dict."""
    absent = "fail(AttributeError)"
    hooks = [
        method("D", "__get__", rng.choice(["args[0] is None", absent])),
        method("D", "__set__", "None"),
        method("D", "__delete__", "None"),
        method("D", "__set_name__", "log(args[1])"),
        method("D", "__call__", "len(args)"),
    ]
    lines = ["class D:", "    def __repr__(self): return 'D'"]
    lines += [line for hook in some(rng, hooks, 4) for line in indent(hook)]
    members = [
        ["x = D()"],
        ["x = 1"],
        ["x = property(lambda self: log('get', 2))"],
        [f"x = property(lambda self: {absent}, lambda self, v: log(v), lambda self: log('del'))"],
        method("C", "__getattr__", rng.choice(["args", absent])),
        method("C", "__getattribute__", "super().__getattribute__(*args)"),
        method("C", "__setattr__", "super().__setattr__(*args)"),
        method("C", "__delattr__", "object.__delattr__(self, *args)"),
    ]
    for header in "class B:", "class C(B):":
        lines += [header, *indent([line for part in some(rng, members, 3) for line in part])]
    lines.append("c = C()")
    reads = ["c.x", "c.y", "hasattr(c, 'x')", "getattr(c, 'x', 0)", "vars(c)", "hasattr(C, 'x')"]
    reads += ["super(C, c).x", "c.x()"]
    writes = ["c.x = 5", "del c.x", "c.__dict__['x'] = 6", "c.y = 7", "del c.y", "C.x = 8"]
    writes += ["del C.x", "B.x = D()", "c.x += 1"]
    for _ in range(10):
        lines += attempt(rng.choice(writes)) + show(rng.choice(reads))
    return lines


def operators(rng):
    """Reflection, NotImplemented and the precedence of a subclass."""
    name, sign = rng.choice(
        [("add", "+"), ("sub", "-"), ("mul", "*"), ("matmul", "@"), ("or", "|"), ("pow", "**")]
    )
    methods = [name, f"r{name}", f"i{name}", "eq", "ne", "lt", "gt", "le", "ge"]
    # Once a sequence's subclass has a method for + or *, CPython goes through the operands'
    # methods in an order of its own, which we match only for + among that class's relatives.
    builtin = rng.choice(["", "", "dict"] + ([] if name == "mul" else ["list", "tuple"]))
    lines = []
    for owner, base in ("A", builtin), ("B", "A"), ("C", ""):
        lines += [f"class {owner}({base}):", f"    def __repr__(self): return '{owner}'"]
        for chosen in some(rng, methods, 6):
            result = rng.choice(["NotImplemented", "NotImplemented", f"'{owner}'", "0"])
            if (owner, chosen) != ("C", "radd") or builtin not in ("list", "tuple"):
                lines += indent(method(owner, f"__{chosen}__", result))
    operands = ["A()", "A()", "B()", "B()", "C()", "2", "[1]", "(1,)", "None"]
    for _ in range(12):
        left, right = rng.choice(operands), rng.choice(operands)
        relation = rng.choice(["==", "!=", "<", "<=", ">", ">="])
        lines += show(f"{left} {sign} {right}") + show(f"{left} {relation} {right}")
        lines += attempt(f"x = {left}; x {sign}= {right}; print(x)")
    return lines


PROTOCOL_RESULTS = {
    "len": ["2", "0", "-1", "'2'", "True"],
    "bool": ["True", "False", "1"],
    "iter": ["iter([1, 2])", "[1]", "(n for n in (3, 4))"],
    "reversed": ["iter([2, 1])"],
    "contains": ["[]", "'yes'"],
    "getitem": ["[7, 8][args[0]]"],
    "setitem": ["None"],
    "missing": ["args"],
    "index": ["1", "1.0"],
    "int": ["3", "'3'"],
    "float": ["2.5", "2"],
    "hash": ["4", "'4'"],
    "eq": ["True", "NotImplemented"],
    "str": ["'text'", "5"],
    "format": ["repr(args)"],
    "call": ["args"],
    "neg": ["'neg'"],
    "abs": ["'abs'"],
    "round": ["args"],
    "divmod": ["args"],
    "enter": ["1"],
    "exit": ["True"],
}
PROTOCOL_USES = [
    *("len(x)", "bool(x)", "not x", "[n for n in x]", "[n for n in reversed(x)]", "7 in x", "x[0]"),
    *("x[5]", "[5, 6][x]", "'abc'[x:]", "range(x)", "int(x)", "float(x)", "{x: 1}", "str(x)"),
    *("f'{x}'", "f'{x:>5}'", "'%s' % [x]", "x(1)", "-x", "abs(x)", "round(x)", "round(x, 1)"),
    *("divmod(x, 2)", "x == 1", "x != 1", "x in [1]", "callable(x)", "sum(x)", "max(x)", "hex(x)"),
    *("any(x)", "[0] * x", "next(iter(x))", "list(zip(x, 'ab'))", "list(enumerate(x))"),
]


def protocols(rng):
    """The other special methods, on plain classes and on subclasses of the built-in ones."""
    base, arguments = rng.choice(
        [("", ""), ("", ""), ("list", "[1, 7]"), ("tuple", "[1, 7]"), ("dict", "{0: 1}")]
        + [("ValueError", "'bad', 2"), ("KeyError", "'key'")]
    )
    lines = [f"class A({base}):", "    def __repr__(self): return 'A'"]
    for name in some(rng, list(PROTOCOL_RESULTS), 9):
        lines += indent(method("A", f"__{name}__", rng.choice(PROTOCOL_RESULTS[name])))
        if name == "setitem":
            # Where a class has one of the two, CPython raises AttributeError for the other.
            lines += indent(method("A", "__delitem__", "None"))
    lines.append(f"x = A({arguments})")
    lines += [line for use in rng.sample(PROTOCOL_USES, 14) for line in show(use)]
    for statement in some(rng, ["x[0] = 1", "del x[0]", "a, b = x", "raise x"], 2):
        lines += attempt(statement)
    return [*lines, "try:", "    with x: 1 / 0", "except Exception as e:", "    print(type(e))"]


def generator_block(rng, depth, callees, in_loop=False):
    def inner(is_loop=in_loop):
        return indent(generator_block(rng, depth - 1, callees, is_loop))

    lines = []
    for _ in range(rng.randint(1, 3)):
        tag = rng.randrange(100)
        kind = rng.choice(["simple", "simple", "for", "while", "if", "try", "try", "with"])
        if depth == 0 or kind == "simple":
            options = [f"yield {tag}", f"yield {tag}", f"got = yield {tag}; log(got)"] * 2
            options += [f"log({tag})", f"return {tag}", "raise KeyError", "yield from [1, 2]"]
            options += [f"got = yield from {callee}(); log(got)" for callee in callees * 2]
            options += ["break", "continue"] if in_loop else ["raise StopIteration"]
            lines.append(rng.choice(options))
        elif kind in ("for", "while"):
            lines.append(f"n{depth} = [1, 2]")
            lines.append(
                f"for i in n{depth}:" if kind == "for" else f"while n{depth} and n{depth}.pop():"
            )
            lines += inner(True) + rng.choice([[], ["else:", *inner()]])
        elif kind == "if":
            lines += [f"if log({tag}, {tag % 2}):", *inner(), "else:", *inner()]
        elif kind == "with":
            lines += [f"with Manager({tag}, {tag % 3 == 0}), Manager(0, False):", *inner()]
        else:
            caught = rng.choice(["KeyError", "Exception", "GeneratorExit", "BaseException"])
            handler = [f"except {caught} as e:", "    log(type(e))", *inner()]
            handler += rng.choice([[], [], ["    raise"], ["else:", *inner()]])
            cleanup = ["finally:", f"    log('finally {tag}')", *inner()]
            lines += ["try:", *inner(), *rng.choice([handler, cleanup, handler + cleanup])]
    return lines


def generators(rng):
    """Resumed, thrown into, closed and abandoned, in each kind of compound statement."""
    lines = ["def inner():", *indent(["yield 0", *generator_block(rng, 2, [])])]
    lines += ["def outer():", *indent([*generator_block(rng, 2, ["inner"]), "yield 0"])]
    lines.append("g = outer()")
    steps = ["next(g)"] * 5 + ["g.send(5)", "g.send(6)", "g.throw(KeyError)", "g.close()"]
    steps += ["g.throw(ValueError(1))", "g.throw(GeneratorExit)", "next(g, 'done')"]
    for _ in range(rng.randint(1, 8)):
        lines += show(rng.choice(steps))
    return [*lines, "del g", "log('abandoned')"]


def scope_block(rng, depth, kinds):
    """`kinds` has "def" or "class" for each enclosing scope."""
    lines = []
    if kinds and rng.random() < 0.25:
        lines.append("nonlocal y" if "def" in kinds[:-1] else "global x")
    if kinds[-1:] == ["def"] and not lines:
        lines.append(f"y = {rng.randrange(100)}")
    if kinds == ["def"] or kinds[-2:] == ["class", "def"]:
        lines = [f"y = {rng.randrange(100)}"]
    for _ in range(rng.randint(2, 5)):
        name, tag = rng.choice("xy"), rng.randrange(100)
        kind = rng.choice(["def", "class", "simple", "simple", "simple"]) if depth else "simple"
        if kind == "def":
            decorators = [f"@log({n}, lambda f: log(-{n}, f))" for n in range(rng.randrange(3))]
            lines += [*decorators, f"def f(z=log('default', {tag})):"]
            lines += [*indent(scope_block(rng, depth - 1, [*kinds, kind])), *attempt("f()")]
        elif kind == "class":
            lines += ["class K:", *indent(scope_block(rng, depth - 1, [*kinds, kind]))]
            lines += show(f"getattr(K, '{name}', None)")
        else:
            options = [f"{name} = {tag}", f"{name} += 1", f"del {name}", f"log({name})"]
            options += [f"log(({name} := {tag}) + {name})", f"log([{name} for _ in [1]])"]
            options += [f"log([n for n in [{name}]])", f"log((lambda: {name})())"]
            options += [f"log(list({name} for _ in [y]))"]
            # In a nested scope, CPython 3.13 lets this x hide the outer one from other code.
            options += [] if kinds else [f"log([x for x in [{name}]])"]
            if kinds[-1:] != ["class"]:
                options += [f"log([{name} := n for n in (1, 2)])"]
                options += [f"log(sum(({name} := n) for n in (3, 4)))"]
            lines += attempt(rng.choice(options))
    return lines


def scopes(rng):
    """Closures, class bodies, comprehensions, decorators and `:=`."""
    return ["x = y = 0", *scope_block(rng, 3, []), *show("x"), *show("y")]


FAMILIES = {
    family.__name__: family
    for family in (inheritance, attributes, operators, protocols, generators, scopes)
}

"""The kinds of program. Each function writes one, and is given its own seeded generator."""

import re
from functools import partial

import gradients
import layers
import models
import numeric
import sparse
import spellings
import templates
from arguments import DTYPES, FLOATS, INF, NAN, Arguments, Source


def add_step(program, source, x, template, aliasing, arguments=Arguments):
    text = arguments(program, source, x, aliasing).fill(template)
    if re.search(r"(\]|\.data) \S{0,2}(?<![=<>])= |\] (<<|>>)= ", text):
        program.run(text, template)
    else:
        program.bind(text, template)


def aliasing(program, rng):
    """Chains of views, then layout changes and writes that every alias must see."""
    source = Source(rng, [rng.choice(["int64", "int64", "float32", *DTYPES])], max_rank=7)
    program.operand(source.tensor(source.shape()) + rng.choice(["", ".clone()"]))
    groups = [templates.VIEWS, templates.VIEWS[:3], templates.COPIES, templates.LAYOUT_CHANGES]
    groups += [templates.WRITES, templates.INDEXING, templates.STORAGES]
    for group in rng.choices(groups, [7, 3, 1, 2, 4, 1, 1], k=rng.randint(3, 8)):
        names = program.tensor_names()
        x = names[-1] if source.chance(0.5) else rng.choice(names)
        add_step(program, source, x, rng.choice(group), aliasing=0.4)


def one_call(group):
    def family(program, rng):
        source = Source(rng, [*DTYPES, "int64", "float32", "float32"], max_rank=5)
        template = rng.choice(group)
        x = program.operand(source.tensor(source.shape_for(template)))
        add_step(program, source, x, template, aliasing=0.03)

    return family


def call_to_rewrite(program, rng, max_rank):
    """Binds the operands of any call, and returns its template and its text."""
    source = Source(rng, ["int64", "float32", "float32"], max_rank)
    template = rng.choice([call for call in templates.ALL if "= " not in call])
    x = program.operand(source.tensor(source.shape_for(template)))
    text = Arguments(program, source, x, aliasing=0).fill(template)
    program.run("torch.manual_seed(0)", "seed")
    return template, text


def keywords(program, rng):
    """Any call in another spelling, provided that PyTorch takes it."""
    template, text = call_to_rewrite(program, rng, max_rank=4)
    for _ in range(3):
        program.bind(spellings.respelt(text, rng), template)
        if program.steps[-1].expected[0] not in ("raises=TypeError", "raises=AttributeError"):
            return
        program.steps.pop()


def mistakes(program, rng):
    """Any call, with one argument of another type."""
    template, text = call_to_rewrite(program, rng, max_rank=3)
    program.bind(spellings.mistyped(text, rng), template)


def large(program, rng):
    """Rows that are long enough for vector loops and their tails."""
    source = Source(rng, [*DTYPES, "int64", "float32", "float32"], max_rank=3)
    shape = rng.sample([1, 3, 17, 37], rng.randint(1, 3))
    x = program.operand(source.tensor(shape))
    calls = templates.POINTWISE + templates.REDUCTIONS + templates.COPIES + templates.WRITES
    calls += templates.COMPUTE

    add_step(program, source, x, rng.choice(calls), aliasing=0)


def random(program, rng):
    """Several draws, as each must also leave the stream where PyTorch does."""
    source = Source(rng, [*FLOATS, "float32", "float32", "int64"], max_rank=5)
    x = program.operand(source.tensor(source.shape()))
    program.run(f"torch.manual_seed({rng.choice([0, 42, -1, rng.getrandbits(62)])})", "seed")
    for template in rng.choices(templates.RANDOM, k=3):
        add_step(program, source, x, template, aliasing=0)


def printing(program, rng):
    source = Source(rng, [*DTYPES, *FLOATS, "float32", "float32"], max_rank=5)
    choices = {
        "precision": [0, 1, 2, 6, 10],
        "threshold": [0, 5, 20],
        "edgeitems": [1, 2, 4],
        "linewidth": [10, 30, 50, 120],
        "sci_mode": [True, False],
        "profile": ["short", "full"],
    }
    options = {name: rng.choice(some) for name, some in choices.items() if source.chance(0.2)}
    scales = rng.choices([1, 1, 1, 10, 1000, 1e5, 1e8, 1e-3, 1e-5], k=2)
    digits = rng.choice([0, 1, 9])

    def number(dtype):
        if dtype in FLOATS and source.chance(0.1):
            return rng.choice(["0.0", "-0.0", NAN, INF, f"-{INF}"])
        scale = rng.choice(scales) if dtype in FLOATS else 10
        return repr(round(rng.uniform(0 if dtype == "uint8" else -2, 10), digits) * scale)

    def elements(count, dtype):
        items = ", ".join(number(dtype) for _ in range(count))
        return f"torch.tensor([{items}], dtype=torch.float64).to(torch.{dtype})"

    shape = source.shape() if source.chance(0.6) else [*source.shape(1), rng.randint(5, 30)]
    tensor = source.tensor(shape, elements=elements)
    x = program.operand(tensor + ('.to("meta")' if source.chance(0.05) else ""))
    program.run(
        f'torch.set_printoptions(profile="default"); torch.set_printoptions(**{options})', ""
    )
    program.run(f"print({x})", "print")
    program.run(f'print([{x}], f"{{{x}}}")', "print in a list")


def derivatives(program, rng, calls=None):
    """One call, perhaps a write to a tensor that it may have saved, and two passes."""
    source = Source(rng, rng.choice([["float64"], ["float64", "float32", "int64"]]), max_rank=5)
    gradients.track_operands(program, source)
    groups = [templates.VIEWS, templates.COPIES, templates.WRITES, templates.INDEXING]
    groups += [templates.POINTWISE, templates.REDUCTIONS, templates.COMPUTE]
    call = gradients.call_among(calls or rng.choice(groups), rng)
    x = program.operand(source.tensor(source.shape_for(call)))

    add_step(program, source, x, call, aliasing=0.03)
    result = rng.choice([program.tensor_names()[-1]] * 3 + [x])
    if source.chance(0.4):
        program.run(f"without_grad(lambda: {rng.choice(program.tensor_names())}.mul_(1))", "write")
    for _ in range(2):
        program.run(f"backward_from({result})", call)


def histories(program, rng):
    """Chains of views, writes and changes of mode, and then passes from two of the tensors."""
    source = Source(rng, ["float64"], max_rank=7)
    gradients.track_operands(program, source)
    program.asks_for_nodes = source.chance(0.5)
    program.operand(source.tensor(source.shape()))
    groups = [templates.VIEWS, templates.VIEWS[:3], templates.LAYOUT_CHANGES]
    groups += [templates.WRITES, gradients.BOOKKEEPING]
    for group in rng.choices(groups, [5, 4, 1, 5, 5], k=rng.randint(3, 7)):
        names = program.tensor_names()
        x = names[-1] if source.chance(0.5) else rng.choice(names)
        add_step(program, source, x, gradients.call_among(group, rng), aliasing=0.3)
    for _ in range(2):
        program.run(f"backward_from({rng.choice(program.tensor_names())}, True)", "backward")


def buffers(program, rng):
    """Views of one buffer, taken before it has a history, and then written to under autograd."""
    source = Source(rng, ["float64"], max_rank=3)
    program.asks_for_nodes = False
    buffer = program.operand(source.tensor(source.shape(rng.randint(1, 3))) + ".clone()")
    for template in rng.choices(templates.VIEWS[:3] * 8 + templates.VIEWS, k=rng.randint(2, 3)):
        add_step(program, source, buffer, template, aliasing=0)
    views = program.tensor_names()
    gradients.track_operands(program, source)
    for group in rng.choices(
        [templates.WRITES, gradients.BOOKKEEPING], [3, 1], k=rng.randint(2, 4)
    ):
        call = gradients.call_among(group, rng)
        add_step(program, source, rng.choice(views), call, aliasing=0.1)
    program.asks_for_nodes = True
    program.run(f"backward_from({rng.choice(views)})", "backward")


def numeric_call(program, source, template):
    x = program.operand(source.tensor(numeric.shape_for(template, source)))
    add_step(program, source, x, template, 0.03, numeric.NumericArguments)


def numeric_values(program, rng):
    """One call; or a seeded draw, and then another that shows where it left the stream."""
    source = Source(rng, [*DTYPES, "int64", "float32", "float32", "float32"], max_rank=4)
    if source.chance(0.9):
        numeric_call(program, source, rng.choice(numeric.CALLS))
        return
    program.run(f"torch.manual_seed({rng.getrandbits(30)})", "seed")
    source.dtypes += FLOATS * 4
    numeric_call(program, source, rng.choice(numeric.RANDOM))
    if not program.steps[-1].message:
        program.bind("torch.rand(1)", program.steps[-1].topic)


def numeric_spellings(program, rng):
    """As `keywords` and `mistakes`."""
    source = Source(rng, ["int64", "float32", "float32"], max_rank=3)
    template = rng.choice(numeric.CALLS + numeric.RANDOM)
    x = program.operand(source.tensor(numeric.shape_for(template, source)))
    text = numeric.NumericArguments(program, source, x, aliasing=0).fill(template)
    program.run("torch.manual_seed(0)", "seed")
    rewrite = rng.choice([spellings.respelt, spellings.mistyped])
    program.bind(rewrite(text, rng), template)
    refusals = ("raises=TypeError", "raises=AttributeError")
    if rewrite is spellings.respelt and program.steps[-1].expected[0] in refusals:
        program.steps.pop()


def numeric_gradients(program, rng):
    """As `derivatives`, but the passes may go through either of two results."""
    source = Source(rng, rng.choice([["float64"], ["float64", "float32", "int64"]]), max_rank=4)
    gradients.track_operands(program, source)
    call = gradients.call_among(numeric.CALLS + numeric.RANDOM[:3], rng)
    if "normal" in call:
        program.run("torch.manual_seed(0)", "seed")
    numeric_call(program, source, call)
    names = program.tensor_names()
    results = [name for name in names if name.partition("[")[0] == program.names[-1]] or names
    if source.chance(0.4):
        program.run(f"without_grad(lambda: {rng.choice(names)}.mul_(1))", "write")
    for _ in range(2):
        program.run(f"backward_from({rng.choice(results)})", call)


FAMILIES = {
    "aliasing": aliasing,
    "views": one_call(templates.VIEWS),
    "copies": one_call(templates.COPIES),
    "writes": one_call(templates.WRITES + templates.LAYOUT_CHANGES),
    "indexing": one_call(templates.INDEXING),
    "arranging": one_call(templates.ARRANGING),
    "arranging_derivatives": partial(derivatives, calls=templates.ARRANGING),
    "pointwise": one_call(templates.POINTWISE),
    "reductions": one_call(templates.REDUCTIONS),
    "compute": one_call(templates.COMPUTE),
    "numeric": numeric_values,
    "numeric_spellings": numeric_spellings,
    "numeric_gradients": numeric_gradients,
    "creation": one_call(templates.CREATION + templates.OLDER_SPELLINGS),
    "keywords": keywords,
    "mistakes": mistakes,
    "large": large,
    "random": random,
    "printing": printing,
    "derivatives": derivatives,
    "histories": histories,
    "buffers": buffers,
    "sparse": sparse.family,
    "layers": layers.family,
    "modules": models.modules,
    "optimizers": models.optimizers,
}

"""Other ways to write a call, with the names that PyTorch's own schemas give its parameters."""

import ast
import re

import torch


def parameter_names(operation, rng):
    """Of one overload, those that can be given by position."""
    schemas = torch._C._jit_get_schemas_for_operator(f"aten::{operation}")
    parameters = rng.choice(schemas).arguments if schemas else []
    return [p.name.replace("self", "input") for p in parameters if not p.kwarg_only]


def respelt(text, rng):
    """Perhaps as a function of torch's, and with the last arguments as keywords."""
    call = ast.parse(text).body[0].value
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Attribute):
        return text
    if ast.unparse(call.func.value) != "torch" and rng.random() < 0.5:
        call.args.insert(0, call.func.value)
        call.func.value = ast.Name("torch")
    is_method = ast.unparse(call.func.value) != "torch"
    names = parameter_names(call.func.attr, rng)[is_method:]
    if len(call.args) <= len(names) and "from" not in names:
        first = rng.randint(0, len(call.args))
        call.keywords += map(ast.keyword, names[first:], call.args[first:])
        del call.args[first:]
    rng.shuffle(call.keywords)
    return ast.unparse(call)


def other_types(node):
    """Expressions for much the same value."""
    text = ast.unparse(node)
    if isinstance(node, (ast.Tuple, ast.List)):
        items = f"[{', '.join(map(ast.unparse, node.elts))}]"
        return [items, f"tuple({items})", f"[{items}]", f"torch.tensor({items})", "None"]
    if isinstance(node, ast.Name):
        return [f"{text}.tolist()", f"[{text}]", "1", "0.5", "None"]
    if text.lstrip("-").replace(".", "").isdigit():
        wrappers = ["float({})", "bool({})", "torch.tensor({})", "torch.tensor([{}])", "[{}]"]
        return [wrapper.format(text) for wrapper in wrappers] + ["None"]
    return ["0", "None"]


def mistyped(text, rng):
    call = ast.parse(text).body[0].value
    if not isinstance(call, ast.Call) or not call.args + call.keywords:
        return text
    place = rng.randrange(len(call.args) + len(call.keywords))
    keyword = call.keywords[place - len(call.args)] if place >= len(call.args) else None
    other = ast.parse(rng.choice(other_types(keyword.value if keyword else call.args[place])))
    if keyword:
        keyword.value = other.body[0].value
    else:
        call.args[place] = other.body[0].value
    # To `to`, an int names a GPU.
    return text if re.search(r"\.to\(\d+[,)]", ast.unparse(call)) else ast.unparse(call)

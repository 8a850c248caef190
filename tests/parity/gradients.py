"""What the families about autograd add: tensors that require a gradient, and steps that use it."""

import re

import templates

BOOKKEEPING = templates.lines("""
{x}.requires_grad_({flag})
{x}.retain_grad()
torch.nn.Parameter({x})
{x}.detach().requires_grad_()
{x} * {x}
{x}.{sigmoid|clone}()
without_grad(lambda: {x}[{basic}])
without_grad(lambda: {x}.mul_(2))
backward_from({x}, retain_graph={flag})
gradients_from({x}, [{tracked}, {tracked}])
{x}.{is_leaf|requires_grad|retains_grad}
{x}.{data|detach()}.mul_(2)
setattr({x}, "grad", {None|None|torch.ones(2)})
setattr({x}, "grad", {twin}.detach())
setattr({x}, "requires_grad", {flag})
torch.autograd.backward({x}.sum(), retain_graph=True, inputs=[{tracked}])
copy.{copy|deepcopy}({x})
""")


def call_among(calls, rng):
    """Seldom one with out=, which autograd only refuses."""
    return rng.choices(calls, [0.1 if "out=" in call else 1 for call in calls])[0]


def track_operands(program, source):
    """From now on, most new float tensors are leaves that require a gradient, or their clones."""
    bind = program.operand

    def operand(expression):
        if re.match(r"torch\..*torch\.float", expression) and source.chance(0.75):
            expression += ".detach().requires_grad_()"
            if source.chance(0.6):
                expression = bind(expression) + ".clone()"
        return bind(expression)

    program.operand = operand

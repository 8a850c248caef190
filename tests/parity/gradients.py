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
""")


def recordable(calls):
    """Without those that autograd refuses, or that put other data behind its back."""
    return [call for call in calls if not re.search(r"out=|\.data =|set_\(", call)]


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

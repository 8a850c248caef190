"""Makes a program that differs as short as it can while it still differs in the same way."""

import ast
from dataclasses import replace
from functools import partial

from program import record, replay


def plainer_expressions(step):
    """For a step that binds a tensor: without the last link of its chain, or made afresh."""
    node = ast.parse(step.statement).body[0].value
    node = node.func if isinstance(node, ast.Call) else node
    if isinstance(node, (ast.Attribute, ast.Subscript)):
        yield ast.get_source_segment(step.statement, node.value)
    yield from step.stand_ins


def one_edit_away(steps):
    for i, step in enumerate(steps[:-1]):
        yield steps[:i] + steps[i + 1 :]
        for expression in plainer_expressions(step) if step.stand_ins else ():
            plainer = replace(step, statement=f"{step.binds} = {expression}")
            yield [*steps[:i], plainer, *steps[i + 1 :]]


def length(steps):
    return sum(len(step.statement) for step in steps)


def shrink(difference, find_differences):
    """Each round tries every edit, on both sides, and takes the one that saves the most."""
    while True:
        steps = difference.steps
        shorter = [edited for edited in one_edit_away(steps) if length(edited) < length(steps)]
        alike = [
            found
            for found in find_differences(record([partial(replay, edited) for edited in shorter]))
            if (found.kind, found.steps[-1].statement) == (difference.kind, steps[-1].statement)
        ]
        if not alike:
            return difference
        difference = min(alike, key=lambda found: length(found.steps))

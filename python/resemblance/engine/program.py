"""Formulas as programs for the compiled evaluator."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from .._core import formula as compiled
from .._inputs import Array
from .._jobs import ONE_THREAD
from .formula import Node, constant, rewrite, variable, walk


def _fused(node: Node) -> Node:
    """Most measures are a ratio of a fold and two totals, or 1 minus it, which take one pass."""
    if node.op == "ratio":
        common, *alone = node.args
        if all(part.op == "subtract" and part.args[1] == common for part in alone):
            totals = (part.args[0] for part in alone)
            return Node("ratio_of_totals", common, *totals, params=node.params)
    if node.op == "abs" and node.args[0].op == "subtract":
        return Node("gap", *node.args[0].args)
    if node.op == "subtract" and node.args[0] == constant(1):
        ratio = node.args[1]
        if rest := {"ratio": "rest", "ratio_of_totals": "rest_of_totals"}.get(ratio.op):
            return Node(rest, *ratio.args, params=ratio.params)
    return node


def compile_program(root: Node, leaves: Mapping[Node, int], leaf_count: int) -> compiled.Program:
    """`leaves` gives the slot of every leaf that is not a constant."""
    nodes = list(walk(rewrite(root, _fused) if root.args else Node("copy", root)))
    constants = [node for node in nodes if node.op == "constant"]
    slots = {**leaves, **{node: leaf_count + i for i, node in enumerate(constants)}}
    first_register = leaf_count + len(constants)
    last_user = {arg: node for node in nodes for arg in node.args}
    free: list[int] = []
    registers = 0
    instructions = []
    for node in (node for node in nodes if node.args):
        if not free:
            free.append(first_register + registers)
            registers += 1
        # Taken before the arguments are freed: a result must not overwrite a shared value.
        slots[node] = free.pop()
        instructions.append(
            compiled.Instruction(
                op=compiled.Op[node.op],
                target=slots[node],
                arguments=[slots[arg] for arg in node.args],
                parameters=node.params,
            )
        )
        free += {slots[arg] for arg in node.args if arg.args and last_user[arg] is node}
    return compiled.Program(
        leaves=leaf_count,
        registers=registers,
        constants=[node.params[0] for node in constants],
        instructions=instructions,
    )


def evaluate(root: Node, variables: Array) -> Array:
    """The formula on each column of `variables`, whose row i is variable i."""
    program = program_of_variables(root, len(variables))
    return program.evaluate(np.ascontiguousarray(variables), ONE_THREAD)


@lru_cache
def program_of_variables(root: Node, count: int) -> compiled.Program:
    return compile_program(root, {variable(i): i for i in range(count)}, count)

"""Formulas as programs for the compiled evaluator."""

from collections.abc import Mapping

import numpy as np

from .._core import formula as compiled
from .._inputs import Array
from .._jobs import ONE_THREAD
from .formula import Node, variable, walk

# In the order of cpp/kernels/engine/formula.hpp.
_OPS = (
    *("copy", "add", "subtract", "multiply", "divide", "minimum", "maximum", "power", "sqrt"),
    *("exp", "log", "abs", "less", "equal", "where", "ratio", "ratio_of_totals", "cosine"),
    *("resolve", "clamp", "checked", "single"),
)


def _fused(root: Node) -> Node:
    """Most measures are one ratio of a fold and two totals, which then takes a single pass."""
    done: dict[Node, Node] = {}
    for node in walk(root):
        op, args = node.op, [done[arg] for arg in node.args]
        if op == "ratio" and all(a.op == "subtract" and a.args[1] == args[0] for a in args[1:]):
            op, args = "ratio_of_totals", [args[0], args[1].args[0], args[2].args[0]]
        done[node] = Node(op, *args, params=node.params)
    return done[root]


def compile_program(root: Node, leaves: Mapping[Node, int], leaf_count: int) -> compiled.Program:
    """`leaves` gives the slot of every leaf that is not a constant."""
    nodes = list(walk(_fused(root) if root.args else Node("copy", root)))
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
        arguments = [slots[arg] for arg in (*node.args, node.args[0], node.args[0])[:3]]
        instructions.append(
            (_OPS.index(node.op), slots[node], arguments, (*node.params, 0, 0, 0)[:3])
        )
        free += {slots[arg] for arg in node.args if arg.args and last_user[arg] is node}
    values = [node.params[0] for node in constants]
    return compiled.Program(leaf_count, registers, values, instructions)


def evaluate(root: Node, variables: Array) -> Array:
    """The formula on each column of `variables`, whose row i is variable i."""
    leaves = {variable(i): i for i in range(len(variables))}
    program = compile_program(root, leaves, len(variables))
    return program.evaluate(np.ascontiguousarray(variables), ONE_THREAD)

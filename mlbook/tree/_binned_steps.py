"""The order in which a team of threads does those tasks.

A batch of nodes takes two steps: search their histograms, and then deal their rows to their
children. The tasks do not depend on the number of threads, so neither does the tree.
"""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from mlbook._compile import inlined, kernel, subroutine
from mlbook._team import NO_TASK, atomic_add, finish_task, offer_tasks, take_task
from mlbook._typing import Floats, Ints
from mlbook.tree._binned_tasks import (
    SHEET,
    Nodes,
    Order,
    Space,
    add_steps,
    close_split,
    deal_span,
    fill_histograms,
    record_split,
    rows_at,
    search_siblings,
)
from mlbook.tree._bins import Bins
from mlbook.tree._structure import LEAF, Tree

# A batch's search is cut into about this many tasks, if each then has this many rows.
N_PARTS, PART_ROWS = 16, 6000
# A thread returns to Python, where Ctrl-C can reach it, after about this many values.
MOST_WORK = 100_000_000
STARTING, SEARCHING, DEALING = range(3)

# The columns of a batch: its nodes, their depth, and the first sheet that is free for them.
FIRST, LAST, DEPTH, FREE_SHEET = range(4)
# The places in the state. The present batch lies just above the pending ones.
STEP, N_PENDING, N_NODES, FIRST_CHILD = range(4)
# The columns of a task: the sibling whose rows are read, the other, a group of features, and
# which part of how many. A node that is cut into parts has a spare sheet for each.
SMALL, LARGE, GROUP, PART, N_IN_ALL, FIRST_SPARE = range(6)


class Agenda(NamedTuple):
    """What is being done, and what is left."""

    state: Ints
    batches: Ints  # last in, first out, so that sums are kept until all children have used them
    tasks: Ints
    n_filled: Ints  # of a node's parts, at the number of its first spare sheet


@subroutine
def sheets_needed(batch: Ints, n_groups: int, max_depth: float) -> int:
    """Leaves need no parent's sums, so those of the last depth are not kept."""
    n_kept = (batch[LAST] - batch[FIRST]) * (batch[DEPTH] + 1 < max_depth)
    return int(batch[FREE_SHEET] + n_kept * n_groups)


@inlined
def plan_search(batch: Ints, n_groups: int, tree: Tree, nodes: Nodes, agenda: Agenda) -> int:
    """List a batch's tasks, and count them. Only the smaller sibling's rows will be read."""
    first, last, sizes, total = batch[FIRST], batch[LAST], tree.n_node_samples, 0.0
    for node in range(first, last):
        nodes.places[node, SHEET] = batch[FREE_SHEET] + (node - first) * n_groups
    for node in range(first, last, 2):
        total += min(sizes[node], sizes[min(node + 1, last - 1)])
    share, n_tasks, n_spares = max(PART_ROWS, total * n_groups / N_PARTS), 0, 0
    for in_parts in range(2):  # the long tasks go last in the list, so that they are taken first
        for node in range(first, last, 2):
            other = min(node + 1, last - 1)
            small, large = (node, other) if sizes[node] <= sizes[other] else (other, node)
            n_parts = max(1, min(int(sizes[small] / share), nodes.spans.shape[1]))
            for group in range(n_groups if (n_parts > 1) == in_parts else 0):
                for part in range(n_parts):
                    task, n_tasks = agenda.tasks[n_tasks], n_tasks + 1
                    task[SMALL], task[LARGE], task[GROUP] = small, large, group
                    task[PART], task[N_IN_ALL], task[FIRST_SPARE] = part, n_parts, n_spares
                agenda.n_filled[n_spares], n_spares = 0, n_spares + n_parts * in_parts
    return n_tasks


@subroutine
def next_step(
    bins: Bins, order: Order, tree: Tree, nodes: Nodes, space: Space, agenda: Agenda
) -> int:
    """Plan it, and count its tasks. There are none if Python must first make room or draw."""
    state, n_groups, most_nodes = agenda.state, len(bins.by_row), len(space.results)
    batch = agenda.batches[state[N_PENDING]]
    if state[STEP] == SEARCHING:
        state[STEP], state[FIRST_CHILD] = DEALING, state[N_NODES]
        for node in range(batch[FIRST], batch[LAST]):
            results, child = space.results[node - batch[FIRST]], state[N_NODES]
            state[N_NODES] += 2 * record_split(
                bins, results, node, child, order.limits, tree, nodes
            )
        return int(nodes.spans.shape[1])
    if state[STEP] == DEALING:
        for node in range(batch[FIRST], batch[LAST]):
            if tree.kind[node] != LEAF:
                close_split(tree, nodes, node)
        depth, free = batch[DEPTH] + 1, sheets_needed(batch, n_groups, order.max_depth)
        for half in range(1, -1, -1):
            first = state[FIRST_CHILD] + half * most_nodes
            if first < state[N_NODES] and depth < order.max_depth:
                batch = agenda.batches[state[N_PENDING]]
                batch[FIRST], batch[LAST] = first, min(first + most_nodes, state[N_NODES])
                batch[DEPTH], batch[FREE_SHEET] = depth, free
                state[N_PENDING] += 1
        if state[N_PENDING] == 0 or order.draws:
            return 0
    batch = agenda.batches[state[N_PENDING] - 1]
    if state[N_NODES] + 2 * (batch[LAST] - batch[FIRST]) > len(tree.kind):
        return 0
    if sheets_needed(batch, n_groups, order.max_depth) > len(space.sheets):
        return 0
    state[STEP], state[N_PENDING] = SEARCHING, state[N_PENDING] - 1
    return plan_search(batch, n_groups, tree, nodes, agenda)


@kernel
def grow_batches(
    bins: Bins,
    order: Order,
    tree: Tree,
    nodes: Nodes,
    space: Space,
    agenda: Agenda,
    board: Ints,
    own_sheet: int,
    scores: Floats,
    goes_left: NDArray[Any],
) -> None:
    """One member's work. Its scratch space is two sheets, `scores` and `goes_left`."""
    state, n_shards, work = agenda.state, nodes.spans.shape[1], 0
    while work < MOST_WORK:
        number = take_task(board)
        if number == NO_TASK:
            return
        batch = agenda.batches[state[N_PENDING]]
        first, rows = batch[FIRST], rows_at(space, batch[DEPTH])
        is_last = batch[DEPTH] + 1 >= order.max_depth
        if state[STEP] == SEARCHING:
            task = agenda.tasks[number]
            small, large, group, n_parts = task[SMALL], task[LARGE], task[GROUP], task[N_IN_ALL]
            own = own_sheet if is_last else nodes.places[small, SHEET] + group
            rest = own_sheet + 1 if is_last else nodes.places[large, SHEET] + group
            built, part = task[FIRST_SPARE] if n_parts > 1 else own, task[PART]
            shards = n_shards * part // n_parts, n_shards * (part + 1) // n_parts
            spans = nodes.spans[small, shards[0] : shards[1]]
            fill_histograms(
                bins, group, rows, spans, order.pairs, space, built + part, own_sheet + 1
            )
            if n_parts == 1 or atomic_add(agenda.n_filled, built, 1) == n_parts:
                family, sheets = (small, large), (built, n_parts, own, rest)
                search_siblings(bins, group, family, sheets, first, order, nodes, space, scores)
            work += (int(tree.n_node_samples[small]) + 2000) * bins.by_row.shape[2]
        elif state[STEP] == DEALING:
            out = rows_at(space, batch[DEPTH] + 1)
            for node in range(first, batch[LAST]):
                if tree.kind[node] != LEAF:
                    deal_span(bins, tree, nodes, node, number, rows, out, goes_left)
            add_steps(tree, nodes, first, batch[LAST], number, rows, order)
            if is_last:
                add_steps(tree, nodes, state[FIRST_CHILD], state[N_NODES], number, out, order)
        if finish_task(board):
            offer_tasks(board, next_step(bins, order, tree, nodes, space, agenda))

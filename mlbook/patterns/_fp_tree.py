"""FP-trees in two arrays, and the compiled loops that grow and mine them.

A tree is a stretch of `nodes`, which starts with its root, and a stretch of `header`, with one
entry for each item, commonest first. A conditional tree lies just after the tree that it came from.
Both arrays are stored by columns, so that a climb to the root reads only the two that it needs.
"""

from mlbook._compile import inlined, kernel, signed, subroutine
from mlbook._instructions import prefetch
from mlbook.patterns._baskets import Codes, Lists

NONE = -1
# Columns of `nodes`. A node's children form a binary tree, through CHILD, LEFT and RIGHT.
ENTRY, COUNT, PARENT, LINK, CHILD, LEFT, RIGHT = range(7)
# Columns of `header`, which has COUNT too. HEAD starts the chain of an item's nodes. The others
# describe the entry's tree: its itemsets' SIZE, its FIRST entry, its ROOT and the END of its nodes.
ITEM, HEAD, SIZE, FIRST, ROOT, END = 0, 2, 3, 4, 5, 6
N_COLUMNS = 7

BATCH_STEPS = 50_000_000


@subroutine
def new_node(nodes: Codes, node: int, entry: int, parent: int, link: int) -> None:
    nodes[node, ENTRY], nodes[node, COUNT] = entry, 0
    nodes[node, PARENT], nodes[node, LINK] = parent, link
    nodes[node, CHILD] = nodes[node, LEFT] = nodes[node, RIGHT] = NONE


@inlined
def find_child(nodes: Codes, parent: int, entry: int) -> tuple[int, int]:
    """The cell of `nodes` that points to this child, or would. The entry's bits choose the way."""
    node, column, bits = parent, CHILD, entry
    child = signed(nodes[node, column])
    while child != NONE and nodes[child, ENTRY] != entry:
        node, column, bits = child, LEFT + (bits & 1), bits >> 1
        child = signed(nodes[node, column])
    return node, column


@inlined
def insert(nodes: Codes, header: Codes, root: int, end: int, path: Codes, count: int) -> int:
    """Add `count` copies of a path, given last item first. Return the nodes' new end."""
    node = root
    for p in range(len(path) - 1, -1, -1):
        entry = signed(path[p])
        cell = find_child(nodes, node, entry)
        if nodes[cell] == NONE:
            new_node(nodes, end, entry, node, header[entry, HEAD])
            nodes[cell] = header[entry, HEAD] = end
            end += 1
        node = signed(nodes[cell])
        nodes[node, COUNT] += count
    return end


@kernel
def insert_baskets(
    contents: Lists, start: int, stop: int, nodes: Codes, header: Codes, end: int, path: Codes
) -> int:
    """Add these baskets to the first tree, whose header has the items in reverse."""
    for basket in range(start, stop):
        items = contents.values[contents.starts[basket] : contents.starts[basket + 1]]
        for p in range(len(items)):
            path[p] = len(path) - 1 - items[p]
        end = insert(nodes, header, 0, end, path[: len(items)], 1)
    return end


@subroutine
def follow_link(nodes: Codes, node: int) -> int:
    """The next node of the chain. It lies far away, so start to load it."""
    following = signed(nodes[node, LINK])
    for column in range(LINK + 1):
        prefetch(nodes, column * len(nodes) + following)
    return following


@inlined
def count_base(nodes: Codes, header: Codes, entry: int, tally: Codes) -> None:
    """Count the items in an entry's conditional pattern base."""
    for above in range(header[entry, FIRST], entry):
        tally[above] = 0
    node, root = header[entry, HEAD], header[entry, ROOT]
    while node != NONE:
        ancestor, count = nodes[node, PARENT], nodes[node, COUNT]
        node = follow_link(nodes, node)
        while ancestor != root:
            tally[nodes[ancestor, ENTRY]] += count
            ancestor = nodes[ancestor, PARENT]


@inlined
def push_frequent(header: Codes, entry: int, tally: Codes, min_count: int) -> int:
    """Replace the top entry by the frequent items of its base, and return the new top.

    Each tally is replaced by its item's new entry, or NONE.
    """
    top, size, root = entry, header[entry, SIZE] + 1, header[entry, END]
    for above in range(header[entry, FIRST], entry):
        count, tally[above] = tally[above], NONE
        if count >= min_count:
            header[top, ITEM], header[top, COUNT] = header[above, ITEM], count
            header[top, HEAD], header[top, SIZE] = NONE, size
            header[top, FIRST], header[top, ROOT] = entry, root
            tally[above] = top
            top += 1
    return top


@inlined
def conditional_tree(
    nodes: Codes, header: Codes, entry: int, min_count: int, tally: Codes, path: Codes
) -> int:
    """Replace the top entry by the header of its conditional tree, and return the new top."""
    node, root = header[entry, HEAD], header[entry, ROOT]
    new_root = signed(header[entry, END])
    count_base(nodes, header, entry, tally)
    top = push_frequent(header, entry, tally, min_count)
    new_node(nodes, new_root, NONE, NONE, NONE)
    end = new_root + 1
    while node != NONE and top > entry:
        ancestor, count, length = nodes[node, PARENT], nodes[node, COUNT], 0
        node = follow_link(nodes, node)
        while ancestor != root:
            path[length] = tally[nodes[ancestor, ENTRY]]
            length += path[length] != NONE  # an infrequent item is overwritten
            ancestor = nodes[ancestor, PARENT]
        end = insert(nodes, header, new_root, end, path[:length], count)
    for new in range(entry, top):
        header[new, END] = end
    return top


@inlined
def has_room(nodes: Codes, header: Codes, entry: int) -> bool:
    """A conditional tree has no more nodes or entries than the tree that it comes from."""
    n_nodes = 2 * signed(header[entry, END]) - header[entry, ROOT]
    return n_nodes <= len(nodes) and 2 * entry - header[entry, FIRST] <= len(header)


@kernel
def mine(
    nodes: Codes,
    header: Codes,
    bottom: int,
    top: int,
    min_count: int,
    max_len: int,
    tally: Codes,
    path: Codes,
    found: Codes,
) -> tuple[int, int]:
    """Report a batch of itemsets, as (size, last item, count). Return the top, and how many."""
    n = work = 0
    while top > bottom and has_room(nodes, header, top - 1):
        if n == len(found) or work >= BATCH_STEPS:
            break
        entry = top = top - 1
        size = header[entry, SIZE]
        found[n, 0], found[n, 1], found[n, 2] = size, header[entry, ITEM], header[entry, COUNT]
        n += 1
        work += signed(header[entry, END] - header[entry, ROOT])
        if size < max_len and entry > header[entry, FIRST]:
            top = conditional_tree(nodes, header, entry, min_count, tally, path)
    return top, n

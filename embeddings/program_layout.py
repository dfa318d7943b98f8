"""Where things are in the vector of ``encoding="program"``: a table of nodes, then a table of leaves."""

MOST_NODES, MOST_LEAVES = 64, 24

# A node's operator. The negative of each is its dual: outside, and, always, release. 0 marks an unused row.
INSIDE, OR, EVENTUALLY, UNTIL = 1, 2, 3, 4

# A node's columns. Nodes are listed depth first, so the root is row 0 and a subtree's rows are adjacent.
OPERATOR, PARENT, FIRST, LAST, REGION, BEYOND = range(NODE_COLUMNS := 6)

# A leaf's columns: the monitor's progress. All but the first two count steps from now.
LIVE, MARGIN, OPENS, CLOSES, DEADLINE, FINISH, DEADLINE_ALONE, FINISH_ALONE = range(LEAF_COLUMNS := 8)
NOT_NEEDED, NOT_ENOUGH = 0, -1  # in place of a deadline or a finish

LEAVES_FROM = MOST_NODES * NODE_COLUMNS
SIZE = LEAVES_FROM + MOST_LEAVES * LEAF_COLUMNS

"""What the paper reports. Its robustness is on another scale than ours, so only orders and ratios compare."""

SECONDS = {"planning": 1452, "embedding": 87}  # Table II

# Table III: for each example, its four nearest specifications with their cosine similarities.
NEIGHBOURS = {
    "F[0,20] r2_2": [
        ("F[0,20] r3_3 | F[0,20] r2_2", 0.99),
        ("F[0,20] r2_2 | F[0,20] r1_1", 0.99),
        ("F[0,15] G[0,5] r4_4 | F[0,15] G[0,5] r2_2", 0.99),
        ("F[0,15] G[0,5] r2_2", 0.99),
    ],
    "F[0,10] r1_3 & F[11,20] r3_1": [
        ("F[0,10] r1_3 & F[11,20] r3_4", 0.99),
        ("F[0,10] r1_3 & F[11,20] r3_3", 0.99),
        ("F[0,10] r1_3 & F[11,20] r3_2", 0.95),
        ("F[0,15] G[0,5] r3_3 | F[0,15] G[0,5] r1_3", 0.76),
    ],
    "F[0,10] r2_2 & F[11,20] r3_1": [
        ("F[0,20] r3_1", 0.96),
        ("F[0,20] r3_1 | F[0,20] r1_1", 0.95),
        ("F[0,20] r4_4 | F[0,20] r3_1", 0.95),
        ("F[0,15] G[0,5] r4_4 | F[0,15] G[0,5] r3_1", 0.93),
    ],
    "F[0,20] r4_4 & (!r4_4 U[0,20] r2_3)": [
        ("F[0,10] r2_3 & F[11,20] r4_4", 0.81),
        ("F[0,10] r4_4 & F[11,20] r3_3", 0.73),
        ("F[0,10] r4_4 & F[11,20] r3_1", 0.71),
        ("F[0,10] r4_4 & F[11,20] r3_4", 0.71),
    ],
}
# The pattern that the paper's text reads from each example, in words and as an expression for a neighbour's text.
PATTERNS = [
    ("reaches or dwells in r2_2, alone or as one choice", r"[^&]*r2_2[^&]*"),
    ("r1_3, then another part of r3", r"F\[0,10\] r1_3 & F\[11,20\] r3_."),
    ("reaches or dwells in r3_1, alone or as one choice", r"[^&]*r3_1[^&]*"),
    ("r2_3, then r4_4", r"F\[0,10\] r2_3 & F\[11,20\] r4_4"),
]

THRESHOLDS = (0.1, 0.15, 0.2, 0.22)  # Table V; None is never reached
SECONDS_TO_THRESHOLDS = {
    "stl2vec": (3494, 4054, 6722, 14668),
    "integer": (None, None, None, None),
    "one_hot": (27238, 33863, None, None),
    "separate": (5686, 7663, 10336, 12168),
}
BEST_ROBUSTNESS = {"stl2vec": 0.233, "separate": 0.235}  # Fig. 5, as its text reports it
PARAMETERS = {"stl2vec": 10280, "integer": 1280, "one_hot": 50432, "separate": 248320}  # Table VI

DRAWN_SPECIFICATIONS = (  # Fig. 6
    "F[0,15] G[0,5] r1_1 | F[0,15] G[0,5] r3_2",
    "F[0,10] r4_1 & F[11,20] r3_2",
    "F[0,20] r4_4 & (!r4_4 U[0,20] r2_3)",
)


def parameters_by_formula(method: str, specifications: int) -> int | None:
    """The count by the formulas of the paper's Section V-C, which leave out recurrent weights and biases."""
    layers, hidden, states, controls, size = 2, 32, 3, 2, 20
    if method == "separate":
        return specifications * layers * hidden * (4 * states + controls)
    vector = {"stl2vec": size, "integer": 1, "one_hot": specifications}.get(method)
    if vector is None:
        return None
    return 4 * hidden * layers * (states + vector + controls) + (specifications * size if method == "stl2vec" else 0)

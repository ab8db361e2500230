"""Pictures of measures and results. Each draws on `ax`, or on new axes, and returns them."""

from .._extras import needs_extra

with needs_extra("plot"):
    from ._evidence import belief_map, coarsening_tree, intervals, rating
    from ._measures import asm_weights, surface
    from ._tables import asymmetry, dendrogram, heatmap, loadings, reasons

__all__ = [
    "asm_weights",
    "asymmetry",
    "belief_map",
    "coarsening_tree",
    "dendrogram",
    "heatmap",
    "intervals",
    "loadings",
    "rating",
    "reasons",
    "surface",
]

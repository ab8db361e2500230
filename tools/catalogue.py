"""Print docs/catalogue.md, the table of all measures, from the code."""

import inspect

from resemblance import measures as m

INTRODUCTION = """# Catalogue of measures

<!-- Written by: python tools/catalogue.py > docs/catalogue.md -->

Families appear with example parameters. a, b, c and d count the features in both rows, in x alone,
in y alone and in neither, and n all features. A star marks a peer's measure that is one minus ours.
The last three columns hold names for [`scipy`, `rdkit` and `vegan`](coming-from.md), which give
that library's own number, on empty rows too.
"""
ASM = {"common": 0.5, "x_only": 0.2, "y_only": 0.3}
FAMILIES = [
    *(m.crisp_asm(**ASM), m.tversky(x_only=0.9, y_only=0.1), m.fuzzy_asm(**ASM)),
    *(m.fuzzy_asm(**ASM, difference="complement"), m.vector_asm(**ASM)),
    *(m.bashon([[0, 1], [2, 3]], **ASM), m.t_theta(2), m.s_theta(2), m.d_theta(2), m.a_pd(0.5, 2)),
    *(m.de_baets(1, 1, 2, 0.5), m.minkowski(3), m.normalized_minkowski(), m.hellinger()),
    m.gower([[0, 1], [2, 5]]),
    *(m.contrast(**ASM), m.mahalanobis([[2, 1], [1, 2]]), m.soft_cosine([[1, 0.5], [0.5, 1]])),
]
# The names in SciPy, RDKit and vegan. A star marks one minus our measure.
PEERS = {
    "jaccard": ("jaccard*", "Tanimoto", "jaccard, binary*"),
    "dice": ("dice*", "Dice", "bray, binary*"),
    "ochiai": ("", "Cosine", ""),
    "simple_matching": ("hamming*", "AllBit", ""),
    "kulczynski": ("", "Kulczynski", "kulczynski, binary*"),
    "russell_rao": ("russellrao*", "Russel", ""),
    "yule_q": ("yule*", "", ""),
    "tversky": ("", "Tversky", ""),
    "t_theta": ("sokalsneath*", "Sokal", ""),
    "s_theta": ("rogerstanimoto*", "", ""),
    "fuzzy_jaccard": ("", "", "jaccard*"),
    "fuzzy_dice": ("braycurtis*", "", "bray*"),
    "bray_curtis": ("braycurtis", "", "bray"),
    "canberra": ("canberra", "", ""),
    "chebyshev": ("chebyshev", "", ""),
    "hamming": ("hamming", "AllBit*", ""),
    "inclusion": ("", "OnBitProj", ""),
    "jensen_shannon": ("jensenshannon", "", ""),
    "mahalanobis": ("mahalanobis", "", ""),
    "morisita_horn": ("", "", "horn*"),
    "turnover": ("", "Asymmetric*", ""),
    "cosine": ("cosine*", "", ""),
    "nonnegative_cosine": ("cosine*", "", ""),
    "pearson": ("correlation*", "", ""),
    "manhattan": ("cityblock", "", "manhattan"),
    "euclidean": ("euclidean", "", "euclidean"),
    "minkowski": ("minkowski", "", ""),
}


def table():
    fixed = [measure for _, measure in inspect.getmembers(m, lambda x: isinstance(x, m.Measure))]
    lines = [
        "| Measure | Kind | Formula | Values | Properties | SciPy | RDKit | vegan |",
        "|---" * 8 + "|",
    ]
    for measure in fixed + FAMILIES:
        holds = ", ".join(name for name, value in measure.properties.items() if value)
        peers = [
            name.replace("*", r"\*") for name in PEERS.get(measure.name.split("(")[0], [""] * 3)
        ]
        formula = measure.formula.replace("|", "∣")  # A plain bar would end the cell.
        cells = [f"`{measure.name}`", measure.kind, f"`{formula}`", measure.domain, holds]
        lines.append(f"| {' | '.join(cells + peers)} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(f"{INTRODUCTION}\n{table()}")

"""What one rank shares between variables, several ranks may hold as copies. No result may show the difference."""

import pytest
from launchers import on_ranks

# A product with NaN shows which cells are stored, and so when the matrix goes dense.
START = """
stored = function(Matrix[Double] M) {
  for (k in 1:20) { print(sum(is.nan(M %*% matrix(NaN, ncol(M), 1))) + " " + sum(1 / M < 0)); M[1, 1] = k }
}
S = rand(rows=300, cols=200, min=-1, max=1, sparsity=0.005, seed=2)
"""
SCRIPTS = {
    "pattern of a result": "parfor (i in 1:4) K = S * (S > 0); stored(K - S)",
    "pattern of two inputs": "K = S * (S > 0); while (FALSE) {}; parfor (i in 1:2) stored(K - S)",
    "assignments before a loop": "for (k in 1:9) S[k, 2] = 1; parfor (i in 1:2) stored(S)",
    "assignments in a loop": "parfor (i in 1:2) { K = S; for (k in 1:9) K[k, 2] = 1 }; stored(K)",
    "mirrored products": """
        for (n in seq(259, 530, 45)) {
          W = rand(rows=160, cols=n, seed=1)
          V = t(W)
          parfor (i in 1:2) { A = W; B = V }
          print(sum((t(A) %*% W) != (t(W) %*% W)) + " " + sum((B %*% t(V)) != (V %*% t(V))))
        }""",
    "deep list": """
        L = list(S); for (k in 1:200000) L = list(L, L)
        parfor (i in 1:2) { M = L; for (k in 1:200000) M = as.list(M[i]); print(sum(as.matrix(M[1]))) }""",
}


@pytest.mark.parametrize("cells", ["1", "1000000"], ids=["split", "whole"])
@pytest.mark.parametrize("name", SCRIPTS)
def test_copies_give_the_bits_of_one_rank(fanfold, name, cells):
    words = ("run", "-s", START + SCRIPTS[name])
    one, three = (on_ranks(fanfold, "threads", n, *words, variables={"FANFOLD_SPLIT_CELLS": cells}) for n in (1, 3))
    assert one.stdout
    assert three.stdout == one.stdout

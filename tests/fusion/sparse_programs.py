"""Random programs over sparse matrices and low-rank products. All values are finite: 0 * NaN depends on storage."""

import numpy as np
from random_programs import REDUCTIONS, Program, Term

ZERO_KEEPING = {
    "({} * {})": np.multiply,
    "({} / (abs({}) + 1))": lambda a, b: a / (abs(b) + 1),
    "(({} != 0) * {})": lambda a, b: (a != 0) * b,
    "ifelse({} > 0, {}, 0)": lambda a, b: np.where(a > 0, b, 0),
    "((exp({}) - 1) * {})": lambda a, b: (np.exp(a) - 1) * b,
}


class SparseProgram(Program):
    def __init__(self, seed, rows=None):
        self.sparse_names = set()
        super().__init__(seed, rows, statements=24)

    def choose_sizes(self, rows):
        self.rows = rows or self.pick([1, 97, 130])
        wide = 5000 if self.rows == 1 else self.pick([70, 97] if rows is None else [20, 70])
        self.widths = [1, self.pick([2, 3, 4, 7, 26, 41]), wide]
        self.special_share = 0
        self.most_cells = self.rows * wide

    def moves(self):
        return super().moves() + [self.masked] * 4 + [self.outer, self.ending] * 3

    def matrix(self, rows, cols, sparse=None):
        term = super().matrix(rows, cols)
        if sparse or (sparse is None and rows * cols > 4096 and self.random.random() < 0.6):
            shares = self.pick([0, 0.002, 0.03, 0.03, 0.1, self.random.random((rows, 1)) ** 30])
            term.value[self.random.random((rows, cols)) >= shares] = 0
            self.sparse_names.add(term.text)
        return term

    def definition(self, name, rows, cols):
        value = self.inputs[name]
        if name not in self.sparse_names:
            return super().definition(name, rows, cols)
        i, j = np.nonzero(value) if value.any() else ([0], [0])
        columns = (np.add(i, 1), np.add(j, 1), value[i, j])
        given = ", ".join(f'matrix("{" ".join(map(str, cells))}", {len(cells)}, 1)' for cells in columns)
        return f"table({given}, {rows}, {cols})"

    def keep(self, term):
        if term is not None and np.isfinite(term.value).all():
            super().keep(term)

    def mask(self):
        shape = (self.rows, self.widths[-1])
        known = [name for name in sorted(self.sparse_names) if self.inputs[name].shape == shape]
        if not known or self.random.random() < 0.15:
            return self.matrix(*shape, sparse=True)
        name = self.pick(known)
        return Term(name, [self.inputs[name]] * len(self.terms[0].twins))

    def masked(self, other=None):
        mask = self.mask()
        pattern = self.pick(list(ZERO_KEEPING))
        return self.apply(pattern, ZERO_KEEPING[pattern], [mask, other or self.partner(mask.shape)], "exp" in pattern)

    def outer(self):
        rows, rank, cols = self.rows, self.widths[1], self.widths[-1]
        pattern, function, shapes = self.pick(
            [
                ("({} %*% t({}))", lambda u, v: u @ v.T, [(rows, rank), (cols, rank)]),
                ("({} %*% {})", np.matmul, [(rows, rank), (rank, cols)]),
                ("t({} %*% t({}))", lambda v, u: u @ v.T, [(cols, rank), (rows, rank)]),
                ("(t({}) %*% {})", lambda u, v: u.T @ v, [(rank, rows), (rank, cols)]),
            ]
        )
        product = self.apply(pattern, function, [self.matrix(*shape, sparse=False) for shape in shapes])
        if self.random.random() < 0.5:
            product = self.apply("({} - {})", np.subtract, [product, self.partner(product.shape)])
        return self.masked(product)

    def ending(self):
        source = self.pick([self.outer, self.masked, self.mask])()
        width = self.pick(self.widths[:2])
        pattern, function, rows = self.pick(
            [
                ("{} %*% {}", np.matmul, source.shape[1]),
                ("t({}) %*% {}", lambda s, u: s.T @ u, source.shape[0]),
                ("t({1}) %*% {0}", lambda s, u: u.T @ s, source.shape[0]),
            ]
        )
        return self.multiply(pattern, function, [source, self.shaped(rows, width)])


class SparseTotals(SparseProgram):
    """Only full aggregates, since a product or a row aggregate beside them turns their pass into another template."""

    def moves(self):
        return [self.total]

    def total(self):
        (name, _), function = self.pick(list(REDUCTIONS.items()))
        source = self.pick([self.masked, self.mask])()
        return self.apply(name + "({})", lambda a: function(a, axis=None), [source])

"""Random matrix programs, each with the values that NumPy gives them.

Fusion may reorder sums, and its exp is not libm's, so a comparison or a cancellation could blow a last-bit difference
up into any other. Each value therefore has shaken twins, computed from slightly wrong intermediates, and an expression
is kept only if its twins stay close.
"""

from dataclasses import dataclass

import numpy as np

TWINS = 3
ROWS = [0, 1, 2, 3, 4, 5, 7, 8, 9, 13, 17, 33, 70]
COLUMNS = [0, 1, 1, 2, 3, 3, 4, 5, 7, 9, 13, 16, 21, 32, 33, 43]


def truth(function):
    return lambda *operands: function(*operands).astype(float)


def round_half_up(a):
    return np.where(np.isnan(a), 0, np.clip(np.floor(a + 0.5), -(2.0**63), 2.0**63))


# These give the same bits everywhere.
EXACT = {
    "({} + {})": np.add,
    "({} - {})": np.subtract,
    "({} * {})": np.multiply,
    "({} / {})": np.divide,
    "({} %% {})": lambda a, b: a - np.trunc(a / b) * b,
    "({} %/% {})": lambda a, b: np.trunc(a / b) + 0.0,
    "({} < {})": truth(np.less),
    "({} <= {})": truth(np.less_equal),
    "({} > {})": truth(np.greater),
    "({} >= {})": truth(np.greater_equal),
    "({} == {})": truth(np.equal),
    "({} != {})": truth(np.not_equal),
    "({} & {})": truth(np.logical_and),
    "({} | {})": truth(np.logical_or),
    "xor({}, {})": truth(np.logical_xor),
    "(!{})": truth(np.logical_not),
    "(-{})": np.negative,
    "({} ^ 2)": np.square,
    "min({}, {})": np.minimum,
    "max({}, {})": np.maximum,
    "abs({})": np.abs,
    "sign({})": np.sign,
    "sqrt({})": np.sqrt,
    "round({})": round_half_up,
    "floor({})": np.floor,
    "ceil({})": np.ceil,
    "is.nan({})": truth(np.isnan),
    "is.infinite({})": truth(np.isinf),
    "ifelse({}, {}, {})": lambda a, b, c: np.where(a != 0, b, c),
    "replace(target={}, pattern=NaN, replacement=2)": lambda a: np.where(np.isnan(a), 2, a),
    "replace(target={}, pattern=1, replacement=Inf)": lambda a: np.where(a == 1, np.inf, a),
}
FUNCTIONS = ["exp", "log", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"]
APPROXIMATE = {
    "({} ^ {})": np.power,
    "log({}, {})": lambda a, b: np.log(a) / np.log(b),
    **{f"{name}({{}})": getattr(np, name) for name in FUNCTIONS},
}
COMMON = ["({} + {})", "({} - {})", "({} * {})"]

REDUCTIONS = {
    ("sum", "Sums"): np.sum,
    ("mean", "Means"): lambda a, **how: np.sum(a, **how) / np.sum(np.ones_like(a), **how),
    ("min", "Mins"): lambda a, **how: np.min(a, initial=np.inf, **how),
    ("max", "Maxs"): lambda a, **how: np.max(a, initial=-np.inf, **how),
}


@dataclass
class Term:
    text: str
    twins: list  # the true value first
    regroups: bool = False  # a product or a diagonal matrix, which a further product may be rearranged with

    @property
    def value(self):
        return self.twins[0]

    @property
    def shape(self):
        return np.shape(self.value)


class Program:
    """Statements over inputs with `rows` rows and a few widths. `outputs` are the terms that the script prints."""

    def __init__(self, seed, rows=None, statements=30):
        self.random = np.random.default_rng(seed)
        self.choose_sizes(rows)
        self.inputs = {}
        self.terms = []
        self.statements = []
        for width in self.widths:
            self.terms.append(self.matrix(self.rows, width))
        moves = self.moves()
        with np.errstate(all="ignore"):
            while len(self.statements) < statements:
                self.keep(self.pick(moves)())
        computed = self.terms[len(self.widths) :]
        used = " ".join(statement.split("=", 1)[1] for statement in self.statements)
        self.outputs = [term for term in computed if term.text not in used or self.random.random() < 0.1]

    def choose_sizes(self, rows):
        self.rows = self.pick(ROWS) if rows is None else rows
        self.widths = [1, self.pick(COLUMNS), self.pick(COLUMNS)]
        self.special_share = self.pick([0, 0, 0.02, 0.2]) / max(1, self.rows / 20)
        self.most_cells = 50 * max(self.rows, 50)

    def moves(self):
        common = [self.cell] * 8 + [self.reduce] * 3 + [self.product, self.cross] * 2
        return [*common, self.transpose, self.diag, self.columns, self.join, self.size]

    def definition(self, name, rows, cols):
        value = self.inputs[name]
        cells = " ".join(map(str, value.ravel())).replace("nan", "NaN").replace("inf", "Infinity")
        source = f'"{cells}"' if value.size else "0"
        return f"matrix({source}, rows={rows}, cols={cols})"

    def script(self, steady):
        """Without `steady`, the inputs' shapes seem to change from turn to turn of a loop."""
        lines = ["for (turn in 1:1) {"]
        for name, value in self.inputs.items():
            rows, cols = (str(size) if steady else f"{size} * turn" for size in value.shape)
            lines.append(f"{name} = {self.definition(name, rows, cols)}")
        lines += self.statements
        for term in self.outputs:
            shown = f"as.matrix({term.text})"
            lines.append(f'print(nrow({shown}) + " " + ncol({shown}))')
            lines.append(f'print(toString({shown}, rows=10^9, cols=10^9, decimal=12, linesep=" "))')
        return "\n".join([*lines, "}"])

    def pick(self, options):
        return options[self.random.integers(len(options))]

    def matrix(self, rows, cols):
        value = self.random.integers(-8, 9, (rows, cols)) / 4
        special = self.random.random(value.shape) < self.special_share
        value[special] = self.random.choice([np.nan, np.inf, -np.inf], special.sum())
        name = f"in{len(self.inputs):03}"
        self.inputs[name] = value
        return Term(name, [value] * (TWINS + 1))

    def recent(self, fits=lambda shape: len(shape) == 2):
        """A term whose shape fits, more likely a late one, so that chains grow."""
        fitting = [term for term in self.terms if fits(term.shape)]
        if self.random.random() < 0.6:  # or reductions would soon leave nothing but single cells
            fitting = [term for term in fitting if term.shape[:1] == (self.rows,)] or fitting
        return fitting[-min(len(fitting), self.random.geometric(0.4))] if fitting else None

    def shaped(self, rows, cols):
        known = self.recent(lambda shape: shape == (rows, cols))
        return known if known and self.random.random() < 0.7 else self.matrix(rows, cols)

    def width_beside(self, term):
        return self.pick([width for width in self.widths if width * max(term.shape) <= 50 * self.most_cells])

    def partner(self, shape):
        rows, cols = shape
        choice = self.random.integers(8)
        if choice == 0:
            number = self.pick([0.0, 0.5, 1.0, 3.0, -2.0])
            return Term(f"({number})", [np.float64(number)] * (TWINS + 1))
        if choice == 1 and (scalar := self.recent(lambda shape: shape == ())):
            return scalar
        return self.shaped(*{2: (rows, 1), 3: (1, cols), 4: self.pick([(rows, 1), (1, 1)])}.get(choice, shape))

    def apply(self, pattern, function, operands, approximate=False, regroups=False):
        twins = [np.asarray(function(*(term.twins[i] for term in operands)), dtype=float) for i in range(TWINS + 1)]
        is_short = np.round(twins[0] * 1024) == twins[0] * 1024
        for i in range(1, TWINS + 1):
            noise = self.random.uniform(0.5, 1, twins[i].shape) * 1e-14
            noise *= {1: 1, 2: -1}.get(i, self.random.choice([-1, 1], twins[i].shape))
            twins[i] = np.where(is_short & (not approximate), twins[i], twins[i] * (1 + noise))
        # The sign of a zero depends on the order of a sum or a minimum.
        twins[1] = np.where(twins[1] == 0, -twins[0] * 0, twins[1])
        return Term(pattern.format(*(term.text for term in operands)), twins, regroups)

    def keep(self, term):
        if term is None or term.value.size > self.most_cells:
            return
        is_steady = all(np.allclose(twin, term.value, rtol=1e-11, atol=1e-11, equal_nan=True) for twin in term.twins)
        if is_steady and np.all(np.abs(term.value[np.isfinite(term.value)]) < 1e5):
            name = f"v{len(self.statements):03}"
            self.statements.append(f"{name} = {term.text}")
            self.terms.append(Term(name, term.twins, term.regroups))

    def cell(self):
        pattern = self.pick(self.pick([COMMON, list(EXACT), list(EXACT | APPROXIMATE)]))
        first = self.recent()
        operands = [first] + [self.partner(first.shape) for _ in range(pattern.count("{}") - 1)]
        self.random.shuffle(operands)
        return self.apply(pattern, (EXACT | APPROXIMATE)[pattern], operands, approximate=pattern in APPROXIMATE)

    def reduce(self):
        (whole, plural), function = self.pick([next(iter(REDUCTIONS.items())), *REDUCTIONS.items()])
        name, axis = self.pick([(whole, None), ("row" + plural, 1), ("col" + plural, 0)])
        return self.apply(name + "({})", lambda a: function(a, axis=axis, keepdims=axis is not None), [self.recent()])

    def multiply(self, pattern, function, operands):
        if any(term.regroups for term in operands) and not all(np.isfinite(term.value).all() for term in operands):
            return None
        return self.apply(pattern, function, operands, regroups=True)

    def product(self):
        left = self.recent()
        width = self.width_beside(left)
        if self.random.random() < 0.3:
            return self.multiply("{} %*% t({})", lambda a, b: a @ b.T, [left, self.shaped(width, left.shape[1])])
        return self.multiply("{} %*% {}", np.matmul, [left, self.shaped(left.shape[1], width)])

    def cross(self):
        right = self.recent()
        if self.random.random() < 0.3:
            weighted = self.apply("({} * {})", np.multiply, [right, self.shaped(right.shape[0], 1)])
            return self.multiply("t({}) %*% {}", lambda a, b: a.T @ b, [right, weighted])
        left = self.shaped(right.shape[0], self.width_beside(right))
        return self.multiply("t({}) %*% {}", lambda a, b: a.T @ b, [left, right])

    def transpose(self):
        term = self.recent()
        return self.apply("t({})", np.transpose, [term], regroups=term.regroups)

    def diag(self):
        term = self.recent(lambda shape: len(shape) == 2 and 0 < shape[0] < 100 and shape[1] in (1, shape[0]))
        if term is None:
            return None
        function = np.diagflat if term.shape[1] == 1 else lambda a: np.diag(a)[:, None]
        return self.apply("diag({})", function, [term], regroups=True)

    def columns(self):
        term = self.recent()
        if term.value.size == 0:
            return None
        first, last = sorted(self.random.integers(0, term.shape[1], 2))
        return self.apply(f"{{}}[, {first + 1}:{last + 1}]", lambda a: a[:, first : last + 1], [term])

    def join(self):
        left = self.recent()
        right = self.shaped(left.shape[0], self.width_beside(left))
        return self.apply("cbind({}, {})", lambda a, b: np.hstack([a, b]), [left, right])

    def size(self):
        name, axis = self.pick([("nrow", 0), ("ncol", 1)])
        return self.apply(name + "({})", lambda a: a.shape[axis], [self.recent()])

"""The expression language of derived columns and row filters. Text is parsed, never executed.

Logic is three-valued (1, 0 or NaN), so that a missing input never becomes false or 0.
"""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, reduce

import numpy as np

from crestline.core.arrays import Array, Floats
from crestline.core.errors import InputError
from crestline.core.text import format_cell_label, format_list, suggest_name
from crestline.predictor.formulas import FORMULAS, PublishedFormula

MAX_LENGTH = 1000
MAX_DEPTH = 60


_TOKEN = re.compile(
    r"""(?P<literal>"[^"]*"|'[^']*'|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)
    |`(?P<quoted>[^`]+)`
    |(?P<word>[^\W\d]\w*)(?P<call>\s*\()?
    |(?P<sign>[<>=!]=|[=^\#])""",
    re.VERBOSE,
)
_KEYWORDS = {"and", "or", "not", "in"}
_UNARY_FUNCTIONS: dict[str, Callable[[Floats], Floats]] = {
    "abs": np.abs, "sqrt": np.sqrt, "exp": np.exp, "log": np.log, "ln": np.log, "log10": np.log10,
    "sin": np.sin, "cos": np.cos, "tan": np.tan, "atan": np.arctan, "tanh": np.tanh,
    "radians": np.radians, "degrees": np.degrees, "floor": np.floor,
}  # fmt: skip
_VARIADIC_FUNCTIONS = {"min": np.minimum, "max": np.maximum}
_TEXT_FUNCTION_USAGE = {"part": "part(column, \"-\", 1)", "left": "left(column, 3)"}  # fmt: skip
_OPERATORS: dict[type, np.ufunc] = {
    ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide,
    ast.Pow: np.power,
}  # fmt: skip
_INEQUALITIES: dict[type, np.ufunc] = {
    ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal,
}  # fmt: skip


@dataclass(frozen=True)
class Expression:
    """A parsed expression over float arrays, or object arrays of str and None.

    Attributes
    ----------
    text : str
        Source text.
    names : tuple[str, ...]
        Names of the columns that it reads.
    tree : ast.expr
        Syntax tree, in which `_N` stands for `names[N]`.
    """

    text: str
    names: tuple[str, ...]
    tree: ast.expr

    @property
    def formulas(self) -> list[PublishedFormula]:
        """The published formulas that the expression calls."""
        called = [node.id for node in ast.walk(self.tree) if isinstance(node, ast.Name)]
        return [FORMULAS[name] for name in called if name in FORMULAS]

    def substitute_names(self, replace_name: Callable[[str], str]) -> str:
        """Return the source text with each column name replaced.

        Parameters
        ----------
        replace_name : Callable[[str], str]
            Maps a column name to its replacement text.

        Returns
        -------
        str
            The new source text.
        """
        return _TOKEN.sub(
            lambda token: replace_name(name) if (name := _extract_name(token)) else token[0],
            self.text,
        )

    def evaluate(self, columns: Mapping[str, Array], row_count: int) -> Array:
        """Evaluate the expression on every row.

        Parameters
        ----------
        columns : Mapping[str, Array]
            Values of each column in `names`.
        row_count : int
            Length of the result, to which a constant is broadcast.

        Returns
        -------
        Array
            Floats, or text as an object array. A missing input gives NaN or None.

        Raises
        ------
        InputError
            If an operand has the wrong type or the syntax is not supported.
        """
        with np.errstate(all="ignore"):
            values = _ExpressionEvaluator(self, columns).evaluate_node(self.tree)
        return np.broadcast_to(values, row_count).copy()


@dataclass(frozen=True)
class _ExpressionEvaluator:
    """Evaluates the nodes of one expression on one set of columns."""

    expression: Expression
    columns: Mapping[str, Array]

    def evaluate_node(self, node: ast.expr) -> Array:
        """Evaluate one node of the syntax tree.

        Parameters
        ----------
        node : ast.expr
            Subtree to evaluate.

        Returns
        -------
        Array
            One value per row, or a single value for a constant.
        """
        match node:
            case ast.Constant(value=str(text)):
                return np.array([text], dtype=object)
            case ast.Constant(value=int(number) | float(number)):
                return np.array([float(str(number))])
            case ast.Name(id=placeholder) if placeholder[0] == "_":
                return self.columns[self.expression.names[int(placeholder[1:])]]
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                a, b = self._evaluate_number(left), self._evaluate_number(right)
                return _propagate_nan(_OPERATORS[type(operator)](a, b), a, b)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                return self._evaluate_number(operand) * (-1 if isinstance(sign, ast.USub) else 1)
            case ast.UnaryOp(ast.Not(), operand):
                return 1 - self._evaluate_truth(operand)
            case ast.BoolOp(ast.And(), operands):
                return reduce(_apply_and, map(self._evaluate_truth, operands))
            case ast.BoolOp(ast.Or(), operands):
                return 1 - reduce(_apply_and, [1 - self._evaluate_truth(part) for part in operands])
            case ast.Compare(left, operators, rights):
                steps = zip([left, *rights], operators, rights, strict=False)
                return reduce(_apply_and, [self._evaluate_comparison(*step) for step in steps])
            case ast.Call(ast.Name(id=function), arguments, []):
                return self._evaluate_call(function, arguments)
        raise self._build_error("only arithmetic, comparisons and the listed functions are allowed")

    def _evaluate_number(self, node: ast.expr) -> Floats:
        """Evaluate `node`, rejecting a text result."""
        values = self.evaluate_node(node)
        if values.dtype == object:
            raise self._build_error("text is used where a number is needed")
        return values

    def _evaluate_truth(self, node: ast.expr) -> Floats:
        """Evaluate `node` to 1, 0 or NaN."""
        return np.abs(np.sign(self._evaluate_number(node)))

    def _evaluate_comparison(self, left: ast.expr, operator: ast.cmpop, right: ast.expr) -> Floats:
        """Evaluate one comparison to 1, 0 or NaN."""
        if type(operator) in _INEQUALITIES:
            a, b = self._evaluate_number(left), self._evaluate_number(right)
            return _propagate_nan(_INEQUALITIES[type(operator)](a, b), a, b)
        choices = [right]
        if isinstance(operator, ast.In | ast.NotIn) and isinstance(right, ast.List | ast.Tuple):
            choices = right.elts
        value = self.evaluate_node(left)
        differs = np.ones(1)
        for choice in choices:
            equal = self._evaluate_equality(value, self.evaluate_node(choice))
            differs = _apply_and(differs, 1 - equal)
        return 1 - differs if isinstance(operator, ast.Eq | ast.In) else differs

    def _evaluate_equality(self, a: Array, b: Array) -> Floats:
        """Compare numbers to a relative tolerance of 1e-12, and text ignoring letter case."""
        if (a.dtype == object) != (b.dtype == object):
            raise self._build_error("text is compared with a number; quote text, but not numbers")
        if a.dtype != object:
            return _propagate_nan(np.isclose(a, b, rtol=1e-12, atol=0), a, b)
        pairs = zip(*np.broadcast_arrays(a, b), strict=True)
        return np.array(
            [np.nan if None in (x, y) else float(x.casefold() == y.casefold()) for x, y in pairs]
        )

    def _evaluate_call(self, name: str, arguments: list[ast.expr]) -> Array:
        """Evaluate a call of a built-in function or published formula."""
        match name, arguments:
            case _, [argument] if name in _UNARY_FUNCTIONS:
                return _UNARY_FUNCTIONS[name](self._evaluate_number(argument))
            case _, [_, _, *_] if name in _VARIADIC_FUNCTIONS:
                return reduce(_VARIADIC_FUNCTIONS[name], map(self._evaluate_number, arguments))
            case _ if name in FORMULAS and len(arguments) == len(FORMULAS[name].arguments):
                return FORMULAS[name](*map(self._evaluate_number, arguments))
            case "part", [column, ast.Constant(str(separator)), ast.Constant(int(n))] if (
                separator and n
            ):
                return _extract_substrings(
                    self.evaluate_node(column), lambda s: s.split(separator)[n - 1 : n]
                )
            case "left", [column, ast.Constant(int(n))]:
                return _extract_substrings(self.evaluate_node(column), lambda s: [s[:n]])
        raise self._build_error(format_usage(name))

    def _build_error(self, problem: str) -> InputError:
        """Build an evaluation error that quotes the source text."""
        return InputError(f"Cannot evaluate {self.expression.text!r}: {problem}.")


@lru_cache(maxsize=256)
def parse_expression(text: str) -> Expression:
    """Parse an expression without evaluating it.

    Parameters
    ----------
    text : str
        Source text of at most `MAX_LENGTH` characters, nested at most `MAX_DEPTH` deep.

    Returns
    -------
    Expression
        The syntax tree and the column names that it reads.

    Raises
    ------
    InputError
        If `text` is too long, malformed, or calls an unknown function.
    """
    if len(text) > MAX_LENGTH:
        raise InputError(f"An expression is limited to {MAX_LENGTH} characters, got {len(text)}.")
    names: dict[str, int] = {}
    functions = [*_UNARY_FUNCTIONS, *_VARIADIC_FUNCTIONS, *_TEXT_FUNCTION_USAGE, *FORMULAS]

    def translate_token(token: re.Match[str]) -> str:
        name, word = _extract_name(token), (token["word"] or "").lower()
        if name is not None:
            return f" _{names.setdefault(name, len(names))} "
        if word and word not in _KEYWORDS and word not in functions:
            raise InputError(
                f"Cannot parse {text!r}: no function {word!r}.{suggest_name(word, functions)}",
                hint=f"The functions are {format_list(functions, quote=False)}.",
            )
        if word:
            return f" {word}{token['call'] or ' '}"
        # "#" would start a Python comment and silently cut the expression short.
        return {"=": "==", "^": "**", "#": "?"}.get(token[0], token[0].replace("\\", "\\\\"))

    source = _TOKEN.sub(translate_token, text.replace("\n", " ")).strip()
    try:
        tree = ast.parse(source, mode="eval").body
        is_valid = _is_valid_tree(tree, MAX_DEPTH, {*functions, *(f"_{i}" for i in names.values())})
    except SyntaxError, ValueError, RecursionError, MemoryError:
        is_valid = False
    if not is_valid:
        raise InputError(
            f"Cannot parse the expression {text!r}.",
            hint="Put a name with spaces or symbols in backticks, as in Rc / `Hm0 toe`.",
        )
    return Expression(text, tuple(names), tree)


def format_usage(function: str) -> str:
    """Describe the call signature of a function, for an error message.

    Parameters
    ----------
    function : str
        Name of a built-in function or published formula.

    Returns
    -------
    str
        A clause such as "sqrt is written sqrt(a)".
    """
    arguments = "a, b" if function in _VARIADIC_FUNCTIONS else "a"
    if function in FORMULAS:
        arguments = ", ".join(FORMULAS[function].arguments)
    written = _TEXT_FUNCTION_USAGE.get(function, f"{function}({arguments})")
    return f"{function} is written {written}"


def quote_name(name: str) -> str:
    """Format a column name for use in an expression.

    Parameters
    ----------
    name : str
        Column name.

    Returns
    -------
    str
        `name`, in backticks unless it is an identifier other than a keyword.
    """
    is_identifier = re.fullmatch(r"[^\W\d]\w*", name) and name.lower() not in _KEYWORDS
    return name if is_identifier else f"`{name}`"


def _extract_name(token: re.Match[str]) -> str | None:
    """Return the column name that `token` holds, if any."""
    word = token["word"]
    if word and not token["call"] and word.lower() not in _KEYWORDS:
        return word
    return token["quoted"]


def _is_valid_tree(node: ast.AST, depth: int, identifiers: set[str]) -> bool:
    """Return whether the tree is less than `depth` deep and uses only `identifiers`."""
    if depth == 0 or (isinstance(node, ast.Name) and node.id not in identifiers):
        return False
    return all(
        _is_valid_tree(child, depth - 1, identifiers) for child in ast.iter_child_nodes(node)
    )


def _propagate_nan(result: Array, a: Floats, b: Floats) -> Floats:
    """Set `result` to NaN where `a` or `b` is NaN."""
    return np.where(np.isnan(a) | np.isnan(b), np.nan, result)


def _apply_and(a: Floats, b: Floats) -> Floats:
    """Compute the three-valued AND: 0 if either is 0, else NaN if either is NaN."""
    return np.where((a == 0) | (b == 0), 0.0, a * b)


def _extract_substrings(values: Array, extract: Callable[[str], list[str]]) -> Array:
    """Apply `extract` to each value as text; an empty result becomes None."""
    substrings = [
        text and "".join(extract(text)).strip() for text in map(format_cell_label, values)
    ]
    return np.array([text or None for text in substrings], dtype=object)

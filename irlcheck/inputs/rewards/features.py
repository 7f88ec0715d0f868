"""Features: a map of pair values, one array, or a table with a column for each."""

from collections.abc import Callable, Collection
from functools import partial

import numpy as np

from irlcheck import limits
from irlcheck.arrays import EPS, Array, precision_of
from irlcheck.engine.threads import in_runs
from irlcheck.errors import InputError, Problems, quote
from irlcheck.inputs.panels import covariates
from irlcheck.inputs.rewards import feature_tables
from irlcheck.inputs.rewards.feature_tables import FeatureTable
from irlcheck.inputs.syntax import array_files, keys
from irlcheck.inputs.syntax.document import Node, field_name
from irlcheck.inputs.syntax.files import File, is_file
from irlcheck.inputs.syntax.slips import may_be_misplaced, misplaced
from irlcheck.inputs.tables.read import read_table, read_table_or_matrix
from irlcheck.inputs.tables.table import Table
from irlcheck.inputs.values.pairs import PairValue
from irlcheck.inputs.values.parsing import names_under
from irlcheck.model.labels import Labels, Space
from irlcheck.model.rewards import Features


def read_features(node: Node, space: Space, available: Array, assumed: bool = False) -> Features:
    """`assumed` says that the spec has no `available`, so that every pair is taken to be."""
    if not is_file(node):
        entries = node.entries("a map from name to pair value, or a file")
        return _stack(node, entries, lambda name: _entry(entries[name], space, available), space, available)
    file = File(node, *keys.FEATURES_FILE)
    if not file.is_table:
        return _from_array(file, array_files.load_dense(file), space, available)
    if not file.axes and (in_data := feature_tables.in_data(file, space, available)):
        return _from_table(file, in_data, space, available)
    stage = space.stage
    content = read_table_or_matrix(file, stage, Labels(_names(file))) if file.axes else read_table(file, stage)
    if not isinstance(content, Table):
        return _from_array(file, content, space, available)
    table = feature_tables.of_its_own(content, space, _names(file), available if assumed else None)
    features = _from_table(file, table, space, available)
    content.refuse_unused_mappings()
    return features


def _stack(
    node: Node, names: Collection[str], read: Callable[[str], PairValue], space: Space, available: Array
) -> Features:
    check_count(node, len(names), space)
    columns = np.empty((len(names), *space.shape))
    precision = EPS
    problems = Problems()
    for column, name in zip(columns, names, strict=True):
        with problems.collect():
            value = read(name)
            if (bad := available & value.not_finite).any():
                covariates.refuse_gaps(value.node, space, names_under(value.node), bad)
                value.refuse(bad, f"a finite number for {name}")
            column[:] = value.array
            precision = max(precision, value.precision)
    problems.raise_any()
    return Features(names=tuple(names), array=np.ascontiguousarray(columns.transpose(1, 2, 0)), precision=precision)


def _entry(entry: Node, space: Space, available: Array) -> PairValue:
    """One feature. If it is named like a key that the spec lacks, and holds what that key would, it is refused."""
    value = PairValue(entry, space, 0)
    at_top = len(entry.path) == len(("features", "name"))  # and not in a scenario
    if not at_top or not may_be_misplaced(entry, keys.SPEC):
        return value.read()
    try:
        value.read()
    except InputError as error:
        raise InputError(*misplaced(entry, "a feature").problems, *error.problems) from None
    key = field_name(entry.key or "")
    constant = isinstance(entry.value, str) and entry.literal() is not None
    mask = key in ("available", "covered", "terminal") and np.isin(value.array[available], (0, 1)).all()
    if constant or mask or key == "anchor_reward":
        raise misplaced(entry, "a feature")
    return value


def _from_table(file: File, table: FeatureTable, space: Space, available: Array) -> Features:
    names = dict.fromkeys(_names(file) or table.default_names)
    return _stack(file.node, names, partial(table.read, file, space), space, available)


def _names(file: File) -> list[str]:
    node = file.options.get("names")
    names = [name.text("a name") for name in node.elements("a list of names")] if node else []
    if len(set(names)) < len(names):
        raise file.error(f"`names` has {quote(next(name for name in names if names.count(name) > 1))} twice")
    return names


def check_count(node: Node, count: int, space: Space) -> None:
    cells = count * space.shape[0] * space.shape[1]
    if count == 0:
        raise node.error("expected at least one feature, found none")
    limits.enforce("features", count, limits.FEATURES, node.error)
    limits.enforce("feature values", cells, limits.CELLS, node.error)


def _from_array(file: File, raw: Array, space: Space, available: Array) -> Features:
    states, actions = space.shape
    names = _names(file)
    if raw.ndim == 2 and file.axes is None:
        if file.suffix != ".mat" or len(names) != 1:  # Matlab drops a last axis of length 1
            raise file.error(
                f"found the shape {raw.shape}, expected ({len(space.stage.states)}, {actions}, K); "
                "for a row of features in each state, add `axes: [state, feature]`; "
                "for one feature with a column for each action, put the file under that feature's name"
            )
        raw = raw[:, :, None]
    sizes = {"state": states, "action": actions, "feature": len(names)}
    layouts: list[array_files.Layout] = [("state", "action", "feature")]
    if file.axes:
        layouts.append(("state", "feature"))
    array, _ = array_files.arrange_by_state(file, raw, space, sizes, layouts)
    count = array.shape[-1]
    precision = max(file.precision, precision_of(array))
    check_count(file.node, count, space)
    array = np.broadcast_to(array.reshape(states, -1, count), (states, actions, count))
    array = np.ascontiguousarray(array, dtype=np.float32 if array.dtype == np.float32 else np.float64)
    names = names or [f"feature_{k}" for k in range(count)]
    features = Features(names=tuple(names), array=array, precision=precision)
    refuse_not_finite(file.node, features, space, available)
    return features


def refuse_not_finite(node: Node, features: Features, space: Space, available: Array) -> None:
    flat = features.array.ravel()
    if all(in_runs(lambda run: float(np.einsum("i,i->", flat[run], flat[run])) <= limits.MAGNITUDE, len(flat))):
        return  # one fast pass clears the usual input
    sizes = np.abs(features.derivatives(), dtype=float)
    bad = np.argwhere(~(sizes <= limits.MAGNITUDE) & available.reshape(-1, 1))
    if len(bad):
        messages = (
            f"{features.names[k]} at {space.describe(pair)}: expected a finite number, "
            f"found {features.derivatives()[pair, k]:g}"
            for pair, k in bad
        )
        raise InputError.first_of(map(node.problem, messages), len(bad))

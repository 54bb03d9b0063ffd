"""All that this package uses of what Ray marks as DeveloperAPI, because its PublicAPI has no other way.

Ray Data takes a second to import, so only these functions import it, and a rank that needs none of them never does.
"""

import contextlib
import importlib
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import ray

if TYPE_CHECKING:
    from ray.data import Dataset
    from ray.data.dataset import MaterializedDataset

    from .._table import Table

Ref: TypeAlias = "ray.ObjectRef[Any]"


@dataclass(frozen=True)
class Node:
    id: str
    address: str
    resources: Mapping[str, float]
    labels: Mapping[str, str]

    @property
    def cpus(self) -> float:
        return self.resources.get("CPU", 0)


@dataclass(frozen=True)
class Block:
    ref: Ref
    rows: int
    bytes: int
    node: str  # that made it


def live_nodes() -> dict[str, Node]:
    return {
        node["NodeID"]: Node(node["NodeID"], node["NodeManagerAddress"], node["Resources"], node.get("Labels", {}))
        for node in ray.nodes()  # type: ignore[no-untyped-call]
        if node["Alive"]
    }


def is_dataset(data: object) -> bool:
    return "ray.data" in sys.modules and isinstance(data, sys.modules["ray.data"].Dataset)


_order_lock = threading.Lock()
_ordered: dict[int, tuple[bool, int]] = {}  # for execution options that we have changed: their own setting, and users


@contextlib.contextmanager
def order_preserved(dataset: "Dataset") -> Iterator[None]:
    """Datasets that derive from each other share their options, so the last job on any of them puts these back."""
    options = dataset.context.execution_options
    with _order_lock:
        own, users = _ordered.get(id(options), (options.preserve_order, 0))
        _ordered[id(options)] = own, users + 1
        options.preserve_order = True
    try:
        yield
    finally:
        with _order_lock:
            own, users = _ordered.pop(id(options))
            if users > 1:
                _ordered[id(options)] = own, users - 1
            else:
                options.preserve_order = own


def blocks_of(dataset: "Dataset") -> Iterator[Block]:
    """Executes the dataset, and fetches none of its rows."""
    for bundle in dataset.iter_internal_ref_bundles():
        for ref, facts in zip(bundle.block_refs, bundle.metadata, strict=True):
            yield Block(ref, facts.num_rows or 0, facts.size_bytes or 0, facts.node_id)


def known_schema(dataset: "Dataset") -> Any:
    """The Arrow schema, if Ray has it without executing anything."""
    import pyarrow as pa

    schema = dataset.schema(fetch_if_missing=False)
    return schema.base_schema if schema is not None and isinstance(schema.base_schema, pa.Schema) else None


def as_arrow(block: Any) -> Any:
    """Ray knows how its own tensor and object columns turn from pandas into Arrow."""
    import pyarrow as pa

    if isinstance(block, pa.Table):
        return block
    from ray.data.block import BlockAccessor

    return BlockAccessor.for_block(block).to_arrow()


def as_block(part: "Table") -> Any:
    """Importing Ray Data registers its tensor and object types, which a rank that got no such block has not done."""
    block = part.to_arrow()
    if "ray.data" not in sys.modules and b"ray.data." in block.schema.serialize().to_pybytes():
        importlib.import_module("ray.data")
        return part.to_arrow()
    return block


def dataset_of(blocks: Sequence[Ref]) -> "MaterializedDataset[Any]":
    import ray.data

    refs: list[Any] = list(blocks)
    dataset: MaterializedDataset[Any] = ray.data.from_arrow_refs(refs)
    return dataset

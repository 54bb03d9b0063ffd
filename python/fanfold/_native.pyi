"""The extension module, with a section for each file of src/python/."""

import enum
from typing import Any, TypeAlias

from ._header import Row
from ._progress import Watcher

version: str

# options.cpp

class DateOrder(enum.Enum):
    detect = 0
    dmy = 1
    mdy = 2
    ymd = 3

class CsvOptions:
    delimiter: str
    decimal_mark: str
    date_order: DateOrder
    encoding: str
    skip_lines: int
    nulls: list[str] | None
    text_columns: list[str]

class PollerPolicy(enum.Enum):
    fixed = 0
    linear = 1
    reactive = 2

class PollerOptions:
    policy: PollerPolicy
    initial: int
    least: int
    most: int
    target: float
    cooldown: float
    dry_run: bool

class RunnerOptions:
    job_file: str
    root_works: bool
    task_timeout: float
    task_tries: int
    pollers: PollerOptions
    network: str

class TraceOptions:
    folder: str
    save_at: float | None

def printable(line: str, /) -> str: ...
def printable_message(message: str, /) -> str: ...
def parse_size(size: str, asker: str, /) -> int: ...

# gang.cpp

class Gang:
    def __init__(
        self,
        *,
        rank: int,
        ranks: int,
        secret: str,
        network: str = "",
        root: str = "",
        elastic: bool = False,
        setup_timeout: float = 60,
        rank_timeout: float = 30,
    ) -> None: ...
    @staticmethod
    def make_secret() -> str: ...
    def root_address(self) -> str: ...
    def connect(self, root: str = "") -> None: ...
    @property
    def rank(self) -> int: ...
    @property
    def ranks(self) -> int: ...

# scripts.cpp

class RunOptions:
    file: str
    text: str | None
    library: list[str]
    threads: int
    memory: int
    seed: int | None
    fuse: bool
    overwrite: bool
    explain: bool
    statistics: int | None
    trace: TraceOptions
    ranks: int
    runners: RunnerOptions
    resume: bool
    def add_argument(self, name: str, value: str, /) -> None: ...

class PollerChanges:
    policy: PollerPolicy | None
    initial: int | None
    least: int | None
    most: int | None
    target: float | None
    cooldown: float | None
    dry_run: bool | None
    def apply_to(self, pollers: PollerOptions, /) -> None: ...

_Entries: TypeAlias = list[tuple[str, str, str | None, str]]

def run(options: RunOptions, gang: Gang | None, watcher: Watcher) -> None: ...
def check(options: RunOptions, /) -> list[str]: ...
def join(
    job_file: str,
    wait: float,
    threads: int,
    trace: TraceOptions,
    pollers: PollerChanges,
    needs_folder: bool,
    watcher: Watcher,
) -> None: ...
def library_function(name: str, /) -> tuple[str, str, str, _Entries, _Entries]: ...
def library_functions() -> list[tuple[str, str, str, _Entries, _Entries]]: ...

# ensemble.cpp

class EnsembleOptions:
    model: str
    source: str
    external: bool
    library: list[str]
    members: int
    seed: int
    batch: int
    observations: str
    columns: list[str]
    has_header: bool | None
    csv: CsvOptions
    output: str
    format: str
    compression: str
    spreadsheet_safe: bool
    overwrite: bool
    resume: bool
    state_dir: str
    sync: bool
    threads: int
    memory: int
    asks_peers: bool
    runners: RunnerOptions
    ranks: int
    quiet: bool
    trace: TraceOptions
    def add_argument(self, name: str, value: str, /) -> None: ...
    def set_table(self, table: MemoryTable, /) -> None: ...

def rows_of_numbers(cells: bytes, rows: int, /) -> Rows: ...
def ensemble(options: EnsembleOptions, gang: Gang | None, watcher: Watcher) -> tuple[dict[str, Any], list[Rows]]: ...

# process.cpp

def running_jobs() -> int: ...

# rows.cpp

class Rows:
    @staticmethod
    def joined(parts: list[Rows], /) -> Rows: ...
    @staticmethod
    def from_ipc(ipc: bytes, /) -> Rows: ...
    def as_ipc(self) -> bytes: ...
    def stream(self) -> object: ...
    def schema(self) -> object: ...
    def count(self) -> int: ...
    def nbytes(self) -> int: ...
    def columns(self) -> list[tuple[str, str]]: ...
    def metadata(self) -> dict[str, str]: ...
    def cell(self, row: int, column: int, /) -> str | None: ...

# tables.cpp

class MemoryTable:
    def __init__(self, *, name: str = "the table", memory: int = 0, spill_dir: str = "") -> None: ...
    def add(self, number: int, capsule: object, held: bool, watcher: Watcher | None = None) -> None: ...

def fail_next_job(gang: Gang, cause: str, /) -> None: ...
def count_gpus(device: str, /) -> int: ...

class TableJobOptions:
    inputs: list[str]
    csv: CsvOptions
    by: list[str]
    output: str
    format: str
    compression: str
    spreadsheet_safe: bool
    overwrite: bool
    resume: bool
    threads: int
    memory: int
    spill_dir: str
    device: str
    device_memory: int
    device_spill_limit: int
    quiet: bool
    trace: TraceOptions
    def set_table(self, table: MemoryTable, /) -> None: ...

class ApplyOptions(TableJobOptions):
    function: str
    source: str
    library: list[str]
    order_by: list[str]
    time: str
    every: str
    drop_nulls: bool
    wide: bool
    long_returns: list[str]
    per_row: list[str]
    strict: bool
    group_timeout: float
    seed: int | None
    fuse: bool
    ranks: int
    explain: bool
    stats: bool
    def parameter_types(self) -> dict[str, str]: ...
    def add_argument(self, name: str, text: str, /) -> None: ...
    def add_fill(self, column: str, value: str, /) -> None: ...
    def add_file(self, name: str, path: str, /) -> None: ...
    def add_table(self, name: str, table: MemoryTable, /) -> None: ...

class ShuffleOptions(TableJobOptions):
    partitions: int
    hash: str
    hive: bool
    sort: bool
    columns: list[str]
    ranks: int
    def add_sort_column(self, name: str, descending: bool, /) -> None: ...

class TableJob:
    def __init__(
        self, options: ApplyOptions | ShuffleOptions, gang: Gang | None, by_partition: bool | None, watcher: Watcher
    ) -> None: ...
    def next(self) -> tuple[int, Rows] | dict[str, Any]: ...
    def cancel(self) -> None: ...

# program.cpp

class Storage(enum.Enum):
    automatic = 0
    dense = 1
    sparse = 2

class CallOptions:
    threads: int
    seed: int | None
    overwrite: bool
    storage: list[Storage]

class Program:
    def __init__(
        self, file: str, text: str | None, function: str, arguments: dict[str, str], library: list[str], fuse: bool
    ) -> None: ...
    def functions(self) -> list[tuple[str, str, str, list[Row], list[Row]]]: ...
    def text(self) -> bytes: ...
    def call(self, function: str, arguments: list[object], options: CallOptions, /) -> list[object]: ...
    def explain(self, function: str, /) -> str: ...

# trace.cpp

class Trace:
    def __init__(self, path: str, /) -> None: ...
    def events(self) -> Rows: ...
    def regions(self) -> Rows: ...
    def json(self) -> str: ...
    def summary(self) -> str: ...
    def page(self) -> str: ...
    def write(self, path: str, is_page: bool, overwrite: bool, /) -> None: ...

def rows_of_records(columns: dict[str, type], records: list[dict[str, object]], /) -> Rows: ...
def trace_start(options: TraceOptions, role: str, rank: int | None, /) -> bool: ...
def trace_stop(exit_status: int, /) -> None: ...
def trace_enabled() -> bool: ...
def trace_define(name: str, waiting: bool, matched: bool, unit: str, /) -> int: ...
def trace_begin(name: int, parameter: int, /) -> None: ...
def trace_end(name: int, parameter: int, /) -> None: ...
def trace_point(name: int, parameter: int, /) -> None: ...
def trace_counter(name: int, value: int, /) -> None: ...
def trace_thread_role(role: str, /) -> None: ...
def trace_sync() -> None: ...

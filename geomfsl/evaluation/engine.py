"""The batched loop: every method on the same episodes, in cache-sized chunks, on threads."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from geomfsl.arrays import namespace
from geomfsl.compiled import can_compile
from geomfsl.errors import check_count
from geomfsl.evaluation.episodes import BLOCK_ROWS, Episodes, Source
from geomfsl.evaluation.spans import Spans
from geomfsl.evaluation.tables import Table, build_tables
from geomfsl.labelled import Labelled
from geomfsl.methods import Method
from geomfsl.threads import single_threaded_blas

CPU_CHUNK_VALUES = 3 * 2**18
# A rule that sees the whole task makes many calls for each chunk, and they cost more than leaving the cache does.
WHOLE_TASK_CHUNK_VALUES = 2**21
GPU_CHUNK_VALUES = 2**26
# In feature values read. Below these, starting threads or loading the compiled loops costs more than it saves.
THREADED_WORK = 2e7
COMPILED_WORK = 5e7
HEAVY_WORK = 2e9  # from here on, a few blocks are too coarse to share out
JOBS_PER_WORKER, MOST_JOBS = 2, 50
# Once glibc has freed a block this large it keeps smaller ones, rather than fault each chunk's in afresh.
ALLOCATOR_BLOCK = 31 * 2**20

Summary = TypeVar("Summary")
# Episodes, and each method's chosen way for each of their queries.
Decisions = tuple[Episodes, dict[str, np.ndarray]]
Progress = Callable[..., Iterable[Any]]


@dataclass(eq=False)
class _Shared:
    """What every run of episodes reads."""

    tables: list[Table | Spans]
    chunks: list[int]  # drawn rows at a time, for each table
    source: Source
    run: int  # episodes at a time
    query_order: np.ndarray | None  # None if each rule scores a query and a class at a time

    def __sizeof__(self) -> int:
        """joblib sends an argument that says it is large to a Dask cluster once, not with every job."""
        return self.tables[0].data.features.nbytes


def run_episodes(
    data: Labelled,
    methods: Mapping[str, Method],
    source: Source,
    episodes: int,
    summarise: Callable[[Iterator[Decisions]], Summary],
    workers: int | None = None,
    progress: Progress | None = None,
) -> Iterable[Summary]:
    """Split the episodes into runs, and yield in order what `summarise` makes of each run's decisions."""
    if workers is not None:
        check_count("workers", workers)
    first = source.take(range(source.block_size))
    block_rows = len(first.support_rows) + len(first.query_rows)
    draws = episodes * block_rows // len(first)
    passes = [method.classifier.passes for method in methods.values()]
    work = draws * data.dimension
    on_cpu = namespace(data.features) is np
    compiled = on_cpu and work * max(passes) >= COMPILED_WORK and can_compile()
    together = Spans.if_faster(data, methods, first) if compiled else None
    apart = {name: method for name, method in methods.items() if not (together and name in together.rules)}
    tables: list[Table | Spans] = [*build_tables(data, apart, draws, compiled), *filter(None, [together])]
    chunks = [table.chunk_rows(first, _chunk_values(table) if on_cpu else GPU_CHUNK_VALUES) for table in tables]

    suits_threads = work * sum(passes) >= THREADED_WORK and all(m.classifier.thread_safe for m in methods.values())
    class_by_class = all(method.classifier.class_by_class for method in methods.values())
    # Threads wait for each other at every call into NumPy, so quick rules take several blocks in one call.
    most_blocks = (BLOCK_ROWS if class_by_class else min(BLOCK_ROWS, *chunks)) // block_rows
    threads = workers or (_cores() if on_cpu and suits_threads else 1)
    run, spans = _schedule(episodes, source.block_size, most_blocks, threads, work * len(methods) >= HEAVY_WORK)
    shared = _Shared(tables, chunks, source, run, None if class_by_class else _shuffles(source, episodes))
    jobs = [partial(_run_span, summarise=summarise, span=span) for span in spans]
    return run_jobs(jobs, shared, workers, on_cpu, suits_threads, progress)


def _cores() -> int:
    from joblib import cpu_count

    return cpu_count()


def _schedule(episodes: int, block: int, most_blocks: int, threads: int, heavy: bool) -> tuple[int, list[range]]:
    """How many episodes to draw at a time, and each job's."""
    blocks = math.ceil(episodes / block)
    run = max(1, min(blocks // (JOBS_PER_WORKER * threads), most_blocks)) * block
    unit = 1 if heavy and blocks < MOST_JOBS else run
    step = math.ceil(episodes / (unit * MOST_JOBS)) * unit
    return run, [range(start, min(start + step, episodes)) for start in range(0, episodes, step)]


def _shuffles(source: Source, episodes: int) -> np.ndarray:
    """(block size, most queries), so that the queries' order tells a rule nothing."""
    rng = np.random.default_rng(np.random.SeedSequence(source.seed, spawn_key=[1]))
    return rng.permuted(np.tile(np.arange(source.most_queries), (min(episodes, source.block_size), 1)), axis=1)


def _chunk_values(table: Table | Spans) -> int:
    return CPU_CHUNK_VALUES if all(rule.class_by_class for rule in table.rules.values()) else WHOLE_TASK_CHUNK_VALUES


def run_jobs(
    jobs: Sequence[Callable[[Any], Summary]],
    shared: Any,
    workers: int | None,
    on_cpu: bool,
    suits_threads: bool,
    progress: Progress | None,
) -> Iterable[Summary]:
    """Each job's result for the one argument that they share, in order."""
    if workers is not None:
        check_count("workers", workers)
    if workers == 1 or not on_cpu or (workers is None and not suits_threads):
        summaries: Iterable[Summary] = (job(shared) for job in jobs)
    else:
        summaries = _in_parallel(jobs, shared, min(workers, MOST_JOBS) if workers else -1)
    return progress(summaries, "Evaluating", total=len(jobs)) if progress else summaries


def _in_parallel(jobs: Sequence[Callable[[Any], Summary]], shared: Any, workers: int) -> Iterator[Summary]:
    from concurrent.futures import ThreadPoolExecutor

    from joblib.parallel import Parallel, delayed, get_active_backend

    backend, _ = get_active_backend(prefer="threads")
    with single_threaded_blas():
        if getattr(backend, "uses_threads", False):  # joblib looks for results every 10 ms, which is a whole short run
            with ThreadPoolExecutor(backend.effective_n_jobs(workers)) as pool:
                yield from pool.map(lambda job: job(shared), jobs)
        else:
            yield from Parallel(workers, return_as="generator")(delayed(job)(shared) for job in jobs)


def _run_span(shared: _Shared, span: range, summarise: Callable[[Iterator[Decisions]], Summary]) -> Summary:
    np.empty(ALLOCATOR_BLOCK, np.uint8)
    return summarise(_decisions(shared, span))


def _decisions(shared: _Shared, span: range) -> Iterator[Decisions]:
    for start in range(span.start, span.stop, shared.run):
        episodes = shared.source.take(range(start, min(start + shared.run, span.stop)))
        dtype = np.min_scalar_type(episodes.ways.max())
        chosen = {name: np.empty(len(episodes.query_rows), dtype) for table in shared.tables for name in table.rules}
        for which, layout, support, count in episodes.batches():
            places = _query_places(shared, episodes, start, which, count)
            queries = episodes.query_rows[places].reshape(-1, count)
            for table, rows in zip(shared.tables, shared.chunks, strict=True):
                chunk = max(1, rows // (support.shape[1] + count))
                for name, ways in table.decide(support, layout, queries, chunk).items():
                    chosen[name][places] = ways.ravel()
        yield episodes, chosen


def _query_places(shared: _Shared, episodes: Episodes, start: int, which: np.ndarray, count: int) -> np.ndarray | slice:
    """Where these episodes' queries are listed, in the order in which they are asked."""
    if shared.query_order is not None:
        order = shared.query_order[(start + which) % shared.source.block_size]
        order = order if count == order.shape[1] else order[order < count].reshape(-1, count)
    elif len(which) < len(episodes):
        order = np.arange(count)
    else:
        return slice(None)
    return (episodes.edges[2, which, None] + order).ravel()

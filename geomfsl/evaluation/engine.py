"""The batched loop: every method on the same episodes, in cache-sized chunks, on threads."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from array_api_compat import device

from geomfsl.arrays import Array, namespace, to_numpy
from geomfsl.classifiers.base import score_in_batches
from geomfsl.errors import InputError
from geomfsl.evaluation.episodes import Episodes, Sampler
from geomfsl.evaluation.tables import Table, build_tables
from geomfsl.methods import Method
from geomfsl.threads import single_threaded_blas

CPU_CHUNK_VALUES = 2**19
GPU_CHUNK_VALUES = 2**26
# In feature values read. Below these, starting threads or loading the compiled loops costs more than it saves.
THREADED_WORK = 2e7
COMPILED_WORK = 5e7
MOST_JOBS = 50
# Once glibc has freed a block this large it keeps smaller ones, rather than fault each chunk's in afresh.
ALLOCATOR_BLOCK = 31 * 2**20

Summary = TypeVar("Summary")
# Episodes, and each method's chosen way for each query, (episodes, ways, queries).
Decisions = tuple[Episodes, dict[str, np.ndarray]]
Progress = Callable[..., Iterable[Any]]


@dataclass(eq=False)
class _Shared:
    """What every run of episodes reads."""

    tables: list[Table]
    chunks: list[int]  # episodes at a time, for each table
    sampler: Sampler

    def __sizeof__(self) -> int:
        """joblib sends an argument that says it is large to a Dask cluster once, not with every job."""
        return self.tables[0].features.nbytes


def run_episodes(
    features: Array,
    base: Array | None,
    methods: Mapping[str, Method],
    sampler: Sampler,
    episodes: int,
    summarise: Callable[[Iterator[Decisions]], Summary],
    workers: int | None = None,
    progress: Progress | None = None,
) -> Iterable[Summary]:
    """Split the episodes into runs, and yield in order what `summarise` makes of each run's decisions."""
    task = sampler.task
    draws = episodes * task.ways * (task.shots + task.queries)
    work = draws * math.prod(features.shape[1:])
    on_cpu = namespace(features) is np
    tables = build_tables(features, base, methods, draws, compiled=on_cpu and work >= COMPILED_WORK)
    first = sampler.block(0)
    chunks = [_chunk_size(table, first, CPU_CHUNK_VALUES if on_cpu else GPU_CHUNK_VALUES) for table in tables]

    blocks = math.ceil(episodes / sampler.block_size)
    step = math.ceil(blocks / MOST_JOBS) * sampler.block_size
    if blocks < MOST_JOBS and work * len(methods) >= 100 * THREADED_WORK:  # few but heavy episodes
        step = math.ceil(episodes / MOST_JOBS)
    spans = [range(start, min(start + step, episodes)) for start in range(0, episodes, step)]
    shared = _Shared(tables, chunks, sampler)
    if workers == 1 or not on_cpu or (workers is None and work * len(methods) < THREADED_WORK):
        summaries: Iterable[Summary] = (_run_span(shared, span, summarise) for span in spans)
    else:
        summaries = _in_parallel([(shared, span, summarise) for span in spans], workers)
    return progress(summaries, "Episodes", total=len(spans)) if progress else summaries


def _chunk_size(table: Table, episodes: Episodes, values: int) -> int:
    """Episodes to a chunk. Fitting one episode here also lets a rule refuse the task before any thread starts."""
    support, queries = table.episodes(episodes.support[:1], episodes.queries[:1].reshape(1, -1))
    width = max(rule.learn([support]).width for rule in table.rules.values())
    drawn = episodes.support[0].size + (0 if table.compiled and table.rows is not None else queries.shape[-1])
    return max(1, values // (drawn * support.dimension + width * queries.shape[-1]))


def _in_parallel(jobs: list[tuple[Any, ...]], workers: int | None) -> Iterator[Any]:
    from joblib import Parallel, delayed

    with single_threaded_blas():
        parallel = Parallel(n_jobs=workers or -1, prefer="threads", return_as="generator")
        yield from parallel(delayed(_run_span)(*job) for job in jobs)


def _run_span(shared: _Shared, span: range, summarise: Callable[[Iterator[Decisions]], Summary]) -> Summary:
    np.empty(ALLOCATOR_BLOCK, np.uint8)
    return summarise(_decisions(shared, span))


def _decisions(shared: _Shared, span: range) -> Iterator[Decisions]:
    size = shared.sampler.block_size
    for index in range(span.start // size, math.ceil(span.stop / size)):
        wanted = slice(max(span.start - index * size, 0), span.stop - index * size)
        episodes = Episodes(*(part[wanted] for part in shared.sampler.block(index)))
        chosen = {}
        for table, chunk in zip(shared.tables, shared.chunks, strict=True):
            chosen.update(_decide(table, episodes, chunk))
        yield episodes, chosen


def _decide(table: Table, episodes: Episodes, chunk: int) -> dict[str, np.ndarray]:
    count, ways, _ = episodes.queries.shape
    query_rows = episodes.queries.reshape(count, -1)
    chosen = {name: np.empty(query_rows.shape, np.min_scalar_type(ways)) for name in table.rules}
    chunk = math.ceil(count / math.ceil(count / chunk))
    for part in (slice(start, start + chunk) for start in range(0, count, chunk)):
        support, queries = table.episodes(episodes.support[part], query_rows[part])
        for name, rule in table.rules.items():
            chosen[name][part] = to_numpy(_first_best(score_in_batches(rule.learn([support]), queries), name))
    return {name: ways_chosen.reshape(episodes.queries.shape) for name, ways_chosen in chosen.items()}


def _first_best(scores: Array, method: str) -> Array:
    """argmax over the ways, which NumPy would take one query at a time."""
    xp, ways = namespace(scores), scores.shape[-2]
    best = xp.max(scores, axis=-2, keepdims=True)
    if math.isnan(float(xp.max(best))):
        raise InputError(f"The method {method} gave a NaN score.")
    countdown = xp.arange(ways, 0, -1, dtype=xp.int16 if ways < 2**15 else xp.int64, device=device(scores))
    return ways - xp.max((scores == best) * countdown[:, None], axis=-2)

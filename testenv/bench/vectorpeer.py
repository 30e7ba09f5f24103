"""Builds or searches one library's index of vectors, for the vector suite.

The first line of standard input describes the data. Each further line is a request, answered by a line of output.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = Any
Search = Callable[[Array, int, str], Any]  # from queries, a width and a filter to a list of ids for each query

K = 10
FILE = "index"


@dataclass
class Data:
    library: str
    settings: Any
    threads: int
    dimensions: int
    path: str
    rows: int
    query_path: str
    first_query: int
    queries: int

    def read(self, path: str, first: int, count: int) -> Array:
        # VSAG aborts on an array that cannot be written.
        return np.memmap(path, dtype="<f4", mode="c").reshape(-1, self.dimensions)[first : first + count]

    def vectors(self) -> Array:
        return np.asarray(self.read(self.path, 0, self.rows))


def open_hnswlib(data: Data, columns: Any) -> Search:
    import hnswlib

    index = hnswlib.Index("ip", data.dimensions)
    if columns is None:
        index.load_index(FILE)
    else:
        index.init_index(data.rows, **data.settings)
        timed(lambda: index.add_items(data.vectors(), num_threads=data.threads))
        index.save_index(FILE)

    def search(queries: Array, width: int, _: str) -> Any:
        index.set_ef(width)
        return index.knn_query(queries, K, num_threads=1)[0]

    return search


def open_faiss(data: Data, columns: Any) -> Search:
    import faiss

    faiss.omp_set_num_threads(data.threads)
    if columns is None:
        index = faiss.read_index(FILE)
    else:
        index = faiss.index_factory(data.dimensions, data.settings["factory"])
        index.train(data.vectors()[:100_000])
        index.add(data.vectors())
        faiss.write_index(index, FILE)
    faiss.omp_set_num_threads(1)

    def search(queries: Array, width: int, _: str) -> Any:
        faiss.ParameterSpace().set_index_parameters(index, data.settings["search"] % width)
        return index.search(queries, K)[1]

    return search


def open_vsag(data: Data, columns: Any) -> Search:
    import pyvsag

    settings = {**data.settings, "build_thread_count": data.threads}
    index = pyvsag.Index(
        "hgraph", json.dumps({"dtype": "float32", "metric_type": "l2", "dim": data.dimensions, "index_param": settings})
    )
    if columns is None:
        index.load(FILE)
    else:
        ids = np.arange(data.rows, dtype=np.int64)
        index.build(vectors=data.vectors().reshape(-1), ids=ids, num_elements=data.rows, dim=data.dimensions)
        index.save(FILE)

    def search(queries: Array, width: int, _: str) -> Any:
        parameters = json.dumps({"hgraph": {"ef_search": width}})
        return [index.knn_search(query, K, parameters)[0] for query in queries]

    return search


def open_lancedb(data: Data, columns: Any) -> Search:
    import lancedb
    import pyarrow as pa
    from lancedb.index import BTree, HnswSq

    database = lancedb.connect(FILE)
    if columns is not None:
        embedding = pa.FixedSizeListArray.from_arrays(pa.array(data.vectors().reshape(-1)), data.dimensions)
        filters = {name: pa.array(values, pa.int32()) for name, values in columns.items()}
        made = database.create_table("items", pa.table({"id": np.arange(data.rows), **filters, "vector": embedding}))
        made.create_index("vector", config=HnswSq(**data.settings))
        for name in filters:
            made.create_index(name, config=BTree())
    table = database.open_table("items")

    def search(queries: Array, width: int, condition: str) -> Any:
        found = []
        for query in queries:
            request = table.search(query).select(["id", "_distance"]).limit(K).ef(width)
            if condition:
                request = request.where(condition, prefilter=True)
            found.append(request.to_arrow()["id"].to_numpy())
        return found

    return search


LIBRARIES = {"hnswlib": open_hnswlib, "faiss": open_faiss, "VSAG": open_vsag, "LanceDB": open_lancedb}

elapsed = 0


def timed(work: Callable[[], Any]) -> Any:
    """Calls work, and keeps its time in nanoseconds for the next reply."""
    global elapsed
    begin = time.perf_counter_ns()
    result = work()
    elapsed = time.perf_counter_ns() - begin
    return result


def main() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # some libraries log to standard output
    data = Data(**json.loads(sys.stdin.readline()))
    queries = np.array(data.read(data.query_path, data.first_query, data.queries))
    print("{}", file=replies, flush=True)
    search = LIBRARIES[data.library](data, json.loads(sys.stdin.readline()))
    print(json.dumps({"elapsed": elapsed}), file=replies, flush=True)

    def answer(chosen: list[int], width: int, condition: str) -> str:
        asked = queries[chosen]
        found = timed(lambda: search(asked, width, condition))
        return json.dumps({"elapsed": elapsed, "found": [ids.tolist() for ids in found]})

    for line in sys.stdin:
        print(answer(**json.loads(line)), file=replies, flush=True)


if __name__ == "__main__":
    main()

"""Indexes the texts of a request on standard input with tantivy, in the folder given, and times its queries."""

import json
import statistics
import sys
import time
from pathlib import Path

import tantivy


def query_of(schema: tantivy.Schema, join: str, text: str) -> tantivy.Query:
    words = text.split()
    if join == "phrase":
        return tantivy.Query.phrase_query(schema, "body", list(words))
    terms = [tantivy.Query.term_query(schema, "body", word, index_option="freq") for word in words]
    occur = tantivy.Occur.Must if join == "and" else tantivy.Occur.Should
    return terms[0] if len(terms) == 1 else tantivy.Query.boolean_query([(occur, term) for term in terms])


def seconds_for(searcher: tantivy.Searcher, queries: list[tantivy.Query], best: int, passes: int) -> float:
    times = []
    for _ in range(passes):
        begin = time.perf_counter()
        for query in queries:
            searcher.search(query, best, False)
        times.append(time.perf_counter() - begin)
    return statistics.median(times)


def main(folder: Path) -> None:
    request = json.load(sys.stdin)
    best, passes = request["Best"], request["Passes"]
    schema = tantivy.SchemaBuilder().add_text_field("body", tokenizer_name="whitespace").build()
    index = tantivy.Index(schema, str(folder))

    # One thread with this much memory makes one segment, in which a document's number is that of its text.
    writer = index.writer(heap_size=2_000_000_000, num_threads=1)
    begin = time.perf_counter()
    for text in request["Texts"]:
        document = tantivy.Document()
        document.add_text("body", text)
        writer.add_document(document)
    writer.commit()
    writer.wait_merging_threads()
    build_seconds = time.perf_counter() - begin
    index.reload()
    searcher = index.searcher()
    if searcher.num_segments != 1:
        sys.exit("the texts do not fit in one segment")

    seconds, hits = [], []
    for kind in request["Kinds"]:
        queries = [query_of(schema, kind["Join"], text) for text in kind["Queries"]]
        found = [searcher.search(query, best, False).hits for query in queries]
        hits.append([{"IDs": [address.doc for _, address in some], "Scores": [score for score, _ in some]} for some in found])
        # What a call costs with nothing to search is put down to the binding.
        empty = [tantivy.Query.empty_query()] * len(queries)
        seconds.append(seconds_for(searcher, queries, best, passes) - seconds_for(searcher, empty, best, passes))
    size = sum(path.stat().st_size for path in folder.iterdir())
    json.dump({"BuildSeconds": build_seconds, "Bytes": size, "Seconds": seconds, "Hits": hits}, sys.stdout)


main(Path(sys.argv[1]))

"""Writes one set of vectors into the current directory, as rows of float32 in the file `vectors`.

usage: embed.py gcide|wordnet DICTIONARY COUNT
       embed.py derived VECTORS COUNT DIMENSIONS TOTAL
"""

import gzip
import random
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

Array = Any
Model = Callable[[Array], Array]  # from token ids to one vector for each token

BATCH = 32
NEIGHBOURS = 24


def unit(vectors: Array) -> Array:
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def gcide_passages(text: str) -> Iterator[str]:
    """Yields each definition and quotation, less its markup."""
    for paragraph in text.split("\n\n"):
        yield re.sub(r"\\[^\\]*\\|\[[^\]]*\]|\([^)]*\)|--[A-Z].*|[{}]|^\s*\d+\.", "", paragraph)


def wordnet_passages(text: str) -> Iterator[str]:
    """Yields each gloss, less its examples and synonyms."""
    for sense in re.findall(r"\d+: ([^:;\[]*)[;\[]", text):
        yield "query: " + sense


def minilm() -> tuple[str, int, Model]:
    name = "Xenova/all-MiniLM-L6-v2"
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(hf_hub_download(name, "onnx/model_quantized.onnx"), options)

    def run(ids: Array) -> Array:
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return session.run(None, inputs)[0]

    return name, 24, run


def e5() -> tuple[str, int, Model]:
    """Runs BERT's encoder in numpy, which spares an installation of torch."""
    name, layers, heads = "intfloat/e5-small-v2", 12, 12
    weights = load_file(hf_hub_download(name, "model.safetensors"))

    def dense(x: Array, key: str) -> Array:
        return x @ weights[key + ".weight"].T + weights[key + ".bias"]

    def normalise(x: Array, key: str) -> Array:
        x = x - x.mean(-1, keepdims=True)
        scale = 1 / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-12)
        return x * scale * weights[key + ".LayerNorm.weight"] + weights[key + ".LayerNorm.bias"]

    def run(ids: Array) -> Array:
        count, length = ids.shape
        x = weights["embeddings.word_embeddings.weight"][ids] + weights["embeddings.token_type_embeddings.weight"][0]
        x = x + weights["embeddings.position_embeddings.weight"][:length]
        x = normalise(x.reshape(count * length, -1), "embeddings")
        for layer in (f"encoder.layer.{i}." for i in range(layers)):
            q, k, v = (
                dense(x, layer + "attention.self." + part).reshape(count, length, heads, -1).swapaxes(1, 2)
                for part in ("query", "key", "value")
            )
            scores = q @ k.swapaxes(2, 3) * q.shape[-1] ** -0.5
            scores = np.exp(scores - scores.max(-1, keepdims=True))
            mixed = (scores / scores.sum(-1, keepdims=True) @ v).swapaxes(1, 2).reshape(x.shape)
            x = normalise(x + dense(mixed, layer + "attention.output.dense"), layer + "attention.output")
            h = dense(x, layer + "intermediate.dense")
            h *= 0.5 + 0.5 * np.tanh(h * (0.7978846 + 0.0356774 * h * h))
            x = normalise(x + dense(h, layer + "output.dense"), layer + "output")
        return x.reshape(count, length, -1)

    return name, 13, run


def embed(passages: Iterator[str], count: int, name: str, longest: int, model: Model) -> Array:
    """Embeds a sample of distinct passages. Those of one length share a batch, so nothing is padded."""
    tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
    texts = sorted({" ".join(words[:longest]) for words in map(str.split, passages) if len(words) >= 6})
    random.Random(1).shuffle(texts)
    distinct: dict[tuple[int, ...], None] = {}
    for text in texts:
        ids = [token for token in tokenizer.encode(text).ids if token != 0]
        distinct[(*ids[:-1][: longest - 1], ids[-1])] = None
        if len(distinct) == count:
            break
    else:
        raise SystemExit(f"the corpus has only {len(distinct)} passages")
    chosen = list(distinct)
    by_length: dict[int, list[int]] = defaultdict(list)
    for row, tokens in enumerate(chosen):
        by_length[len(tokens)].append(row)
    vectors: list[Array] = [None] * count
    for rows in by_length.values():
        for start in range(0, len(rows), BATCH):
            batch = rows[start : start + BATCH]
            pooled = model(np.array([chosen[row] for row in batch], dtype=np.int64)).mean(axis=1)
            for row, vector in zip(batch, pooled, strict=True):
                vectors[row] = vector
    return unit(np.stack(vectors))


def neighbours(real: Array, generator: np.random.Generator) -> Array:
    """Finds each vector's nearest others, among those that have its k-means centre as one of their 4 nearest."""
    centres = real[generator.choice(len(real), 100, replace=False)]
    for _ in range(4):
        home = (real @ centres.T).argmax(axis=1)
        centres = unit(np.stack([real[home == c].sum(axis=0) for c in range(len(centres))]))
    nearest = np.argsort(-(real @ centres.T), axis=1)[:, :4]
    found = np.empty((len(real), NEIGHBOURS), dtype=np.int64)
    for c in range(len(centres)):
        members, around = np.flatnonzero(nearest[:, 0] == c), np.flatnonzero((nearest == c).any(axis=1))
        distances = -(real[members] @ real[around].T)
        distances[members[:, None] == around[None, :]] = np.inf
        found[members] = around[np.argpartition(distances, NEIGHBOURS, axis=1)[:, :NEIGHBOURS]]
    return found


def derive(real: Array, total: int) -> Array:
    """Adds vectors (x + a + b - c) / 2, where a, b and c are three neighbours of a real x.

    Each has the mean and covariance of x's neighbourhood, and is about as far from its parents as they are from
    each other.
    """
    generator = np.random.default_rng(1)
    near = neighbours(real, generator)
    parts = [real]
    while len(parts) * len(real) < total:
        a, b, c = generator.permuted(near, axis=1)[:, :3].T
        parts.append(unit(real + real[a] + real[b] - real[c])[generator.permutation(len(real))])
    return np.concatenate(parts)[:total]


def main(kind: str, path: str, count: int, *sizes: int) -> Array:
    if kind == "derived":
        return derive(np.fromfile(path, dtype="<f4").reshape(-1, sizes[0])[:count], sizes[1])
    with gzip.open(path, "rt", encoding="latin-1") as dictionary:
        text = dictionary.read()
    if kind == "gcide":
        return embed(gcide_passages(text), count, *minilm())
    return embed(wordnet_passages(text), count, *e5())


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], *map(int, sys.argv[3:])).astype("<f4").tofile("vectors")

"""Uses pgvector's library with psycopg and asyncpg on the database at the given URL, and prints what it gets."""

import asyncio
import sys

import asyncpg
import numpy as np
import psycopg
from pgvector import Vector
from pgvector import asyncpg as for_asyncpg
from pgvector.psycopg import register_vector


def use_psycopg(url: str) -> None:
    with psycopg.connect(url, autocommit=True) as conn:
        conn.execute("CREATE EXTENSION IF NOT EXISTS vector")
        register_vector(conn)
        conn.execute("CREATE TABLE items (id bigint PRIMARY KEY, embedding vector(3))")
        with conn.cursor().copy("COPY items FROM STDIN WITH (FORMAT BINARY)") as copy:
            copy.set_types(["int8", "vector"])
            for i in range(50):
                copy.write_row([i, np.array([i, i % 7, 0.25], dtype=np.float32)])
        conn.execute("INSERT INTO items VALUES (50, %t), (51, %b), (52, NULL)", [Vector([1.5, 2, 3]), np.array([0.1, 0.2, 0.3])])
        conn.execute("CREATE INDEX ON items USING hnsw (embedding vector_l2_ops) WITH (m = 16, ef_construction = 64)")
        conn.execute("CREATE INDEX ON items USING ivfflat (embedding vector_ip_ops) WITH (lists = 1)")
        conn.execute("SET hnsw.ef_search = 100")
        for binary in False, True:
            cursor = conn.cursor(binary=binary)
            for operator in "<->", "<#>":
                query = f"SELECT id, embedding FROM items ORDER BY embedding {operator} %s LIMIT 3"
                print(cursor.execute(query, [np.array([1.25, 2, 3])]).fetchall())
            print(cursor.execute("SELECT %s::vector[], avg(embedding) FROM items", [[Vector([1]), Vector([2, 3])]]).fetchall())
        try:
            conn.execute("INSERT INTO items VALUES (53, %b)", [Vector([1, 2])])
        except psycopg.DataError as error:
            print(error.sqlstate, error.diag.message_primary)


async def use_asyncpg(url: str) -> None:
    conn = await asyncpg.connect(url)
    await for_asyncpg.register_vector(conn)
    print(await conn.fetch("SELECT id, embedding FROM items ORDER BY embedding <-> $1::public.vector LIMIT $2", [9, 2, 0], 2))
    await conn.close()


use_psycopg(sys.argv[1])
asyncio.run(use_asyncpg(sys.argv[1]))

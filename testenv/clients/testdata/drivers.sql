-- The questions that drivers and tools which these tests do not run ask of the catalog, in the shapes that they ask them.

-- Npgsql, on connecting: each type with its element type, found through the name of its receive function or pg_range.
SELECT ns.nspname, t.oid, t.typname, t.typtype, t.typnotnull, t.elemtypoid
FROM (
    SELECT own.*, element_class.relkind AS elemrelkind,
        CASE WHEN element_proc.proname = 'array_recv' THEN 'a' ELSE element.typtype END AS elemtyptype
    FROM (
        SELECT y.oid, typnamespace, typname, typrelid, typnotnull, relkind,
            CASE WHEN p.proname = 'array_recv' THEN 'a' ELSE y.typtype END AS typtype,
            CASE
                WHEN p.proname = 'array_recv' THEN y.typelem
                WHEN y.typtype = 'r' THEN rngsubtype
                WHEN y.typtype = 'm' THEN (SELECT rngtypid FROM pg_range WHERE rngmultitypid = y.oid)
                WHEN y.typtype = 'd' THEN y.typbasetype
            END AS elemtypoid
        FROM pg_type y
        LEFT JOIN pg_class c ON c.oid = y.typrelid
        LEFT JOIN pg_proc p ON p.oid = y.typreceive
        LEFT JOIN pg_range ON pg_range.rngtypid = y.oid
    ) own
    LEFT JOIN pg_type element ON element.oid = elemtypoid
    LEFT JOIN pg_class element_class ON element_class.oid = element.typrelid
    LEFT JOIN pg_proc element_proc ON element_proc.oid = element.typreceive
) t
JOIN pg_namespace ns ON ns.oid = typnamespace
WHERE (typtype IN ('b', 'r', 'm', 'e', 'd') OR typtype = 'c' AND relkind = 'c'
        OR typtype = 'p' AND typname IN ('record', 'void', 'unknown') OR typtype = 'a' AND elemtyptype IN ('b', 'r', 'm', 'e', 'd'))
    AND typname IN ('void', 'unknown', 'int4', '_int4', 'text', '_text', 'numeric', '_numeric', 'jsonb', '_timestamptz', 'int2vector')
ORDER BY CASE WHEN typtype IN ('b', 'e', 'p') THEN 0 WHEN typtype = 'a' THEN 4 END, t.oid;

-- Then the fields of composite types, and the labels of enums.
SELECT y.oid, a.attname, a.atttypid
FROM pg_type y JOIN pg_namespace ns ON ns.oid = y.typnamespace JOIN pg_class c ON c.oid = y.typrelid
JOIN pg_attribute a ON a.attrelid = y.typrelid
WHERE y.typtype = 'c' AND c.relkind = 'c' AND attnum > 0 AND NOT attisdropped ORDER BY y.oid, a.attnum;
SELECT pg_type.oid, enumlabel FROM pg_enum JOIN pg_type ON pg_type.oid = enumtypid ORDER BY oid, enumsortorder;

-- And before a pooled connection is used again.
DISCARD ALL;
SET SESSION AUTHORIZATION DEFAULT; RESET ALL; CLOSE ALL; UNLISTEN *; SELECT pg_advisory_unlock_all(); DISCARD SEQUENCES; DISCARD TEMP;

-- Postgrex chooses codecs by the names of a type's conversions.
SELECT oid, typname, typsend, typreceive, typoutput, typinput, typelem FROM pg_type
WHERE oid IN (SELECT atttypid FROM pg_attribute WHERE attrelid = 'samples'::regclass AND attnum > 0) ORDER BY oid;

-- Reporting tools read the standard's views.
SELECT * FROM information_schema.schemata WHERE schema_name IN ('public', 'sales') ORDER BY 2;
SELECT * FROM information_schema.columns WHERE table_schema IN ('public', 'sales') AND table_name <> 'big_orders'
ORDER BY table_name, ordinal_position;
SELECT * FROM information_schema.tables WHERE table_schema IN ('public', 'sales') AND table_type = 'BASE TABLE' ORDER BY 2, 3;
SELECT c.*, k.column_name, k.ordinal_position
FROM information_schema.table_constraints c JOIN information_schema.key_column_usage k USING (constraint_schema, constraint_name)
WHERE c.table_schema IN ('public', 'sales') ORDER BY c.table_name, k.ordinal_position;
SELECT * FROM information_schema.constraint_column_usage WHERE table_schema IN ('public', 'sales') ORDER BY 3, 4, 7;
SELECT * FROM information_schema.check_constraints WHERE constraint_name = 'positive';
SELECT * FROM pg_tables WHERE schemaname IN ('public', 'sales') ORDER BY 1, 2;
SELECT * FROM pg_indexes WHERE schemaname IN ('public', 'sales') ORDER BY 1, 2;

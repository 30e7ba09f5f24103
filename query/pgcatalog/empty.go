package pgcatalog

import "github.com/tarndb/tarn/query/system"

// emptyTables are the catalogs that clients read of things that tarn does not keep.
var emptyTables = []system.Table{
	{ID: 3501, Name: "pg_enum", Columns: `oid oid, enumtypid oid, enumsortorder float4, enumlabel name`},
	{ID: 3466, Name: "pg_event_trigger", Columns: `oid oid, evtname name, evtevent name, evtowner oid, evtfoid oid,
		evtenabled char, evttags text[]`},
	{ID: 2328, Name: "pg_foreign_data_wrapper", Columns: `oid oid, fdwname name, fdwowner oid, fdwhandler oid,
		fdwvalidator oid, fdwacl text[], fdwoptions text[]`},
	{ID: 1417, Name: "pg_foreign_server", Columns: `oid oid, srvname name, srvowner oid, srvfdw oid, srvtype text,
		srvversion text, srvacl text[], srvoptions text[]`},
	{ID: 3118, Name: "pg_foreign_table", Columns: `ftrelid oid, ftserver oid, ftoptions text[]`},
	{ID: 2611, Name: "pg_inherits", Columns: `inhrelid oid, inhparent oid, inhseqno int4, inhdetachpending bool`},
	{Name: "pg_matviews", Columns: `schemaname name, matviewname name, matviewowner name, tablespace name, hasindexes bool,
		ispopulated bool, definition text`},
	{ID: 3350, Name: "pg_partitioned_table", Columns: `partrelid oid, partstrat char, partnatts int2, partdefid oid,
		partattrs int2vector, partclass oidvector, partcollation oidvector, partexprs text`},
	{ID: 3256, Name: "pg_policy", Columns: `oid oid, polname name, polrelid oid, polcmd char, polpermissive bool,
		polroles oid[], polqual text, polwithcheck text`},
	{ID: 6104, Name: "pg_publication", Columns: `oid oid, pubname name, pubowner oid, puballtables bool, pubinsert bool,
		pubupdate bool, pubdelete bool, pubtruncate bool, pubviaroot bool`},
	{ID: 6237, Name: "pg_publication_namespace", Columns: `oid oid, pnpubid oid, pnnspid oid`},
	{ID: 6106, Name: "pg_publication_rel", Columns: `oid oid, prpubid oid, prrelid oid, prqual text, prattrs int2vector`},
	{ID: 3541, Name: "pg_range", Columns: `rngtypid oid, rngsubtype oid, rngmultitypid oid, rngcollation oid, rngsubopc oid,
		rngcanonical regproc, rngsubdiff regproc`},
	{ID: 2396, Name: "pg_shdescription", Columns: `objoid oid, classoid oid, description text`},
	{ID: 3381, Name: "pg_statistic_ext", Columns: `oid oid, stxrelid oid, stxname name, stxnamespace oid, stxowner oid,
		stxkeys int2vector, stxstattarget int2, stxkind char[], stxexprs text`},
	{ID: 2620, Name: "pg_trigger", Columns: `oid oid, tgrelid oid, tgparentid oid, tgname name, tgfoid oid, tgtype int2,
		tgenabled char, tgisinternal bool, tgconstrrelid oid, tgconstrindid oid, tgconstraint oid, tgdeferrable bool,
		tginitdeferred bool, tgnargs int2, tgattr int2vector, tgargs bytea, tgqual text, tgoldtable name, tgnewtable name`},
}

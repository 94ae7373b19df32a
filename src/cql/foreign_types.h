/* foreign_types.h: the CQL for types that other databases have. */
#pragma once

/** What to write instead of such a type, as serial is; NULL for other names. */
const char *cql_foreign_type_hint(const char *name);

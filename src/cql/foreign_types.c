#include "cql/foreign_types.h"

#include "cql/lexer.h"

const char *
cql_foreign_type_hint(const char *name)
{
	static const struct {
		const char *names;
		const char *hint;
	} hints[] = {
		{"serial bigserial smallserial serial4 serial8",
		 "CQL has no sequences: use uuid with uuid(), or timeuuid with now()"},
		{"json jsonb",
		 "CQL has no JSON type: keep the document in text, or its fields in a "
		 "map or a user type"},
		{"integer int4 mediumint", "Use int"},
		{"int8 long", "Use bigint"},
		{"int2 short", "Use smallint"},
		{"real float4", "Use float"},
		{"float8", "Use double"},
		{"numeric number money", "Use decimal"},
		{"bool bit", "Use boolean"},
		{"char character citext clob string nvarchar varchar2 xml enum", "Use text"},
		{"bytea binary varbinary bytes", "Use blob"},
		{"timestamptz datetime", "Use timestamp, which is an instant in UTC"},
		{"timetz", "Use time"},
		{"interval", "Use duration"},
		{"hstore", "Use map<text, text>"},
		{"array", "Use list<type>"},
	};
	for (size_t i = 0; i < ARRAY_SIZE(hints); i++)
		if (word_is_among(name, hints[i].names))
			return hints[i].hint;
	return NULL;
}

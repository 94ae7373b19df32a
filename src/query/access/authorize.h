/* authorize.h: the permissions that each kind of statement takes. Nothing here yields. */
#pragma once
#include "cql/ast.h"
#include "query/access/access.h"

/** A statement that a caller wants to run. */
struct petition {
	const struct ast_statement *syntax;
	const char *keyspace; /* The default. It was planned, so it has one if it needs one. */
	struct rights rights;
	bool is_masked; /* The answer: it reads a table with masks, and lacks UNMASK. */
};

/** Find the petition's rights, as rights_find() does, and refuse it unless they suffice. */
MUST_USE struct error *authorize(const struct cluster *cluster, const struct schema *schema,
				 struct arena *arena, struct caller caller,
				 struct petition *petition);

/** That of a GRANT, REVOKE or LIST, with the default keyspace filled in. */
struct resource petition_resource(const struct petition *petition);

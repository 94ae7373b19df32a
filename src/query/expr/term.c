#include "query/expr/term.h"

#include "query/expr/node.h"

static struct compiler
term_compiler(struct planner *planner, const struct column_spec *receiver)
{
	struct compiler compiler = {.planner = planner,
				    .arena = planner->arena,
				    .keyspace = receiver->keyspace,
				    .table_name = receiver->table};
	vec_for_each(table, &planner->uses) {
		if (strcmp((*table)->name, receiver->table) == 0 &&
		    strcmp((*table)->keyspace, receiver->keyspace) == 0) {
			compiler.table = *table;
			break;
		}
	}
	return compiler;
}

struct error *
term_compile(struct planner *planner, const struct ast_expr *syntax,
	     const struct column_spec *receiver, const struct expr **term)
{
	SCOPED(compiler_clear) struct compiler compiler = term_compiler(planner, receiver);
	struct node node;
	TRY(node_annotate(&compiler, syntax, false, &node));
	return node_compile(&compiler, &node, receiver->name, receiver->type, term);
}

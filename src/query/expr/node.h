/*
 * node.h: the compiler's own view of an expression. Syntax is first annotated with what it names
 * and the types that it has by itself; then tested against the types it may have to take, which
 * chooses among overloads; and last compiled against the one type that it takes.
 */
#pragma once
#include "query/expr/selector.h"
#include "query/functions/function.h"

#define SELECTOR_MARKER_NAME "[selection]"

/** How well an expression suits a type. */
enum fit {
	FIT_UNTESTED,
	FIT_NONE,
	FIT_WEAK,
	FIT_EXACT,
};

struct node {
	const struct ast_expr *syntax; /* NULL for the open end of a slice. */
	struct node *operands;
	size_t count;
	bool in_selector;

	const struct type *type;	 /* What it has whatever is expected; often NULL. */
	const struct type *written_type; /* Of a cast or type hint. */
	const struct column *column;
	const struct function *function; /* A selector's; a term's depends on what is expected. */

	/* Remembered, since each overload of each enclosing call asks again. */
	uint8_t native_fits[TYPE_NATIVE_COUNT];
	bool has_natural_type;
	const struct type *natural_type;
};

/** For one term or selector. */
struct compiler {
	struct planner *planner;
	struct arena *arena;  /* The plan's. */
	struct arena scratch; /* Nodes and overloads. */
	const char *keyspace;
	const char *table_name;
	const struct table *table;    /* NULL if a term's receiver has none. */
	const struct call_site *site; /* Made for the first call. */
	VEC(struct overloads) overloads;

	struct selectors *selectors; /* NULL for a term. */
	bool inside_input;
};

/** For SCOPED. */
void compiler_clear(struct compiler *compiler);

/** Invalid if the plan has no room for @bytes more. */
MUST_USE struct error *compiler_check_memory(const struct compiler *compiler, size_t bytes);

/* annotate.c */
MUST_USE struct error *node_annotate(struct compiler *compiler, const struct ast_expr *syntax,
				     bool in_selector, struct node *node);
/** Its type, or for literals the one they suggest, such as int for 1; else NULL. */
const struct type *node_natural_type(struct compiler *compiler, struct node *node);
MUST_USE struct error *undefined_column(struct compiler *compiler, const char *name);
MUST_USE struct error *untyped_selector(struct compiler *compiler, const struct node *node);

/* fit.c */
enum fit type_fit(const struct type *type, const struct type *receiver);
enum fit node_fit(struct compiler *compiler, struct node *node, const struct type *receiver);
bool node_is_assignable(struct compiler *compiler, struct node *node, const struct type *receiver);
/** Whether a list, set, map, UDT or tuple literal has the form of @type, whatever its operands. */
bool literal_has_shape(const struct node *node, const struct type *type);
/** What such a literal's operand must fit; NULL for a field's name or an unknown field. */
const struct type *literal_operand_type(const struct node *node, const struct type *type,
					size_t index);

/* resolve.c */
/** Whether it is a call, cast, operator or count(*). */
bool node_is_call(const struct node *node);
/** The function that it calls, in the plan's arena. @receiver may be NULL. */
MUST_USE struct error *node_resolve(struct compiler *compiler, struct node *node,
				    const struct type *receiver, const struct function **function);
/** The same without a reason: NULL if there is no single one. */
const struct function *node_try_resolve(struct compiler *compiler, struct node *node,
					const struct type *receiver);

/* infer.c */
/** Give a generic @function the parameters that its rules make of @node's arguments. */
MUST_USE struct error *infer_parameters(struct compiler *compiler, struct node *node,
					const struct type *receiver, struct function *function);

/* node_text.c */
/** As Cassandra names a result column. A NUL follows it. */
struct slice node_name(struct compiler *compiler, const struct node *node);
/** The same for a message. */
const char *node_text(struct compiler *compiler, const struct node *node);

/* compile.c */
/** @name is for messages and markers. @type is NULL only for a selector. */
MUST_USE struct error *node_compile(struct compiler *compiler, struct node *node, const char *name,
				    const struct type *type, const struct expr **expr);
/** With room for @count operands, which the caller sets through @operands. */
struct expr *expr_new(struct arena *arena, enum expr_kind kind, const struct type *type,
		      size_t count, const struct expr ***operands);
bool expr_has_constant_operands(const struct expr *expr);

/* compile_literal.c */
MUST_USE struct error *compile_constant(struct compiler *compiler, struct node *node,
					const char *name, const struct type *type,
					const struct expr **expr);
MUST_USE struct error *compile_composite(struct compiler *compiler, struct node *node,
					 const char *name, const struct type *type,
					 const struct expr **expr);

/* compile_part.c */
/** A column, a part of a value, or a cell's time. */
MUST_USE struct error *compile_part(struct compiler *compiler, struct node *node,
				    const struct expr **expr);
const struct expr *compile_column(struct compiler *compiler, const struct column *column);
/** Make @expr an input of the selectors, unless it is inside one. */
void compiler_add_input(struct compiler *compiler, struct expr *expr);

static inline bool
node_is_parentheses(const struct node *node, const struct type *expected)
{
	return node->syntax->kind == AST_EXPR_TUPLE && node->count == 1 &&
	       expected->kind != TYPE_TUPLE;
}

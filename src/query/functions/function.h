/* function.h: the native functions, operators and casts included. */
#pragma once
#include "base/error.h"
#include "base/vec.h"
#include "row/partitioner.h"
#include "schema/table.h"
#include "types/type.h"

enum function_flag {
	FUNCTION_HAS_OLD_NAME = 1 << 0, /* Its name without underscores. */
	FUNCTION_VOLATILE = 1 << 1,	/* The same arguments give other results. */
	FUNCTION_MONOTONIC = 1 << 2,	/* In its first argument. */
	/* Without this, a null or an empty number, date or the like makes the result null. */
	FUNCTION_TAKES_NULLS = 1 << 3,
	FUNCTION_AGGREGATE = 1 << 4,	 /* The variant is an aggregate_kind. */
	FUNCTION_LAST_OPTIONAL = 1 << 5, /* Of a generic function's parameters. */
};

/** What a generic function takes for a parameter. */
enum parameter_rule {
	PARAMETER_ANY,
	PARAMETER_ANY_OR_RECEIVER, /* The receiver's type if the argument has none. */
	PARAMETER_LIKE_FIRST,
	PARAMETER_INT,
	PARAMETER_TEXT,
	PARAMETER_COLLECTION,
	PARAMETER_SET_OR_LIST,
	PARAMETER_NUMBERS, /* A set or list of them. */
	PARAMETER_MAP,
	PARAMETER_FLOAT_VECTOR,
};

/** Where a function is called. The plan that holds the call keeps all of it alive. */
struct call_site {
	struct arena *arena;
	const struct table *table;
	enum partitioner partitioner;
	uint64_t *last_uuid_ticks; /* The shard's, so that now() only grows. */
};

struct call {
	const struct function *function;
	struct arena *arena;
	const struct slice *arguments; /* Valid or null. */
};

struct function {
	const char *name;
	unsigned flags;
	int variant; /* Tells apart the functions that share an evaluate. */
	MUST_USE struct error *(*evaluate)(const struct call *call, struct slice *result);
	const struct type *result;
	const struct type *const *parameters;
	size_t parameter_count;
	const struct call_site *site;

	/*
	 * Only in a generic function. The caller infers the parameters by the rules, if there are
	 * any; specialize then completes the signature. @receiver may be NULL.
	 */
	const enum parameter_rule *rules;
	MUST_USE struct error *(*specialize)(struct function *function,
					     const struct type *receiver);
};

/** The functions of one name. A generic function has no namesake. */
struct overloads {
	struct arena *arena;
	const char *name;
	VEC(struct function) functions;
};

/** Operators are _add, _substract, _multiply, _divide, _modulo and _negate; casts cast_as_T. */
struct overloads overloads_find(struct arena *arena, const char *name);
/** The name of the function for + - * / or %. */
const char *operator_function_name(char symbol);

MUST_USE struct error *function_call(const struct call *call, struct slice *result);
/** system.abs : (int) -> int */
const char *function_signature(struct arena *arena, const struct function *function);

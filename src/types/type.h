/* type.h: CQL types. A type never changes once built. */
#pragma once
#include "base/arena.h"

/** The numbers are stored, so add new kinds at the end. */
enum type_kind {
	TYPE_ASCII,
	TYPE_BIGINT,
	TYPE_BLOB,
	TYPE_BOOLEAN,
	TYPE_COUNTER,
	TYPE_DATE,
	TYPE_DECIMAL,
	TYPE_DOUBLE,
	TYPE_DURATION,
	TYPE_EMPTY, /* Holds no bytes; the hidden value of some compact tables. */
	TYPE_FLOAT,
	TYPE_INET,
	TYPE_INT,
	TYPE_SMALLINT,
	TYPE_TEXT,
	TYPE_TIME,
	TYPE_TIMESTAMP,
	TYPE_TIMEUUID,
	TYPE_TINYINT,
	TYPE_UUID,
	TYPE_VARINT,
	TYPE_LIST,
	TYPE_SET,
	TYPE_MAP,
	TYPE_TUPLE,
	TYPE_UDT,
	TYPE_VECTOR,
};

enum {
	TYPE_NATIVE_COUNT = TYPE_LIST,
	/* Limits on what users may declare; they bound every recursion over a type or value. */
	TYPE_DEPTH_MAX = 64,
	TYPE_NODES_MAX = 1 << 16,
};

struct type {
	enum type_kind kind;
	bool frozen;	/* Of a collection or UDT; always set for a tuple or vector. */
	uint16_t depth; /* 0 for a native type. */
	uint32_t nodes; /* Types nested in this one at any depth, counting repeats; saturates. */
	/* List, set, vector: the element. Map: key and value. Tuple, UDT: the fields. */
	size_t parameter_count;
	const struct type *const *parameters;
	size_t dimension; /* Vector. */
	/* UDT. */
	const char *keyspace;
	const char *name;
	const char *const *field_names;
};

/** Indexed by kind. A native type is always one of these, so pointers to it compare equal. */
extern const struct type type_natives[TYPE_NATIVE_COUNT];
/** A constant expression: type_native(TYPE_INT). */
#define type_native(kind) (&type_natives[kind])

/*
 * The builders copy the arrays and strings they are given and borrow the types. They freeze what
 * must be frozen (all that is inside a frozen type or tuple) and refuse nothing. As in
 * Cassandra, a vector's element stays as it was declared, which shows only in its name.
 */
const struct type *type_list(struct arena *arena, const struct type *element, bool frozen);
const struct type *type_set(struct arena *arena, const struct type *element, bool frozen);
const struct type *type_map(struct arena *arena, const struct type *key, const struct type *value,
			    bool frozen);
const struct type *type_tuple(struct arena *arena, const struct type *const *fields, size_t count);
const struct type *type_udt(struct arena *arena, const char *keyspace, const char *name,
			    const char *const *field_names, const struct type *const *fields,
			    size_t count, bool frozen);
const struct type *type_vector(struct arena *arena, const struct type *element, size_t dimension);
/** @type itself if nothing in it is left to freeze. */
const struct type *type_freeze(struct arena *arena, const struct type *type);
/** A copy that shares nothing but native types. */
const struct type *type_copy(struct arena *arena, const struct type *type);
/** @type with each use of the UDT of @udt's name replaced by @udt; @type itself if it has none. */
const struct type *type_replace_udt(struct arena *arena, const struct type *type,
				    const struct type *udt);

/** Whether @type is within TYPE_DEPTH_MAX and TYPE_NODES_MAX. Check what users declare. */
static inline bool
type_is_within_limits(const struct type *type)
{
	return type->depth <= TYPE_DEPTH_MAX && type->nodes <= TYPE_NODES_MAX;
}

static inline bool
type_is_native(const struct type *type)
{
	return type->kind < TYPE_LIST;
}

static inline bool
type_is_collection(const struct type *type)
{
	return type->kind >= TYPE_LIST && type->kind <= TYPE_MAP;
}

/** A tuple or UDT. */
static inline bool
type_has_fields(const struct type *type)
{
	return type->kind == TYPE_TUPLE || type->kind == TYPE_UDT;
}

static inline bool
type_is_float_vector(const struct type *type)
{
	return type->kind == TYPE_VECTOR && type->parameters[0]->kind == TYPE_FLOAT;
}

/** Whether a column of this type keeps a cell for each element or field. */
static inline bool
type_is_multi_cell(const struct type *type)
{
	return !type_is_native(type) && !type->frozen;
}

static inline bool
type_is_text(const struct type *type)
{
	return type->kind == TYPE_TEXT || type->kind == TYPE_ASCII;
}

/** Text and blobs: for the other types, a value without bytes is much like null. */
static inline bool
type_is_byte_string(const struct type *type)
{
	return type_is_text(type) || type->kind == TYPE_BLOB;
}

/** tinyint, smallint, int, bigint, counter or varint. */
bool type_is_integer(const struct type *type);
/** An integer, float, double or decimal. */
bool type_is_number(const struct type *type);
/** The bytes in a value that is one integer of fixed width (dates and times too), or 0. */
size_t type_integer_size(const struct type *type);
/** The bytes that each value takes inside a vector, or 0 where a length comes first. */
size_t type_fixed_size(const struct type *type);
/** The position of a UDT's field, or -1. */
int type_field_index(const struct type *udt, const char *name);
/** Whether @type is, or at any depth holds, a type of @kind. */
bool type_contains(const struct type *type, enum type_kind kind);
bool type_uses_udt(const struct type *type, const char *keyspace, const char *name);

bool type_equal(const struct type *a, const struct type *b);
bool type_equal_ignoring_frozen(const struct type *a, const struct type *b);
/** Whether every value of @previous is a value of @type: blob takes all, text takes ascii. */
bool type_accepts_values_of(const struct type *type, const struct type *previous);
/** Whether a column dropped as @previous may be added again as @type. */
bool type_can_replace_dropped(const struct type *type, const struct type *previous);

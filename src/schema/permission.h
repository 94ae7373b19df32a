/* permission.h: what can be granted, and on what. The numbers are stored. */
#pragma once
#include "base/arena.h"

/** Bits, in the order in which Cassandra lists them. */
enum permission {
	PERMISSION_CREATE = 1 << 0,
	PERMISSION_ALTER = 1 << 1,
	PERMISSION_DROP = 1 << 2,
	PERMISSION_SELECT = 1 << 3,
	PERMISSION_MODIFY = 1 << 4,
	PERMISSION_AUTHORIZE = 1 << 5,
	PERMISSION_DESCRIBE = 1 << 6,
	PERMISSION_EXECUTE = 1 << 7,
	PERMISSION_UNMASK = 1 << 8,
	PERMISSION_SELECT_MASKED = 1 << 9,
	PERMISSIONS_ALL = (1 << 10) - 1,
};

/** Declares @permission as each bit of @set in turn. */
#define permission_for_each(permission, set)                                                       \
	for (unsigned permission = 1; permission <= (set); permission <<= 1)                       \
		if ((set)&permission)

/** Of the lowest bit. */
const char *permission_name(unsigned permission);

enum resource_kind {
	RESOURCE_ALL_KEYSPACES,
	RESOURCE_KEYSPACE,
	RESOURCE_TABLES_IN,
	RESOURCE_TABLE,
	RESOURCE_ALL_ROLES,
	RESOURCE_ROLE,
	RESOURCE_ALL_FUNCTIONS,
	RESOURCE_FUNCTIONS_IN,
	RESOURCE_ALL_MBEANS, /* Stands for the admin verbs. */
	RESOURCE_KIND_COUNT,
};

/** Borrows its names, which are NULL where its kind has none. */
struct resource {
	enum resource_kind kind;
	const char *keyspace;
	const char *name; /* Of a table or a role. */
};

#define resource_all(kind) ((struct resource){kind})
#define resource_keyspace(keyspace) ((struct resource){RESOURCE_KEYSPACE, keyspace})
#define resource_tables_in(keyspace) ((struct resource){RESOURCE_TABLES_IN, keyspace})
#define resource_table(keyspace, name) ((struct resource){RESOURCE_TABLE, keyspace, name})
#define resource_role(name) ((struct resource){RESOURCE_ROLE, NULL, name})

bool resource_has_keyspace(enum resource_kind kind);
bool resource_has_name(enum resource_kind kind);
/** The permissions that mean something on it. */
unsigned resource_permissions(enum resource_kind kind);
/** Replace it by the resource whose grants it inherits; false if there is none. */
bool resource_ascend(struct resource *resource);
int resource_compare(struct resource a, struct resource b);
/** As system_auth has it: data/shop/orders. */
const char *resource_path(struct arena *arena, struct resource resource);
/** For people: <table shop.orders>. */
const char *resource_label(struct arena *arena, struct resource resource);

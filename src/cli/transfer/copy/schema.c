#include "cli/transfer/copy/schema.h"

#include "cli/transfer/job/meter.h"
#include "schema/schema.h"
#include "types/scanner.h"
#include "types/type_name.h"

enum {
	AT_KIND = 1,
	AT_NAME,
	AT_STATEMENT,
	DESCRIPTION_WIDTH,
	USUAL_FACTOR = 3,
};

struct schema_job {
	struct arena *arena;
	struct session *source;
	struct session *target;
	const char *keyspace;
	bool *is_flawed;
};

typedef VEC(const char *) text_vec;

static struct error *
execute(const struct schema_job *job, const char *text)
{
	return session_query(job->target, job->arena, text, NULL, 0, NULL);
}

struct error *
schema_has_table(struct session *session, struct arena *arena, struct table_name name, bool *exists)
{
	struct rows rows;
	TRY(session_query(session, arena,
			  "SELECT table_name FROM system_schema.tables "
			  "WHERE keyspace_name = ? AND table_name = ?",
			  (const char *[]){name.keyspace, name.table, NULL}, 1, &rows));
	*exists = rows.count > 0;
	return NULL;
}

static unsigned long
count_nodes(const struct ring *ring, const char *datacenter)
{
	unsigned long count = 0;
	for (size_t i = 0; i < ring->member_count; i++)
		count += datacenter == NULL || strcmp(ring->members[i].datacenter, datacenter) == 0;
	return count;
}

/* The source's if @ring has room for it; if not, the nearest that it has room for. */
static struct option_map
fit_replication(struct arena *arena, struct option_map wanted, const struct ring *ring)
{
	const char *class = option_map_get(wanted, "class") ?: "";
	bool is_simple = strcmp(class, SIMPLE_STRATEGY) == 0;
	bool fits = is_simple || strcmp(class, NETWORK_TOPOLOGY_STRATEGY) == 0;
	unsigned long largest = fits ? 0 : USUAL_FACTOR;
	for (size_t i = 0; i < wanted.count; i++) {
		const struct option_entry *entry = &wanted.items[i];
		unsigned long factor = strtoul(entry->value, NULL, 10);
		largest = MAX(largest, factor);
		if (strcmp(entry->key, "class") != 0)
			fits &= MAX(factor, 1) <= count_nodes(ring, is_simple ? NULL : entry->key);
	}
	if (fits)
		return wanted;
	struct option_map fitted = {0};
	option_map_set(arena, &fitted, "class", NETWORK_TOPOLOGY_STRATEGY);
	for (size_t i = 0; i < ring->datacenter_count; i++) {
		const char *name = ring->datacenters[i], *given = option_map_get(wanted, name);
		unsigned long factor = given != NULL ? strtoul(given, NULL, 10) : largest;
		option_map_set(arena, &fitted, name,
			       arena_printf(arena, "%lu", MIN(factor, count_nodes(ring, name))));
	}
	return fitted;
}

static const char *
map_literal(struct arena *arena, struct option_map map)
{
	struct buffer text = buffer_in(arena);
	for (size_t i = 0; i < map.count; i++) {
		buffer_put_string(&text, i > 0 ? ", " : "");
		string_literal_put(&text, slice_of_string(map.items[i].key));
		buffer_put_string(&text, ": ");
		string_literal_put(&text, slice_of_string(map.items[i].value));
	}
	return arena_printf(arena, "{%s}", buffer_string(&text));
}

static struct error *
create_keyspace(const struct schema_job *job)
{
	struct arena *arena = job->arena;
	struct option_map wanted, there;
	TRY(replication_load(job->target, arena, job->keyspace, &there));
	if (there.count > 0)
		return NULL;
	TRY(replication_load(job->source, arena, job->keyspace, &wanted));
	struct option_map fitted = fit_replication(arena, wanted, job->target->remote->ring);
	const char *name = identifier_quote(arena, job->keyspace);
	if (!option_map_equal(fitted, wanted))
		say("%s: this cluster has no room for %s, so its replication is %s", name,
		    map_literal(arena, wanted), map_literal(arena, fitted));
	return execute(job,
		       arena_printf(arena, "CREATE KEYSPACE IF NOT EXISTS %s WITH replication = %s",
				    name, map_literal(arena, fitted)));
}

/* NULL if it is no CREATE statement of those that can be run. */
static const char *
unless_existing(struct arena *arena, struct slice statement)
{
	static const char *const openings[] = {"CREATE TYPE ", "CREATE TABLE ", "CREATE INDEX ",
					       "CREATE CUSTOM INDEX ", "CREATE MATERIALIZED VIEW "};
	for (size_t i = 0; i < ARRAY_SIZE(openings); i++) {
		struct slice opening = slice_of_string(openings[i]);
		if (slice_starts_with(statement, opening))
			return arena_printf(arena, "%sIF NOT EXISTS %.*s", openings[i],
					    SLICE_PRINT(slice_skip(statement, opening.len)));
	}
	return NULL;
}

/* What precedes WITH, and then each option. A view's conditions have AND too, but come before. */
static text_vec
split_options(struct arena *arena, const char *statement)
{
	text_vec pieces = {0};
	const char *start = statement, *at = statement;
	for (char quote = 0; *at != '\0' && (quote != 0 || *at != ';'); at++) {
		if (*at == quote || (quote == 0 && (*at == '\'' || *at == '"')))
			quote = (char)(quote != 0 ? 0 : *at);
		const char *word = pieces.count == 0 ? "WITH " : "AND ";
		if (quote == 0 && isspace(*at) && strncmp(at + 1, word, strlen(word)) == 0) {
			vec_push(arena, &pieces,
				 arena_string(arena, slice_of(start, (size_t)(at - start))));
			start = at + 1 + strlen(word);
		}
	}
	vec_push(arena, &pieces, arena_string(arena, slice_of(start, (size_t)(at - start))));
	return pieces;
}

static bool
is_refusal(const struct error *error)
{
	return error != NULL && (error->code == ERROR_SYNTAX || error->code == ERROR_INVALID ||
				 error->code == ERROR_CONFIG);
}

static bool
is_structural(const char *option)
{
	return strncmp(option, "CLUSTERING ", strlen("CLUSTERING ")) == 0 ||
	       strncmp(option, "COMPACT ", strlen("COMPACT ")) == 0;
}

/* Other servers have options of their own, so set them one by one, and name those that fail. */
static struct error *
create_piecemeal(const struct schema_job *job, const char *kind, const char *name,
		 const char *statement)
{
	struct arena *arena = job->arena;
	text_vec pieces = split_options(arena, statement);
	const char *bare = pieces.items[0], *joint = "WITH";
	for (size_t i = 1; i < pieces.count; i++) {
		if (!is_structural(pieces.items[i]))
			continue;
		bare = arena_printf(arena, "%s %s %s", bare, joint, pieces.items[i]);
		joint = "AND";
	}
	TRY(execute(job, bare));
	for (size_t i = 1; i < pieces.count; i++) {
		const char *option = pieces.items[i];
		if (is_structural(option))
			continue;
		struct error *error = execute(
			job, arena_printf(arena, "ALTER %s %s WITH %s", kind, name, option));
		if (!is_refusal(error)) {
			TRY(error);
			continue;
		}
		say("%s: left out the option %.*s: %s", name, (int)strcspn(option, " ="), option,
		    error->message);
		*job->is_flawed = true;
	}
	return NULL;
}

static struct error *
create_element(const struct schema_job *job, const struct slice *row)
{
	struct arena *arena = job->arena;
	/* Cassandra gives the name as CQL spells it. */
	bool is_quoted = row[AT_NAME].len > 2 && row[AT_NAME].ptr[0] == '"';
	const char *bare_name =
		arena_string(arena, slice_of(row[AT_NAME].ptr + is_quoted,
					     row[AT_NAME].len - 2 * (size_t)is_quoted));
	struct rows columns = {0};
	bool is_table = text_is_word(row[AT_KIND], "table");
	bool has_options = is_table || text_is_word(row[AT_KIND], "materialized_view") ||
			   text_is_word(row[AT_KIND], "view");
	if (has_options)
		TRY(session_query(job->target, arena,
				  "SELECT column_name FROM system_schema.columns "
				  "WHERE keyspace_name = ? AND table_name = ?",
				  (const char *[]){job->keyspace, bare_name, NULL}, 1, &columns));
	if (columns.count > 0)
		return NULL;
	const char *name = arena_printf(arena, "%s.%s", identifier_quote(arena, job->keyspace),
					identifier_quote(arena, bare_name));
	const char *statement = unless_existing(arena, row[AT_STATEMENT]);
	struct error *error = statement != NULL ? execute(job, statement)
						: error_invalid(arena, "it cannot be created here");
	if (statement != NULL && has_options && is_refusal(error))
		error = create_piecemeal(job, is_table ? "TABLE" : "MATERIALIZED VIEW", name,
					 statement);
	if (!is_refusal(error))
		return error;
	say("%s: left out this %.*s: %s", name, SLICE_PRINT(row[AT_KIND]), error->message);
	*job->is_flawed = true;
	return NULL;
}

static struct error *
create_described(const struct schema_job *job, const char *what, bool only_types)
{
	struct arena *arena = job->arena;
	struct rows rows;
	struct error *error =
		session_query(job->source, arena, arena_printf(arena, "DESCRIBE %s", what), NULL,
			      DESCRIPTION_WIDTH, &rows);
	if (error != NULL && error->code == ERROR_SYNTAX)
		return error_invalid(arena,
				     "the source is too old to describe its schema; make the "
				     "tables from what cqlsh describes, and give --no-schema");
	TRY(error);
	TRY(create_keyspace(job));
	for (const struct slice *row = rows.values; rows.count-- > 0; row += DESCRIPTION_WIDTH)
		if (only_types ? text_is_word(row[AT_KIND], "type")
			       : !text_is_word(row[AT_KIND], "keyspace"))
			TRY(create_element(job, row));
	return NULL;
}

struct error *
schema_copy(struct crew *crew, struct arena *arena, struct table_name name, bool *is_flawed)
{
	struct session *sessions = crew->lanes->sessions;
	struct schema_job job = {arena, &sessions[SIDE_SOURCE], &sessions[SIDE_TARGET],
				 name.keyspace, is_flawed};
	const char *keyspace = identifier_quote(arena, name.keyspace);
	TRY(create_described(&job, arena_printf(arena, "KEYSPACE %s", keyspace),
			     name.table != NULL));
	if (name.table == NULL)
		return NULL;
	return create_described(
		&job,
		arena_printf(arena, "TABLE %s.%s", keyspace, identifier_quote(arena, name.table)),
		false);
}

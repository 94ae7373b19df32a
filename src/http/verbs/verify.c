/* verify.c: verify and scrub: finding damaged SSTables, and saving what is intact in them. */
#include "cluster/cluster.h"
#include "http/chosen_tables.h"
#include "http/json_writer.h"
#include "http/report.h"
#include "runtime/runtime.h"
#include "storage/integrity/integrity.h"

struct shard_findings {
	struct arena arena;
	struct inspection inspection;
};

struct check {
	struct admin_call *call;
	chosen_tables tables;
	struct shard_findings *shards;
	bool is_ok;
};

/* With no keyspace named, the node's own tables too: hints, batches and Paxos state. */
static struct error *
choose_tables(struct check *check)
{
	struct admin_call *call = check->call;
	TRY(admin_choose_tables(call, &check->tables));
	if (admin_argument(call, "keyspace") != NULL)
		return NULL;
	stored_tables stored = store_list_tables(admin_store(call->target), call->arena);
	vec_for_each(table, &stored) {
		if (table->is_internal)
			vec_push(call->arena, &check->tables,
				 (struct chosen_table){table->id, table->keyspace, table->name});
	}
	return NULL;
}

static void
expect_bytes(void *arg)
{
	const struct check *check = arg;
	struct table_statistics sum = {0};
	vec_for_each(table, &check->tables)
		store_add_statistics(admin_store(check->call->target), table->id, &sum);
	progress_expect(&check->call->progress, sum.file_bytes);
}

/* Scrubbing judges what a loss uncovers by the files, so all must be in files. */
static struct error *
inspect_on_shard(void *context, struct arena *arena, struct store *store, struct uuid table)
{
	struct inspection *inspection = &((struct check *)context)->shards[core_index()].inspection;
	if (inspection->scrubs)
		TRY(store_flush(store, arena, table));
	return store_inspect(store, arena, table, inspection);
}

/* The key may be a short one from an index, which stands for those that begin with it. */
static const char *
token_of(struct admin_call *call, struct slice key, uint8_t padding)
{
	if (key.len == 0)
		return NULL;
	enum partitioner partitioner = call->target->clusters[0]->partitioner;
	size_t size = partitioner_prefix_size(partitioner) ?: key.len;
	uint8_t *token = memset(arena_alloc(call->arena, size), padding, size);
	memcpy(token, key.ptr, MIN(key.len, size));
	return token_format(partitioner, call->arena, slice_of(token, size));
}

static void
add_damage(struct admin_call *call, const struct damage *damage)
{
	struct buffer *out = call->out;
	json_open(out, NULL, '{');
	json_add_string(out, "part", damage->part);
	json_add_count(out, "offset", damage->offset);
	json_add_count(out, "bytes", damage->bytes);
	json_add_boolean(out, "loses_data", damage->loses_data);
	if (damage->loses_data) {
		json_add_string(out, "first_token", token_of(call, damage->keys.start, 0));
		json_add_string(out, "last_token", token_of(call, damage->keys.end, 0));
		json_add_boolean(out, "older_values_may_return", damage->uncovers_older);
		json_add_boolean(out, "deleted_data_may_return", damage->uncovers_deleted);
	}
	if (damage->loses_data && damage->is_counted) {
		json_add_count(out, "partitions", damage->partitions);
		json_add_count(out, "rows", damage->fragments);
	}
	json_close(out, '}');
}

static void
add_damaged_files(struct check *check, const struct chosen_table *table,
		  struct inspection *inspection)
{
	struct buffer *out = check->call->out;
	vec_for_each(file, &inspection->damaged) {
		check->is_ok &= file->kept_as != NULL;
		json_open(out, NULL, '{');
		json_add_string(out, "keyspace", table->keyspace);
		json_add_string(out, "table", table->name);
		json_add_string(out, "file", file->path);
		json_add_string(out, "kept_as", file->kept_as);
		json_add_string(out, "left_because", file->refusal);
		json_open(out, "damage", '[');
		vec_for_each(damage, &file->damage)
			add_damage(check->call, damage);
		json_close(out, ']');
		json_close(out, '}');
	}
	inspection->damaged.count = 0;
}

/* A failure is part of the answer, which must still say what was given up before it. */
static struct error *
run_check(struct admin_call *call, bool scrubs)
{
	struct buffer *out = call->out;
	struct check check = {
		call, .shards = arena_array(call->arena, struct shard_findings, core_count()),
		.is_ok = true};
	TRY(choose_tables(&check));
	for (unsigned core = 0; core < core_count(); core++)
		check.shards[core].inspection =
			(struct inspection){&check.shards[core].arena, &call->progress, scrubs,
					    admin_flag(call, "skip-corrupted")};
	core_call_all(expect_bytes, &check);

	struct error *error = NULL;
	json_open(out, NULL, '{');
	json_open(out, "damaged", '[');
	for (size_t index = 0; index < check.tables.count && error == NULL; index++) {
		const struct chosen_table *table = &check.tables.items[index];
		error = admin_on_shards(call, table, inspect_on_shard, &check);
		for (unsigned core = 0; core < core_count(); core++)
			add_damaged_files(&check, table, &check.shards[core].inspection);
	}
	json_close(out, ']');
	uint64_t files = 0, bytes = 0;
	for (unsigned core = 0; core < core_count(); core++) {
		files += check.shards[core].inspection.file_count;
		bytes += check.shards[core].inspection.file_bytes;
		arena_free(&check.shards[core].arena);
	}
	json_add_count(out, "file_count", files);
	json_add_count(out, "file_bytes", bytes);
	json_add_string(out, "failure", error != NULL ? error->message : NULL);
	json_add_boolean(out, "ok", check.is_ok && error == NULL);
	json_close(out, '}');
	return NULL;
}

static struct error *
run_verify(struct admin_call *call)
{
	return run_check(call, false);
}

static struct error *
run_scrub(struct admin_call *call)
{
	return run_check(call, true);
}

static void
report_damage(struct arena *arena, const struct json *damage)
{
	printf("  %s, %s bytes at byte %s: ", report_text(arena, damage, "part"),
	       report_text(arena, damage, "bytes"), report_text(arena, damage, "offset"));
	if (!report_has_value(damage, "loses_data", "true")) {
		puts("no data is lost");
		return;
	}
	if (report_member(damage, "rows")->kind == JSON_NUMBER)
		printf("%s rows of %s partitions are lost", report_text(arena, damage, "rows"),
		       report_text(arena, damage, "partitions"));
	else
		printf("any data there is lost");
	printf(", in tokens from %s to %s\n",
	       report_has_text(damage, "first_token") ? report_text(arena, damage, "first_token")
						      : "the first",
	       report_has_text(damage, "last_token") ? report_text(arena, damage, "last_token")
						     : "the last");
	if (report_has_value(damage, "deleted_data_may_return", "true"))
		puts("    Without it, DELETED DATA and older values may show again");
	else if (report_has_value(damage, "older_values_may_return", "true"))
		puts("    Without it, older values may show again");
}

static void
report_check(struct arena *arena, const struct json *answer)
{
	const struct json *damaged = report_member(answer, "damaged");
	json_for_each(file, damaged) {
		printf("%s: %s is damaged\n", report_table_name(arena, file),
		       report_text(arena, file, "file"));
		json_for_each(damage, report_member(file, "damage"))
			report_damage(arena, damage);
		if (report_has_text(file, "kept_as"))
			printf("  Replaced by its intact blocks, and kept as %s\n",
			       report_text(arena, file, "kept_as"));
		if (report_has_text(file, "left_because"))
			printf("  Left as it is, since %s. --skip-corrupted accepts that\n",
			       report_text(arena, file, "left_because"));
	}
	printf("Checked %s files, %s: %zu damaged\n", report_text(arena, answer, "file_count"),
	       report_bytes(arena, answer, "file_bytes"), damaged->count);
	if (report_has_text(answer, "failure"))
		printf("Stopped early: %s\n", report_text(arena, answer, "failure"));
}

static const struct admin_option verify_options[] = {
	{"extended-verify", "e", NULL, "has no effect: every row is always checked"},
	{"force", "f", NULL, "has no effect: none is needed"},
	{0},
};

const struct admin_verb verb_verify = {
	.name = "verify",
	.help = "read every file from the disk, and say what is damaged",
	.arguments = TABLES_ARGUMENTS,
	.options = verify_options,
	.changes = true,
	.unit = "bytes",
	.access = ADMIN_OPERATE,
	.run = run_verify,
	.report = report_check,
};

static const struct admin_option scrub_options[] = {
	{"skip-corrupted", "s", NULL, "even if deleted data may return, or counters go back"},
	{"no-snapshot", "ns", NULL,
	 "has no effect: only damaged files are touched, and they are kept"},
	{"jobs", "j", "N", "has no effect: each shard takes one file at a time"},
	{0},
};

const struct admin_verb verb_scrub = {
	.name = "scrub",
	.help = "replace each damaged file by its intact blocks, and say what is lost",
	.arguments = TABLES_ARGUMENTS,
	.options = scrub_options,
	.changes = true,
	.unit = "bytes",
	.access = ADMIN_SUPERUSER,
	.run = run_scrub,
	.report = report_check,
};

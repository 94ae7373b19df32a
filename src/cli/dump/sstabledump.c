/*
 * sstabledump.c: `manto sstabledump`, one file as JSON. It only reads, so the node may be running.
 */
#include <getopt.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>

#include "cli/dump/partition_json.h"
#include "cli/verbs.h"
#include "cluster/log/log.h"
#include "http/json_writer.h"
#include "row/key_text.h"
#include "runtime/host.h"
#include "storage/integrity/survey.h"

#define USAGE "usage: manto sstabledump [-k KEY]... [-x KEY]... [-e] [--data DIR] FILE"

typedef VEC(struct slice) key_vec;

struct dump {
	struct arena arena;
	const char *path;
	const char *directory;
	key_vec included; /* As given, and then as stored. */
	key_vec excluded;
	bool keys_only;
	bool wants_help;

	const struct table *table;
	enum partitioner partitioner;
	struct buffer partition;
	bool is_shown; /* The current partition. */
	uint64_t partitions;
	uint64_t fragments; /* Of the current partition. */
	bool is_damaged;
	struct error *error;
};

static bool
has_key(const key_vec *keys, struct slice partition)
{
	vec_for_each(key, keys) {
		if (slice_equal(*key, partition))
			return true;
	}
	return false;
}

static void
print(const char *before, struct buffer *out)
{
	fputs(before, stdout);
	fwrite(out->data, 1, out->len, stdout);
	out->len = 0;
}

static void
end_partition(const struct dump *dump)
{
	if (dump->is_shown)
		fputs(dump->keys_only ? "}" : "]}", stdout);
}

static void
begin_partition(struct dump *dump, const struct json_context *context,
		const struct image_reader *image)
{
	end_partition(dump);
	buffer_set(&dump->partition, image->partition);
	dump->is_shown =
		(dump->included.count == 0 || has_key(&dump->included, image->partition)) &&
		!has_key(&dump->excluded, image->partition);
	if (!dump->is_shown)
		return;
	dump->fragments = 0;
	json_open(context->out, NULL, '{');
	json_add_partition(context, image->partition, image->partition_tombstone);
	if (!dump->keys_only)
		json_open(context->out, "rows", '[');
	print(dump->partitions++ > 0 ? ",\n" : "\n", context->out);
}

static struct error *
print_block(void *arg, struct slice bytes, const struct tombstone *in_force)
{
	(void)in_force;
	struct dump *dump = arg;
	SCOPED(arena_free) struct arena arena = {0};
	struct buffer out = buffer_in(&arena);
	struct json_context context = {&arena, &out, dump->table, dump->partitioner};
	for (struct image_reader image = image_reader_of(bytes); image_next_partition(&image);) {
		if (!slice_equal(image.partition, buffer_slice(&dump->partition)))
			begin_partition(dump, &context, &image);
		struct fragment fragment;
		while (dump->is_shown && !dump->keys_only &&
		       image_next_fragment(&image, &fragment)) {
			json_add_fragment(&context, fragment);
			print(dump->fragments++ > 0 ? ",\n  " : "\n  ", &out);
		}
	}
	return ferror(stdout) ? error_new(&dump->arena, ERROR_SERVER, "cannot write the output")
			      : NULL;
}

static struct error *
print_damage(void *arg, const struct damage *damage)
{
	struct dump *dump = arg;
	dump->is_damaged = true;
	fprintf(stderr, "manto sstabledump: damaged %s, %" PRIu64 " bytes at byte %" PRIu64 "%s\n",
		damage->part, damage->bytes, damage->offset,
		damage->loses_data ? ", left out" : "");
	return NULL;
}

/* An SSTable lies in a shard's folder, or in one below that. */
static struct error *
read_schema(struct dump *dump, const struct cluster_state **state)
{
	struct arena *arena = &dump->arena;
	const char *folder = dirname(arena_strdup(arena, dump->path));
	const char *places[] = {dump->directory ?: arena_printf(arena, "%s/..", folder),
				dump->directory ?: arena_printf(arena, "%s/../..", folder)};
	for (size_t index = 0; index < ARRAY_SIZE(places) && *state == NULL; index++)
		TRY(metadata_log_read(arena, arena_printf(arena, "%s/metadata", places[index]),
				      state));
	if (*state == NULL)
		return error_new(arena, ERROR_CONFIG,
				 "there is no schema in %s/metadata; name the node's data "
				 "directory with --data",
				 places[0]);
	dump->partitioner = (*state)->ring->partitioner;
	return NULL;
}

/* Without a root, the file's name tells. */
static struct error *
find_table(struct dump *dump, const struct schema *schema, const struct survey *survey)
{
	struct uuid id = survey->facts.table;
	const char *name = basename(arena_strdup(&dump->arena, dump->path));
	if (!survey->has_root &&
	    !uuid_parse(slice_of(name, strnlen(name, sizeof(struct uuid_text) - 1)), &id))
		return error_corrupt(&dump->arena, "%s is not an SSTable", dump->path);
	dump->table = schema_table_by_id(schema, id);
	if (dump->table == NULL)
		return error_new(
			&dump->arena, ERROR_CONFIG,
			"the schema has no table %s: it was dropped, or is one of the node's own",
			uuid_format(id).text);
	return NULL;
}

static struct error *
encode_keys(struct dump *dump, key_vec *keys)
{
	vec_for_each(key, keys)
		TRY(partition_parse(&dump->arena, dump->partitioner, dump->table,
				    (const char *)key->ptr, key));
	return NULL;
}

static struct error *
dump_file(struct dump *dump)
{
	struct arena *arena = &dump->arena;
	SCOPED(file_release) struct file *file = NULL;
	TRY(file_open(arena, dump->path, FILE_READ, &file));
	SCOPED(codecs_free) struct codecs codecs = {0};
	SCOPED(survey_free)
	struct survey survey = {
		arena,		&codecs, file, .on_block = print_block, .on_damage = print_damage,
		.context = dump};
	TRY(survey_identify(&survey));
	TRY(survey_read_root(&survey));
	SCOPED(cluster_state_release) const struct cluster_state *state = NULL;
	TRY(read_schema(dump, &state));
	TRY(find_table(dump, state->schema, &survey));
	TRY(encode_keys(dump, &dump->included));
	TRY(encode_keys(dump, &dump->excluded));

	struct buffer out = buffer_in(arena);
	json_open(&out, NULL, '{');
	json_add_string(&out, "keyspace", dump->table->keyspace);
	json_add_string(&out, "table", dump->table->name);
	json_open(&out, "partitions", '[');
	print("", &out);
	TRY(survey_run(&survey));
	end_partition(dump);
	puts("\n]}");
	return NULL;
}

static void
run_in_fiber(void *arg)
{
	struct dump *dump = arg;
	dump->error = dump_file(dump);
}

static struct error *
read_arguments(struct dump *dump, int argc, char **argv)
{
	static const struct option options[] = {
		{"data", required_argument, NULL, 'D'},
		{"json", no_argument, NULL, 'J'},
		{"help", no_argument, NULL, 'H'},
		{0},
	};
	opterr = 0;
	for (int option; (option = getopt_long(argc, argv, "k:x:e", options, NULL)) != -1;) {
		if (option == '?')
			return error_invalid(&dump->arena, "cannot use %s\n" USAGE,
					     argv[optind - 1]);
		if (option == 'k' || option == 'x')
			vec_push(&dump->arena, option == 'k' ? &dump->included : &dump->excluded,
				 slice_of_string(optarg));
		dump->directory = option == 'D' ? optarg : dump->directory;
		dump->keys_only |= option == 'e';
		dump->wants_help |= option == 'H';
	}
	dump->path = argv[optind];
	return optind + 1 == argc || dump->wants_help
		       ? NULL
		       : error_invalid(&dump->arena, "name one file\n" USAGE);
}

int
sstabledump_main(int argc, char **argv)
{
	struct dump dump = {0};
	dump.error = read_arguments(&dump, argc, argv);
	if (dump.error == NULL && dump.wants_help)
		puts(USAGE
		     "\n\n"
		     "  -k KEY      only this partition; colons part a compound key\n"
		     "  -x KEY      not this partition\n"
		     "  -e          only the partitions' keys\n"
		     "  --data DIR  the data directory with the schema, if the file is not in it");
	else if (dump.error == NULL)
		host_run(&(struct host_options){.cores = 1, .without_io_uring = true}, run_in_fiber,
			 &dump);
	int status = dump.is_damaged ? EXIT_FAILURE : EXIT_SUCCESS;
	if (dump.error != NULL) {
		fprintf(stderr, "manto sstabledump: %s\n", dump.error->message);
		status = dump.error->code == ERROR_INVALID ? EXIT_BAD_USAGE : EXIT_FAILURE;
	}
	buffer_free(&dump.partition);
	arena_free(&dump.arena);
	return status;
}

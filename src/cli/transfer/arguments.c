#include "cli/transfer/arguments.h"

#include <getopt.h>
#include <strings.h>

#include "cli/client/login.h"
#include "cli/client/tool_tls.h"
#include "cli/settings/quantity.h"
#include "runtime/host.h"
#include "types/value_json.h"

#define REPLY_TIMEOUT (120 * SECOND)

enum {
	DEFAULT_THREADS_MAX = 8,
	DEFAULT_PATIENCE_MS = 60000,
	NEWEST_VERSION_OF_ALL_SERVERS = 4,
};

#define COMMON_USAGE                                                                               \
	"  -h, --host HOST[:PORT]    any node of the cluster (127.0.0.1:9042)\n"                   \
	"  --resume                  go on from where the same command stopped\n"                  \
	"  --threads N               how many cores to use (all, up to 8)\n"                       \
	"  --consistency LEVEL       for every read and write (LOCAL_QUORUM)\n"                    \
	"  --retry-for TIME          how long to try again after a failure (60s)\n" LOGIN_USAGE    \
		TOOL_TLS_HELP

static const char import_usage[] =
	"usage: manto import [OPTION]... KEYSPACE.TABLE FILE\n"
	"       manto import [OPTION]... --from-cql HOST[:PORT] [KEYSPACE[.TABLE]]...\n"
	"\n"
	"Loads CSV or JSON Lines (FILE may be - for a pipe), or copies schema and data from "
	"another\n"
	"cluster. The exit status is 3 if it ended, but something was rejected or differs.\n"
	"\n" COMMON_USAGE "\n"
	"For a file:\n"
	"  --format NAME             csv, jsonl, cqlsh, or postgres for its text format\n"
	"  --columns NAME,...        the fields in their order, if there is no header\n"
	"  --ignore NAME,...         fields to leave out\n"
	"  --skip N                  lines to leave out at the top\n"
	"  --separator CHARACTER     if not a comma, semicolon, tab or bar\n"
	"  --encoding NAME           if not UTF-8: UTF-16, WINDOWS-1252 ...\n"
	"  --null WORD               what stands for null, besides an empty field\n"
	"  --skip-nulls              a null changes nothing, and writes no tombstone\n"
	"  --apostrophes drop|keep   those before a formula, which export adds\n"
	"  --date-order ORDER        DMY or MDY, for dates like 01/02/2024\n"
	"  --time-zone ZONE          of timestamps that name none (UTC)\n"
	"  --epoch UNIT              s, ms, us or ns, for timestamps that are numbers\n"
	"  --decimal-comma           numbers are written like 12,5\n"
	"\n"
	"For a cluster:\n"
	"  --from-cql HOST[:PORT]    any node of the source; all its keyspaces if none is named\n"
	"  --from-username NAME      its login; also --from-password, --from-password-file\n"
	"  --from-tls                TLS to it; also --from-tls-ca and the others\n"
	"  --from-consistency LEVEL  for reading it (LOCAL_QUORUM)\n"
	"  --no-schema               the tables are there already\n"
	"  --verify                  then compare every value, write time and TTL\n"
	"  --verify-only             compare, and copy nothing\n";

static const char export_usage[] =
	"usage: manto export [OPTION]... KEYSPACE.TABLE [FILE]\n"
	"\n"
	"Writes a table as CSV or JSON Lines, to FILE or to standard output. Its partitions come "
	"in\n"
	"no particular order.\n"
	"\n" COMMON_USAGE
	"  --format NAME             csv or jsonl (jsonl if FILE ends so, and otherwise csv)\n"
	"  --overwrite               replace FILE, or an unfinished export to it\n"
	"  --verbatim                put no ' before text that a spreadsheet would run as a "
	"formula\n";

const char *
transfer_usage(enum transfer_kind kind)
{
	return kind == TRANSFER_EXPORT ? export_usage : import_usage;
}

/* An option's code has its letter in the low byte, and above that the kinds that take it. */
#define ANY(letter) ((TRANSFER_LOAD | TRANSFER_COPY | TRANSFER_EXPORT) << 8 | (letter))
#define FILES(letter) ((TRANSFER_LOAD | TRANSFER_EXPORT) << 8 | (letter))
#define LOAD(letter) (TRANSFER_LOAD << 8 | (letter))
#define COPY(letter) (TRANSFER_COPY << 8 | (letter))
#define EXPORT(letter) (TRANSFER_EXPORT << 8 | (letter))

static const struct option long_options[] = {
	{"host", required_argument, NULL, ANY('h')},
	{"help", no_argument, NULL, ANY('H')},
	{"resume", no_argument, NULL, ANY('r')},
	{"threads", required_argument, NULL, ANY('t')},
	{"consistency", required_argument, NULL, ANY('c')},
	{"retry-for", required_argument, NULL, ANY('R')},
	{"format", required_argument, NULL, FILES('f')},
	{"columns", required_argument, NULL, LOAD('C')},
	{"ignore", required_argument, NULL, LOAD('i')},
	{"skip", required_argument, NULL, LOAD('s')},
	{"separator", required_argument, NULL, LOAD('S')},
	{"encoding", required_argument, NULL, LOAD('e')},
	{"null", required_argument, NULL, LOAD('n')},
	{"skip-nulls", no_argument, NULL, LOAD('N')},
	{"apostrophes", required_argument, NULL, LOAD('a')},
	{"date-order", required_argument, NULL, LOAD('d')},
	{"time-zone", required_argument, NULL, LOAD('z')},
	{"epoch", required_argument, NULL, LOAD('E')},
	{"decimal-comma", no_argument, NULL, LOAD('D')},
	{"from-cql", required_argument, NULL, COPY('F')},
	{"from-consistency", required_argument, NULL, COPY('L')},
	{"no-schema", no_argument, NULL, COPY('m')},
	{"verify", no_argument, NULL, COPY('v')},
	{"verify-only", no_argument, NULL, COPY('V')},
	{"overwrite", no_argument, NULL, EXPORT('o')},
	{"verbatim", no_argument, NULL, EXPORT('b')},
	{0},
};

/* 1 for the first of @words, and so on; 0 if it is none of them. */
static int
choose(const char *text, const char *const *words)
{
	for (int i = 0; words[i] != NULL; i++)
		if (strcasecmp(text, words[i]) == 0)
			return i + 1;
	return 0;
}

static bool
take_consistency(const char *text, enum consistency *level)
{
	return client_parse_consistency(text, level) && *level != CONSISTENCY_ANY &&
	       !consistency_is_serial(*level);
}

static bool
take_separator(const char *text, char *separator)
{
	if (choose(text, (const char *[]){"tab", "\\t", NULL}) != 0)
		text = "\t";
	*separator = text[0];
	return strlen(text) == 1 && strchr("\"\\\r\n", text[0]) == NULL && (uint8_t)text[0] < 0x80;
}

static bool
take_value(struct transfer_options *options, int letter, const char *text)
{
	static const int64_t epoch_units[] = {0, 1000000000, 1000000, 1000, 1};
	struct dialect *dialect = &options->layout.dialect;
	uint64_t millis;
	switch (letter) {
	case 't':
		return quantity_parse(QUANTITY_COUNT, text, &options->threads) &&
		       options->threads >= 1 && options->threads <= CORES_MAX;
	case 'c':
		return take_consistency(text, &options->target.consistency);
	case 'L':
		return take_consistency(text, &options->source.consistency);
	case 'R':
		if (!quantity_parse(QUANTITY_MILLISECONDS, text, &millis) || millis > UINT32_MAX)
			return false;
		options->target.patience_ns = options->source.patience_ns = millis * MILLISECOND;
		return true;
	case 'f':
		dialect->format =
			choose(text, (const char *[]){"csv", "cqlsh", "postgres", "jsonl", NULL});
		options->spelling.is_postgres = dialect->format == FORMAT_POSTGRES;
		return dialect->format == FORMAT_CSV || dialect->format == FORMAT_JSONL ||
		       (dialect->format != FORMAT_UNSAID && options->kind != TRANSFER_EXPORT);
	case 's':
		return quantity_parse(QUANTITY_COUNT, text, &options->layout.skipped_lines);
	case 'S':
		return take_separator(text, &dialect->separator);
	case 'a':
		dialect->guarding = choose(text, (const char *[]){"drop", "keep", NULL});
		return dialect->guarding != GUARDS_UNSAID;
	case 'd':
		options->spelling.date_order = choose(text, (const char *[]){"dmy", "mdy", NULL});
		return options->spelling.date_order != DATES_UNSAID;
	case 'E':
		options->spelling.epoch_unit_ns =
			epoch_units[choose(text, (const char *[]){"s", "ms", "us", "ns", NULL})];
		return options->spelling.epoch_unit_ns != 0;
	case 'e':
		options->encoding =
			choose(text, (const char *[]){"utf-8", "utf8", NULL}) ? NULL : text;
		return true;
	default:
		UNREACHABLE();
	}
}

/* False if its value is bad. */
static bool
take_option(struct transfer_options *options, int letter, const char *text)
{
	const char **texts[] = {['h'] = &options->host,
				['F'] = &options->source_host,
				['C'] = &options->layout.columns,
				['i'] = &options->layout.ignored,
				['n'] = &options->layout.dialect.null_word,
				['z'] = &options->spelling.time_zone};
	bool *switches[] = {
		['H'] = &options->wants_help,	 ['r'] = &options->resumes,
		['N'] = &options->skips_nulls,	 ['D'] = &options->spelling.has_decimal_comma,
		['m'] = &options->skips_schema,	 ['v'] = &options->verifies,
		['V'] = &options->only_verifies, ['o'] = &options->overwrites,
		['b'] = &options->is_verbatim,	 ['z'] = NULL};
	if (texts[letter] != NULL)
		*texts[letter] = text;
	else if (switches[letter] != NULL)
		*switches[letter] = true;
	else
		return take_value(options, letter, text);
	return true;
}

static struct error *
read_options(struct arena *arena, int argc, char **argv, struct transfer_options *options)
{
	VEC(const struct option *) given = {0};
	optind = 0;
	opterr = 0;
	for (int code, index = 0;
	     (code = getopt_long(argc, argv, ":h:", long_options, &index)) != -1; index = 0) {
		if (code == '?' || code == ':')
			return error_invalid(arena,
					     code == ':' ? "%s needs a value" : "cannot use %s",
					     argv[optind - 1]);
		if (!take_option(options, code & 0xff, optarg))
			return error_invalid(arena, "--%s cannot be '%s'", long_options[index].name,
					     optarg);
		vec_push(arena, &given, &long_options[index]);
	}
	if (options->kind == TRANSFER_LOAD && options->source_host != NULL)
		options->kind = TRANSFER_COPY;
	vec_for_each(option, &given)
		if (!((*option)->val >> 8 & (int)options->kind))
			return error_invalid(arena, "--%s is not for %s", (*option)->name,
					     options->kind == TRANSFER_LOAD   ? "loading a file"
					     : options->kind == TRANSFER_COPY ? "copying a cluster"
									      : "an export");
	if (options->only_verifies && options->resumes)
		return error_invalid(arena, "--verify-only cannot be resumed");
	return NULL;
}

/* As in CQL, a name keeps its capitals only in double quotes. */
static struct table_name
parse_table_name(struct arena *arena, const char *text)
{
	size_t length = strcspn(text, ".");
	struct table_name name = {json_key_identifier(arena, slice_of(text, length))};
	if (text[length] == '.')
		name.table = json_key_identifier(arena, slice_of_string(text + length + 1));
	return name;
}

static struct error *
read_words(struct arena *arena, char **words, int count, struct transfer_options *options)
{
	bool is_copy = options->kind == TRANSFER_COPY;
	for (int i = 0; i < (is_copy ? count : MIN(count, 1)); i++)
		vec_push(arena, &options->tables, parse_table_name(arena, words[i]));
	if (is_copy)
		return NULL;
	if (count == 0 || options->tables.items->table == NULL)
		return error_invalid(arena, "name the table as KEYSPACE.TABLE");
	if (count > 2 || (count == 1 && options->kind == TRANSFER_LOAD))
		return error_invalid(arena, "name one file, or - for a pipe");
	options->path = count == 2 ? words[1] : "-";
	enum file_format *format = &options->layout.dialect.format;
	const char *extension = strrchr(options->path, '.') ?: "";
	if (*format == FORMAT_UNSAID &&
	    choose(extension, (const char *[]){".jsonl", ".ndjson", ".json", NULL}) != 0)
		*format = FORMAT_JSONL;
	if (options->is_verbatim && *format == FORMAT_JSONL)
		return error_invalid(arena, "--verbatim is not for JSON");
	return NULL;
}

static struct error *
take_credentials(struct arena *arena, int *argc, char **argv, const char *prefix,
		 struct client_options *client)
{
	TRY(tool_tls_take(arena, argc, argv, prefix, &client->tls));
	return login_take(arena, argc, argv, prefix, &client->login);
}

struct error *
transfer_options_read(struct arena *arena, int argc, char **argv, struct transfer_options *options)
{
	struct endpoint endpoint = {
		.client = {.version = NEWEST_VERSION_OF_ALL_SERVERS, .timeout_ns = REPLY_TIMEOUT},
		.consistency = CONSISTENCY_LOCAL_QUORUM,
		.patience_ns = DEFAULT_PATIENCE_MS * MILLISECOND,
	};
	*options = (struct transfer_options){
		.kind = strcmp(argv[0], "export") == 0 ? TRANSFER_EXPORT : TRANSFER_LOAD,
		.target = endpoint,
		.source = endpoint,
		.host = "127.0.0.1",
		.threads = MIN(host_usable_cores(), DEFAULT_THREADS_MAX),
	};
	TRY(take_credentials(arena, &argc, argv, "", &options->target.client));
	bool has_source = false;
	for (int i = 1; i < argc; i++)
		has_source |= strncmp(argv[i], "--from-cql", strlen("--from-cql")) == 0;
	if (has_source)
		TRY(take_credentials(arena, &argc, argv, "from-", &options->source.client));
	TRY(read_options(arena, argc, argv, options));
	return options->wants_help ? NULL
				   : read_words(arena, argv + optind, argc - optind, options);
}

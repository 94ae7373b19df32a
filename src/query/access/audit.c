#include "query/access/audit.h"

#include "base/utf8.h"
#include "runtime/runtime.h"
#include "types/calendar.h"
#include "types/json.h"

#define FIELD_BYTES_MAX (64 * KIB)

struct audit_log {
	const char *directory;
	uint64_t file_bytes_max;
	struct mutex writing;
};

/* Changes have files of their own, so that no flood of logins or refusals can push them out. */
struct line {
	struct audit_log *log;
	struct arena *arena;
	const char *file;
	bool is_durable;
	struct buffer text;
};

struct audit_log *
audit_log_new(const char *directory, uint64_t bytes_max)
{
	struct audit_log *log = xmalloc(sizeof(*log));
	/* Two kinds of file, each with its predecessor. */
	*log = (struct audit_log){directory, bytes_max / 4};
	return log;
}

void
audit_log_free(struct audit_log *log)
{
	free(log);
}

/* The file is opened for each line, so an operator may move it away at any time. */
static struct error *
open_end(const struct line *line, const char *path, struct file **file, uint64_t *size)
{
	struct error *error = file_open(line->arena, path, FILE_CREATE, file);
	if (error != NULL && error->os_error == ENOENT)
		error = disk_make_directory(line->arena, line->log->directory)
				?: file_open(line->arena, path, FILE_CREATE, file);
	return error ?: file_size(*file, line->arena, size);
}

static struct error *
append(const struct line *line)
{
	struct arena *arena = line->arena;
	const char *path = arena_printf(arena, "%s/%s", line->log->directory, line->file);
	SCOPED(file_release) struct file *file = NULL;
	uint64_t size;
	TRY(open_end(line, path, &file, &size));
	TRY(file_write(file, arena, size, buffer_slice(&line->text)));
	if (line->is_durable)
		TRY(file_sync(file, arena));
	if (size == 0)
		TRY(disk_sync_directory(arena, line->log->directory));
	if (size + line->text.len < line->log->file_bytes_max)
		return NULL;
	return disk_rename(arena, path, arena_printf(arena, "%s.1", path));
}

static void
write_on_core_0(void *arg)
{
	struct line *line = arg;
	SCOPED(mutex_release) struct mutex *lock = mutex_lock(&line->log->writing);
	struct error *error = append(line);
	if (error != NULL)
		log_error("audit log: %s: %.*s", error->message, (int)line->text.len - 1,
			  line->text.data);
}

/* Both ends are kept, since a grant names its resource and its role last. */
static struct slice
abridge(struct arena *arena, const char *value)
{
	size_t length = strlen(value);
	if (length <= FIELD_BYTES_MAX)
		return slice_of(value, length);
	const char *end = value + length - FIELD_BYTES_MAX / 2;
	while (!utf8_starts_character((uint8_t)*end))
		end++;
	struct slice start = utf8_prefix(slice_of(value, length), FIELD_BYTES_MAX / 2);
	return slice_of_string(arena_printf(arena, "%.*s [...] %s", SLICE_PRINT(start), end));
}

static void
put_field(struct buffer *out, const char *name, const char *value)
{
	if (value == NULL)
		return;
	buffer_printf(out, ",\"%s\":", name);
	json_put_string(out, utf8_prefix(abridge(out->arena, value), SIZE_MAX));
}

static void
record(struct line *line, const struct audit_event *event)
{
	if (line->log == NULL)
		return;
	struct buffer *out = &line->text;
	*out = buffer_in(line->arena);
	buffer_put_string(out, "{\"time\":\"");
	timestamp_put_text(out, clock_wall_us() / 1000, 'T');
	buffer_put_u8(out, '"');
	put_field(out, "type", event->type);
	put_field(out, "user", event->caller.name);
	struct address client;
	if (address_from_bytes(event->client_address, 0, &client))
		put_field(out, "source", address_format_host(client).text);
	put_field(out, "keyspace", event->keyspace);
	put_field(out, "name", event->name);
	put_field(out, "operation", event->operation);
	put_field(out, "error", event->error ? event->error->message : NULL);
	buffer_put_string(out, "}\n");
	core_call(0, write_on_core_0, line);
}

void
audit_change(struct access *access, struct arena *arena, const struct audit_event *event)
{
	bool is_vain = event->has_changed_nothing ||
		       (event->error != NULL && event->error->code == ERROR_UNAUTHORIZED);
	record(&(struct line){access_audit_log(access), arena,
			      is_vain ? "access.log" : "changes.log", !is_vain},
	       event);
}

void
audit_login(struct access *access, struct arena *arena, const struct credentials *credentials,
	    struct caller claimed, const struct error *error)
{
	/* A name that is no role's may be a password, typed in the wrong place. */
	bool is_role = claimed.role != 0;
	struct audit_event event = {
		.type = error ? "LOGIN_ERROR" : "LOGIN_SUCCESS",
		.caller.name = is_role ? claimed.name : NULL,
		.client_address = address_bytes(&credentials->client),
		.operation = credentials->are_repeated ? "HTTP" : "CQL",
		.error = is_role ? error : &(struct error){.message = "There is no such role"},
	};
	record(&(struct line){access_audit_log(access), arena, "access.log"}, &event);
}

/* checkpoint.c: the file holds a mark, the job's description, the state, and a hash of those. */
#include "cli/transfer/job/checkpoint.h"

#include <stdio.h>
#include <unistd.h>
#include <xxhash.h>

#include "cli/transfer/job/meter.h"

#define SAVE_INTERVAL SECOND
#define MARK "manto progress\n"

static struct error *
load(struct checkpoint *checkpoint, struct arena *arena, struct reader *state)
{
	const char *path = checkpoint->path;
	FILE *file = fopen(path, "re");
	if (file == NULL)
		return error_os(arena, errno, "there is nothing to resume: cannot read %s", path);
	struct buffer bytes = buffer_in(arena);
	while (!feof(file) && !ferror(file)) {
		uint8_t *space = buffer_reserve(&bytes, BUFSIZ);
		bytes.len += fread(space, 1, BUFSIZ, file);
	}
	fclose(file);
	struct reader reader = reader_of(buffer_slice(&bytes));
	reader_bytes(&reader, strlen(MARK));
	struct slice job = reader_sized(&reader);
	*state = reader_of(reader_sized(&reader));
	uint64_t hash = reader_le64(&reader);
	if (!reader_finished(&reader) || hash != XXH3_64bits(bytes.data, bytes.len - sizeof(hash)))
		return error_invalid(arena, "%s is damaged; start again without --resume", path);
	if (!slice_equal(job, slice_of_string(checkpoint->job)))
		return error_invalid(arena, "%s is of another transfer: %.*s", path,
				     SLICE_PRINT(job));
	checkpoint->is_saved = true;
	return NULL;
}

/* A crash may leave it empty. */
static bool
is_another_file(const char *path)
{
	FILE *file = fopen(path, "re");
	if (file == NULL)
		return errno == EACCES;
	char start[sizeof(MARK) - 1];
	size_t count = fread(start, 1, sizeof(start), file);
	fclose(file);
	return memcmp(start, MARK, count) != 0;
}

struct error *
checkpoint_begin(struct checkpoint *checkpoint, struct arena *arena, bool resumes,
		 struct reader *state)
{
	checkpoint->due_ns = deadline_after(SAVE_INTERVAL);
	if (checkpoint->path == NULL)
		return resumes ? error_invalid(arena, "--resume needs a regular file") : NULL;
	if (is_another_file(checkpoint->path))
		return error_invalid(arena, "%s is in the way of the record of progress; move it",
				     checkpoint->path);
	if (resumes)
		return load(checkpoint, arena, state);
	if (unlink(checkpoint->path) == 0)
		say("starting from the beginning, as there is no --resume");
	return NULL;
}

bool
checkpoint_is_due(const struct checkpoint *checkpoint)
{
	return checkpoint->path != NULL && clock_monotonic_ns() >= checkpoint->due_ns;
}

void
checkpoint_save(struct checkpoint *checkpoint, struct slice state)
{
	if (checkpoint->path == NULL)
		return;
	SCOPED(arena_free) struct arena arena = {0};
	struct buffer bytes = buffer_in(&arena);
	buffer_put_string(&bytes, MARK);
	buffer_put_sized(&bytes, slice_of_string(checkpoint->job));
	buffer_put_sized(&bytes, state);
	buffer_put_le64(&bytes, XXH3_64bits(bytes.data, bytes.len));

	const char *draft = arena_printf(&arena, "%s.new", checkpoint->path);
	FILE *file = fopen(draft, "we");
	bool is_written = file != NULL && fwrite(bytes.data, 1, bytes.len, file) == bytes.len;
	if (file == NULL || fclose(file) != 0 || !is_written ||
	    rename(draft, checkpoint->path) != 0) {
		say("%s; this transfer cannot be resumed",
		    error_os(&arena, errno, "cannot write %s", checkpoint->path)->message);
		unlink(draft);
		unlink(checkpoint->path);
		checkpoint->path = NULL;
	}
	checkpoint->is_saved = checkpoint->path != NULL;
	checkpoint->due_ns = clock_refresh() + SAVE_INTERVAL;
}

struct error *
checkpoint_end(struct checkpoint *checkpoint, struct arena *arena, struct error *error)
{
	if (checkpoint->is_saved && error == NULL)
		unlink(checkpoint->path);
	if (checkpoint->is_saved && error != NULL)
		error->message = arena_printf(arena, "%s. Add --resume to go on", error->message);
	return error;
}

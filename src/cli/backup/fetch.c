/* fetch.c: making a backup: snapshots on all nodes, then the files that the shelf lacks. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/backup/job.h"
#include "storage/integrity/survey.h"

struct wanted_file {
	struct shelved_file *file;
	const struct backup_part *part;
	bool is_offered; /* The shelf has one with its salt, and file has that hash. */
};

struct fetching {
	struct job *job;
	struct wanted_file *wanted; /* One for each of the backup's files. */
	size_t count;
	size_t next;
	uint64_t copied_bytes;
};

static const char *
escaped(struct arena *arena, const char *text)
{
	struct buffer out = buffer_in(arena);
	url_put_escaped(&out, text);
	return buffer_string(&out);
}

/* The same for each backup to one shelf, so that it clears what a killed one has left. */
static struct error *
choose_tag(struct job *job, const char **tag)
{
	char host[HOST_NAME_MAX + 1] = "", path[PATH_MAX];
	if (gethostname(host, sizeof(host)) != 0 || realpath(job->shelf, path) == NULL)
		return error_os(job->arena, errno, "cannot find %s", job->shelf);
	uint64_t hash = XXH3_64bits_withSeed(path, strlen(path), XXH3_64bits(host, strlen(host)));
	*tag = arena_printf(job->arena, "backup-%016" PRIx64, hash);
	return NULL;
}

static struct error *
ask_for_plan(struct job *job, const char *tag, struct backup *backup)
{
	struct arena *arena = job->arena;
	job_begin_step(job, "taking snapshots", 0);
	const char *target =
		arena_printf(arena, "/backup/plan?tag=%s&only=%s&new=%s&partial=%s",
			     escaped(arena, tag), escaped(arena, job->selection),
			     job->snapshot ? "false" : "true", job->allows_gaps ? "true" : "false");
	struct http_reply reply;
	TRY(http_call(arena, &job->node, "POST", target, SLICE_EMPTY, &reply));
	struct reader in = reader_of(reply.body);
	*backup = (struct backup){.plan = backup_plan_read(&in, arena)};
	if (!reader_finished(&in))
		return error_new(arena, ERROR_PROTOCOL, "the node's list of files is malformed");
	backup_list_files(backup, arena);
	return NULL;
}

static struct error *
copy_step(struct job *job, const struct wanted_file *wanted, struct arena *arena, struct file *out,
	  XXH3_state_t *hash, uint64_t *offset)
{
	const char *target = arena_printf(
		arena, "/backup/file?node=%u&tag=%s&table=%s&salt=%" PRIu64 "&offset=%" PRIu64,
		wanted->part->node, escaped(arena, wanted->part->tag),
		uuid_format(wanted->part->files.table).text, wanted->file->salt, *offset);
	struct slice bytes;
	TRY(job_insist(job, arena, "GET", target, SLICE_EMPTY, &bytes));
	if (bytes.len == 0)
		return error_corrupt(arena, "it ends early");
	bytes.len = MIN(bytes.len, wanted->file->bytes - *offset);
	TRY(file_write(out, arena, *offset, bytes));
	XXH3_64bits_update(hash, bytes.ptr, bytes.len);
	*offset += bytes.len;
	job->done_bytes += bytes.len;
	return NULL;
}

static struct error *
pass_block(__attribute__((unused)) void *context, __attribute__((unused)) struct slice image,
	   __attribute__((unused)) const struct tombstone *in_force)
{
	return NULL;
}

static struct error *
refuse_damage(void *arena, const struct damage *damage)
{
	return error_corrupt(arena,
			     "a file has a damaged %s; `manto verify` finds it on the nodes, and "
			     "repair or scrub mends it",
			     damage->part);
}

/* By the checksums that it has had since it was written, so that no damage is kept unnoticed. */
static struct error *
check_copy(struct arena *arena, struct file *file, const struct shelved_file *expected)
{
	SCOPED(codecs_free) struct codecs codecs = {0};
	SCOPED(survey_free)
	struct survey survey = {arena,
				&codecs,
				file,
				{0, expected->salt, expected->bytes},
				.on_block = pass_block,
				.on_damage = refuse_damage,
				.context = arena};
	return survey_run(&survey);
}

static struct error *
copy_file(struct job *job, struct arena *arena, const struct wanted_file *wanted,
	  const char *temporary)
{
	SCOPED(file_release) struct file *out = NULL;
	TRY(file_open(arena, temporary, FILE_EXCLUSIVE, &out));
	SCOPED(file_hash_free) XXH3_state_t *hash = file_hash_new();
	for (uint64_t offset = 0; offset < wanted->file->bytes;) {
		SCOPED(arena_free) struct arena scratch = {0};
		TRY(error_copy(arena, copy_step(job, wanted, &scratch, out, hash, &offset)));
	}
	TRY(check_copy(arena, out, wanted->file));
	TRY(file_sync(out, arena));
	wanted->file->hash = XXH3_64bits_digest(hash);
	return disk_rename(arena, temporary, shelf_file_path(arena, job->shelf, wanted->file));
}

static const char *
incoming_path(struct arena *arena, const struct job *job)
{
	return arena_printf(arena, "%s/incoming", shelf_files_path(arena, job->shelf));
}

static struct error *
fetch_next(void *context, struct arena *arena, bool *is_done)
{
	struct fetching *fetching = context;
	struct job *job = fetching->job;
	*is_done = fetching->next == fetching->count;
	if (*is_done)
		return NULL;
	const struct wanted_file *wanted = &fetching->wanted[fetching->next++];
	if (wanted->is_offered) {
		struct error *error = shelf_check_file(arena, job->shelf, wanted->file);
		if (error == NULL) {
			job->done_bytes += wanted->file->bytes;
			return NULL;
		}
		fprintf(stderr, "manto backup: copying a file again: %s\n", error->message);
	}
	fetching->copied_bytes += wanted->file->bytes;
	return copy_file(job, arena, wanted,
			 arena_printf(arena, "%s/%016" PRIx64, incoming_path(arena, job),
				      wanted->file->salt));
}

static struct wanted_file *
find_wanted(const struct fetching *fetching, const struct backup *backup, uint64_t salt)
{
	struct shelved_file *file = backup_find_file(backup, salt);
	return file ? &fetching->wanted[file - backup->files.items] : NULL;
}

static struct error *
fetch_files(struct job *job, struct backup *backup, uint64_t *copied_bytes)
{
	struct arena *arena = job->arena;
	struct fetching fetching = {job,
				    arena_array(arena, struct wanted_file, backup->files.count),
				    backup->files.count};
	vec_for_each(part, &backup->plan.parts) {
		for (size_t i = 0; i < part->files.run_count; i++) {
			for (size_t j = 0; j < part->files.runs[i].count; j++) {
				uint64_t salt = part->files.runs[i].files[j].salt;
				*find_wanted(&fetching, backup, salt) =
					(struct wanted_file){backup_find_file(backup, salt), part};
			}
		}
	}
	disk_listing entries;
	TRY(disk_list(arena, shelf_files_path(arena, job->shelf), &entries));
	vec_for_each(entry, &entries) {
		struct shelved_file offer;
		struct wanted_file *wanted = shelf_parse_name(entry->name, &offer)
						     ? find_wanted(&fetching, backup, offer.salt)
						     : NULL;
		if (wanted != NULL) {
			wanted->file->hash = offer.hash;
			wanted->is_offered = true;
		}
	}
	job_begin_step(job, "copying", backup_bytes(backup));
	TRY(job_share_out(job, fetch_next, &fetching));
	*copied_bytes = fetching.copied_bytes;
	return NULL;
}

static void
clear_snapshots(struct job *job, const char *tag)
{
	struct arena *arena = job->arena;
	struct http_reply reply;
	const char *target = arena_printf(arena, "/admin/clearsnapshot?cluster=true&tag=%s", tag);
	struct error *error = http_call(arena, &job->node, "POST", target, SLICE_EMPTY, &reply);
	/* Had the node been out of reach from the start, there would be nothing to clear. */
	if (error != NULL && job->total_bytes > 0)
		fprintf(stderr, "manto backup: the snapshot %s stays until it expires: %s\n", tag,
			error->message);
}

struct error *
backup_make(struct job *job, struct backup *backup, uint64_t *copied_bytes)
{
	struct arena *arena = job->arena;
	TRY(disk_remove_tree(arena, incoming_path(arena, job)));
	TRY(disk_make_directory(arena, incoming_path(arena, job)));
	const char *tag = job->snapshot;
	if (tag == NULL)
		TRY(choose_tag(job, &tag));
	struct error *error =
		ask_for_plan(job, tag, backup) ?: fetch_files(job, backup, copied_bytes);
	if (job->snapshot == NULL)
		clear_snapshots(job, tag);
	struct error *failure = disk_remove_tree(arena, incoming_path(arena, job));
	return error ?: failure ?: shelf_add(arena, job->shelf, backup);
}

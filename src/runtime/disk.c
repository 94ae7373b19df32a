#include <inttypes.h>

#include "runtime/scheduler.h"

/* One system call moves less than 2 GiB. */
#define TRANSFER_BYTES_MAX GIB

struct file {
	int descriptor;
	bool direct;
	bool holds_lock;
	char path[];
};

static int64_t
perform(struct disk_request request)
{
	ASSERT(fiber_may_yield());
	int64_t result;
	/* A signal can interrupt a call on tmpfs, NFS or FUSE. That is no fault of the disk. */
	do
		result = this_core()->backend->disk(&request);
	while (unlikely(result == -EINTR));
	return result;
}

static int64_t
perform_on_path(enum disk_operation operation, const char *path)
{
	return perform((struct disk_request){operation, .path = path});
}

static int64_t
perform_on_file(enum disk_operation operation, const struct file *file, uint64_t size)
{
	return perform((struct disk_request){operation, file->descriptor, .offset = size});
}

static struct error *
check(struct arena *arena, int64_t result, const char *action, const char *path)
{
	return result < 0 ? error_os(arena, (int)-result, "cannot %s %s", action, path) : NULL;
}

struct error *
file_open(struct arena *arena, const char *path, unsigned flags, struct file **file)
{
	if (flags & FILE_EXCLUSIVE)
		flags |= FILE_CREATE;
	if (flags & (FILE_CREATE | FILE_TRUNCATE))
		flags |= FILE_WRITE;
	int64_t result = perform((struct disk_request){DISK_OPEN, .path = path, .flags = flags});
	TRY(check(arena, result, flags & FILE_CREATE ? "create" : "open", path));
	size_t path_size = strlen(path) + 1;
	*file = xcalloc(1, sizeof(**file) + path_size);
	(*file)->descriptor = (int)result;
	(*file)->direct = flags & FILE_DIRECT;
	memcpy((*file)->path, path, path_size);
	return NULL;
}

void
file_close(struct file *file)
{
	if (file == NULL)
		return;
	this_core()->backend->close_file(file->descriptor, file->holds_lock);
	free(file);
}

void
file_release(struct file **file)
{
	file_close(*file);
}

const char *
file_path(const struct file *file)
{
	return file->path;
}

static int64_t
transfer(enum disk_operation operation, const struct file *file, uint64_t offset,
	 const void *buffer, size_t length)
{
	return perform((struct disk_request){operation, file->descriptor, .offset = offset,
					     .buffer = (void *)buffer,
					     .length = MIN(length, TRANSFER_BYTES_MAX)});
}

/* Checked everywhere, since many file systems let misalignment pass. */
static void
check_alignment(const struct file *file, uint64_t offset, const void *buffer, size_t length)
{
	ASSERT(!file->direct || (offset | (uintptr_t)buffer | length) % DISK_ALIGNMENT == 0);
}

struct error *
file_read_up_to(struct file *file, struct arena *arena, uint64_t offset, void *out, size_t length,
		size_t *count)
{
	check_alignment(file, offset, out, length);
	for (*count = 0; *count < length;) {
		int64_t result = transfer(DISK_READ, file, offset + *count, (uint8_t *)out + *count,
					  length - *count);
		TRY(check(arena, result, "read", file->path));
		*count += (size_t)result;
		if (result == 0 || (file->direct && *count % DISK_ALIGNMENT != 0))
			break;
	}
	return NULL;
}

struct error *
file_read(struct file *file, struct arena *arena, uint64_t offset, void *out, size_t length)
{
	size_t count;
	TRY(file_read_up_to(file, arena, offset, out, length, &count));
	if (count < length)
		return error_corrupt(arena, "%s ends before byte %" PRIu64, file->path,
				     offset + length);
	return NULL;
}

static struct error *
write_all(enum disk_operation operation, struct file *file, struct arena *arena, uint64_t offset,
	  struct slice bytes)
{
	check_alignment(file, offset, bytes.ptr, bytes.len);
	while (bytes.len > 0) {
		int64_t result = transfer(operation, file, offset, bytes.ptr, bytes.len);
		TRY(check(arena, result == 0 ? -ENOSPC : result, "write", file->path));
		offset += (uint64_t)result;
		bytes = slice_skip(bytes, (size_t)result);
	}
	return NULL;
}

struct error *
file_write(struct file *file, struct arena *arena, uint64_t offset, struct slice bytes)
{
	return write_all(DISK_WRITE, file, arena, offset, bytes);
}

struct error *
file_write_durable(struct file *file, struct arena *arena, uint64_t offset, struct slice bytes)
{
	return write_all(DISK_WRITE_DURABLE, file, arena, offset, bytes);
}

struct error *
file_sync(struct file *file, struct arena *arena)
{
	return check(arena, perform_on_file(DISK_SYNC, file, 0), "sync", file->path);
}

struct error *
file_allocate(struct file *file, struct arena *arena, uint64_t size)
{
	int64_t result = size > 0 ? perform_on_file(DISK_ALLOCATE, file, size) : 0;
	return check(arena, result, "reserve space for", file->path);
}

struct error *
file_size(struct file *file, struct arena *arena, uint64_t *size)
{
	int64_t result = perform_on_file(DISK_SIZE, file, 0);
	*size = (uint64_t)MAX(result, 0);
	return check(arena, result, "get the size of", file->path);
}

struct error *
disk_lock(struct arena *arena, const char *path, struct file **lock)
{
	struct file *file;
	TRY(file_open(arena, path, FILE_CREATE, &file));
	file->holds_lock = true;
	struct error *error = check(arena, perform_on_file(DISK_LOCK, file, 0), "lock", path);
	if (error != NULL)
		file_close(file);
	else
		*lock = file;
	return error;
}

struct error *
disk_rename(struct arena *arena, const char *from, const char *to)
{
	int64_t result = perform((struct disk_request){DISK_RENAME, .path = from, .new_path = to});
	if (result < 0)
		return error_os(arena, (int)-result, "cannot rename %s to %s", from, to);
	return NULL;
}

struct error *
disk_link(struct arena *arena, const char *from, const char *to)
{
	int64_t result = perform((struct disk_request){DISK_LINK, .path = from, .new_path = to});
	return result < 0 ? error_os(arena, (int)-result, "cannot link %s as %s", from, to) : NULL;
}

struct error *
disk_unlink(struct arena *arena, const char *path)
{
	return check(arena, perform_on_path(DISK_UNLINK, path), "remove", path);
}

struct error *
disk_sync_directory(struct arena *arena, const char *path)
{
	return check(arena, perform_on_path(DISK_SYNC_DIRECTORY, path), "sync", path);
}

static const char *
parent_of(struct arena *arena, const char *path)
{
	const char *slash = strrchr(path, '/');
	if (slash == NULL)
		return ".";
	return arena_string(arena, slice_of(path, slash == path ? 1 : (size_t)(slash - path)));
}

static struct error *
make_one_directory(struct arena *arena, const char *path)
{
	int64_t made = perform_on_path(DISK_MAKE_DIRECTORY, path);
	TRY(check(arena, made == -EEXIST ? 0 : made, "create the directory", path));
	/* One that exists may be from a process that died before it synced; or not ours at all. */
	const char *parent = parent_of(arena, path);
	int64_t synced = perform_on_path(DISK_SYNC_DIRECTORY, parent);
	if (made == -EEXIST && (synced == -EACCES || synced == -EINVAL || synced == -EROFS))
		return NULL;
	return check(arena, synced, "sync", parent);
}

struct error *
disk_make_directory(struct arena *arena, const char *path)
{
	for (size_t end = strspn(path, "/"); path[end] != '\0'; end += strspn(path + end, "/")) {
		end += strcspn(path + end, "/");
		TRY(make_one_directory(arena, arena_string(arena, slice_of(path, end))));
	}
	return NULL;
}

static int
compare_entries(const void *a, const void *b)
{
	return strcmp(((const struct disk_entry *)a)->name, ((const struct disk_entry *)b)->name);
}

struct error *
disk_list(struct arena *arena, const char *path, disk_listing *listing)
{
	/* Another thread fills this, while other fibers may be using the caller's arena. */
	struct arena names = {0};
	*listing = (disk_listing){0};
	int64_t result = perform((struct disk_request){DISK_LIST, .path = path, .arena = &names,
						       .listing = listing});
	arena_adopt(arena, &names);
	if (listing->count > 1)
		qsort(listing->items, listing->count, sizeof(*listing->items), compare_entries);
	return check(arena, result, "list", path);
}

struct error *
disk_remove_tree(struct arena *arena, const char *path)
{
	int64_t result = perform_on_path(DISK_UNLINK, path);
	if (result != -EISDIR)
		return check(arena, result == -ENOENT ? 0 : result, "remove", path);
	disk_listing listing;
	TRY(disk_list(arena, path, &listing));
	vec_for_each(entry, &listing)
		TRY(disk_remove_tree(arena, arena_printf(arena, "%s/%s", path, entry->name)));
	return check(arena, perform_on_path(DISK_REMOVE_DIRECTORY, path), "remove", path);
}

struct error *
disk_free_space(struct arena *arena, const char *path, uint64_t *bytes)
{
	int64_t result = perform_on_path(DISK_FREE_SPACE, path);
	*bytes = (uint64_t)MAX(result, 0);
	return check(arena, result, "get the free space at", path);
}

struct error *
disk_read_file(struct arena *arena, const char *path, struct slice *contents)
{
	*contents = SLICE_NULL;
	SCOPED(file_release) struct file *file = NULL;
	struct error *error = file_open(arena, path, FILE_READ, &file);
	if (error != NULL)
		return error->os_error == ENOENT ? NULL : error;
	uint64_t size;
	TRY(file_size(file, arena, &size));
	uint8_t *bytes = arena_alloc(arena, size);
	TRY(file_read(file, arena, 0, bytes, size));
	*contents = slice_of(bytes, size);
	return NULL;
}

struct error *
disk_replace_file(struct arena *arena, const char *path, struct slice contents)
{
	/*
	 * Never truncate a leftover: if a rename was not synced, a power cut may still bring back
	 * the same file under both names.
	 */
	const char *temporary = arena_printf(arena, "%s.tmp", path);
	TRY(disk_remove_tree(arena, temporary));
	SCOPED(file_release) struct file *file = NULL;
	TRY(file_open(arena, temporary, FILE_EXCLUSIVE, &file));
	TRY(file_write(file, arena, 0, contents));
	TRY(file_sync(file, arena));
	TRY(disk_rename(arena, temporary, path));
	return disk_sync_directory(arena, parent_of(arena, path));
}

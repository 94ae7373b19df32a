/* disk.c: the simulated disk's system calls, with their delays and faults. */
#include "runtime/sim/world.h"

static unsigned
kinds_of(enum disk_operation operation)
{
	switch (operation) {
	case DISK_READ:
		return SIM_DISK_READ;
	case DISK_WRITE:
	case DISK_ALLOCATE:
		return SIM_DISK_WRITE;
	case DISK_WRITE_DURABLE:
		return SIM_DISK_WRITE | SIM_DISK_SYNC;
	case DISK_SYNC:
	case DISK_SYNC_DIRECTORY:
		return SIM_DISK_SYNC;
	default:
		return SIM_DISK_NAME;
	}
}

/** The errno that this operation is to fail with, or 0. */
static int
choose_failure(struct sim_host *host, unsigned kinds)
{
	struct sim_disk *disk = &host->disk;
	if ((disk->fail_once_operations & kinds) && disk->fail_once_skip-- == 0) {
		disk->fail_once_operations = 0;
		if (disk->cut_after_failure > 0)
			sim_disk_cut_power_after(host, disk->cut_after_failure - 1);
		return disk->fail_once_error;
	}
	if ((disk->fail_randomly_operations & kinds) && disk->fail_one_in > 0 &&
	    prng_one_in(&host->sim->prng, disk->fail_one_in))
		return EIO;
	return 0;
}

static struct sim_open_file *
open_file_of(struct sim_host *host, int descriptor)
{
	ASSERT((size_t)descriptor < host->disk.open_files.count);
	struct sim_open_file *file = &host->disk.open_files.items[descriptor];
	ASSERT(file->inode != NULL);
	return file;
}

static struct contents *
contents_of(struct sim_host *host, const struct disk_request *request)
{
	return &open_file_of(host, request->descriptor)->inode->contents;
}

static int
open_file(struct sim_host *host, const char *path, unsigned flags)
{
	struct sim_disk *disk = &host->disk;
	struct inode *inode;
	int result = file_system_find(&disk->files, path, &inode);
	if (result == 0 && (flags & FILE_EXCLUSIVE))
		return -EEXIST;
	if (result == -ENOENT && (flags & FILE_CREATE))
		result = file_system_create(&disk->files, path, false, &inode);
	if (result < 0 || inode->is_directory)
		return result < 0 ? result : -EISDIR;
	if (flags & FILE_TRUNCATE)
		contents_resize(&inode->contents, &host->sim->prng, 0);

	size_t slot = 0;
	while (slot < disk->open_files.count && disk->open_files.items[slot].inode != NULL)
		slot++;
	if (slot == disk->open_files.count)
		vec_push(NULL, &disk->open_files, (struct sim_open_file){0});
	disk->open_files.items[slot] = (struct sim_open_file){inode, flags & FILE_WRITE};
	inode->open_count++;
	return (int)slot;
}

static int
lock_file(struct sim_open_file *file)
{
	if (file->inode->locked)
		return -EWOULDBLOCK;
	file->inode->locked = file->holds_lock = true;
	return 0;
}

static uint64_t
free_space(const struct sim_host *host)
{
	uint64_t used = sim_disk_bytes_used(host);
	return host->disk.capacity - MIN(used, host->disk.capacity);
}

/** Whether the request's file may be changed, and may grow to @size. */
static int
check_change(struct sim_host *host, const struct disk_request *request, uint64_t size)
{
	struct sim_open_file *file = open_file_of(host, request->descriptor);
	uint64_t old_size = file->inode->contents.size;
	if (!file->writable)
		return -EBADF;
	if (size <= old_size || size - old_size <= free_space(host))
		return 0;
	sim_tally(host->sim, "fault: disk full");
	return -ENOSPC;
}

static int64_t
write_file(struct sim_host *host, const struct disk_request *request, size_t length)
{
	int result = check_change(host, request, request->offset + length);
	if (result < 0)
		return result;
	contents_write(contents_of(host, request), &host->sim->prng, request->offset,
		       slice_of(request->buffer, length));
	return (int64_t)length;
}

static int
allocate(struct sim_host *host, const struct disk_request *request)
{
	struct contents *contents = contents_of(host, request);
	int result = check_change(host, request, request->offset);
	if (result == 0 && request->offset > contents->size)
		contents_resize(contents, &host->sim->prng, request->offset);
	return result;
}

static int
list_directory(struct file_system *files, const struct disk_request *request)
{
	struct inode *directory;
	int result = file_system_find(files, request->path, &directory);
	if (result < 0 || !directory->is_directory)
		return result < 0 ? result : -ENOTDIR;
	vec_for_each(entry, &directory->entries)
		vec_push(request->arena, request->listing,
			 (struct disk_entry){arena_strdup(request->arena, entry->name),
					     entry->inode->is_directory});
	return 0;
}

static int64_t
apply(struct sim_host *host, const struct disk_request *request)
{
	struct file_system *files = &host->disk.files;
	struct inode *created;
	switch (request->operation) {
	case DISK_OPEN:
		return open_file(host, request->path, request->flags);
	case DISK_LOCK:
		return lock_file(open_file_of(host, request->descriptor));
	case DISK_READ:
		return contents_read(contents_of(host, request), request->offset, request->buffer,
				     request->length);
	case DISK_WRITE:
	case DISK_WRITE_DURABLE:
		return write_file(host, request, request->length);
	case DISK_SYNC:
		contents_sync(contents_of(host, request), 0, UINT64_MAX);
		return 0;
	case DISK_ALLOCATE:
		return allocate(host, request);
	case DISK_SIZE:
		return (int64_t)contents_of(host, request)->size;
	case DISK_RENAME:
		return file_system_rename(files, request->path, request->new_path);
	case DISK_LINK:
		return file_system_link(files, request->path, request->new_path);
	case DISK_UNLINK:
	case DISK_REMOVE_DIRECTORY:
		return file_system_remove(files, request->path, request->operation != DISK_UNLINK);
	case DISK_MAKE_DIRECTORY:
		return file_system_create(files, request->path, true, &created);
	case DISK_SYNC_DIRECTORY:
		return file_system_sync_directory(files, request->path);
	case DISK_LIST:
		return list_directory(files, request);
	case DISK_FREE_SPACE:
		return (int64_t)MIN(free_space(host), INT64_MAX);
	}
	UNREACHABLE();
}

/** What an operation that fails leaves behind. */
static void
apply_partly(struct sim_host *host, const struct disk_request *request)
{
	if (request->operation == DISK_SYNC)
		contents_fail_sync(contents_of(host, request), 0, UINT64_MAX);
	if (request->operation != DISK_WRITE && request->operation != DISK_WRITE_DURABLE)
		return;
	size_t sectors = prng_below(&host->sim->prng, request->length / DISK_SECTOR_BYTES + 1);
	size_t length = sectors * DISK_SECTOR_BYTES;
	if (write_file(host, request, length) > 0 && prng_one_in(&host->sim->prng, 2))
		contents_fail_sync(contents_of(host, request), request->offset,
				   request->offset + length);
}

/** An operation takes effect somewhere between its call and its return. */
int64_t
sim_disk_perform(const struct disk_request *request)
{
	struct sim_host *host = sim_running_host();
	unsigned kinds = kinds_of(request->operation);
	uint64_t typical_ns = kinds & SIM_DISK_SYNC ? 200 * MICROSECOND : 50 * MICROSECOND;
	fiber_sleep(sim_latency(host->sim, typical_ns));

	bool loses_power = host->disk.operation_count++ == host->disk.cut_power_at;
	if (host->disk.operation_count == host->disk.fills_after)
		host->disk.capacity = sim_disk_bytes_used(host);
	host->disk.sync_count += (kinds & SIM_DISK_SYNC) != 0;
	int failure = choose_failure(host, kinds);
	int64_t result = -failure;
	if (failure != 0) {
		sim_tally(host->sim, "fault: disk error");
		apply_partly(host, request);
	} else if (!loses_power || prng_one_in(&host->sim->prng, 2) || kinds != SIM_DISK_SYNC) {
		result = apply(host, request);
	}
	host->power_is_failing |= loses_power;
	fiber_sleep(loses_power ? NO_DEADLINE : sim_latency(host->sim, typical_ns));

	if (request->operation == DISK_WRITE_DURABLE && result > 0)
		contents_sync(contents_of(host, request), request->offset,
			      request->offset + request->length);
	return result;
}

static void
close_file(struct sim_open_file *file)
{
	if (file->holds_lock)
		file->inode->locked = false;
	file->inode->open_count--;
	file->inode = NULL;
}

void
sim_disk_close(int descriptor, bool holds_lock)
{
	(void)holds_lock;
	close_file(open_file_of(sim_running_host(), descriptor));
}

void
sim_disk_close_all(struct sim_host *host)
{
	vec_for_each(file, &host->disk.open_files) {
		if (file->inode != NULL)
			close_file(file);
	}
	vec_free(&host->disk.open_files);
}

void
sim_disk_fail_once(struct sim_host *host, unsigned operations, uint64_t skip, int os_error)
{
	host->disk.fail_once_operations = operations;
	host->disk.fail_once_skip = skip;
	host->disk.fail_once_error = os_error;
	host->disk.cut_after_failure = 0;
}

void
sim_disk_cut_power_after_failure(struct sim_host *host, uint64_t skip)
{
	host->disk.cut_after_failure = skip + 1;
}

void
sim_disk_fail_randomly(struct sim_host *host, unsigned operations, uint64_t one_in)
{
	host->disk.fail_randomly_operations = operations;
	host->disk.fail_one_in = one_in;
}

void
sim_disk_cut_power_after(struct sim_host *host, uint64_t skip)
{
	uint64_t count = host->disk.operation_count;
	host->disk.cut_power_at = count + MIN(skip, UINT64_MAX - count);
	host->disk.cut_spares_kernel = false;
}

void
sim_disk_crash_after(struct sim_host *host, uint64_t skip)
{
	sim_disk_cut_power_after(host, skip);
	host->disk.cut_spares_kernel = true;
}

void
sim_disk_set_capacity(struct sim_host *host, uint64_t bytes)
{
	host->disk.capacity = bytes;
}

void
sim_disk_fill_after(struct sim_host *host, uint64_t skip)
{
	host->disk.fills_after = host->disk.operation_count + skip + 1;
}

uint64_t
sim_disk_bytes_used(const struct sim_host *host)
{
	return file_system_bytes_used(&host->disk.files);
}

uint64_t
sim_disk_operation_count(const struct sim_host *host)
{
	return host->disk.operation_count;
}

uint64_t
sim_disk_sync_count(const struct sim_host *host)
{
	return host->disk.sync_count;
}

bool
sim_disk_damage(struct sim_host *host, const char *path, uint64_t offset, enum sim_damage damage)
{
	struct inode *inode;
	if (file_system_find(&host->disk.files, path, &inode) < 0 || offset >= inode->contents.size)
		return false;
	sim_tally(host->sim, "fault: bad block");
	contents_damage(&inode->contents, &host->sim->prng, offset, damage);
	return true;
}

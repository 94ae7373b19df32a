/* disk.c: file system calls, which run on libuv's pool unless the ring takes them. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

#include "runtime/real/real.h"

static int
open_file(const char *path, unsigned flags)
{
	int mode = O_CLOEXEC | (flags & FILE_WRITE ? O_RDWR : O_RDONLY) |
		   (flags & FILE_CREATE ? O_CREAT : 0) | (flags & FILE_EXCLUSIVE ? O_EXCL : 0) |
		   (flags & FILE_TRUNCATE ? O_TRUNC : 0);
	int descriptor = open(path, mode, 0640);
	/* Asked for afterwards, a file system's refusal just leaves the file buffered. */
	if (descriptor >= 0 && (flags & FILE_DIRECT))
		fcntl(descriptor, F_SETFL, O_DIRECT);
	return descriptor;
}

static int
sync_directory(const char *path)
{
	int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (descriptor < 0)
		return -1;
	int failure = fsync(descriptor) == 0 ? 0 : errno;
	close(descriptor);
	errno = failure;
	return failure == 0 ? 0 : -1;
}

static bool
is_directory(DIR *directory, const struct dirent *entry)
{
	struct stat status;
	if (entry->d_type != DT_UNKNOWN && entry->d_type != DT_LNK)
		return entry->d_type == DT_DIR;
	return fstatat(dirfd(directory), entry->d_name, &status, 0) == 0 && S_ISDIR(status.st_mode);
}

static int
list_directory(const struct disk_request *request)
{
	DIR *directory = opendir(request->path);
	if (directory == NULL)
		return -1;
	for (struct dirent *entry; errno = 0, (entry = readdir(directory)) != NULL;) {
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			vec_push(request->arena, request->listing,
				 (struct disk_entry){arena_strdup(request->arena, entry->d_name),
						     is_directory(directory, entry)});
	}
	int failure = errno;
	closedir(directory);
	errno = failure;
	return failure == 0 ? 0 : -1;
}

static int64_t
size_of(int descriptor)
{
	struct stat status;
	return fstat(descriptor, &status) == 0 ? status.st_size : -1;
}

static int
allocate(int descriptor, off_t size)
{
	if (fallocate(descriptor, 0, 0, size) == 0)
		return 0;
	/* Some file systems cannot reserve space. The size is all that callers depend on. */
	if (errno != EOPNOTSUPP)
		return -1;
	return size_of(descriptor) >= size ? 0 : ftruncate(descriptor, size);
}

static int64_t
free_space(const char *path)
{
	struct statvfs status;
	return statvfs(path, &status) == 0 ? (int64_t)(status.f_bavail * status.f_frsize) : -1;
}

/** -1 with errno set on failure. */
static int64_t
call_kernel(const struct disk_request *request)
{
	int descriptor = request->descriptor;
	off_t offset = (off_t)request->offset;
	struct iovec bytes = {request->buffer, request->length};
	switch (request->operation) {
	case DISK_OPEN:
		return open_file(request->path, request->flags);
	case DISK_LOCK:
		return flock(descriptor, LOCK_EX | LOCK_NB);
	case DISK_READ:
		return pread(descriptor, request->buffer, request->length, offset);
	case DISK_WRITE:
		return pwrite(descriptor, request->buffer, request->length, offset);
	case DISK_WRITE_DURABLE:
		return pwritev2(descriptor, &bytes, 1, offset, RWF_DSYNC);
	case DISK_SYNC:
		return fdatasync(descriptor);
	case DISK_ALLOCATE:
		return allocate(descriptor, offset);
	case DISK_SIZE:
		return size_of(descriptor);
	case DISK_RENAME:
		return rename(request->path, request->new_path);
	case DISK_LINK:
		return link(request->path, request->new_path);
	case DISK_UNLINK:
		return unlink(request->path);
	case DISK_MAKE_DIRECTORY:
		return mkdir(request->path, 0750);
	case DISK_REMOVE_DIRECTORY:
		return rmdir(request->path);
	case DISK_SYNC_DIRECTORY:
		return sync_directory(request->path);
	case DISK_LIST:
		return list_directory(request);
	case DISK_FREE_SPACE:
		return free_space(request->path);
	}
	UNREACHABLE();
}

struct pooled_request {
	const struct disk_request *request;
	int64_t result;
};

static void
perform_on_pool(void *arg)
{
	struct pooled_request *pooled = arg;
	int64_t result = call_kernel(pooled->request);
	pooled->result = result < 0 ? -errno : result;
}

int64_t
real_disk_perform(const struct disk_request *request)
{
	struct real_core *core = real_core_of(this_core());
	enum disk_operation operation = request->operation;
	if (core->has_ring && (operation == DISK_READ || operation == DISK_WRITE ||
			       operation == DISK_WRITE_DURABLE || operation == DISK_SYNC))
		return ring_perform(core, request);
	struct pooled_request pooled = {.request = request};
	real_run_blocking(perform_on_pool, &pooled);
	return pooled.result;
}

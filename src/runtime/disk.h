/*
 * disk.h: files and directories. Every function that takes an arena yields, and its error names
 * the file and carries os_error (ENOENT, ENOSPC, EIO ...).
 *
 * After a power cut, data and sizes are there only if synced, and a name that was created, renamed
 * or removed only if its directory was synced. Unsynced sectors survive in any combination.
 */
#pragma once
#include "base/error.h"
#include "base/vec.h"

enum {
	DISK_ALIGNMENT = 4096,
	DISK_SECTOR_BYTES = 512, /* The unit that a power cut does not tear. */
};

enum file_flags {
	FILE_READ = 0,
	FILE_WRITE = 1 << 0,	 /* And read. */
	FILE_CREATE = 1 << 1,	 /* If it is missing. Implies FILE_WRITE, like the next two. */
	FILE_EXCLUSIVE = 1 << 2, /* Create it; EEXIST if it is there. */
	FILE_TRUNCATE = 1 << 3,
	/* Bypass the page cache where possible. Buffers, offsets and lengths must be aligned. */
	FILE_DIRECT = 1 << 4,
};

/** Belongs to the core that opened it. Several operations may be in flight. */
struct file;

MUST_USE struct error *file_open(struct arena *arena, const char *path, unsigned flags,
				 struct file **file);
/** Does not sync, and never yields. Nothing may be in flight. NULL is ignored. */
void file_close(struct file *file);
/** For SCOPED. */
void file_release(struct file **file);
/** The path that it was opened by. */
const char *file_path(const struct file *file);

/** Exactly @length bytes; a file that ends before them is corrupt (EBADMSG). */
MUST_USE struct error *file_read(struct file *file, struct arena *arena, uint64_t offset, void *out,
				 size_t length);
/** Fewer than @length bytes only at the end of the file. */
MUST_USE struct error *file_read_up_to(struct file *file, struct arena *arena, uint64_t offset,
				       void *out, size_t length, size_t *count);
MUST_USE struct error *file_write(struct file *file, struct arena *arena, uint64_t offset,
				  struct slice bytes);
/**
 * Write @bytes and make them (not earlier writes) durable, in one submission that is made at
 * once. Fastest with FILE_DIRECT over blocks that were written before, not merely allocated.
 */
MUST_USE struct error *file_write_durable(struct file *file, struct arena *arena, uint64_t offset,
					  struct slice bytes);
/** Make the finished writes and the size durable. After a failure they may be lost for good. */
MUST_USE struct error *file_sync(struct file *file, struct arena *arena);
/** Reserve space for the first @size bytes, growing the file with zeros if it is shorter. */
MUST_USE struct error *file_allocate(struct file *file, struct arena *arena, uint64_t size);
MUST_USE struct error *file_size(struct file *file, struct arena *arena, uint64_t *size);

/** Create @path and lock it until it is closed or the process dies. EWOULDBLOCK if it is held. */
MUST_USE struct error *disk_lock(struct arena *arena, const char *path, struct file **lock);
/** Replaces @to atomically. */
MUST_USE struct error *disk_rename(struct arena *arena, const char *from, const char *to);
/** Give the file @from the second name @to. EEXIST if that is taken. */
MUST_USE struct error *disk_link(struct arena *arena, const char *from, const char *to);
/** An open file stays readable. */
MUST_USE struct error *disk_unlink(struct arena *arena, const char *path);
/** Create @path and its missing parents, durably. It may exist already. */
MUST_USE struct error *disk_make_directory(struct arena *arena, const char *path);
/** Remove @path and all below it. It may be missing. */
MUST_USE struct error *disk_remove_tree(struct arena *arena, const char *path);
MUST_USE struct error *disk_sync_directory(struct arena *arena, const char *path);

struct disk_entry {
	const char *name;
	bool is_directory;
};

typedef VEC(struct disk_entry) disk_listing;

/** Sorted by name, in @arena, without "." and "..". */
MUST_USE struct error *disk_list(struct arena *arena, const char *path, disk_listing *listing);
/** The bytes that can still be written on the file system of @path. */
MUST_USE struct error *disk_free_space(struct arena *arena, const char *path, uint64_t *bytes);

/** All of a small file, in @arena. A missing file gives a null slice and no error. */
MUST_USE struct error *disk_read_file(struct arena *arena, const char *path,
				      struct slice *contents);
/** Give @path these contents, atomically and durably, by way of "@path.tmp". */
MUST_USE struct error *disk_replace_file(struct arena *arena, const char *path,
					 struct slice contents);

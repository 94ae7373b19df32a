/* file_system.h: files and directories in memory, with what a power cut would leave of them. */
#pragma once
#include "base/list.h"
#include "base/prng.h"
#include "runtime/sim/contents.h"

struct directory_entry {
	char *name;
	struct inode *inode;
};

typedef VEC(struct directory_entry) directory_entries;

struct inode {
	struct list link;
	bool is_directory;
	unsigned name_count;
	bool is_reachable; /* While collecting garbage. */
	bool locked;
	unsigned open_count;
	struct contents contents;
	directory_entries entries;
	directory_entries durable_entries;
};

/** A name in a directory; it need not exist. */
struct place {
	struct inode *directory;
	char *name;
};

/** Atomic. Either place may be without a directory: a creation, or a removal. */
struct name_change {
	struct place from;
	struct place to;
	struct inode *inode;
};

struct file_system {
	struct inode *root;
	struct list inodes;
	VEC(struct name_change) unsynced_changes;
};

void file_system_init(struct file_system *files);
void file_system_destroy(struct file_system *files);
uint64_t file_system_bytes_used(const struct file_system *files);
struct power_cut_losses file_system_cut_power(struct file_system *files, struct prng *prng);

/* These return 0 or minus an errno. Relative paths start at the root. */
int file_system_find(struct file_system *files, const char *path, struct inode **inode);
int file_system_create(struct file_system *files, const char *path, bool directory,
		       struct inode **inode);
int file_system_remove(struct file_system *files, const char *path, bool directory);
int file_system_rename(struct file_system *files, const char *from, const char *to);
int file_system_link(struct file_system *files, const char *from, const char *to);
int file_system_sync_directory(struct file_system *files, const char *path);

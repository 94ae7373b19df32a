/* backend.h: what the real and the simulated back end each supply. Private to the runtime. */
#pragma once
#include "runtime/runtime.h"

struct core;

enum disk_operation {
	DISK_OPEN,
	DISK_LOCK,
	DISK_READ,
	DISK_WRITE,
	DISK_WRITE_DURABLE,
	DISK_SYNC,
	DISK_ALLOCATE,
	DISK_SIZE,
	DISK_RENAME,
	DISK_LINK,
	DISK_UNLINK,
	DISK_MAKE_DIRECTORY,
	DISK_REMOVE_DIRECTORY,
	DISK_SYNC_DIRECTORY,
	DISK_LIST,
	DISK_FREE_SPACE,
};

/** One system call's worth of work. */
struct disk_request {
	enum disk_operation operation;
	int descriptor;
	unsigned flags;
	const char *path;
	const char *new_path;
	uint64_t offset; /* Or the size to allocate. */
	void *buffer;
	size_t length;
	struct arena *arena; /* For the listing. */
	disk_listing *listing;
};

/* Each back end embeds these at the start of its own. */
struct listener {
	struct address address;
};

struct socket {
	struct address peer;
	bool is_broken;
	struct tls_session *tls; /* NULL if it is plain. */
};

/** Integer results follow the kernel: a count or descriptor, or minus an errno. */
struct backend {
	void (*read_clock)(struct core *core);
	/** Whether the running fiber should yield. Sets core->calls_until_slice_check. */
	bool (*slice_is_over)(struct core *core);
	/** Wake the fibers whose I/O has finished, without a system call. */
	void (*reap)(struct core *core);
	/** Start the I/O that was queued. */
	void (*submit)(struct core *core);
	/** @core, which may run on another thread, has mail. */
	void (*notify)(struct core *core);

	void (*fill_random)(struct core *core, void *out, size_t count);
	void (*log)(struct core *core, enum log_level level, const char *line);
	void (*count_rare_path)(struct core *core, const char *name); /* May be NULL. */
	void (*run_blocking)(void (*work)(void *arg), void *arg);
	void *(*map_memory)(size_t size);
	void (*unmap_memory)(void *memory, size_t size);
	/* These three are NULL where hosts share a process. */
	size_t (*resident_bytes)(void); /* 0 if unknown. */
	void (*fit_heap)(size_t core_limit);
	void (*trim_heap)(void);

	int64_t (*disk)(const struct disk_request *request);
	void (*close_file)(int descriptor, bool holds_lock);

	int (*listen)(struct address address, struct listener **listener);
	struct socket *(*accept)(struct listener *listener);
	void (*shutdown_listener)(struct listener *listener);
	void (*close_listener)(struct listener *listener);
	int (*connect)(const struct address *source, struct address target, uint64_t deadline,
		       struct socket **socket);
	/** If @deadline is 0, it gives EAGAIN and never yields. */
	int64_t (*receive)(struct socket *socket, void *out, size_t capacity, uint64_t deadline);
	/** Never yields: 0 if nothing fits. */
	int64_t (*send)(struct socket *socket, struct slice bytes);
	/** False if @deadline came first. */
	bool (*wait_writable)(struct socket *socket, uint64_t deadline);
	size_t (*unread_bytes)(struct socket *socket);
	void (*widen_socket)(struct socket *socket, size_t bytes); /* May be NULL. */
	void (*alert)(struct socket *socket, enum socket_direction direction,
		      struct socket_alert *alert);
	void (*disown_socket)(struct socket *socket);
	void (*shutdown_socket)(struct socket *socket);
	void (*close_socket)(struct socket *socket);
};

/* What both back ends, and threads that are no core, share. */
void *pages_map(size_t size);
void pages_unmap(void *memory, size_t size);
/** Print a log line on standard error, stamped with @wall_us. A JSON line has its own source. */
void log_print(int64_t wall_us, enum log_level level, const char *source, const char *line);

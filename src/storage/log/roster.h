/*
 * roster.h: which segments must exist. Each segment vouches for the one before it, but nothing in
 * the log can tell that its ends, or all of it, are gone. The roster is the name of an empty file
 * beside the log's directory, "log-needs-ID-ID...", so that a full disk can still change it.
 */
#pragma once
#include "runtime/disk.h"

enum {
	ROSTER_IDS_MAX = 4
};

struct roster_ids {
	uint64_t items[ROSTER_IDS_MAX];
	size_t count;
};

/** Zero it and set the directory. */
struct roster {
	const char *log_directory; /* Borrowed. */
	char *path;		   /* NULL if there is no file. */
	struct roster_ids ids;
	bool is_durable; /* If not, the disk may have other ids. */
};

void roster_free(struct roster *roster);
/** Find the file. Without one, there are no ids. Yields. */
MUST_USE struct error *roster_read(struct roster *roster, struct arena *arena);
/** Make @ids the roster, durably. After an error it may be tried again. Yields. */
MUST_USE struct error *roster_write(struct roster *roster, struct arena *arena,
				    struct roster_ids ids);

bool roster_ids_contain(const struct roster_ids *ids, uint64_t id);
/** Unless it is there. */
void roster_ids_add(struct roster_ids *ids, uint64_t id);

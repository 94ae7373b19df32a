/*
 * journal.h: a file of records, each synced before the next is written.
 *
 *   file   = "MANTOLOG" le32(version) le64(salt) le64(durable) le32(check) record* zeros
 *   record = le64(check) le32(length) u8(kind) body
 *
 * A record's check is seeded with the salt and its offset. Once it is synced, the header is written
 * and synced again with the new end as "durable". So a bad record before that is damage, whatever
 * else its sector held, and one beyond it is a torn tail.
 */
#pragma once
#include "base/error.h"
#include "base/vec.h"

struct journal_record {
	uint8_t kind; /* Not 0. */
	struct slice body;
};

typedef VEC(struct journal_record) journal_records;

/** One call at a time. */
struct journal {
	char *directory;
	struct file *file; /* NULL if it is missing or a write failed: only replacing it helps. */
	uint64_t salt;
	uint64_t end;
	uint64_t size; /* Space is reserved ahead, so that a full disk can still record a DROP. */
};

/**
 * Read the journal in @directory, if it has one, into @arena. Close it after an error too. Yields.
 */
MUST_USE struct error *journal_open(struct journal *journal, struct arena *arena,
				    const char *directory, journal_records *records);
/** The same without changing it. Yields. */
MUST_USE struct error *journal_read(struct arena *arena, const char *directory,
				    journal_records *records);
void journal_close(struct journal *journal);
/** Durably; it needs a file. After an error the record may still be read back. Yields. */
MUST_USE struct error *journal_append(struct journal *journal, struct arena *arena,
				      struct journal_record record);
/** Make @records its whole contents, atomically and durably. Yields. */
MUST_USE struct error *journal_replace(struct journal *journal, struct arena *arena,
				       const journal_records *records);

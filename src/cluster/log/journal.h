/*
 * journal.h: a file of records, each synced before the next is written.
 *
 *   file   = "MANTOLOG" le32(version) le64(salt) le32(check) record* zeros
 *   record = le32(check) le32(length) u8(kind) le64(durable) le64(body check) body
 *
 * Checks are seeded with the salt and the record's offset. "durable" is how much of the file was
 * synced when the record was written, and after each sync an empty record says so. A bad record
 * is therefore a torn tail unless a later one vouches for it, and then it is damage.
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
	uint64_t durable;
	uint64_t size; /* Space is reserved ahead, so that a full disk can still record a DROP. */
};

/** Read the journal in @directory, if it has one, into @arena. Close it after an error too. Yields.
 */
MUST_USE struct error *journal_open(struct journal *journal, struct arena *arena,
				    const char *directory, journal_records *records);
void journal_close(struct journal *journal);
/** Durably; it needs a file. After an error the record may still be read back. Yields. */
MUST_USE struct error *journal_append(struct journal *journal, struct arena *arena,
				      struct journal_record record);
/** Make @records its whole contents, atomically and durably. Yields. */
MUST_USE struct error *journal_replace(struct journal *journal, struct arena *arena,
				       const journal_records *records);

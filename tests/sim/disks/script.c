#include "sim/disks/script.h"

enum {
	ROWS_PER_INSERT = 4,
	WIDE_KEY = 0, /* Its partition takes several blocks. */
};

struct script {
	struct rig *rig;
	step_observer *observe;
	void *context;
	struct prng prng;
	int32_t last_value;
};

static bool
succeeds(struct script *script, const char *failure)
{
	script->observe(script->rig, script->context, failure, false);
	return failure == NULL;
}

static void
insist(struct script *script, const char *statement)
{
	while (!succeeds(script, rig_query(script->rig, "%s", statement)))
		continue;
}

static void
restart(struct script *script, unsigned shards)
{
	struct rig *rig = script->rig;
	script->observe(rig, script->context, rig_stop(rig) ?: rig_start(rig, shards), true);
}

static int
below(struct script *script, int bound)
{
	return (int)prng_below(&script->prng, (uint64_t)bound);
}

static void
put_insert(struct script *script, struct buffer *out, int key, int row, int32_t value)
{
	buffer_printf(out, "INSERT INTO ks.rows (k, c, v, padding) VALUES (%d, %d, %d, 0x", key,
		      row, value);
	for (int byte = 0; byte < (key == WIDE_KEY ? 2500 : 250); byte += 8)
		buffer_printf(out, "%016" PRIx64, prng_next(&script->prng));
	buffer_put_string(out, "); ");
}

/* To two partitions it is a logged batch. */
static void
insert_rows(struct script *script, int key, int other_key, int first)
{
	struct rig *rig = script->rig;
	struct buffer text = buffer_in(&rig->run->arena);
	int32_t value = ++script->last_value;
	for (int row = first; row < first + ROWS_PER_INSERT; row++)
		put_insert(script, &text, row % 2 ? other_key : key, row, value);
	const char *failure = rig_query(rig, "BEGIN BATCH %s APPLY BATCH", buffer_string(&text));
	for (int row = first; row < first + ROWS_PER_INSERT; row++)
		model_write(rig, row % 2 ? other_key : key, row, value, failure == NULL);
	succeeds(script, failure);
}

static void
delete_rows(struct script *script, int key, int first, int count)
{
	struct rig *rig = script->rig;
	const char *failure =
		count == ROWS ? rig_query(rig, "DELETE FROM ks.rows WHERE k = %d", key)
		: count == 1
			? rig_query(rig, "DELETE FROM ks.rows WHERE k = %d AND c = %d", key, first)
			: rig_query(rig, "DELETE FROM ks.rows WHERE k = %d AND c >= %d AND c < %d",
				    key, first, first + count);
	for (int row = first; row < first + count; row++)
		model_write(rig, key, row, ABSENT, failure == NULL);
	succeeds(script, failure);
}

static void
write_conditionally(struct script *script, int key, int row)
{
	struct rig *rig = script->rig;
	int32_t value = ++script->last_value;
	const char *failure =
		rig_query(rig, "UPDATE ks.rows SET v = %d WHERE k = %d AND c = %d IF v != -1",
			  value, key, row);
	model_write(rig, key, row, value, failure == NULL);
	succeeds(script, failure);
}

static void
count(struct script *script)
{
	struct rig *rig = script->rig;
	const char *failure = rig_query(rig, "UPDATE ks.counts SET n = n + 1 WHERE k = 0");
	rig->counted += failure == NULL;
	rig->perhaps_counted += failure != NULL;
	succeeds(script, failure);
}

static void
write_some(struct script *script, int steps)
{
	for (int step = 0; step < steps; step++) {
		int key = below(script, KEYS), row = below(script, ROWS - ROWS_PER_INSERT);
		if (step % 8 == 1)
			delete_rows(script, key, row, step % 16 == 1 ? 1 : ROWS_PER_INSERT);
		else if (step % 8 == 3)
			insert_rows(script, key, below(script, KEYS), row);
		else if (step % 8 == 5)
			write_conditionally(script, key, row);
		else if (step % 8 == 7)
			count(script);
		else
			insert_rows(script, key, key, row);
	}
}

static void
write_wide_partition(struct script *script)
{
	for (int first = 0; first < ROWS; first += ROWS_PER_INSERT)
		insert_rows(script, WIDE_KEY, WIDE_KEY, first);
}

void
script_play(struct rig *rig, step_observer *observe, void *context)
{
	struct script script = {rig, observe, context};
	restart(&script, 2);
	insist(&script, "CREATE KEYSPACE IF NOT EXISTS ks WITH replication = {'class': "
			"'SimpleStrategy', 'replication_factor': 1}");
	insist(&script, "CREATE TABLE IF NOT EXISTS ks.rows (k int, c int, v int, padding blob, "
			"PRIMARY KEY (k, c)) WITH gc_grace_seconds = 0");
	insist(&script, "CREATE TABLE IF NOT EXISTS ks.counts (k int PRIMARY KEY, n counter)");
	insist(&script, "CREATE TABLE IF NOT EXISTS ks.brief (k int PRIMARY KEY)");
	rig->has_tables = true;

	model_write(rig, 1, 1, -2, false);
	insist(&script, "INSERT INTO ks.rows (k, c, v) VALUES (1, 1, -2)");
	model_write(rig, 1, 1, -2, true);
	insist(&script, "INSERT INTO ks.brief (k) VALUES (1)");
	succeeds(&script, rig_flush(rig));
	model_write(rig, 1, 1, ABSENT, false);
	insist(&script, "TRUNCATE ks.rows");
	model_write(rig, 1, 1, ABSENT, true);
	insist(&script, "DROP TABLE IF EXISTS ks.brief");

	write_some(&script, 24);
	delete_rows(&script, 3, 0, ROWS);
	succeeds(&script, rig_flush(rig));
	write_wide_partition(&script);
	succeeds(&script, rig_compact(rig));
	write_some(&script, 8);
	restart(&script, 3);
	/* Smaller files make a move take several steps. */
	size_t file_bytes = rig->config.store.file_bytes;
	rig->config.store.file_bytes = KIB;
	restart(&script, 1);
	rig->config.store.file_bytes = file_bytes;
	restart(&script, 1);

	/* These tombstones cover rows in older files, and rows in the blocks around them. */
	write_wide_partition(&script);
	delete_rows(&script, WIDE_KEY, 3, 10);
	delete_rows(&script, 5, 0, ROWS);
	write_some(&script, 10);
	succeeds(&script, rig_flush(rig));
	write_some(&script, 8);
	insist(&script, "ALTER TABLE ks.rows ADD IF NOT EXISTS added int");
	rig->has_added_column = true;
}

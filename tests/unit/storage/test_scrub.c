/* What verify finds, and what scrub saves. */
#include "row/image.h"
#include "runtime/disk.h"
#include "storage/integrity/integrity.h"
#include "storage/sstable/format.h"
#include "support/files_fixture.h"

enum {
	ROW_BYTES = 600,
	DELETED_AT = 5,
};

enum part {
	HEADER,
	PAGE,
	ROOT,
	FOOTER,
};

static struct slice
text_of_row(struct arena *arena, uint32_t number)
{
	return slice_of_string(arena_printf(arena, "row %05u is here%*s", number, ROW_BYTES, "."));
}

static void
add_bound(struct buffer *image, uint32_t number, struct bound bound)
{
	struct buffer body = buffer_in(image->arena);
	bound_write(&body, bound);
	image_add_fragment(
		image, (struct fragment){numbered_position(image->arena, number, POSITION_BEFORE),
					 buffer_slice(&body)});
}

/* Small partitions around a wide one, whose rows are newer than a range tombstone that covers them.
 */
static struct slice
make_image(struct arena *arena, uint32_t rows, int64_t timestamp, bool with_tombstone)
{
	struct tombstone tombstone = {timestamp - 1, DELETED_AT};
	struct buffer image = buffer_in(arena);
	for (uint32_t key = 0; key < 20; key++) {
		bool is_wide = key == 10;
		image_begin_partition(&image, numbered_partition(arena, key), NO_TOMBSTONE);
		if (is_wide && with_tombstone)
			add_bound(&image, 0, (struct bound){NO_TOMBSTONE, tombstone});
		for (uint32_t row = 0; row < (is_wide ? rows : 1); row++)
			image_add_numbered_row(&image, row, timestamp,
					       text_of_row(arena, is_wide ? row : 99999));
		if (is_wide && with_tombstone)
			add_bound(&image, rows, (struct bound){tombstone, NO_TOMBSTONE});
		image_end_partition(&image);
	}
	return buffer_slice(&image);
}

static struct slice
contents_of(struct files_fixture *fixture, const char *path)
{
	struct slice bytes;
	assert_ok(disk_read_file(&fixture->arena, path, &bytes));
	return bytes;
}

static void
damage_and_restart(struct files_fixture *fixture, const char *path, uint64_t offset)
{
	fixture_close(fixture);
	assert_true(sim_disk_damage(sim_running_host(), path, offset, SIM_DAMAGE_FLIP_BIT));
	assert_ok(fixture_open(fixture));
}

static const struct damaged_file *
inspect(struct files_fixture *fixture, bool scrubs, bool accepts_risk)
{
	struct inspection inspection = {&fixture->arena, NULL, scrubs, accepts_risk};
	assert_ok(table_files_inspect(fixture->files, &fixture->arena, &inspection));
	assert_in_range(inspection.damaged.count, 0, 1);
	return inspection.damaged.items;
}

static void
lose_nothing(enum compression compression, enum part part, uint32_t rows)
{
	struct files_fixture fixture;
	fixture_init(&fixture);
	fixture.table->storage.compression = compression;
	assert_ok(disk_remove_tree(&fixture.arena, FIXTURE_DIRECTORY));
	assert_ok(disk_make_directory(&fixture.arena, FIXTURE_DIRECTORY));
	assert_ok(fixture_open(&fixture));
	struct slice image = make_image(&fixture.arena, rows, 100, true), shown;
	assert_ok(fixture_flush(&fixture, image));
	assert_null(inspect(&fixture, false, false));

	const char *path = fixture_paths(&fixture, ".sst").items[0].name;
	struct slice bytes = contents_of(&fixture, path);
	uint64_t root_at = load_le64(bytes.ptr + bytes.len - SSTABLE_FOOTER_BYTES);
	damage_and_restart(&fixture, path,
			   (uint64_t[]){1, root_at - 20, root_at + 20, bytes.len - 1}[part]);
	struct error *error = fixture_dump(&fixture, &shown);
	assert_true(error != NULL && strstr(error->message, path) != NULL);

	bytes = contents_of(&fixture, path);
	const struct damaged_file *found = inspect(&fixture, true, false);
	assert_int_equal(found->damage.count, 1);
	assert_string_equal(found->damage.items[0].part,
			    ((const char *[]){"header", "index page", "root", "footer"}[part]));
	assert_false(found->damage.items[0].loses_data);
	assert_slice_equal(contents_of(&fixture, found->kept_as), bytes);
	assert_ok(fixture_dump(&fixture, &shown));
	assert_slice_equal(shown, image);
	fixture_free(&fixture);
}

FIBER_TEST(damage_to_the_index_loses_nothing_under_any_codec)
{
	for (enum compression codec = COMPRESSION_NONE; codec <= COMPRESSION_DEFLATE; codec++)
		for (enum part part = HEADER; part <= FOOTER; part++)
			lose_nothing(codec, part, 60);
}

FIBER_TEST(nor_in_a_file_of_several_pages)
{
	lose_nothing(COMPRESSION_LZ4, PAGE, 8000);
	lose_nothing(COMPRESSION_LZ4, ROOT, 8000);
}

/* Of the wide partition's rows: how many have their new value, and how many old ones show. */
static void
count_rows(struct files_fixture *fixture, size_t *fresh, size_t *returned)
{
	struct slice partition = numbered_partition(&fixture->arena, 10);
	SCOPED(stream_close)
	struct row_stream *stream =
		fixture_stream(fixture, &fixture->arena, (struct stream_scope){partition});
	assert_ok(stream->ops->seek_partition(stream, partition));
	assert_ok(stream_rewind(stream));
	for (*fresh = *returned = 0; !slice_is_null(stream->fragment.position);) {
		if (!position_is_bound(stream->fragment.position)) {
			bool is_new = row_min_timestamp(stream->fragment.body) == 100;
			*fresh += is_new;
			*returned += !is_new && !tombstone_is_set(stream->range_tombstone);
			assert_true(!is_new || tombstone_is_set(stream->range_tombstone));
		}
		assert_ok(stream->ops->next(stream));
	}
}

FIBER_TEST(a_block_with_a_tombstone_goes_only_with_consent_and_alone)
{
	struct files_fixture fixture;
	fixture_init(&fixture);
	fixture.table->storage.compression = COMPRESSION_NONE;
	assert_ok(fixture_open(&fixture));
	assert_ok(fixture_flush(&fixture, make_image(&fixture.arena, 150, 50, false)));
	assert_ok(fixture_flush(&fixture, make_image(&fixture.arena, 150, 100, true)));
	const char *path = fixture_paths(&fixture, ".sst").items[1].name;
	struct slice bytes = contents_of(&fixture, path);
	const uint8_t *row = memmem(bytes.ptr, bytes.len, "row 00075", strlen("row 00075"));
	damage_and_restart(&fixture, path, (uint64_t)(row - bytes.ptr));

	const struct damaged_file *found = inspect(&fixture, true, false);
	assert_string_equal(found->refusal, "deleted data may return");
	assert_null(found->kept_as);
	assert_non_null(fixture_dump(&fixture, &bytes));

	found = inspect(&fixture, true, true);
	const struct damage *damage = found->damage.items;
	assert_true(found->damage.count == 1 && damage->uncovers_deleted && damage->is_counted);
	assert_in_range(damage->fragments, 20, 30);
	size_t fresh, returned;
	count_rows(&fixture, &fresh, &returned);
	assert_int_equal(fresh, 150 - damage->fragments);
	assert_int_equal(returned, damage->fragments);
	assert_null(inspect(&fixture, false, false));
	fixture_free(&fixture);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(damage_to_the_index_loses_nothing_under_any_codec),
		cmocka_unit_test(nor_in_a_file_of_several_pages),
		cmocka_unit_test(a_block_with_a_tombstone_goes_only_with_consent_and_alone),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "storage/integrity/survey.h"

#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#include "row/image.h"
#include "storage/integrity/recognize.h"
#include "storage/sstable/encoder.h"

enum {
	WINDOW_BYTES = 256 << 10,
	SEARCH_STEP_BYTES = 4 << 10,
};

void
survey_free(struct survey *survey)
{
	read_window_free(&survey->window);
	buffer_free(&survey->root);
	buffer_free(&survey->page);
	buffer_free(&survey->image);
	buffer_free(&survey->last_partition);
	buffer_free(&survey->last_position);
}

/* What a short file lacks reads as zeros. */
static struct error *
view(struct survey *survey, uint64_t offset, size_t length, struct slice *bytes)
{
	struct read_window *window = &survey->window;
	if (!read_window_has(window, survey->file, offset, length)) {
		uint64_t start = offset - offset % DISK_ALIGNMENT;
		uint64_t end = MAX(offset + length, MIN(start + WINDOW_BYTES, survey->id.bytes));
		size_t size = align_up(end, DISK_ALIGNMENT) - start;
		read_window_reserve(window, size);
		size_t count;
		TRY(file_read_up_to(survey->file, survey->arena, start, window->bytes, size,
				    &count));
		memset(window->bytes + count, 0, size - count);
		window->file = survey->file;
		window->offset = start;
		window->length = size;
	}
	*bytes = read_window_at(window, offset, length);
	return NULL;
}

/* @chunk is null if it is damaged. */
static struct error *
read_chunk(struct survey *survey, uint64_t offset, uint64_t length, struct slice *chunk)
{
	*chunk = SLICE_NULL;
	if (length > CHUNK_MAX_BYTES || offset > survey->id.bytes ||
	    length + CHECKSUM_BYTES > survey->id.bytes - offset)
		return NULL;
	struct slice bytes;
	TRY(view(survey, offset, length + CHECKSUM_BYTES, &bytes));
	bytes.len = length;
	if (load_le64(bytes.ptr + length) == chunk_checksum(survey->id.salt, offset, bytes))
		*chunk = bytes;
	return NULL;
}

/* The chunk at @offset, of any length that ends by @end; null if there is none. */
static struct error *
find_chunk(struct survey *survey, uint64_t offset, uint64_t end, struct slice *chunk)
{
	uint64_t place = chunk_checksum(survey->id.salt, offset, SLICE_EMPTY) ^ XXH3_64bits("", 0);
	XXH3_state_t hash;
	XXH3_INITSTATE(&hash);
	XXH3_64bits_reset(&hash);
	end = MIN(end, offset + CHUNK_MAX_BYTES + CHECKSUM_BYTES);
	for (uint64_t at = offset; at + CHECKSUM_BYTES < end; fiber_maybe_yield()) {
		struct slice bytes;
		TRY(view(survey, at, MIN(SEARCH_STEP_BYTES, end - at), &bytes));
		for (size_t i = 0; i + CHECKSUM_BYTES < bytes.len; i++) {
			XXH3_64bits_update(&hash, bytes.ptr + i, 1);
			at++;
			if ((XXH3_64bits_digest(&hash) ^ place) == load_le64(bytes.ptr + i + 1))
				return read_chunk(survey, offset, at - offset, chunk);
		}
	}
	*chunk = SLICE_NULL;
	return NULL;
}

static void
pass(struct survey *survey, uint64_t offset)
{
	progress_advance(survey->progress, offset - survey->passed);
	survey->passed = offset;
	fiber_maybe_yield();
}

static struct index_key
last_key(const struct survey *survey)
{
	return (struct index_key){buffer_slice(&survey->last_partition),
				  buffer_slice(&survey->last_position)};
}

/* The image is sound, and @last is its last key. */
static struct error *
show_block(struct survey *survey, struct index_key last, struct tombstone in_force)
{
	buffer_set(&survey->last_partition, last.partition);
	buffer_set(&survey->last_position, last.position);
	bool follows = survey->follows_block;
	survey->follows_block = true;
	return survey->on_block(survey->context, buffer_slice(&survey->image),
				follows ? NULL : &in_force);
}

static struct error *
note_damage(struct survey *survey, const char *part, uint64_t offset, uint64_t bytes)
{
	return survey->on_damage(survey->context, &(struct damage){part, offset, bytes});
}

/* @entry covers what is lost, or is NULL if nothing is known of that. */
static struct error *
note_loss(struct survey *survey, struct damage damage, const struct index_entry *entry)
{
	SCOPED(buffer_free) struct buffer end = {0};
	damage.loses_data = true;
	damage.keys.start = survey->has_root && survey->last_partition.len == 0
				    ? survey->facts.first_partition
				    : buffer_slice(&survey->last_partition);
	damage.may_hold_deletions = entry == NULL || entry->summary.min_deletion != INT64_MAX;
	if (entry != NULL) {
		buffer_put(&end, entry->limit.partition);
		buffer_put_u8(&end, 0);
		damage.keys.end = buffer_slice(&end);
	}
	survey->follows_block = false;
	return survey->on_damage(survey->context, &damage);
}

/* From @at to @end, without an index. @page is the root's entry for them, if there is a root. */
static struct error *
walk_chunks(struct survey *survey, uint64_t at, uint64_t end, const struct index_entry *page)
{
	while (at < end) {
		struct slice chunk;
		struct index_key last;
		TRY(find_chunk(survey, at, end, &chunk));
		if (slice_is_null(chunk))
			break;
		if (page == NULL && recognize_root(chunk, &(struct sstable_facts){0}, NULL))
			return NULL;
		if (page != NULL || !recognize_page(chunk, NULL)) {
			if (!recognize_block(survey->codecs, chunk, last_key(survey),
					     &survey->image, &last))
				break;
			TRY(show_block(survey, last, page ? page->range_tombstone : NO_TOMBSTONE));
		}
		at += chunk.len + CHECKSUM_BYTES;
		pass(survey, at);
	}
	return at == end ? NULL : note_loss(survey, (struct damage){"blocks", at, end - at}, page);
}

static struct error *
visit_block(struct survey *survey, const struct index_entry *entry)
{
	struct slice chunk;
	struct index_key last;
	TRY(read_chunk(survey, entry->offset, entry->stored_bytes, &chunk));
	survey->image.len = 0;
	if (!slice_is_null(chunk) &&
	    chunk_decode(survey->codecs, entry, chunk,
			 buffer_extend(&survey->image, entry->bytes)) &&
	    block_image_is_sound(buffer_slice(&survey->image), last_key(survey), &last))
		return show_block(survey, last, entry->range_tombstone);
	struct damage damage = {"block",
				entry->offset,
				entry->stored_bytes + CHECKSUM_BYTES,
				.is_counted = true,
				.partitions = entry->partition_count,
				.fragments = entry->item_count};
	return note_loss(survey, damage, entry);
}

/* Its blocks begin at @start. */
static struct error *
visit_page(struct survey *survey, uint64_t start, const struct index_entry *page)
{
	struct slice chunk, entries;
	TRY(read_chunk(survey, page->offset, page->stored_bytes, &chunk));
	buffer_set(&survey->page, chunk);
	if (!recognize_page(buffer_slice(&survey->page), &entries)) {
		TRY(walk_chunks(survey, start, page->offset, page));
		return note_damage(survey, "index page", page->offset,
				   page->stored_bytes + CHECKSUM_BYTES);
	}
	for (struct reader in = reader_of(entries); reader_left(&in) > 0;) {
		struct index_entry entry;
		index_entry_read(&in, &entry);
		TRY(visit_block(survey, &entry));
		pass(survey, entry.offset);
	}
	return NULL;
}

/* @root_at is 0 if the footer is damaged. @entries are set if there is a root. */
static struct error *
find_root(struct survey *survey, uint64_t *root_at, struct slice *entries)
{
	struct slice footer, root;
	*root_at = 0;
	TRY(read_chunk(survey, survey->id.bytes - SSTABLE_FOOTER_BYTES,
		       SSTABLE_FOOTER_BYTES - CHECKSUM_BYTES, &footer));
	if (slice_is_null(footer))
		return NULL;
	*root_at = load_le64(footer.ptr);
	TRY(read_chunk(survey, *root_at, load_le64(footer.ptr + 8), &root));
	buffer_set(&survey->root, root);
	survey->has_root = recognize_root(buffer_slice(&survey->root), &survey->facts, entries);
	return NULL;
}

struct error *
survey_read_root(struct survey *survey)
{
	uint64_t root_at;
	return find_root(survey, &root_at, NULL);
}

struct error *
survey_identify(struct survey *survey)
{
	struct slice footer;
	TRY(file_size(survey->file, survey->arena, &survey->id.bytes));
	if (survey->id.bytes == 0 || survey->id.bytes % DISK_ALIGNMENT != 0)
		return error_corrupt(survey->arena, "%s is not a whole SSTable",
				     file_path(survey->file));
	TRY(view(survey, survey->id.bytes - SSTABLE_FOOTER_BYTES, SSTABLE_FOOTER_BYTES, &footer));
	survey->id.salt = load_le64(footer.ptr + 16);
	return NULL;
}

struct error *
survey_run(struct survey *survey)
{
	uint64_t root_at;
	struct slice header, entries;
	TRY(find_root(survey, &root_at, &entries));
	TRY(view(survey, 0, SSTABLE_HEADER_BYTES, &header));
	if (!slice_starts_with(header, SSTABLE_MAGIC) ||
	    load_le32(header.ptr + SSTABLE_MAGIC.len) != SSTABLE_VERSION)
		TRY(note_damage(survey, "header", 0, SSTABLE_HEADER_BYTES));

	uint64_t start = SSTABLE_HEADER_BYTES;
	uint64_t footer_at = survey->id.bytes - SSTABLE_FOOTER_BYTES;
	if (survey->has_root) {
		for (struct reader in = reader_of(entries); reader_left(&in) > 0;) {
			struct index_entry page;
			index_entry_read(&in, &page);
			TRY(visit_page(survey, start, &page));
			start = page.offset + page.stored_bytes + CHECKSUM_BYTES;
		}
	} else {
		TRY(walk_chunks(survey, start, root_at ?: footer_at, NULL));
		TRY(root_at != 0 ? note_damage(survey, "root", root_at, footer_at - root_at)
				 : note_damage(survey, "footer", footer_at, SSTABLE_FOOTER_BYTES));
	}
	pass(survey, survey->id.bytes);
	return NULL;
}

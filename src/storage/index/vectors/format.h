/*
 * format.h: a vector index in a file (storage/index/file.h). Each page is a chunk.
 *
 *   page    = (code node padding)+ sized(row key)*
 *   section = varint(nodes) varint(degree) u8(has a graph) varint(offset) varint(page's bytes)+
 *   root    = varint(dimension) u8(is rough) le32(element of the centre)* section*
 *
 * The pages of a section follow each other, layer by layer from 0.
 */
#pragma once
#include "storage/index/vectors/section.h"

/** Write the pages of @section, which lies in a pool, and append it to @sections. Yields. */
MUST_USE struct error *section_write(const struct vector_section *section,
				     struct index_output *output, struct arena *arena,
				     struct buffer *sections);
void vector_root_write(struct buffer *root, size_t dimension, bool is_rough, const float *centre,
		       struct slice sections);

/* For index_kind. */
struct index_segment *vector_file_open(struct index_file *file, struct slice root);
void vector_file_close(struct index_segment *segment);
MUST_USE struct error *vector_file_check(struct index_segment *segment, struct arena *arena);

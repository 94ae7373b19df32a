#include "storage/files/row_pieces.h"

bool
row_pieces_next(struct row_pieces *pieces, size_t bytes, struct slice *body)
{
	struct row_reader *row = &pieces->row;
	const uint8_t *start = row->in.at;
	pieces->cells.count = 0;
	for (struct cell cell; (size_t)(row->in.at - start) < bytes && row_reader_next(row, &cell);)
		vec_push(NULL, &pieces->cells, cell);
	pieces->body.len = 0;
	row_encode(&pieces->body, &row->header, pieces->cells.items, pieces->cells.count);
	*body = buffer_slice(&pieces->body);
	return reader_left(&row->in) > 0;
}

void
row_pieces_free(struct row_pieces *pieces)
{
	vec_free(&pieces->cells);
	buffer_free(&pieces->body);
}

#include "replica/paxos_table.h"

#include "replica/internal_table.h"

const struct table *
paxos_table_new(const struct table *table, int64_t settled)
{
	uint8_t name[sizeof("paxos") + sizeof(table->id)] = "paxos";
	memcpy(name + sizeof("paxos"), &table->id, sizeof(table->id));
	struct table *states = internal_table_new(
		"paxos", uuid_from_name(slice_of(name, sizeof(name))), table->generation);
	if (settled == 0)
		return states;
	/* As for a dropped column: reads do not see those cells, and compaction drops them. */
	int64_t *void_through = arena_array(&states->arena, int64_t, states->next_column_id);
	for (size_t i = 0; i < states->next_column_id; i++)
		void_through[i] = settled;
	states->void_through = void_through;
	return states;
}

int64_t
paxos_table_settled(const struct table *states)
{
	return states->void_through != NULL ? states->void_through[0] : 0;
}

struct paxos_vote
paxos_vote_of_cell(const struct cell *cell)
{
	struct reader in = reader_of(cell->value);
	return (struct paxos_vote){cell->timestamp, (int64_t)reader_le64(&in)};
}

struct paxos_state
paxos_state_of_cells(const struct cell *cells)
{
	struct paxos_state state = {.accepted = paxos_vote_of_cell(&cells[PAXOS_COLUMN_ACCEPTED]),
				    .committed =
					    paxos_vote_of_cell(&cells[PAXOS_COLUMN_COMMITTED])};
	state.promised = MAX(cells[PAXOS_COLUMN_PROMISED].timestamp,
			     MAX(state.accepted.ballot, state.committed.ballot));
	return state;
}

struct cell
paxos_cell_of_proposal(struct arena *arena, uint32_t column, const struct paxos_proposal *proposal)
{
	size_t size = sizeof(int64_t) + proposal->mutation.len;
	uint8_t *value = arena_alloc(arena, size);
	store_le64(value, (uint64_t)proposal->vote.origin);
	slice_store(value + sizeof(int64_t), proposal->mutation);
	return (struct cell){.column = column,
			     .timestamp = proposal->vote.ballot,
			     .path = SLICE_EMPTY,
			     .value = slice_of(value, size)};
}

void
paxos_state_merge(struct paxos_state *state, const struct mutation *row, struct slice *committed)
{
	struct image_reader image = image_reader_of(row->image);
	struct fragment fragment = {.body = SLICE_EMPTY};
	image_next_partition(&image);
	image_next_fragment(&image, &fragment);
	struct row_reader cells;
	row_reader_open(&cells, fragment.body);
	for (struct cell cell; row_reader_next(&cells, &cell);) {
		if (cell.kind != CELL_VALUE)
			continue;
		state->promised = MAX(state->promised, cell.timestamp);
		if (cell.column == PAXOS_COLUMN_PROMISED || cell.value.len < sizeof(int64_t))
			continue;
		bool is_commit = cell.column == PAXOS_COLUMN_COMMITTED;
		struct paxos_vote *vote = is_commit ? &state->committed : &state->accepted;
		if (cell.timestamp > vote->ballot)
			*vote = paxos_vote_of_cell(&cell);
		if (is_commit && paxos_vote_of_cell(&cell).origin > state->settled)
			*committed = slice_skip(cell.value, sizeof(int64_t));
	}
	if (state->accepted.ballot <= state->committed.ballot)
		state->accepted = (struct paxos_vote){0};
}

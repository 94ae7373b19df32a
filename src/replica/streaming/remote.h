/*
 * remote.h: pieces of tables on any node, this one included. All of these yield, and fail with
 * ESTALE once placement has changed.
 */
#pragma once
#include "replica/streaming/piece.h"

/** The numbers are on the wire. */
enum {
	VERB_PIECE_READ = 32,
	VERB_PIECE_WRITE,
	VERB_INVENTORY,
};

enum {
	PIECE_BLOCK_BYTES_MAX = 4 << 20
};

/** Answer the requests below. */
void pieces_serve(struct replica *replica);

/**
 * piece_read() on the shard of @node that has the piece's stripe, which on this node must be this
 * one. Unless it @wants_image, only the size and digest may come.
 */
MUST_USE struct error *piece_fetch(struct replica *replica, struct arena *arena, node_id node,
				   const struct piece *piece, size_t bytes, bool wants_image,
				   struct piece_block *block);
/** Fill in the form of @block that @node takes, from the other. Checks what it unpacks. */
MUST_USE struct error *piece_prepare(const struct replica *replica, struct arena *arena,
				     node_id node, struct piece_block *block);
/** piece_write() likewise, of a block that is prepared for @node. Only this node uses @intake. */
MUST_USE struct error *piece_send(struct replica *replica, struct arena *arena, node_id node,
				  const struct piece *piece, const struct piece_block *block,
				  struct intake *intake);

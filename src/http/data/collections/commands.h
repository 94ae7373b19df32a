/* commands.h: the commands that make collections and work on their documents. */
#pragma once
#include "http/data/commands.h"

/* define.c */
data_command_fn collection_create, collection_list, collection_delete;
/* find.c */
data_command_fn documents_find, documents_find_one, documents_find_and_rerank;
/* count.c */
data_command_fn documents_count, documents_estimate_count;
/* insert.c */
data_command_fn documents_insert_one, documents_insert_many;
/* modify.c */
data_command_fn documents_update_one, documents_update_many, documents_find_one_and_update,
	documents_find_one_and_replace;
data_command_fn documents_delete_one, documents_delete_many, documents_find_one_and_delete;

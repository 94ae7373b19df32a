/* tables.h: the commands for tables, and for their types and indexes. docs/data-api-tables.md */
#pragma once
#include "http/data/commands.h"

data_command_fn tables_create, tables_alter, tables_drop, tables_list;
data_command_fn tables_create_type, tables_alter_type, tables_drop_type, tables_list_types;
data_command_fn tables_create_index, tables_create_text_index, tables_create_vector_index;
data_command_fn tables_drop_index, tables_list_indexes;
data_command_fn tables_insert_one, tables_insert_many, tables_find, tables_find_one;
data_command_fn tables_update_one, tables_delete_one, tables_delete_many;

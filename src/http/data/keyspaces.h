/* keyspaces.h: the commands at /v1. */
#pragma once
#include "http/data/commands.h"

data_command_fn data_create_keyspace, data_drop_keyspace, data_find_keyspaces, data_find_namespaces;
/** The server calls out to nobody, so these lists are empty. */
data_command_fn data_find_embedding_providers, data_find_reranking_providers;

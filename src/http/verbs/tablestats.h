/* tablestats.h: the answer of tablestats, which the verbs that change files give too. */
#pragma once
#include "http/chosen_tables.h"

/** Yields. */
void answer_with_table_statistics(struct admin_call *call, const chosen_tables *tables);

#include "coordinator/multi_read.h"

#include "coordinator/state.h"
#include "replica/parallel.h"

struct run {
	struct coordinator *coordinator;
	const struct multi_read *request;
	size_t bytes; /* Of the results so far, kept or not. */
};

static struct error *
read_one(void *context, struct arena *unused, size_t index)
{
	(void)unused;
	struct run *run = context;
	const struct multi_read *request = run->request;
	if (run->bytes > request->bytes_max)
		return NULL;
	struct partition_read *read = &request->reads[index];
	struct read_command command = *request->command;
	command.partition = request->partitions[index];
	read->error = coordinator_read(run->coordinator, &read->arena, request->table, &command,
				       request->consistency, &read->result);
	if (read->error == NULL)
		run->bytes += read->result.image.len;
	/* A byte limit does not cut a row, so one result can be of any size. */
	read->is_done = index == 0 || read->error != NULL || run->bytes <= request->bytes_max;
	if (!read->is_done)
		arena_free(&read->arena);
	return NULL;
}

void
coordinator_read_partitions(struct coordinator *coordinator, const struct multi_read *request)
{
	SCOPED(arena_free) struct arena unused = {0};
	struct error *error = parallel_run(coordinator->replica, &unused, request->count, read_one,
					   &(struct run){coordinator, request});
	ASSERT(error == NULL);
}

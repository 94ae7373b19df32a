#include "sim/run.h"

#include <stdio.h>
#include <unistd.h>

PRINTF(2, 0) static void print_line(const struct run *run, const char *format, va_list args)
{
	SCOPED(arena_free) struct arena arena = {0};
	(void)fprintf(stderr, "seed %" PRIu64 " at %.6f: %s\n", run->seed, seconds(now(run)),
		      arena_vprintf(&arena, format, args));
}

void
trace(const struct run *run, const char *format, ...)
{
	if (!run->logs)
		return;
	va_list args;
	va_start(args, format);
	print_line(run, format, args);
	va_end(args);
}

void
fail(const struct run *run, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	print_line(run, format, args);
	va_end(args);
	_exit(EXIT_FAILURE);
}

#include "base/base.h"

#include <stdio.h>

void
panic(const char *file, int line, const char *what)
{
	fprintf(stderr, "manto: internal error at %s:%d: %s\n", file, line, what);
	abort();
}

static void *
checked(void *memory)
{
	if (memory == NULL)
		panic(__FILE__, __LINE__, "out of memory");
	return memory;
}

void *
xmalloc(size_t size)
{
	return checked(malloc(MAX(size, 1)));
}

void *
xcalloc(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *
xrealloc(void *ptr, size_t size)
{
	return checked(realloc(ptr, MAX(size, 1)));
}

void *
xaligned_alloc(size_t alignment, size_t size)
{
	return checked(aligned_alloc(alignment, align_up(MAX(size, 1), alignment)));
}

char *
xstrdup(const char *text)
{
	return checked(strdup(text));
}

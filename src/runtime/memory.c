#include <sys/mman.h>

#include "runtime/scheduler.h"

void *
pages_map(size_t size)
{
	size_t slack = size % HUGE_PAGE_BYTES == 0 ? HUGE_PAGE_BYTES : 0;
	uint8_t *mapping = mmap(NULL, size + slack, PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (mapping == MAP_FAILED)
		panic(__FILE__, __LINE__, "out of memory");
	if (slack == 0)
		return mapping;
	size_t head = align_up((uintptr_t)mapping, HUGE_PAGE_BYTES) - (uintptr_t)mapping;
	if (head > 0)
		munmap(mapping, head);
	munmap(mapping + head + size, slack - head);
	madvise(mapping + head, size, MADV_HUGEPAGE);
	return mapping + head;
}

void
pages_unmap(void *memory, size_t size)
{
	ASAN_UNPOISON_MEMORY_REGION(memory, size);
	munmap(memory, size);
}

void *
big_memory_alloc(size_t size)
{
	return this_core() != NULL ? this_core()->backend->map_memory(size) : pages_map(size);
}

void
big_memory_free(void *memory, size_t size)
{
	if (memory == NULL)
		return;
	if (this_core() != NULL)
		this_core()->backend->unmap_memory(memory, size);
	else
		pages_unmap(memory, size);
}

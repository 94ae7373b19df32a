/* base.h: compiler attributes, assertions and heap allocation. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define MUST_USE __attribute__((warn_unused_result))
#define NOINLINE __attribute__((noinline))
#define PRINTF(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define SCOPED(fn) __attribute__((cleanup(fn), unused))
#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(ptr, type, member) ((type *)((char *)(ptr)-offsetof(type, member)))
/* These evaluate their arguments more than once. */
#undef MIN
#undef MAX
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

/** For bugs only, and on in production. Bad input and damaged files are errors. */
#define ASSERT(condition) (likely(condition) ? (void)0 : panic(__FILE__, __LINE__, #condition))
#define UNREACHABLE() panic(__FILE__, __LINE__, "unreachable")

__attribute__((noreturn, cold)) void panic(const char *file, int line, const char *what);

/* Heap memory, released with free(). Callers bound what they ask for, so failure aborts. */
__attribute__((returns_nonnull)) void *xmalloc(size_t size);
__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *xrealloc(void *ptr, size_t size);
__attribute__((returns_nonnull)) void *xaligned_alloc(size_t alignment, size_t size);
__attribute__((returns_nonnull)) char *xstrdup(const char *text);

/** @alignment is a power of two. */
static inline uint64_t
align_up(uint64_t value, uint64_t alignment)
{
	return (value + alignment - 1) & ~(alignment - 1);
}

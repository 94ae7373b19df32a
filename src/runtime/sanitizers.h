/* sanitizers.h: telling ASan and TSan about each change of stack. Private to the runtime. */
#pragma once
#include "runtime/scheduler.h"

#ifdef __has_feature
#define WITH_ASAN __has_feature(address_sanitizer)
#define WITH_TSAN __has_feature(thread_sanitizer)
#else
#define WITH_ASAN __SANITIZE_ADDRESS__
#define WITH_TSAN __SANITIZE_THREAD__
#endif

/* These are macros because a function's own instrumentation would straddle the switch. */

#if WITH_ASAN
#define BEFORE_ENTERING(fiber, saved)                                                              \
	__sanitizer_start_switch_fiber(saved, (fiber)->stack_bottom,                               \
				       (size_t)((uint8_t *)(fiber) - (fiber)->stack_bottom))
#define AFTER_ENTERING(fiber, saved)                                                               \
	__sanitizer_finish_switch_fiber(saved, &(fiber)->asan_resumer_bottom,                      \
					&(fiber)->asan_resumer_size)
#define BEFORE_LEAVING(fiber, saved)                                                               \
	__sanitizer_start_switch_fiber(saved, (fiber)->asan_resumer_bottom,                        \
				       (fiber)->asan_resumer_size)
#define AFTER_LEAVING(saved) __sanitizer_finish_switch_fiber(saved, NULL, NULL)
#elif WITH_TSAN
#include <sanitizer/tsan_interface.h>
#define BEFORE_ENTERING(fiber, saved)                                                              \
	((fiber)->tsan_resumer = __tsan_get_current_fiber(),                                       \
	 __tsan_switch_to_fiber((fiber)->tsan_fiber, 0))
#define AFTER_ENTERING(fiber, saved) (void)(saved)
#define BEFORE_LEAVING(fiber, saved) __tsan_switch_to_fiber((fiber)->tsan_resumer, 0)
#define AFTER_LEAVING(saved) (void)(saved)
#else
#define BEFORE_ENTERING(fiber, saved) (void)0
#define AFTER_ENTERING(fiber, saved) (void)(saved)
#define BEFORE_LEAVING(fiber, saved) (void)0
#define AFTER_LEAVING(saved) (void)(saved)
#endif

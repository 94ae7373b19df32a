/*
 * stopwatch.c: preloaded into a server under callgrind. Each SIGUSR1 stops the server's clocks, or
 * lets them go on. While they stand no timer fires and no fiber's slice ends, so the instructions
 * that a request takes do not depend on how fast or busy the machine is.
 */
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static atomic_bool is_stopped;
static struct timespec stopped_monotonic, stopped_realtime;

/* callgrind writes out its counts when this is called, which a signal's handler is not. */
__attribute__((noinline)) static void
stopwatch_press(void)
{
	clock_gettime(CLOCK_MONOTONIC, &stopped_monotonic);
	clock_gettime(CLOCK_REALTIME, &stopped_realtime);
	is_stopped = !is_stopped;
}

static void
on_signal(int number)
{
	(void)number;
	stopwatch_press();
}

__attribute__((constructor)) static void
catch_signal(void)
{
	struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
	sigaction(SIGUSR1, &action, NULL);
}

int
clock_gettime(clockid_t clock, struct timespec *time)
{
	/* In this order, a signal between the two steps cannot turn the time back. */
	int result = (int)syscall(SYS_clock_gettime, clock, time);
	if (is_stopped)
		*time = clock == CLOCK_REALTIME ? stopped_realtime : stopped_monotonic;
	return result;
}

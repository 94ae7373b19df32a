#include "cli/transfer/job/meter.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/buffer.h"

#define DRAW_INTERVAL (200 * MILLISECOND)
#define CLEAR_LINE "\r\033[K"

enum {
	BAR_WIDTH = 24
};

static double
seconds_run(const struct meter *meter)
{
	return (double)(clock_refresh() - meter->started_ns) / SECOND;
}

static void
draw(const struct meter *meter)
{
	SCOPED(buffer_free) struct buffer line = {0};
	double seconds = seconds_run(meter), fraction = MIN(meter->fraction, 1);
	if (fraction >= 0) {
		buffer_put_u8(&line, '[');
		for (int i = 0; i < BAR_WIDTH; i++)
			buffer_put_u8(&line, i < fraction * BAR_WIDTH ? '#' : '.');
		buffer_printf(&line, "] %3.0f%%  ", 100 * fraction);
	}
	buffer_printf(&line, "%" PRIu64 " rows, %.0f a second", meter->rows,
		      (double)(meter->rows - meter->first_rows) / seconds);
	if (fraction > meter->first_fraction)
		buffer_printf(&line, ", %.0f s left",
			      seconds * (1 - fraction) / (fraction - meter->first_fraction));
	buffer_printf(&line, "  %s", meter->label);
	/* A line that wraps could not be written over. */
	struct winsize window = {0};
	ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
	fprintf(stderr, "\r%.*s\033[K", window.ws_col - 1, buffer_string(&line));
}

static void
keep_drawing(void *arg)
{
	struct meter *meter = arg;
	while (!event_wait_until(&meter->stopped, deadline_after(DRAW_INTERVAL)))
		draw(meter);
	fputs(CLEAR_LINE, stderr);
}

void
meter_start(struct meter *meter)
{
	meter->first_rows = meter->rows;
	meter->first_fraction = meter->fraction;
	meter->started_ns = clock_refresh();
	event_reset(&meter->stopped);
	if (isatty(STDERR_FILENO))
		wait_group_spawn(&meter->drawing, FIBER_FOREGROUND, keep_drawing, meter);
}

double
meter_stop(struct meter *meter)
{
	event_set(&meter->stopped);
	wait_group_wait(&meter->drawing);
	return seconds_run(meter);
}

void
say(const char *format, ...)
{
	SCOPED(buffer_free) struct buffer line = {0};
	va_list args;
	va_start(args, format);
	buffer_vprintf(&line, format, args);
	va_end(args);
	for (size_t i = 0; i < line.len; i++)
		if (line.data[i] < ' ' || line.data[i] == 0x7f)
			line.data[i] = ' ';
	fprintf(stderr, "%s%s\n", isatty(STDERR_FILENO) ? CLEAR_LINE : "", buffer_string(&line));
}

const char *
plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#include "http/console/console.h"

#define FILE_PATH_PREFIX "/static/"

/*
 * Trusted Types with no policy make the browser refuse every way of turning a string into markup.
 */
#define SECURITY_POLICY                                                                            \
	"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "                \
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "        \
	"require-trusted-types-for 'script'; trusted-types 'none'"

static const char *const content_types[][2] = {
	{".html", "text/html; charset=utf-8"},
	{".css", "text/css; charset=utf-8"},
	{".js", "text/javascript; charset=utf-8"},
	{".svg", "image/svg+xml"},
};

const struct console_file *
console_find_file(const char *path)
{
	if (strcmp(path, "/") == 0)
		path = FILE_PATH_PREFIX "index.html";
	if (strncmp(path, FILE_PATH_PREFIX, strlen(FILE_PATH_PREFIX)) != 0)
		return NULL;
	for (const struct console_file *file = console_files; file->name != NULL; file++) {
		if (strcmp(file->name, path + strlen(FILE_PATH_PREFIX)) == 0)
			return file;
	}
	return NULL;
}

struct error *
console_serve_file(struct admin_call *call)
{
	const struct console_file *file = console_find_file(call->exchange->path);
	for (size_t index = 0; index < ARRAY_SIZE(content_types); index++) {
		if (strcmp(strrchr(file->name, '.'), content_types[index][0]) == 0)
			call->exchange->content_type = content_types[index][1];
	}
	call->exchange->security_policy = SECURITY_POLICY;
	buffer_put(call->out, slice_of(file->bytes, file->size));
	return NULL;
}

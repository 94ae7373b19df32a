#include "runtime/sim/file_system.h"

static struct inode *
new_inode(struct file_system *files, bool directory)
{
	struct inode *inode = xcalloc(1, sizeof(*inode));
	inode->is_directory = directory;
	list_push_back(&files->inodes, &inode->link);
	return inode;
}

static void
free_entries(directory_entries *entries)
{
	vec_for_each(entry, entries)
		free(entry->name);
	vec_free(entries);
}

static void
free_inode(struct inode *inode)
{
	list_remove(&inode->link);
	contents_free(&inode->contents);
	free_entries(&inode->entries);
	free_entries(&inode->durable_entries);
	free(inode);
}

static struct inode *
get_entry(const directory_entries *entries, struct slice name)
{
	vec_for_each(entry, entries) {
		if (slice_equal(slice_of_string(entry->name), name))
			return entry->inode;
	}
	return NULL;
}

/** A NULL @inode removes the name. */
static void
set_entry(directory_entries *entries, const char *name, struct inode *inode)
{
	vec_for_each(entry, entries) {
		if (strcmp(entry->name, name) == 0) {
			free(entry->name);
			*entry = entries->items[--entries->count];
			break;
		}
	}
	if (inode != NULL)
		vec_push(NULL, entries, (struct directory_entry){xstrdup(name), inode});
}

static void
make_durable(const struct name_change *change)
{
	if (change->from.directory != NULL)
		set_entry(&change->from.directory->durable_entries, change->from.name, NULL);
	if (change->to.directory != NULL)
		set_entry(&change->to.directory->durable_entries, change->to.name, change->inode);
}

static void
free_change(struct name_change *change)
{
	free(change->from.name);
	free(change->to.name);
}

void
file_system_init(struct file_system *files)
{
	list_init(&files->inodes);
	files->root = new_inode(files, true);
}

void
file_system_destroy(struct file_system *files)
{
	list_for_each_safe(link, &files->inodes)
		free_inode(container_of(link, struct inode, link));
	vec_for_each(change, &files->unsynced_changes)
		free_change(change);
	vec_free(&files->unsynced_changes);
}

static void
mark_reachable(struct inode *inode)
{
	if (inode == NULL || inode->is_reachable)
		return;
	inode->is_reachable = true;
	vec_for_each(entry, &inode->entries)
		mark_reachable(entry->inode);
	vec_for_each(entry, &inode->durable_entries)
		mark_reachable(entry->inode);
}

/* Free the inodes that nothing can bring back. */
static void
collect_garbage(struct file_system *files)
{
	mark_reachable(files->root);
	vec_for_each(change, &files->unsynced_changes) {
		mark_reachable(change->from.directory);
		mark_reachable(change->to.directory);
		mark_reachable(change->inode);
	}
	list_for_each_safe(link, &files->inodes) {
		struct inode *inode = container_of(link, struct inode, link);
		if (inode->is_reachable || inode->open_count > 0)
			inode->is_reachable = false;
		else
			free_inode(inode);
	}
}

uint64_t
file_system_bytes_used(const struct file_system *files)
{
	uint64_t bytes = 0;
	list_for_each(link, &files->inodes) {
		const struct inode *inode = container_of(link, struct inode, link);
		if (inode->name_count > 0 || inode->open_count > 0)
			bytes += inode->contents.size;
	}
	return bytes;
}

struct power_cut_losses
file_system_cut_power(struct file_system *files, struct prng *prng)
{
	struct power_cut_losses losses = {0};
	enum survival survival = survival_choose(prng);
	vec_for_each(change, &files->unsynced_changes) {
		if (survival_spares(survival, prng))
			make_durable(change);
		else
			losses.lost_names = true;
		free_change(change);
	}
	files->unsynced_changes.count = 0;
	list_for_each(link, &files->inodes) {
		struct inode *inode = container_of(link, struct inode, link);
		inode->name_count = 0;
		contents_cut_power(&inode->contents, prng, &losses);
		free_entries(&inode->entries);
		vec_for_each(entry, &inode->durable_entries)
			set_entry(&inode->entries, entry->name, entry->inode);
	}
	collect_garbage(files);
	list_for_each(link, &files->inodes)
		vec_for_each(entry, &container_of(link, struct inode, link)->entries)
			entry->inode->name_count++;
	return losses;
}

/** Where a path leads. */
struct lookup {
	struct inode *directory; /* NULL for the root. */
	struct slice name;
	struct inode *inode; /* NULL if only the last name is missing. */
};

static int
look_up(struct file_system *files, const char *path, struct lookup *found)
{
	*found = (struct lookup){.inode = files->root};
	for (path += strspn(path, "/"); *path != '\0'; path += strspn(path, "/")) {
		struct slice name = slice_of(path, strcspn(path, "/"));
		path += name.len;
		if (found->inode == NULL)
			return -ENOENT;
		if (!found->inode->is_directory)
			return -ENOTDIR;
		if (!slice_equal(name, SLICE_LITERAL(".")))
			*found = (struct lookup){found->inode, name,
						 get_entry(&found->inode->entries, name)};
	}
	return 0;
}

/** Point the looked-up name at @inode, or at nothing. */
static struct place
relink(const struct lookup *lookup, struct inode *inode)
{
	char *name = xcalloc(1, lookup->name.len + 1);
	slice_store((uint8_t *)name, lookup->name);
	if (lookup->inode != NULL)
		lookup->inode->name_count--;
	if (inode != NULL)
		inode->name_count++;
	set_entry(&lookup->directory->entries, name, inode);
	return (struct place){lookup->directory, name};
}

int
file_system_find(struct file_system *files, const char *path, struct inode **inode)
{
	struct lookup found;
	int result = look_up(files, path, &found);
	*inode = found.inode;
	return result == 0 && found.inode == NULL ? -ENOENT : result;
}

int
file_system_create(struct file_system *files, const char *path, bool directory,
		   struct inode **inode)
{
	struct lookup found;
	int result = look_up(files, path, &found);
	if (result < 0 || found.inode != NULL)
		return result < 0 ? result : -EEXIST;
	*inode = new_inode(files, directory);
	vec_push(NULL, &files->unsynced_changes,
		 (struct name_change){.to = relink(&found, *inode), .inode = *inode});
	return 0;
}

int
file_system_remove(struct file_system *files, const char *path, bool directory)
{
	struct lookup found;
	int result = look_up(files, path, &found);
	if (result < 0 || found.inode == NULL)
		return result < 0 ? result : -ENOENT;
	if (found.inode->is_directory != directory)
		return directory ? -ENOTDIR : -EISDIR;
	if (found.inode->entries.count > 0 || found.directory == NULL)
		return -ENOTEMPTY;
	vec_push(NULL, &files->unsynced_changes,
		 (struct name_change){.from = relink(&found, NULL)});
	return 0;
}

int
file_system_rename(struct file_system *files, const char *from, const char *to)
{
	struct lookup source;
	struct lookup target;
	int result = look_up(files, from, &source);
	if (result == 0)
		result = look_up(files, to, &target);
	if (result < 0 || source.inode == NULL)
		return result < 0 ? result : -ENOENT;
	if (source.directory == NULL || target.directory == NULL)
		return -EBUSY;
	if (source.inode == target.inode)
		return 0;
	if (target.inode != NULL && target.inode->is_directory != source.inode->is_directory)
		return source.inode->is_directory ? -ENOTDIR : -EISDIR;
	if (target.inode != NULL && target.inode->entries.count > 0)
		return -ENOTEMPTY;
	struct name_change change = {.from = relink(&source, NULL), .inode = source.inode};
	change.to = relink(&target, source.inode);
	vec_push(NULL, &files->unsynced_changes, change);
	return 0;
}

int
file_system_link(struct file_system *files, const char *from, const char *to)
{
	struct inode *inode;
	struct lookup target;
	int result = file_system_find(files, from, &inode) ?: look_up(files, to, &target);
	if (result < 0 || target.inode != NULL)
		return result < 0 ? result : -EEXIST;
	if (inode->is_directory)
		return -EPERM;
	vec_push(NULL, &files->unsynced_changes,
		 (struct name_change){.to = relink(&target, inode), .inode = inode});
	return 0;
}

static bool
touches(const struct name_change *change, const struct inode *directory)
{
	return change->from.directory == directory || change->to.directory == directory;
}

static bool
crosses_directories(const struct name_change *change)
{
	return change->from.directory != NULL && change->to.directory != NULL &&
	       change->from.directory != change->to.directory;
}

int
file_system_sync_directory(struct file_system *files, const char *path)
{
	struct inode *directory;
	int result = file_system_find(files, path, &directory);
	if (result < 0 || !directory->is_directory)
		return result < 0 ? result : -ENOTDIR;

	/* A move between directories takes all earlier changes along, to keep each one's order. */
	struct name_change *changes = files->unsynced_changes.items;
	size_t forced = 0;
	for (size_t index = 0; index < files->unsynced_changes.count; index++) {
		if (touches(&changes[index], directory) && crosses_directories(&changes[index]))
			forced = index;
	}
	size_t kept = 0;
	for (size_t index = 0; index < files->unsynced_changes.count; index++) {
		if (index < forced || touches(&changes[index], directory)) {
			make_durable(&changes[index]);
			free_change(&changes[index]);
		} else {
			changes[kept++] = changes[index];
		}
	}
	files->unsynced_changes.count = kept;
	collect_garbage(files);
	return 0;
}

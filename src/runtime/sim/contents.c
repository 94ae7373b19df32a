#include "runtime/sim/contents.h"

#define SECTOR ((uint64_t)DISK_SECTOR_BYTES)
#define SECTORS_PER_PAGE 8
#define PAGE (SECTOR * SECTORS_PER_PAGE)

struct sector {
	uint8_t *on_disk; /* NULL if the same as the bytes. */
	bool abandoned;	  /* By a failed sync. */
	bool unreadable;
	uint8_t bytes[SECTOR];
};

struct page {
	struct sector sectors[SECTORS_PER_PAGE];
};

enum survival
survival_choose(struct prng *prng)
{
	return (enum survival)prng_below(prng, SURVIVAL_ALL + 1);
}

bool
survival_spares(enum survival survival, struct prng *prng)
{
	static const unsigned percent[] = {0, 50, 90, 100};
	return prng_below(prng, 100) < percent[survival];
}

/** NULL in a hole. */
static struct sector *
find_sector(const struct contents *contents, uint64_t offset)
{
	if (offset / PAGE >= contents->pages.count || contents->pages.items[offset / PAGE] == NULL)
		return NULL;
	return &contents->pages.items[offset / PAGE]->sectors[offset % PAGE / SECTOR];
}

/** The first sector that is no hole from *@offset up to @end, or NULL. Moves *@offset past it. */
static struct sector *
next_sector(const struct contents *contents, uint64_t *offset, uint64_t end)
{
	while (*offset < MIN(end, contents->pages.count * PAGE)) {
		struct sector *sector = find_sector(contents, *offset);
		*offset = align_up(*offset + 1, sector != NULL ? SECTOR : PAGE);
		if (sector != NULL)
			return sector;
	}
	return NULL;
}

static struct sector *
make_sector(struct contents *contents, uint64_t offset)
{
	while (contents->pages.count <= offset / PAGE)
		vec_push(NULL, &contents->pages, NULL);
	if (contents->pages.items[offset / PAGE] == NULL)
		contents->pages.items[offset / PAGE] = xcalloc(1, sizeof(struct page));
	return find_sector(contents, offset);
}

static void
mark_clean(struct sector *sector)
{
	free(sector->on_disk);
	sector->on_disk = NULL;
	sector->abandoned = false;
}

static void
mark_dirty(struct sector *sector, struct prng *prng)
{
	/* The kernel may have written an earlier version back of its own accord. */
	if (!sector->abandoned && prng_one_in(prng, 4))
		mark_clean(sector);
	if (sector->on_disk == NULL)
		sector->on_disk = memcpy(xmalloc(SECTOR), sector->bytes, SECTOR);
	sector->abandoned = false;
	sector->unreadable = false;
}

void
contents_free(struct contents *contents)
{
	uint64_t offset = 0;
	for (struct sector *sector; (sector = next_sector(contents, &offset, UINT64_MAX)) != NULL;)
		mark_clean(sector);
	vec_for_each(page, &contents->pages)
		free(*page);
	vec_free(&contents->pages);
}

int64_t
contents_read(const struct contents *contents, uint64_t offset, uint8_t *out, size_t length)
{
	length = MIN(length, contents->size - MIN(offset, contents->size));
	for (size_t done = 0, count; done < length; done += count, offset += count) {
		const struct sector *sector = find_sector(contents, offset);
		count = MIN(length - done, SECTOR - offset % SECTOR);
		if (sector == NULL)
			memset(out + done, 0, count);
		else if (sector->unreadable)
			return -EIO;
		else
			memcpy(out + done, sector->bytes + offset % SECTOR, count);
	}
	return (int64_t)length;
}

void
contents_write(struct contents *contents, struct prng *prng, uint64_t offset, struct slice bytes)
{
	while (bytes.len > 0) {
		struct sector *sector = make_sector(contents, offset);
		size_t count = MIN(bytes.len, SECTOR - offset % SECTOR);
		mark_dirty(sector, prng);
		memcpy(sector->bytes + offset % SECTOR, bytes.ptr, count);
		bytes = slice_skip(bytes, count);
		offset += count;
		contents->size = MAX(contents->size, offset);
	}
}

/** Keeps the rule that all past the end is zero, so that growing needs no work. */
static void
zero_from(struct contents *contents, struct prng *prng, uint64_t size)
{
	uint64_t offset = size;
	for (struct sector *sector;
	     (sector = next_sector(contents, &offset, UINT64_MAX)) != NULL;) {
		size_t kept = size > offset - SECTOR ? size % SECTOR : 0;
		if (prng != NULL)
			mark_dirty(sector, prng);
		memset(sector->bytes + kept, 0, SECTOR - kept);
	}
}

void
contents_resize(struct contents *contents, struct prng *prng, uint64_t size)
{
	if (size < contents->size)
		zero_from(contents, prng, size);
	contents->size = size;
}

void
contents_sync(struct contents *contents, uint64_t start, uint64_t end)
{
	for (struct sector *sector; (sector = next_sector(contents, &start, end)) != NULL;) {
		if (!sector->abandoned)
			mark_clean(sector);
	}
	if (end >= contents->size)
		contents->durable_size = contents->size;
	else
		contents->durable_size = MAX(contents->durable_size, end);
}

void
contents_fail_sync(struct contents *contents, uint64_t start, uint64_t end)
{
	for (struct sector *sector; (sector = next_sector(contents, &start, end)) != NULL;)
		sector->abandoned = sector->on_disk != NULL;
}

void
contents_cut_power(struct contents *contents, struct prng *prng, struct power_cut_losses *losses)
{
	enum survival survival = survival_choose(prng);
	bool kept = false;
	bool lost = false;
	uint64_t offset = 0;
	for (struct sector *sector;
	     (sector = next_sector(contents, &offset, UINT64_MAX)) != NULL;) {
		if (sector->on_disk == NULL)
			continue;
		if (!sector->abandoned && survival_spares(survival, prng)) {
			kept = true;
		} else {
			memcpy(sector->bytes, sector->on_disk, SECTOR);
			lost = true;
		}
		mark_clean(sector);
	}
	losses->lost_writes |= lost;
	losses->torn_writes |= lost && kept;

	uint64_t size = contents->durable_size;
	if (survival_spares(survival, prng))
		size = contents->size;
	else if (survival != SURVIVAL_NONE && contents->size > size)
		size = MAX(size,
			   (size + prng_below(prng, contents->size - size)) / SECTOR * SECTOR);
	zero_from(contents, NULL, size);
	contents->size = contents->durable_size = size;
}

void
contents_damage(struct contents *contents, struct prng *prng, uint64_t offset,
		enum sim_damage damage)
{
	struct sector *sector = make_sector(contents, offset);
	mark_clean(sector);
	if (damage == SIM_DAMAGE_FLIP_BIT)
		sector->bytes[offset % SECTOR] ^= (uint8_t)(1 << prng_below(prng, 8));
	else if (damage == SIM_DAMAGE_ZERO_SECTOR)
		memset(sector->bytes, 0, SECTOR);
	else
		sector->unreadable = true;
}

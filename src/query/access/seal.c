/* seal.c: sealed = nonce, tag, and AES-256-GCM of the state with its length and padding. */
#include "query/access/seal.h"

#include <openssl/evp.h>

#include "query/select/paging.h"
#include "runtime/random.h"

enum {
	NONCE_BYTES = 12,
	TAG_BYTES = 16,
	HEADER_BYTES = NONCE_BYTES + TAG_BYTES,
	/* So that the length tells little of a key's. */
	PADDED_TO = 128,
};

/* In place. False if what it decrypts is not what was sealed. */
static bool
run_cipher(const struct protection *protection, struct buffer *sealed, bool encrypts)
{
	uint8_t *tag = sealed->data + NONCE_BYTES, *body = sealed->data + HEADER_BYTES;
	int length = (int)(sealed->len - HEADER_BYTES);
	EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
	ASSERT(cipher != NULL);
	bool ok =
		EVP_CipherInit_ex2(cipher, EVP_aes_256_gcm(), protection->key, sealed->data,
				   encrypts, NULL) &&
		EVP_CipherUpdate(cipher, body, &length, body, length) &&
		(encrypts || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_SET_TAG, TAG_BYTES, tag)) &&
		EVP_CipherFinal_ex(cipher, body, &length) &&
		(!encrypts || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_GET_TAG, TAG_BYTES, tag));
	EVP_CIPHER_CTX_free(cipher);
	return ok;
}

struct slice
seal_close(struct arena *arena, const struct protection *protection, struct slice state)
{
	struct buffer sealed = buffer_in(arena);
	random_bytes(buffer_extend(&sealed, HEADER_BYTES), NONCE_BYTES);
	buffer_put_sized(&sealed, state);
	while (sealed.len % PADDED_TO != 0)
		buffer_put_u8(&sealed, 0);
	bool ok = run_cipher(protection, &sealed, true);
	ASSERT(ok);
	return buffer_slice(&sealed);
}

struct error *
seal_open(struct arena *arena, const struct protection *protection, struct slice sealed,
	  struct slice *state)
{
	struct buffer opened = buffer_in(arena);
	buffer_put(&opened, sealed);
	if (sealed.len <= HEADER_BYTES || !run_cipher(protection, &opened, false))
		return paging_state_error(arena);
	struct reader in = reader_of(slice_skip(buffer_slice(&opened), HEADER_BYTES));
	*state = reader_sized(&in);
	return NULL;
}

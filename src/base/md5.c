#include "base/md5.h"

#include <openssl/evp.h>

void
md5(struct slice bytes, uint8_t digest[MD5_BYTES])
{
	int done = EVP_Digest(bytes.ptr, bytes.len, digest, NULL, EVP_md5(), NULL);
	ASSERT(done == 1);
}

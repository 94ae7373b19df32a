#include <stdio.h>

int
main(void)
{
	puts("manto " MANTO_VERSION);
	return 0;
}

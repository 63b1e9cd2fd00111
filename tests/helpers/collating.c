/* A strcoll that agrees with strxfrm. In glibc they differ on some text with digits, blanks and punctuation. */
#include <stdlib.h>
#include <string.h>

static char *key_of(const char *text) {
    size_t size = strxfrm(NULL, text, 0) + 1;
    char *key = malloc(size);
    strxfrm(key, text, size);
    return key;
}

int strcoll(const char *first, const char *second) {
    char *keys[] = {key_of(first), key_of(second)};
    int order = strcmp(keys[0], keys[1]);
    free(keys[0]);
    free(keys[1]);
    return order;
}

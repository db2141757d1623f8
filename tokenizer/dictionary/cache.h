/* The cache folder, where the helper scripts leave dictionaries and corpora. */
#pragma once

/*
 * The path of a file in $KIRI_CACHE, or else in ~/.cache/kiri. Under sudo, a file that is not there
 * is sought in the invoking user's home too. The file may not exist. The caller frees the path.
 */
char *cache_path(const char *name, const char *extension);

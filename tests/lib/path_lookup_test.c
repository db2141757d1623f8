/* The kernel's openat2 is the truth. */
#include "lib/base/path_lookup.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "lib/base/memory.h"
#include "tests/support/unit.h"

enum {
    PATHS = 5000,
    MOST_COMPONENTS = 6
};

static const char *const links[][2] = {
    {"absolute", "/a/b"},     {"a/up", "../../.."},  {"a/b/relative", "../file"},
    {"a/b/absolute", "/etc"}, {"loop", "a/../loop"}, {"a/relative", "b/relative/"},
    {"up", "absolute/.."},
};

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

/* An inode's number, or minus errno. */
static int64_t outcome(int fd)
{
    AUTO_CLOSE int found = fd;
    struct stat status;

    return found >= 0 && fstat(found, &status) == 0 ? (int64_t)status.st_ino : -errno;
}

static int64_t kernels_outcome(int root, const char *path)
{
    struct open_how how = {.flags = O_PATH, .resolve = RESOLVE_IN_ROOT};
    int64_t result;

    do /* whenever anything on the machine is renamed meanwhile */
        result = outcome(syscall(SYS_openat2, root, path, &how, sizeof(how)));
    while (result == -EAGAIN);
    return result;
}

TEST(random_paths_lead_where_the_kernel_goes)
{
    static const char *const names[] = {"a", "a",    "b",  "file",     "..",       ".",
                                        "",  "loop", "up", "absolute", "relative", "etc"};
    char folder[] = "/tmp/kiri-test-XXXXXX";
    AUTO_CLOSE int root = open(mkdtemp(folder), O_PATH);
    unsigned seed = 1, found = 0;

    assert_int_equal(mkdirat(root, "a", 0700), 0);
    assert_int_equal(mkdirat(root, "a/b", 0700), 0);
    assert_int_equal(mknodat(root, "a/file", S_IFREG | 0600, 0), 0);
    for (size_t i = 0; i < COUNT_OF(links); i++)
        assert_int_equal(symlinkat(links[i][1], root, links[i][0]), 0);

    for (int i = 0; i < PATHS; i++) {
        char path[MOST_COMPONENTS * sizeof("/relative")], *end = path;

        for (int left = rand_r(&seed) % MOST_COMPONENTS; left >= 0; left--)
            end = stpcpy(stpcpy(end, "/"), names[rand_r(&seed) % COUNT_OF(names)]);

        int64_t expected = kernels_outcome(root, path);
        assert_int_equal(outcome(path_lookup_in_root(root, path)), expected);
        found += expected > 0;
    }
    assert_in_range(found, PATHS / 10, PATHS - PATHS / 10);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_paths_lead_where_the_kernel_goes)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}

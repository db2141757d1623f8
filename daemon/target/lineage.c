#include "daemon/target/lineage.h"

#include <fcntl.h>
#include <stdio.h>

#include "daemon/process/process.h"
#include "lib/base/units.h"

/* As proc(5) numbers them. */
enum stat_field {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_USER_TIME = 14,
    STAT_SYSTEM_TIME,
    STAT_CHILDREN_USER_TIME,
    STAT_CHILDREN_SYSTEM_TIME,
    STAT_THREADS = 20,
    STAT_START_TIME = 22,
    STAT_FIELDS
};

enum {
    PF_EXITING = 4
};

typedef VECTOR(struct process_stat) stat_list;

bool process_stat_read(struct process_stat *stat, pid_t pid)
{
    AUTO_FREE char *path = format_string("/proc/%d/stat", pid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    uint64_t tick = SECOND / sysconf(_SC_CLK_TCK), fields[STAT_FIELDS];
    char text[1024] = "";

    if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0)
        return false;

    /* The name may hold brackets and spaces. */
    char *name = strchr(text, '('), *name_end = strrchr(text, ')');
    if (!name || !name_end || strlen(name_end) < strlen(") S"))
        return false;

    char *position = name_end + strlen(") S");
    for (int field = STAT_PARENT; field < STAT_FIELDS; field++)
        fields[field] = strtoull(position, &position, 10);
    *stat = (struct process_stat){
        .pid = pid,
        .parent = fields[STAT_PARENT],
        .is_alive = !(fields[STAT_FLAGS] & PF_EXITING) || fields[STAT_THREADS] > 1,
        .main_has_left = fields[STAT_FLAGS] & PF_EXITING,
        .started = fields[STAT_START_TIME] * tick,
        .cpu_time = (fields[STAT_USER_TIME] + fields[STAT_SYSTEM_TIME] +
                     fields[STAT_CHILDREN_USER_TIME] + fields[STAT_CHILDREN_SYSTEM_TIME]) *
                    tick,
    };
    snprintf(stat->name, sizeof(stat->name), "%.*s", (int)(name_end - name - 1), name + 1);
    return true;
}

bool pid_list_holds(const pid_list *pids, pid_t pid)
{
    vector_each (each, pids) {
        if (*each == pid)
            return true;
    }
    return false;
}

static void read_all_but(const pid_list *roots, stat_list *all)
{
    pid_list pids = {0};
    struct process_stat stat;

    list_pids("/proc", &pids);
    vector_each (pid, &pids) {
        if (*pid != getpid() && !pid_list_holds(roots, *pid) && process_stat_read(&stat, *pid))
            vector_push(all, stat);
    }
    vector_deinit(&pids);
}

/* `all` is in order of parents. */
static void add_children(const stat_list *all, pid_t parent, pid_t ancestor, descendant_list *list)
{
    size_t low = 0;

    for (size_t high = all->count; low < high;) {
        size_t middle = (low + high) / 2;

        if (all->items[middle].parent < parent)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < all->count && all->items[low].parent == parent; low++)
        vector_push(list, (struct descendant){all->items[low], ancestor});
}

static int compare_parents(const void *left, const void *right)
{
    const struct process_stat *first = left, *second = right;

    return COMPARE(first->parent, second->parent) ?: COMPARE(first->pid, second->pid);
}

void list_descendants(const pid_list *roots, descendant_list *descendants)
{
    size_t next = descendants->count;
    stat_list all = {0};

    read_all_but(roots, &all);
    vector_sort(&all, compare_parents);
    vector_each (root, roots)
        add_children(&all, *root, *root, descendants);
    for (; next < descendants->count; next++)
        add_children(&all, descendants->items[next].stat.pid, descendants->items[next].ancestor,
                     descendants);
    vector_deinit(&all);
}

#include "analyzer/live/screen.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "lib/base/memory.h"

/* The alternate screen, with no cursor and no wrapping. */
#define TAKE "\033[?1049h\033[?25l\033[?7l"
#define RELEASE "\033[?7h\033[?25h\033[?1049l"
#define CLEAR_ROW "\033[%u;1H\033[K"

enum {
    DEFAULT_COLUMNS = 80,
    DEFAULT_ROWS = 24,
};

bool screen_open(struct screen *screen, struct error *error)
{
    const char *terminal = getenv("TERM");

    *screen = (struct screen){.keys_fd = -1};
    if (!isatty(STDOUT_FILENO) || (terminal && strcmp(terminal, "dumb") == 0))
        return fail(error, "--live needs a terminal; without it, a growing trace is read as far as "
                           "it goes");
    screen->keys_fd = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return screen->keys_fd >= 0 || fail(error, "cannot read keys from the terminal: %m");
}

void screen_close(struct screen *screen)
{
    screen_release(screen);
    close_variable(&screen->keys_fd);
}

void screen_take(struct screen *screen)
{
    if (tcgetattr(screen->keys_fd, &screen->modes) != 0)
        return;

    struct termios modes = screen->modes;
    modes.c_lflag &= ~(ICANON | ECHO);
    modes.c_cc[VMIN] = 1;
    modes.c_cc[VTIME] = 0;
    tcsetattr(screen->keys_fd, TCSANOW, &modes);
    screen->is_taken = true;
    fputs(TAKE, stdout);
}

void screen_release(struct screen *screen)
{
    if (!screen->is_taken)
        return;
    screen->is_taken = false;
    fputs(RELEASE, stdout);
    fflush(stdout);
    tcsetattr(screen->keys_fd, TCSANOW, &screen->modes);
}

struct screen_size screen_size(void)
{
    struct winsize size = {0};

    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return (struct screen_size){size.ws_col ?: DEFAULT_COLUMNS,
                                MAX(size.ws_row ?: DEFAULT_ROWS, 2) - 1};
}

void screen_show(const char *text, const char *footer)
{
    struct screen_size size = screen_size();

    for (unsigned row = 1; row < size.rows; row++) {
        int length = (int)strcspn(text, "\n");

        printf(CLEAR_ROW "%.*s", row, length, text);
        text += length + (text[length] == '\n');
    }
    printf(CLEAR_ROW "\033[7m%.*s\033[0m" CLEAR_ROW, size.rows, (int)size.columns, footer,
           size.rows + 1);
    fflush(stdout);
}

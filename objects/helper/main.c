/* kiri-helper: does for the daemon what is too dangerous for root. */
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "lib/base/embed.h"
#include "objects/helper/downloader.h"
#include "objects/helper/parser.h"
#include "objects/helper/sandbox.h"
#include "objects/tables/channel.h"

EMBED(help_text, "objects/helper/help.txt");

static bool has_socket(void)
{
    struct stat status;

    return fstat(HELPER_SOCKET, &status) == 0 && S_ISSOCK(status.st_mode);
}

static bool report_start(bool started, const struct error *error)
{
    AUTO_BYTES reason = {0};

    if (!started)
        bytes_add_string(&reason, error->message);
    return channel_send(&(struct channel){.fd = HELPER_SOCKET}, CHANNEL_READY, &reason, -1) &&
           started;
}

static void play(const char *role)
{
    struct downloader downloader;
    struct error error;

    closefrom(HELPER_SOCKET + 1);
    prctl(PR_SET_NAME, "kiri-helper"); /* it was run through a descriptor */
    if (strcmp(role, "parse") == 0) {
        if (report_start(sandbox_enter_parser(&error), &error))
            parser_serve();
    } else if (report_start(downloader_init(&downloader, &error) &&
                                sandbox_enter_downloader(&error),
                            &error)) {
        downloader_serve(&downloader);
    }
}

int main(int count, char **words)
{
    const char *word = count == 2 ? words[1] : "";

    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
        return fputs(help_text, stdout) < 0;
    if (strcmp(word, "--version") == 0)
        return puts("kiri-helper " KIRI_VERSION) < 0;
    if (!has_socket() || (strcmp(word, "parse") != 0 && strcmp(word, "download") != 0)) {
        print_notice("only kiri-sampled and kiri-symbolize can start this program");
        return EXIT_MISUSE;
    }
    play(word);
    _exit(EXIT_SUCCESS); /* the sandbox allows no tidying up */
}

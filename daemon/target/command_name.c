#include "daemon/target/command_name.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "daemon/process/process.h"
#include "lib/base/text.h"

enum {
    LONGEST_LINE = 16 << 10
};

/* Each field is a pattern for fnmatch with FNM_EXTMATCH, or NULL. */
struct interpreter {
    const char *program;     /* less any version */
    const char *inline_code; /* an option after which no script comes */
    const char *with_value;  /* an option whose value is the next word */
    const char *module;      /* an option whose value stands for the script */
    const char *class_name;  /* a script that is no file */
};

static const struct interpreter interpreters[] = {
    {"@(python|pypy)", "-*([a-zA-VYZ])[cm]*", "-[WX]", .module = "-*([a-bd-zA-VYZ])m"},
    {"@(sh|ash|bash|dash|ksh|zsh|fish)", "@(-*([a-zA-Z])[cs]*|--command*)",
     .with_value = "@(-*([a-zA-Z])[oO]|--rcfile|--init-file)"},
    {"@(node|nodejs|bun)", "@(-[ep]*|--eval*|--print*)",
     .with_value = "@(-r|--require|--import|--*loader|--env-file|--config)"},
    {"@(perl|ruby|jruby)", "-*([a-z0-9])[eE]*", .with_value = "-[rIC]"},
    {"php", "-[rBRE]*", .with_value = "-[cdz]"},
    {"@(lua|luajit|Rscript|julia)", "@(-[eE]*|--eval*|--print*)", .with_value = "-[lLJtp]"},
    {"@(elixir|iex)", "@(-e|--eval|--rpc-eval)",
     "@(-r|-p[arz]|--boot|--cookie|--erl|--erl-config|--?(s)name|--vm-args)", .module = "-S"},
    {"java", NULL,
     "@(-cp|-classpath|-p|--*-path|--*-modules|--add-+([a-z])|--patch-module|--source)",
     "@(-m|--module)", "+([a-zA-Z0-9_.$])"},
    {.program = "@(escript|runghc|runhaskell|tclsh)"},
};

static bool matches(const char *pattern, const char *word)
{
    return pattern && fnmatch(pattern, word, FNM_EXTMATCH) == 0;
}

static const struct interpreter *find_interpreter(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(interpreters); i++) {
        AUTO_FREE char *pattern = format_string("%s?([0-9]*)", interpreters[i].program);

        if (matches(pattern, basename(path)))
            return &interpreters[i];
    }
    return NULL;
}

static bool is_file(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* The first word that is no option may be the value of an unknown one, so it must name a file. */
char *command_name(char *const words[])
{
    const struct interpreter *interpreter = find_interpreter(words[0]);

    for (char *const *word = words + 1; interpreter && *word; word++) {
        if (word[1] && matches(interpreter->module, *word))
            return command_line((char *[]){words[0], word[0], word[1], NULL});
        if (matches(interpreter->inline_code, *word) || strcmp(*word, "-") == 0)
            break;
        if (**word == '-')
            word += word[1] && matches(interpreter->with_value, *word);
        else if (is_file(*word) || matches(interpreter->class_name, *word))
            return command_line((char *[]){words[0], *word, NULL});
        else
            break;
    }
    return command_line((char *[]){words[0], NULL});
}

char *command_line(char *const words[])
{
    VECTOR(char) line = {0};

    for (; *words; words++) {
        AUTO_FREE char *word = text_shell_word(*words);

        vector_append(&line, word, strlen(word));
        vector_push(&line, words[1] ? ' ' : '\0');
    }
    return line.items;
}

char *command_line_of(pid_t pid)
{
    AUTO_CLOSE int fd = process_open(pid, "cmdline", O_RDONLY);
    char text[LONGEST_LINE + 1] = "";
    ssize_t size = fd < 0 ? 0 : read(fd, text, LONGEST_LINE);
    VECTOR(char *) words = {0};

    /* A process that sets its own title pads it. */
    while (size > 0 && !text[size - 1])
        size--;
    for (ssize_t start = 0; start < size; start += strlen(text + start) + 1)
        vector_push(&words, text + start);
    vector_push(&words, NULL);

    char *line = command_line(words.items);
    vector_deinit(&words);
    return line;
}

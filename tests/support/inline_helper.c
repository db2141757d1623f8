/* Stands in for daemon/helper in a fuzzer: answers in this process, where coverage is measured. */
#include <fcntl.h>

#include "daemon/helper/helper.h"
#include "objects/helper/requests.h"

bool helper_ask(struct helper *helper, enum request_kind kind, const struct object_file *file,
                const byte_vector *arguments, byte_vector *reply)
{
    struct subject subject = {.file = *file};
    struct request request = {kind, &subject, &subject.file,
                              arguments ? bytes_cursor(arguments) : (struct cursor){0}};

    (void)helper;
    subject.file.fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
    subject.file.path = copy_string(file->path);
    reply->count = 0;
    request_answer(&request, reply);
    subject_deinit(&subject);
    return true;
}

bool helper_ask_again(struct helper *helper, struct helper_subject *subject, enum request_kind kind,
                      const struct object_file *file, const byte_vector *arguments,
                      byte_vector *reply)
{
    (void)subject;
    return helper_ask(helper, kind, file, arguments, reply);
}

void helper_forget(struct helper *helper, const struct helper_subject *subject)
{
    (void)helper;
    (void)subject;
}

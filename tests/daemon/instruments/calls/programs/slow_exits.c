/* Its children have many pages to give back, and exit at about the time that they are looked at. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **words)
{
    if (count != 1 || mmap(NULL, 256 << 20, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) == MAP_FAILED)
        return 1;
    for (int i = 0; i < 40; i++) {
        if (fork() == 0) {
            void *code =
                mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, open(words[0], O_RDONLY), 0);

            usleep(i * 1500);
            _exit(code == MAP_FAILED);
        }
        wait(NULL);
    }
}

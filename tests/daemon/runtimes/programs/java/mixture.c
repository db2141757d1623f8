/* The native methods of Mixture.java. */
#include <fcntl.h>
#include <jni.h>
#include <unistd.h>

JNIEXPORT jlong Java_shop_Mixture_relay(JNIEnv *java, jclass mixture, jlong n);
JNIEXPORT void Java_shop_Mixture_readZeros(JNIEnv *java, jclass mixture);

jlong Java_shop_Mixture_relay(JNIEnv *java, jclass mixture, jlong n)
{
    jmethodID middle = (*java)->GetStaticMethodID(java, mixture, "middle", "(J)J");

    return 1 + (*java)->CallStaticLongMethod(java, mixture, middle, n);
}

void Java_shop_Mixture_readZeros(JNIEnv *java, jclass mixture)
{
    static char zeros[1 << 20];
    int fd = open("/dev/zero", O_RDONLY);

    (void)java, (void)mixture;
    for (int i = 0; i < 16 && read(fd, zeros, sizeof(zeros)) > 0; i++)
        continue;
    close(fd);
}

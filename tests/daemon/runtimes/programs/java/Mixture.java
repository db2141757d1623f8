package shop;

import java.lang.management.ManagementFactory;
import java.lang.reflect.Method;
import java.util.function.LongSupplier;

// Mixture LIBRARY MILLISECONDS: gives each kind of work about so much CPU time, and prints what
// each got.
public class Mixture {
    static long sink;
    static Object[] kept = new Object[1 << 14];

    static long cpuTime() {
        return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    }

    static long hot(long n) {
        long sum = 0;
        for (long i = 0; i < n; i++) sum = (sum * 31 + i) % 1000003; // the hot line
        return sum;
    }

    static long middle(long n) {
        return 1 + hot(n); // the calling line
    }

    static void looping() {
        for (int i = 0; i < 100; i++)
            sink += middle(2000);
    }

    static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    static void recursing() {
        sink += fibonacci(24);
    }

    interface Shape {
        int sides();
    }

    static final Shape[] SHAPES = {() -> 3, () -> 4, () -> 5, () -> 6};

    static void dispatching() {
        for (int i = 0; i < 50000; i++)
            sink += SHAPES[i & 3].sides();
    }

    static final long[] FROM = new long[1 << 14], TO = new long[1 << 14];

    static void copying() {
        for (int i = 0; i < 200; i++)
            System.arraycopy(FROM, 0, TO, 0, FROM.length);
    }

    static long apply(LongSupplier work) {
        return work.getAsLong();
    }

    static void capturing() {
        long n = 100000 + (sink & 1);
        sink += apply(() -> hot(n));
    }

    static void fail(int depth) {
        if (depth == 0)
            throw new IllegalStateException();
        fail(depth - 1);
    }

    static void throwing() {
        for (int i = 0; i < 100; i++) {
            try {
                fail(8);
            } catch (IllegalStateException e) {
                sink++;
            }
        }
    }

    static void allocating() {
        for (int i = 0; i < 20000; i++)
            kept[i * 7919 & kept.length - 1] = new Object[] {new int[8], SHAPES};
    }

    static native long relay(long n);

    static native void readZeros();

    static void callingBack() {
        sink += relay(100000);
    }

    static void reading() {
        readZeros();
    }

    public static void main(String[] arguments) throws Exception {
        String[] names = {"looping",  "recursing",  "dispatching", "copying", "capturing",
                          "throwing", "allocating", "callingBack", "reading"};

        System.load(arguments[0]);
        for (String name : names) {
            Method work = Mixture.class.getDeclaredMethod(name);
            long start = cpuTime();

            repeat(work, start + Long.parseLong(arguments[1]) * 1000000);
            System.out.println(name + " " + (cpuTime() - start));
        }
    }

    static void repeat(Method work, long until) throws Exception {
        while (cpuTime() < until) {
            for (int i = 0; i < 4; i++)
                work.invoke(null);
        }
    }
}

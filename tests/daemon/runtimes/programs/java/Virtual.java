// Two virtual threads work at the bottom of deep stacks. One never leaves its carrier, and the
// other yields all the time.
public class Virtual {
    static long sink;

    static void work(boolean yields) {
        for (int round = 0; round < 4000; round++) {
            for (long i = 0; i < 20000; i++)
                sink = (sink * 31 + i) % 1000003;
            if (yields)
                Thread.yield();
        }
    }

    static void descend(int depth, boolean yields) {
        if (depth == 0)
            work(yields);
        else
            descend(depth - 1, yields);
    }

    static void staying() {
        descend(10, false);
    }

    static void yielding() {
        descend(10, true);
    }

    public static void main(String[] arguments) throws Exception {
        Thread.startVirtualThread(Virtual::staying).join();
        Thread.startVirtualThread(Virtual::yielding).join();
    }
}

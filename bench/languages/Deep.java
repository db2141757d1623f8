// For each line, works 50 frames deep and prints the time that took.
public class Deep {
    static long sink;

    static long descend(int depth) {
        long total = 0;

        if (depth > 0)
            return descend(depth - 1) + 1;
        for (long number = 0; number < 5000000; number++)
            total = (total * 31 + number) % 1000003;
        return total;
    }

    public static void main(String[] arguments) throws Exception {
        while (System.in.read() >= 0) {
            long began = System.nanoTime();

            sink += descend(50);
            System.out.println((System.nanoTime() - began) / 1e9);
        }
    }
}

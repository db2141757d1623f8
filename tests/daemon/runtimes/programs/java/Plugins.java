import java.nio.charset.StandardCharsets;

// Loads copies of one class under ever new names, and has each unloaded, so that the next takes its
// addresses. Plugin N runs only under the caller N % 3. Prints how many classes were unloaded.
public class Plugins {
    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    static void caller0(Runnable plugin) {
        plugin.run();
    }

    static void caller1(Runnable plugin) {
        plugin.run();
    }

    static void caller2(Runnable plugin) {
        plugin.run();
    }

    static void run(String template, int number, long nanoseconds) throws Exception {
        String renamed = template.replace("Plugin000", "Plugin" + number);
        Class<?> type = new Loader().define(renamed.getBytes(StandardCharsets.ISO_8859_1));
        var constructor = type.getDeclaredConstructor();

        constructor.setAccessible(true);
        Runnable plugin = (Runnable)constructor.newInstance();
        for (long end = System.nanoTime() + nanoseconds; System.nanoTime() < end;) {
            switch (number % 3) {
            case 0 -> caller0(plugin);
            case 1 -> caller1(plugin);
            default -> caller2(plugin);
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        String template = new String(Plugins.class.getResourceAsStream("Plugin000.class").readAllBytes(),
                                     StandardCharsets.ISO_8859_1);

        // Most come and go between two looks of the profiler.
        for (int number = 100; number <= 140; number++) {
            run(template, number, number % 10 == 0 ? 500000000 : 10000000);
            System.gc();
        }
        System.out.println(
            java.lang.management.ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount());
    }
}

class Plugin000 implements Runnable {
    long sum;

    public void run() {
        for (long i = 0; i < 10000; i++)
            sum = (sum * 31 + i) % 1000003;
    }
}

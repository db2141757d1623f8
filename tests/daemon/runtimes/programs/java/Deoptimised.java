// `victim` is compiled for the only Animal there is. Its callee then loads another, and works on
// while the frame of `victim` waits to be deoptimised.
public class Deoptimised {
    static class Animal {
        int legs() {
            return 4;
        }
    }

    static class Bird extends Animal {
        int legs() {
            return 2;
        }
    }

    static long callee(boolean isLast) throws Exception {
        return isLast ? afterwards() : 0;
    }

    static long afterwards() throws Exception {
        long sum = Class.forName("Deoptimised$Bird").getDeclaredConstructor().newInstance().hashCode();

        for (long i = 0; i < 100000000; i++)
            sum = (sum * 31 + i) % 1000003;
        return sum;
    }

    static long inlined(boolean isLast) throws Exception {
        return callee(isLast) + 1;
    }

    static long victim(Animal animal, boolean isLast) throws Exception {
        return inlined(isLast) + animal.legs();
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i <= 50000; i++)
            victim(new Animal(), i == 50000);
    }
}

// Nearly all the time is in hot, under middle and outer. With an argument it never ends.
public class Hot {
    static long hot(int n) {
        long sum = 0;
        for (int i = 0; i < n; i++)
            sum = (sum * 31 + i) % 1000003;
        return sum;
    }

    static long middle(int n) {
        return 1 + hot(n);
    }

    static long outer() {
        long sum = 0;
        for (int i = 0; i < 100; i++)
            sum += middle(1000);
        return sum;
    }

    public static void main(String[] arguments) {
        long sum = 0;
        for (int i = 0; i < 1000 || arguments.length > 0; i++)
            sum += outer();
        System.out.println(sum);
    }
}

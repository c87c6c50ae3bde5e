package io.nodeplane.nftables.mode;

import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.Destination;
import java.util.Arrays;
import java.util.List;

/**
 * Deals numbered slots out to a route's endpoints, in proportion to their weights.
 *
 * <p>The endpoints take turns, and each takes the first free slot of a sequence that depends on its address and port
 * alone, as in the Maglev load balancer. So the result does not depend on history, and is the same on every node, yet
 * one endpoint more or less moves few slots besides its own. That keeps a change small, and a hash consistent.
 */
final class Slots {
    private static final int LEAST_FOR_A_HASH = 4096;
    private static final int MOST_FOR_WEIGHTS = 1024;

    /** With more endpoints than those numbers allow for, each has about this many slots, or more. */
    private static final int PER_ENDPOINT = 4;

    // The constants of the SplitMix64 generator. The JDK does not promise to keep its own sequence.
    private static final long GAMMA = 0x9e3779b97f4a7c15L;
    private static final long MIX_1 = 0xbf58476d1ce4e5b9L;
    private static final long MIX_2 = 0x94d049bb133111ebL;

    private Slots() {}

    static int count(List<Destination> endpoints, Scheduler scheduler) {
        if (endpoints.size() == 1) {
            return 1;
        }
        if (scheduler != Scheduler.RANDOM) {
            int count = LEAST_FOR_A_HASH;
            while (count < PER_ENDPOINT * endpoints.size()) {
                count *= PER_ENDPOINT;
            }
            return count;
        }
        int divisor = 0;
        for (Destination endpoint : endpoints) {
            divisor = greatestCommonDivisor(endpoint.weight(), divisor);
        }
        return (int)
                Math.min(totalWeight(endpoints) / divisor, Math.max(MOST_FOR_WEIGHTS, PER_ENDPOINT * endpoints.size()));
    }

    /** The least power of two that covers the slots. */
    static int modulus(int count) {
        return Integer.highestOneBit(2 * count - 1);
    }

    /** For each slot, the index of its endpoint. Every endpoint gets at least one. */
    static int[] deal(List<Destination> endpoints, Scheduler scheduler) {
        int[] owners = new int[count(endpoints, scheduler)];
        Arrays.fill(owners, -1);
        long total = totalWeight(endpoints);
        long[] sequences = new long[endpoints.size()];
        int[] inTurn = new int[endpoints.size()];
        for (int i = 0; i < inTurn.length; i++) {
            IpPort at = endpoints.get(i).at();
            sequences[i] = mix(mix(mix(at.address().high()) + at.address().low()) + at.port());
            inTurn[i] = i;
        }
        int free = owners.length;
        for (int round = 1, waiting = inTurn.length; waiting > 0; round++) {
            int kept = 0;
            for (int turn = 0; turn < waiting && free > 0; turn++, free--) {
                int endpoint = inTurn[turn];
                take(owners, sequences, endpoint);
                if ((long) owners.length * endpoints.get(endpoint).weight() / total > round) {
                    inTurn[kept++] = endpoint;
                }
            }
            waiting = kept;
        }
        // The shares were rounded down, which leaves less than one slot for each endpoint.
        for (int endpoint = 0; endpoint < free; endpoint++) {
            take(owners, sequences, endpoint);
        }
        return owners;
    }

    private static void take(int[] owners, long[] sequences, int endpoint) {
        int modulus = modulus(owners.length);
        int slot;
        do {
            sequences[endpoint] += GAMMA;
            slot = (int) mix(sequences[endpoint]) & (modulus - 1);
            // Unlike a remainder, this leaves nearly all draws as they were when the count changes by one.
            slot -= slot < owners.length ? 0 : modulus / 2;
        } while (owners[slot] >= 0);
        owners[slot] = endpoint;
    }

    private static long mix(long value) {
        long mixed = (value ^ (value >>> 30)) * MIX_1;
        mixed = (mixed ^ (mixed >>> 27)) * MIX_2;
        return mixed ^ (mixed >>> 31);
    }

    private static long totalWeight(List<Destination> endpoints) {
        long total = 0;
        for (Destination endpoint : endpoints) {
            total += endpoint.weight();
        }
        return total;
    }

    private static int greatestCommonDivisor(int first, int second) {
        return second == 0 ? first : greatestCommonDivisor(second, first % second);
    }
}

package io.nodeplane.nftables.mode;

import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.Destinations;
import java.util.Arrays;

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

    static int count(Destinations endpoints, Scheduler scheduler) {
        return count(weightsOf(endpoints), scheduler);
    }

    /** The least power of two that covers the slots. */
    static int modulus(int count) {
        return Integer.highestOneBit(2 * count - 1);
    }

    /** For each slot, the index of its endpoint. Every endpoint gets at least one. */
    static int[] deal(Destinations endpoints, Scheduler scheduler) {
        int[] weights = weightsOf(endpoints);
        int[] owners = new int[count(weights, scheduler)];
        Arrays.fill(owners, -1);
        long total = sum(weights);
        long[] sequences = new long[endpoints.size()];
        int[] inTurn = new int[endpoints.size()];
        for (int i = 0; i < inTurn.length; i++) {
            IpPort at = endpoints.at(i);
            sequences[i] = mix(mix(mix(at.address().high()) + at.address().low()) + at.port());
            inTurn[i] = i;
        }
        int free = owners.length;
        for (int round = 1, waiting = inTurn.length; waiting > 0; round++) {
            int kept = 0;
            for (int turn = 0; turn < waiting && free > 0; turn++, free--) {
                int endpoint = inTurn[turn];
                take(owners, sequences, endpoint);
                if ((long) owners.length * weights[endpoint] >= total * (round + 1)) {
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

    private static int count(int[] weights, Scheduler scheduler) {
        if (weights.length == 1) {
            return 1;
        }
        if (scheduler != Scheduler.RANDOM) {
            int count = LEAST_FOR_A_HASH;
            while (count < PER_ENDPOINT * weights.length) {
                count *= PER_ENDPOINT;
            }
            return count;
        }
        int divisor = weights[0];
        for (int i = 1; i < weights.length && divisor > 1; i++) {
            divisor = greatestCommonDivisor(weights[i], divisor);
        }
        return (int) Math.min(sum(weights) / divisor, Math.max(MOST_FOR_WEIGHTS, PER_ENDPOINT * weights.length));
    }

    private static void take(int[] owners, long[] sequences, int endpoint) {
        int mask = modulus(owners.length) - 1;
        long sequence = sequences[endpoint];
        int slot;
        do {
            sequence += GAMMA;
            slot = (int) mix(sequence) & mask;
            // A slot past the end loses its top bit. Unlike a remainder, that moves few draws when the count changes.
            slot &= mask >> ((owners.length - 1 - slot) >>> 31);
        } while (owners[slot] >= 0);
        sequences[endpoint] = sequence;
        owners[slot] = endpoint;
    }

    private static long mix(long value) {
        long mixed = (value ^ (value >>> 30)) * MIX_1;
        mixed = (mixed ^ (mixed >>> 27)) * MIX_2;
        return mixed ^ (mixed >>> 31);
    }

    private static int[] weightsOf(Destinations endpoints) {
        int[] weights = new int[endpoints.size()];
        for (int i = 0; i < weights.length; i++) {
            weights[i] = endpoints.weight(i);
        }
        return weights;
    }

    private static long sum(int[] weights) {
        long sum = 0;
        for (int weight : weights) {
            sum += weight;
        }
        return sum;
    }

    private static int greatestCommonDivisor(int first, int second) {
        return second == 0 ? first : greatestCommonDivisor(second, first % second);
    }
}

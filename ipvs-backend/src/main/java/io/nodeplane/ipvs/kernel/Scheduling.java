package io.nodeplane.ipvs.kernel;

import java.util.List;
import java.util.stream.IntStream;

/**
 * How a virtual server picks a real one.
 *
 * @param persistenceSeconds how long a client stays with its server, 0 for not at all
 */
public record Scheduling(String scheduler, int schedulerFlags, int persistenceSeconds) {
    static final int IP_VS_SVC_F_SCHED1 = 0x8;
    static final int IP_VS_SVC_F_SCHED2 = 0x10;
    static final int IP_VS_SVC_F_SCHED3 = 0x20;

    /**
     * The hashing schedulers refuse a client whose server is draining, unless the first flag lets them fall back to
     * another. The second makes {@code mh} hash the source port too, or masqueraded clients would all meet one server.
     */
    public static Scheduling of(String scheduler, int persistenceSeconds) {
        int flags = switch (scheduler) {
            case "mh" -> IP_VS_SVC_F_SCHED1 | IP_VS_SVC_F_SCHED2;
            case "sh" -> IP_VS_SVC_F_SCHED1;
            default -> 0;
        };
        return new Scheduling(scheduler, flags, persistenceSeconds);
    }

    /** The flags as {@code ipvsadm} calls them. */
    public List<String> flagNames() {
        boolean hashing = scheduler.equals("mh") || scheduler.equals("sh");
        List<String> names = List.of(
                hashing ? scheduler + "-fallback" : "flag-1", hashing ? scheduler + "-port" : "flag-2", "flag-3");
        return IntStream.range(0, names.size())
                .filter(bit -> (schedulerFlags & (IP_VS_SVC_F_SCHED1 << bit)) != 0)
                .mapToObj(names::get)
                .toList();
    }

    /**
     * Whether the text could name a scheduler. The kernel builds a module name from it, and takes "none" for no
     * scheduling at all.
     */
    public static boolean isName(String text) {
        return text.matches("[a-z0-9_]{1,15}") && !text.equals("none");
    }
}

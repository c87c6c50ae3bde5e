package io.nodeplane.bench.compare;

import io.nodeplane.bench.Workload;
import io.nodeplane.bench.report.Figure;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The handshake to one Service of one node. */
record ConnectTime(Bed bed, int service) {
    private static final int SAMPLE = 500;
    private static final int FINALISTS = 10;
    private static final int TURNS = 41;
    private static final int CONNECTS_A_TURN = 51;

    /** The slowest of a sample. The slowest few are measured again, at length, since most of them were only unlucky. */
    static ConnectTime slowest(Bed bed, List<Integer> shuffled) {
        List<ConnectTime> sample = shuffled.stream()
                .limit(SAMPLE)
                .map(service -> new ConnectTime(bed, service))
                .toList();
        return slowestFirst(slowestFirst(sample, 3, 7).stream().limit(FINALISTS).toList(), 9, 21)
                .getFirst();
    }

    /** kube-proxy's iptables mode tries its Services one after another. */
    static ConnectTime lastInChain(Bed bed, String tools, int services) {
        Map<String, Integer> byAddress = new HashMap<>();
        IntStream.range(0, services).forEach(service -> byAddress.put(Workload.clusterIp(service) + "/32", service));
        return bed.natRules(tools).reversed().stream()
                .filter(rule -> rule.startsWith("-A KUBE-SERVICES -d "))
                .flatMap(rule -> Stream.ofNullable(byAddress.get(rule.split(" ", -1)[3])))
                .map(service -> new ConnectTime(bed, service))
                .findFirst()
                .orElseThrow(() -> new IllegalStateException("KUBE-SERVICES names none of the Services"));
    }

    /** For each, the median of each turn in microseconds. They take turns, so that the machine's moods hit all alike. */
    static List<List<Double>> inTurns(List<ConnectTime> rivals) {
        return inTurns(rivals, TURNS, CONNECTS_A_TURN);
    }

    private static List<List<Double>> inTurns(List<ConnectTime> rivals, int turns, int connects) {
        List<List<Double>> micros =
                rivals.stream().<List<Double>>map(_ -> new ArrayList<>()).toList();
        for (int turn = 0; turn < turns; turn++) {
            for (int i = 0; i < rivals.size(); i++) {
                micros.get(i).add(rivals.get(i).medianMicros(connects));
            }
        }
        return micros;
    }

    private static List<ConnectTime> slowestFirst(List<ConnectTime> rivals, int turns, int connects) {
        List<Double> medians = inTurns(rivals, turns, connects).stream()
                .map(micros -> Figure.percentile(micros, 50))
                .toList();
        return IntStream.range(0, rivals.size())
                .boxed()
                .sorted(Comparator.<Integer, Double>comparing(medians::get).reversed())
                .map(rivals::get)
                .toList();
    }

    private double medianMicros(int connects) {
        return bed.fromClient(dialer -> Figure.percentile(
                Stream.generate(() -> dialer.reach(service).nanos() / 1e3)
                        .limit(connects)
                        .toList(),
                50));
    }
}

package io.nodeplane.bench.compare;

import io.nodeplane.lab.Scratch;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;

/** What the tools and the kernel take to rewrite one Service's chain, with no proxy involved. */
final class Floor {
    /** A shell times it, as starting a process costs more from a JVM. */
    private static final String LOOP = """
            for ((i = 0; i < $3; i++)); do
              sleep 0.2
              start=${EPOCHREALTIME//[.,]/}
              "xtables-$1-multi" iptables-restore -w 5 --noflush <"$2"
              echo $((${EPOCHREALTIME//[.,]/} - start))
            done""";

    private Floor() {}

    /** In milliseconds. The node must hold nodeplane's rules, and nodeplane must have stopped. */
    static List<Double> measure(Bed bed, String tools, int service, int times) {
        String pod = bed.fromClient(dialer -> dialer.reach(service))
                .pods()
                .addresses()
                .getFirst();
        List<String> rules = bed.natRules(tools);
        String chain = rules.stream()
                .filter(rule -> rule.contains(" --to-destination " + pod + ":"))
                .map(rule -> rule.split(" ", -1)[1])
                .findFirst()
                .orElseThrow(() -> new IllegalStateException("no rule leads to " + pod));
        String script = rules.stream()
                .filter(rule -> rule.startsWith("-A " + chain + " "))
                .collect(Collectors.joining("\n", "*nat\n:" + chain + " - [0:0]\n", "\nCOMMIT\n"));
        Path file = Scratch.write(Scratch.folder("floor").resolve("rules"), script);
        return bed.node()
                .run("bash", "-ec", LOOP, "floor", tools, file.toString(), Integer.toString(times))
                .lines()
                .map(micros -> Long.parseLong(micros) / 1e3)
                .toList();
    }
}

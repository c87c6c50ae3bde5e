package io.nodeplane.lab.soak;

import io.nodeplane.lab.Cluster;
import io.nodeplane.lab.ControlPlane;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Variant;
import io.nodeplane.lab.Wait;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** Runs rounds in which each kind of fault happens once, with quiet points in between. */
@CommandLine.Command(name = "scripts/soak", showDefaultValues = true, sortOptions = false)
public final class Soak implements Callable<Integer> {
    /** Costly faults would otherwise take up most of the time. */
    private static final int ROUNDS_PER_COSTLY_FAULT = 3;

    /** After one that took longer, the proxy's log is shown. */
    private static final Duration SLOW_RECOVERY = Duration.ofSeconds(10);

    @Option(names = "--proxy-mode", description = "iptables, ipvs or nftables.")
    String mode = "iptables";

    @Option(names = "--tools", description = "nft or legacy.")
    String tools = "nft";

    @Option(names = "--minutes", description = "How long to go on. The first round is always finished.")
    int minutes = 30;

    @Option(names = "--short", description = "One round, without rests.")
    boolean isShort;

    @Option(names = "--seed", description = "Picks the changes and the faults.")
    long seed = ThreadLocalRandom.current().nextInt(1_000_000);

    private final Report report = new Report();

    public static void main(String[] arguments) {
        System.exit(new CommandLine(new Soak()).execute(arguments));
    }

    @Override
    public Integer call() {
        Variant variant = new Variant(false, mode, tools);
        report.progress("Soaking " + variant + " with --seed=" + seed);
        try (ControlPlane plane = ControlPlane.attachOrStart();
                Network net = new Network();
                Cluster cluster = new Cluster(plane, net.node);
                Subject proxy = new Subject(plane, net.node, variant)) {
            try {
                soak(plane, net, cluster, proxy);
            } catch (RuntimeException e) {
                report.violation("the run stopped: " + e);
            }
            if (!report.passed()) {
                System.out.println("The end of the proxy's log:\n" + proxy.endOfLog(40));
            }
            report.print(variant + " with --seed=" + seed);
        }
        return report.passed() ? 0 : 1;
    }

    private void soak(ControlPlane plane, Network net, Cluster cluster, Subject proxy) {
        Random random = new Random(seed);
        ColdStart coldStart = new ColdStart(proxy, report);
        proxy.start();
        try (Clients clients = new Clients(net, cluster, report);
                Churn churn = new Churn(cluster.api(), net, proxy.variant, random.nextLong(), report);
                Footprint footprint = new Footprint(proxy, report)) {
            Flushes flushes = new Flushes(proxy, clients, random, report);
            Witness witness = new Witness(net, cluster);
            List<Fault> faults = Stream.of(
                            flushes.faults(),
                            new WriteFaults(proxy, witness, flushes).faults(),
                            new ServiceFaults(proxy, net, cluster, witness, random).faults(),
                            new Crowding(proxy, net, cluster, witness, flushes, footprint).faults(),
                            new ApiFaults(plane, proxy, churn, witness).faults())
                    .flatMap(List::stream)
                    .toList();
            Runnable quietPoint = () -> churn.whilePaused(() -> {
                witness.awaitCaughtUp();
                coldStart.compare();
            });
            churn.start();
            witness.awaitCaughtUp();
            clients.start();
            footprint.start();

            Instant end = Instant.now().plus(Duration.ofMinutes(isShort ? 0 : minutes));
            int injected = 0;
            for (int round = 0; round == 0 || Instant.now().isBefore(end); round++) {
                for (Fault fault : shuffled(faults, round, random)) {
                    if (round > 0 && Instant.now().isAfter(end)) {
                        break;
                    }
                    report.progress(fault.name());
                    Duration recovery = fault.injectAndRecover().get();
                    report.fault(fault.name(), recovery);
                    if (recovery.compareTo(SLOW_RECOVERY) > 0) {
                        System.out.println(proxy.endOfLog(10));
                    }
                    witness.awaitCaughtUp();
                    expectNoRepair(
                            proxy, () -> Wait.pause(Duration.ofMillis(isShort ? 0 : random.nextInt(1000, 8000))));
                    if (++injected % (isShort ? 6 : 3) == 0) {
                        expectNoRepair(proxy, quietPoint);
                    }
                }
            }
            expectNoRepair(proxy, quietPoint);
            clients.checkHeldFlows();
            footprint.judge();
        }
    }

    /** The proxy's audit would otherwise hide a wrong write before the next quiet point could see it. */
    private void expectNoRepair(Subject proxy, Runnable undisturbed) {
        double before = proxy.repairs();
        undisturbed.run();
        if (proxy.repairs() > before) {
            report.violation("the proxy repaired something that nobody had broken:\n" + proxy.endOfLog(40));
        }
    }

    private static List<Fault> shuffled(List<Fault> faults, int round, Random random) {
        List<Fault> due = new ArrayList<>(faults);
        due.removeIf(fault -> fault.costly() && round % ROUNDS_PER_COSTLY_FAULT != 0);
        Collections.shuffle(due, random);
        return due;
    }
}

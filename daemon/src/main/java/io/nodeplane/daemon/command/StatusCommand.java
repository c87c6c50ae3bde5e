package io.nodeplane.daemon.command;

import io.nodeplane.core.status.OperatorRoutes;
import io.nodeplane.core.status.Status;
import io.nodeplane.core.sync.SyncStatus;
import io.nodeplane.document.GoDuration;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;

@CommandLine.Command(
        description =
                "Shows how the proxy on this node is doing: its mode, last sync, counts, Services set aside and recent repairs.")
final class StatusCommand extends Subcommand {
    @Mixin
    RunningProxy proxy = new RunningProxy();

    @Override
    Answer run() throws IOException {
        Status status = proxy.get(OperatorRoutes.STATUS, Status.class);
        TextFormat text = new TextFormat();
        text.line("nodeplane " + status.version() + " on Node " + status.node() + ": " + status.mode() + " mode, "
                + status.tools() + " tools");
        text.line("Started " + ago(status.started()) + ", reading " + status.source());
        text.line("");
        List<List<String>> counts = new ArrayList<>();
        List<List<String>> setAside = new ArrayList<>();
        List<List<String>> repairs = new ArrayList<>();
        counts.add(List.of("FAMILY", "SERVICES", "PORTS", "ENDPOINTS", "SET ASIDE", "REPAIRS", "LAST SYNC"));
        for (SyncStatus.Report page : status.families()) {
            counts.add(countsOf(page));
            page.setAside()
                    .forEach(entry ->
                            setAside.add(List.of(page.family(), entry.service(), ago(entry.since()), entry.reason())));
            page.recentRepairs()
                    .forEach(repair -> repairs.add(List.of(
                            page.family(), ago(repair.time()), "in " + repair.milliseconds() + " ms", repair.cause())));
        }
        TextFormat.table(counts).forEach(text::line);
        text.section("Set aside", TextFormat.table(setAside));
        text.section("Recent repairs", TextFormat.table(repairs));
        text.section("Problems", status.problems());
        text.section("Warnings", status.warnings());
        return new Answer(
                status,
                text.lines(),
                status.problems().isEmpty(),
                !status.warnings().isEmpty());
    }

    private static List<String> countsOf(SyncStatus.Report page) {
        SyncStatus.Sync last = page.lastSync();
        return Stream.of(
                        page.family(),
                        page.services(),
                        page.ports(),
                        page.endpoints(),
                        page.setAside().size(),
                        page.repairs(),
                        last == null ? "never" : ago(last.time()) + ", in " + last.milliseconds() + " ms")
                .map(String::valueOf)
                .toList();
    }

    private static String ago(Instant time) {
        long seconds = Math.max(0, Duration.between(time, Instant.now()).toSeconds());
        return new GoDuration(Duration.ofSeconds(seconds)) + " ago";
    }
}

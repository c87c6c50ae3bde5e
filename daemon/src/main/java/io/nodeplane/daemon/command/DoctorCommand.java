package io.nodeplane.daemon.command;

import io.nodeplane.core.mode.Finding;
import io.nodeplane.daemon.config.ConfigException;
import io.nodeplane.daemon.config.Flags;
import io.nodeplane.daemon.doctor.Doctor;
import io.nodeplane.daemon.host.NodeplaneProcesses;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Unmatched;

@CommandLine.Command(
        customSynopsis = "nodeplane doctor [the proxy's flags]",
        description = {
            "Checks whether the proxy can work on this node: modules, tools, sysctls, API rights, firewalls and other proxies. With --pod-agent it checks the agent's needs too. It changes no rule or setting.",
            "Without flags, it takes those of the nodeplane that runs here."
        })
final class DoctorCommand extends Subcommand {
    /** The field names are those of {@code -o json}. */
    record Diagnosis(List<String> flags, List<Finding> findings) {}

    @Unmatched
    List<String> proxyFlags = new ArrayList<>();

    @Override
    Answer run() throws IOException, InterruptedException {
        List<String> flags = proxyFlags.isEmpty() ? flagsOfTheRunningProxy() : proxyFlags;
        List<Finding> findings = Doctor.examine(Flags.parse(flags.toArray(String[]::new)));
        TextFormat text = new TextFormat();
        text.line("For a proxy started with " + (flags.isEmpty() ? "no flags" : String.join(" ", flags)));
        text.line("");
        TextFormat.findings(findings).forEach(text::line);
        return new Answer(
                new Diagnosis(flags, findings),
                text.lines(),
                findings.stream().noneMatch(finding -> finding.level() == Finding.Level.ERROR),
                findings.stream().anyMatch(finding -> finding.level() == Finding.Level.WARNING));
    }

    private static List<String> flagsOfTheRunningProxy() throws ConfigException {
        for (NodeplaneProcesses.Invocation running : NodeplaneProcesses.nodeplanes()) {
            if (Subcommands.isNamedIn(running.arguments())) {
                continue;
            }
            if (!running.directory().equals(Path.of("").toAbsolutePath())
                    && Flags.parse(running.arguments().toArray(String[]::new)).hasRelativePaths()) {
                throw new ConfigException("the running nodeplane names files relative to " + running.directory()
                        + "; run doctor there, or pass it the flags");
            }
            return running.arguments();
        }
        return List.of();
    }
}

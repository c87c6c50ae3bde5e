package io.nodeplane.daemon.doctor;

import io.nodeplane.core.firewall.Packet;
import io.nodeplane.core.mode.Check;
import io.nodeplane.core.mode.Finding;
import io.nodeplane.core.mode.Proxier;
import io.nodeplane.core.mode.ProxyMode;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.LocalDetector;
import io.nodeplane.core.sync.ModeExit;
import io.nodeplane.daemon.config.Configuration;
import io.nodeplane.daemon.config.Flags;
import io.nodeplane.daemon.config.Settings;
import io.nodeplane.daemon.host.Modes;
import io.nodeplane.daemon.host.Privileges;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Runs every check, except those that an earlier failure makes impossible. */
public final class Doctor {
    private final List<Finding> findings = new ArrayList<>();

    private Doctor() {}

    public static List<Finding> examine(Flags flags) throws InterruptedException {
        Doctor doctor = new Doctor();
        Check check = doctor.check("config");
        Configuration configuration;
        Settings settings;
        try {
            configuration = new Configuration(flags);
            settings = Settings.of(configuration);
        } catch (IOException e) {
            check.error(e, "correct it; nothing else can be checked until then");
            return doctor.findings;
        }
        configuration.warnings().forEach(warning -> check.warning(warning, "remove it, or move it to where it counts"));
        check.otherwiseOk(settings.mode() + " mode on Node " + settings.proxy().nodeName());
        if (!configuration.agentOptions().withoutProxy) {
            doctor.examineProxy(configuration, settings);
        }
        if (configuration.agentOptions().isOn()) {
            AgentChecks.run(configuration, settings, doctor::check);
        }
        return doctor.findings;
    }

    private void examineProxy(Configuration configuration, Settings settings) {
        Modes modes = new Modes(settings);
        Optional<Proxier> proxier = examineKernel(settings, modes.chosen());
        List<IpFamily> families =
                proxier.map(found -> List.copyOf(found.families())).orElse(List.of());
        SourceChecks.run(configuration, settings, families, modes.chosen().usesServiceCidrs(), check("source"));
        List<IpFamily> withSeparateTables = families.stream()
                .filter(family -> modes.exitsOfTheOthers(family, proxier.orElseThrow()).stream()
                        .anyMatch(ModeExit::hasSeparateTables))
                .toList();
        OtherProxyChecks.run(settings, withSeparateTables, check("rivals"));
        if (!families.isEmpty()) {
            examineFirewalls(settings, families, check("firewall"));
        }
    }

    private static void examineFirewalls(Settings settings, List<IpFamily> families, Check check) {
        List<Cidr> ranges = settings.proxy().localDetector() instanceof LocalDetector.ClusterCidr(List<Cidr> given)
                ? given
                : List.of();
        try {
            for (IpFamily family : families) {
                Optional<IpAddress> sample = ranges.stream()
                        .filter(range -> range.family() == family)
                        .map(Cidr::base)
                        .findFirst();
                Firewalls.read(family)
                        .check(new TreeMap<>(Map.of("an " + family + " pod", Packet.toAnyPod(family, sample))), check);
            }
            check.otherwiseOk("no other program's rule stops all packets for pods");
        } catch (IOException e) {
            check.warning("other programs' rules cannot be read: " + e.getMessage(), "run doctor again, as root");
        }
    }

    /** Empty if the mode's tables cannot be read. */
    private Optional<Proxier> examineKernel(Settings settings, ProxyMode mode) {
        Check toolsCheck = check("tools");
        Proxier proxier;
        try {
            Privileges.requireNetAdmin();
            proxier = mode.onThisHost();
        } catch (IOException e) {
            toolsCheck.error(e, "install what " + mode.name() + " mode needs");
            Stream.of("modules", "sysctls")
                    .forEach(name ->
                            check(name).error("not checked", "mend the finding on tools, and run doctor again"));
            return Optional.empty();
        }
        KernelChecks kernel = new KernelChecks(settings, proxier);
        kernel.tools(toolsCheck);
        kernel.modules(check("modules"));
        kernel.sysctls(check("sysctls"));
        return Optional.of(proxier);
    }

    private Check check(String name) {
        return new Check(name, findings);
    }
}

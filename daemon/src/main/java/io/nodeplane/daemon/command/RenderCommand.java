package io.nodeplane.daemon.command;

import static java.util.stream.Collectors.toSet;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.event.ProxyEventRecorder;
import io.nodeplane.core.mode.ProxyMode;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.source.Manifests;
import io.nodeplane.core.sync.OfflinePlanner;
import io.nodeplane.daemon.config.Configuration;
import io.nodeplane.daemon.config.Flags;
import io.nodeplane.daemon.config.Settings;
import io.nodeplane.daemon.host.LocalAddresses;
import io.nodeplane.daemon.host.Modes;
import io.nodeplane.daemon.log.Logging;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;
import picocli.CommandLine.Unmatched;

@CommandLine.Command(
        customSynopsis = "nodeplane render -f FILE [flags]",
        description = {
            "Prints what the proxy would write into an empty kernel for the Services in the files. It needs no root, cluster or tools.",
            "It takes the proxy's flags too, such as --proxy-mode, --cluster-cidr and --config."
        })
final class RenderCommand extends Subcommand {
    /** The field names are those of {@code -o json}. */
    record Rendering(String mode, List<Family> families) {
        record Family(String family, List<String> lines) {}
    }

    @Option(
            names = {"-f", "--filename"},
            required = true,
            paramLabel = "FILE",
            description = "A file or directory as --services-dir reads them, or - for standard input. Repeatable.")
    List<String> files = new ArrayList<>();

    @Option(names = "--family", paramLabel = "FAMILY", description = "IPv4 or IPv6. Default: each that a Service has.")
    @Nullable
    IpFamily only;

    @Unmatched
    List<String> proxyFlags = new ArrayList<>();

    @Override
    Answer run() throws IOException, InterruptedException {
        Configuration configuration = new Configuration(Flags.parse(proxyFlags.toArray(String[]::new)));
        Settings settings = Settings.of(configuration);
        configuration.warnings().forEach(RenderCommand::complain);
        Manifests manifests = read(settings);
        OfflinePlanner planner = new OfflinePlanner(
                manifests.objects(), new ProxyEventRecorder(settings.proxy().nodeName(), _ -> {}));
        ProxyMode mode = new Modes(settings).chosen();
        List<Rendering.Family> families = new ArrayList<>();
        for (IpFamily family : only == null ? familiesOf(manifests) : List.of(only)) {
            Set<IpAddress> own = ownAddresses(family, planner, settings);
            families.add(new Rendering.Family(
                    family.toString(),
                    mode.render(
                            settings.proxy()
                                    .policy(family, planner.node(), () -> own)
                                    .withServiceRanges(planner.serviceRanges()),
                            planner.plans(settings.proxy().topology(family, planner.node())),
                            own)));
        }
        List<String> text = families.stream()
                .flatMap(family -> Stream.concat(Stream.of("# " + family.family()), family.lines().stream()))
                .toList();
        return new Answer(
                new Rendering(settings.mode().toString(), families),
                text,
                manifests.complete(),
                /* hasWarnings= */ false);
    }

    /** With nothing to render, the last complaint is the command's error. */
    private Manifests read(Settings settings) throws IOException, InterruptedException {
        List<Path> paths = files.stream()
                .map(file -> Path.of(file.equals("-") ? "/dev/stdin" : file))
                .toList();
        List<String> complaints = new ArrayList<>();
        Manifests manifests = Manifests.read(paths, settings.proxy().nodeName(), complaints::add);
        Optional<String> fatal = !manifests.complete() && manifests.objects().isEmpty()
                ? Optional.of(complaints.removeLast())
                : Optional.empty();
        complaints.forEach(RenderCommand::complain);
        if (fatal.isPresent()) {
            throw new IOException(fatal.get());
        }
        return manifests;
    }

    private static List<IpFamily> familiesOf(Manifests manifests) {
        List<IpFamily> used = manifests.objects().stream()
                .flatMap(event -> event instanceof ClusterEvent.ServiceSet(Service service)
                        ? service.clusterIps().stream()
                        : Stream.empty())
                .map(IpAddress::family)
                .distinct()
                .sorted()
                .toList();
        return used.isEmpty() ? List.of(IpFamily.IPV4) : used;
    }

    /** The addresses of the Node and of --bind-address or, if there are none, this machine's. */
    private static Set<IpAddress> ownAddresses(IpFamily family, OfflinePlanner planner, Settings settings) {
        List<IpAddress> given = Stream.concat(
                        settings.proxy().nodeIpOverride().stream(),
                        planner.node().stream().flatMap(node -> node.addresses().stream()))
                .toList();
        return Stream.concat((given.isEmpty() ? machineAddresses() : given).stream(), Stream.of(family.localhost()))
                .filter(address -> address.family() == family)
                .collect(toSet());
    }

    /** A sandbox may forbid even the socket that is needed to list the addresses. */
    private static List<IpAddress> machineAddresses() {
        try {
            return List.copyOf(LocalAddresses.forNodePorts());
        } catch (UncheckedIOException e) {
            complain(e.getMessage() + "; rendering for a node that has only its loopback address");
            return List.of();
        }
    }

    private static void complain(String problem) {
        System.err.println("nodeplane: " + Logging.oneLine(problem));
    }
}

package io.nodeplane.daemon;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.nodeplane.core.status.StatusReader;
import io.nodeplane.core.task.Tasks;
import io.nodeplane.daemon.command.Subcommands;
import io.nodeplane.daemon.config.Configuration;
import io.nodeplane.daemon.config.Flags;
import io.nodeplane.daemon.config.Settings;
import io.nodeplane.daemon.host.HostSetup;
import io.nodeplane.daemon.host.Modes;
import io.nodeplane.daemon.jvm.HeapTrimmer;
import io.nodeplane.daemon.log.LastingLogManager;
import io.nodeplane.daemon.log.Logging;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.client.ClientConfig;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The entry point. Whatever is wrong with the input or the host ends here, as one line and status 1. */
public final class Main {
    private Main() {}

    public static void main(String[] words) throws InterruptedException {
        System.setProperty(LastingLogManager.PROPERTY, LastingLogManager.class.getName());
        List<String> arguments = List.of(words);
        int status = 0;
        try {
            if (!arguments.isEmpty() && arguments.getFirst().equals(ApproverDaemon.COMMAND)) {
                var _ = haltOnSignals();
                ApproverDaemon.run(arguments.subList(1, arguments.size()));
            } else if (Subcommands.isNamedIn(arguments)) {
                status = Subcommands.run(arguments);
            } else {
                ApiClient.warmUp();
                run(Flags.parse(words));
            }
        } catch (IOException | UncheckedIOException | InvalidPathException e) {
            System.err.println("nodeplane: " + Logging.oneLine(String.valueOf(e.getMessage())));
            status = 1;
        } catch (RuntimeException | Error e) {
            Thread.currentThread().getUncaughtExceptionHandler().uncaughtException(Thread.currentThread(), e);
            status = 2;
        }
        // Skips the shutdown hook, which would report success, and the libraries' threads, which would linger.
        Runtime.getRuntime().halt(status);
    }

    static String version() {
        return "v" + requireNonNullElse(Main.class.getPackage().getImplementationVersion(), "0.0.0-dev");
    }

    private static void run(Flags flags) throws IOException, InterruptedException {
        if (flags.wantsHelp()) {
            System.out.print(flags.usage());
            return;
        }
        if (flags.wantsVersion()) {
            System.out.println("nodeplane " + version() + ", a drop-in for kube-proxy v1.34");
            return;
        }
        Configuration configuration = new Configuration(flags);
        Settings settings = Settings.of(configuration);
        Logging.configure(configuration.logsAsJson(), configuration.verbosity());
        Logger log = LoggerFactory.getLogger(Main.class);
        configuration.warnings().forEach(log::warn);

        Optional<Path> target = configuration.writeTo();
        if (target.isPresent()) {
            write(configuration, target.get());
            log.info("Wrote the configuration to {}", target.get());
        } else if (configuration.wantsCleanup()) {
            new Modes(settings).cleanUp();
            log.info("Removed the proxy's state from this node");
        } else if (configuration.wantsInitOnly()) {
            HostSetup.check(settings, new Modes(settings).chosen()).initOnly();
            log.info("The host is set up");
        } else if (!configuration.agentOptions().checkProvider.isEmpty()) {
            NodeDaemon.checkProvider(configuration, settings);
        } else {
            Consumer<Runnable> atExit = haltOnSignals();
            new Tasks().start("heap-trimmer", HeapTrimmer::run);
            serve(configuration, settings, atExit);
        }
    }

    /** A signal is the normal way to stop, and leaves every rule in place. The consumer takes a last thing to do. */
    private static Consumer<Runnable> haltOnSignals() {
        AtomicReference<Runnable> last = new AtomicReference<>(() -> {});
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            try {
                requireNonNull(last.get()).run();
            } finally {
                Runtime.getRuntime().halt(0);
            }
        }));
        return last::set;
    }

    private static void serve(Configuration configuration, Settings settings, Consumer<Runnable> atExit)
            throws IOException, InterruptedException {
        if (configuration.agentOptions().isOn()) {
            new NodeDaemon(configuration, settings, atExit).run();
        } else {
            PrometheusRegistry registry = new PrometheusRegistry();
            new ProxyDaemon(
                            configuration,
                            settings,
                            new ApiClients(registry),
                            ClientConfig.of(settings.kubeconfig(), settings.master()),
                            /* inPlaceOfTheKubelet= */ false,
                            registry)
                    .run(atExit, () -> StatusReader.AgentTroubles.NONE);
        }
    }

    private static void write(Configuration configuration, Path file) throws IOException {
        try {
            Files.writeString(file, configuration.toYaml());
        } catch (IOException e) {
            throw new IOException(
                    "--write-config-to: cannot write " + file + "; name a file in a writable directory", e);
        }
    }
}

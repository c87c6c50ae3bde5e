package io.nodeplane.cri.csi;

import io.netty.channel.EventLoopGroup;
import io.nodeplane.cri.grpc.GrpcClient;
import io.nodeplane.cri.proto.Csi;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/** The drivers that are registered. While one is being replaced it may be registered twice, and the newer one counts. */
final class CsiDrivers {
    /** After a restart of the agent, the drivers register a moment later than the pods ask for them. */
    private static final Duration PATIENCE = Duration.ofSeconds(5);

    private record Registered(CsiDriver driver, Csi.NodeInfo info) {}

    private final EventLoopGroup network;
    private final CsiNode csiNode;
    private final Runnable onRegistration;
    private final List<Registered> registered = new ArrayList<>();

    CsiDrivers(EventLoopGroup network, CsiNode csiNode, Runnable onRegistration) {
        this.network = network;
        this.csiNode = csiNode;
        this.onRegistration = onRegistration;
    }

    /** See {@link PluginHandler#register}. */
    Runnable register(String name, Path endpoint, List<String> versions) throws IOException, InterruptedException {
        if (!name.matches("[A-Za-z\\d][\\w.-]{0,62}")) {
            throw new IOException('"' + name + "\" is not the name of a CSI driver");
        }
        if (versions.stream().noneMatch(version -> version.matches("v?1(\\..*)?"))) {
            throw new IOException(
                    "the CSI driver " + name + " offers the versions " + versions + ", and 1.x is needed");
        }
        CsiDriver driver = new CsiDriver(name, new GrpcClient(endpoint, network));
        try {
            Registered entry = new Registered(driver, driver.nodeInfo());
            csiNode.requireCompatible(entry.info());
            change(name, () -> registered.add(entry));
            onRegistration.run();
            return () -> {
                change(name, () -> registered.remove(entry));
                driver.close();
            };
        } catch (IOException | InterruptedException e) {
            driver.close();
            throw e;
        }
    }

    synchronized CsiDriver get(String name) throws IOException, InterruptedException {
        long end = System.nanoTime() + PATIENCE.toNanos();
        while (newest(name).isEmpty() && end - System.nanoTime() > 0) {
            TimeUnit.NANOSECONDS.timedWait(this, end - System.nanoTime());
        }
        return newest(name)
                .map(Registered::driver)
                .orElseThrow(() ->
                        new IOException("driver name " + name + " not found in the list of registered CSI drivers"));
    }

    private synchronized void change(String name, Runnable edit) {
        edit.run();
        csiNode.announce(name, newest(name).map(Registered::info));
        notifyAll();
    }

    private Optional<Registered> newest(String name) {
        return registered.reversed().stream()
                .filter(entry -> entry.driver().name().equals(name))
                .findFirst();
    }
}

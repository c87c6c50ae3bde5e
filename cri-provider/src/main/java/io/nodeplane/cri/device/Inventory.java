package io.nodeplane.cri.device;

import static java.util.Objects.requireNonNull;

import io.netty.channel.EventLoopGroup;
import io.nodeplane.agent.config.Capacity;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.cri.grpc.GrpcServer;
import io.nodeplane.cri.plugin.PluginHandler;
import io.nodeplane.cri.proto.Plugins;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The devices that the plugins offer. A plugin that has gone keeps its capacity for five minutes, in case it is only restarting. */
public final class Inventory implements PluginHandler {
    private static final Logger log = LoggerFactory.getLogger(Inventory.class);
    private static final String VERSION = "v1beta1";
    private static final Duration GRACE = Duration.ofMinutes(5);

    private sealed interface Offer {
        /** Known from the checkpoint, or registered, and no list has come yet. */
        record Expected(Instant since) implements Offer {}

        record Live(DevicePlugin plugin, List<Device> devices) implements Offer {}

        record Lost(Instant since, int capacity, boolean preparedStarts) implements Offer {}
    }

    private final EventLoopGroup network;
    private final Runnable onChange;
    private final InstantSource clock;
    private final Map<String, Offer> offers = new TreeMap<>();

    /** The newest registration of each resource. */
    private final Map<String, DevicePlugin> registered = new HashMap<>();

    /** The listener must not block. */
    Inventory(EventLoopGroup network, Runnable onChange, InstantSource clock) {
        this.network = network;
        this.onChange = onChange;
        this.clock = clock;
    }

    /** The service on {@code kubelet.sock}, with which plugins register. Their sockets are in the folder. */
    public GrpcServer registrationService(Path folder) {
        return new GrpcServer(VERSION + ".Registration")
                .with("Register", Plugins.RegisterRequest.getDefaultInstance(), request -> {
                    var _ = register(
                            request.getResource(),
                            Path.of(folder.toString(), request.getEndpoint()),
                            List.of(request.getVersion()));
                    log.info("Registered the device plugin of {}", request.getResource());
                    return Plugins.Empty.getDefaultInstance();
                });
    }

    @Override
    public Runnable register(String resource, Path endpoint, List<String> versions)
            throws IOException, InterruptedException {
        if (!versions.contains(VERSION)) {
            throw new IOException(
                    "the device plugin offers the versions " + versions + ", and " + VERSION + " is needed");
        }
        if (!resource.matches("[a-z\\d][a-z\\d.-]{0,243}/[A-Za-z\\d]([\\w.-]{0,61}[A-Za-z\\d])?")
                || resource.contains("kubernetes.io/")) {
            throw new IOException("the ResourceName \"" + resource
                    + "\" is invalid; it needs a domain of its own, as in example.com/gpu");
        }
        DevicePlugin plugin = new DevicePlugin(endpoint, network);
        Optional<DevicePlugin> replaced;
        synchronized (this) {
            replaced = Optional.ofNullable(registered.put(resource, plugin));
            offers.compute(resource, (_, old) -> old instanceof Offer.Lost ? old : new Offer.Expected(clock.instant()));
        }
        replaced.ifPresent(DevicePlugin::close);
        plugin.watch(devices -> listed(resource, plugin, devices), () -> lost(resource, plugin));
        return plugin::close;
    }

    public synchronized Capacity capacity() {
        Map<String, Long> all = new HashMap<>();
        Map<String, Long> healthy = new HashMap<>();
        offers.forEach((resource, offer) -> {
            all.put(resource, (long)
                    switch (offer) {
                        case Offer.Expected _ -> 0;
                        case Offer.Live live -> live.devices().size();
                        case Offer.Lost lost -> isRecent(lost.since()) ? lost.capacity() : 0;
                    });
            healthy.put(resource, (long) healthy(resource).size());
        });
        return new Capacity(new ResourceList(all), new ResourceList(healthy));
    }

    synchronized void expect(String resource) {
        offers.putIfAbsent(resource, new Offer.Expected(clock.instant()));
    }

    synchronized Set<String> resources() {
        return Set.copyOf(offers.keySet());
    }

    /** Throws while the plugin may be about to come, so that a pod waits for it and is not refused. */
    synchronized void requireNotAwaited(String resource) throws IOException {
        boolean awaited = switch (requireNonNull(offers.get(resource))) {
            case Offer.Expected expected -> isRecent(expected.since());
            case Offer.Lost lost -> isRecent(lost.since());
            case Offer.Live _ -> false;
        };
        if (awaited) {
            throw new IOException("waiting for the device plugin of " + resource + " to register");
        }
    }

    /** The plugin, for a container that holds its devices already. Empty if the container can start without it. */
    synchronized Optional<DevicePlugin> pluginForAStart(String resource) throws IOException {
        // One that has not been heard yet may have work to do after a boot.
        if (!(offers.get(resource) instanceof Offer.Lost lost) || lost.preparedStarts()) {
            requireNotAwaited(resource);
        }
        return plugin(resource);
    }

    synchronized Optional<DevicePlugin> plugin(String resource) {
        return offers.get(resource) instanceof Offer.Live live ? Optional.of(live.plugin()) : Optional.empty();
    }

    synchronized List<Device> devices(String resource) {
        return offers.get(resource) instanceof Offer.Live live ? live.devices() : List.of();
    }

    List<Device> healthy(String resource) {
        return devices(resource).stream().filter(Device::healthy).toList();
    }

    /** The healthy devices' IDs of each resource that has not been given up on. */
    synchronized Map<String, List<String>> toRemember() {
        Map<String, List<String>> ids = new TreeMap<>();
        offers.forEach((resource, offer) -> {
            if (!(offer instanceof Offer.Lost lost) || isRecent(lost.since())) {
                ids.put(resource, healthy(resource).stream().map(Device::id).toList());
            }
        });
        return ids;
    }

    private synchronized void listed(String resource, DevicePlugin plugin, List<Device> devices) {
        if (plugin.equals(registered.get(resource))) {
            Map<String, Device> byId = new TreeMap<>();
            devices.forEach(device -> byId.put(device.id(), device));
            offers.put(resource, new Offer.Live(plugin, List.copyOf(byId.values())));
            onChange.run();
        }
    }

    private void lost(String resource, DevicePlugin plugin) {
        synchronized (this) {
            if (registered.remove(resource, plugin)) {
                log.warn("The device plugin of {} has gone", resource);
                offers.put(
                        resource,
                        new Offer.Lost(clock.instant(), devices(resource).size(), plugin.preparesStarts()));
                onChange.run();
            }
        }
        plugin.close();
    }

    private boolean isRecent(Instant time) {
        return time.plus(GRACE).isAfter(clock.instant());
    }
}

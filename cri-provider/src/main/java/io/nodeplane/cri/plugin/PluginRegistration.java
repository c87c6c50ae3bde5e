package io.nodeplane.cri.plugin;

import io.netty.channel.EventLoopGroup;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.cri.grpc.GrpcClient;
import io.nodeplane.cri.proto.Plugins;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Registers the plugin behind one socket. It keeps trying, as the file can appear before anyone listens. */
final class PluginRegistration {
    private static final Logger log = LoggerFactory.getLogger(PluginRegistration.class);
    private static final String SERVICE = "pluginregistration.Registration/";
    private static final Duration TIMEOUT = Duration.ofSeconds(10);
    private static final Plugins.Empty EMPTY = Plugins.Empty.getDefaultInstance();

    private final Path socket;
    private final EventLoopGroup network;
    private final Map<String, PluginHandler> handlers;
    private final Loop loop;
    private Optional<Runnable> deregistration = Optional.empty();

    private PluginRegistration(Path socket, EventLoopGroup network, Map<String, PluginHandler> handlers) {
        this.socket = socket;
        this.network = network;
        this.handlers = handlers;
        this.loop = new Loop("register the plugin at " + socket, this::register);
    }

    static PluginRegistration begin(Path socket, EventLoopGroup network, Map<String, PluginHandler> handlers) {
        PluginRegistration registration = new PluginRegistration(socket, network, handlers);
        registration.loop.start();
        return registration;
    }

    void end() throws InterruptedException {
        loop.abort();
        deregistration.ifPresent(Runnable::run);
    }

    private Duration register() throws IOException, InterruptedException {
        try (GrpcClient plugin = new GrpcClient(socket, network)) {
            if (deregistration.isEmpty()) {
                Plugins.Info info = plugin.call(SERVICE + "GetInfo", EMPTY, Plugins.Info.getDefaultInstance(), TIMEOUT);
                try {
                    deregistration = Optional.of(handOver(info));
                } catch (IOException e) {
                    report(plugin, Plugins.RegistrationStatus.newBuilder().setError(Failures.describe(e)));
                    throw e;
                }
                log.info("Registered the {} {}", info.getType(), info.getName());
            }
            report(plugin, Plugins.RegistrationStatus.newBuilder().setRegistered(true));
        }
        loop.stop();
        return Duration.ZERO;
    }

    private Runnable handOver(Plugins.Info info) throws IOException, InterruptedException {
        PluginHandler handler = handlers.get(info.getType());
        if (handler == null) {
            throw new IOException("this node's agent does not support plugins of the type " + info.getType());
        }
        Path endpoint = info.getEndpoint().isEmpty() ? socket : Path.of(info.getEndpoint());
        return handler.register(info.getName(), endpoint, info.getVersionsList());
    }

    private static void report(GrpcClient plugin, Plugins.RegistrationStatus.Builder status)
            throws IOException, InterruptedException {
        plugin.call(SERVICE + "NotifyRegistrationStatus", status.build(), EMPTY, TIMEOUT);
    }
}

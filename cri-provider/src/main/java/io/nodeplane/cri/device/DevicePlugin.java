package io.nodeplane.cri.device;

import io.grpc.Status;
import io.netty.channel.EventLoopGroup;
import io.nodeplane.cri.grpc.GrpcClient;
import io.nodeplane.cri.grpc.RpcException;
import io.nodeplane.cri.proto.Plugins;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;

/** The connection to one device plugin. */
final class DevicePlugin implements AutoCloseable {
    private static final String SERVICE = "v1beta1.DevicePlugin/";
    private static final Plugins.Empty EMPTY = Plugins.Empty.getDefaultInstance();

    /** Other pods' allocation waits for a preference. */
    private static final Duration QUICK = Duration.ofSeconds(10);

    private static final Duration PRE_START = Duration.ofSeconds(30);
    private static final Duration ALLOCATE = Duration.ofMinutes(2);

    private final GrpcClient rpc;
    private final Plugins.Options options;

    DevicePlugin(Path socket, EventLoopGroup network) throws IOException, InterruptedException {
        rpc = new GrpcClient(socket, network);
        try {
            options = askOptions(rpc);
        } catch (IOException | InterruptedException e) {
            rpc.close();
            throw e;
        }
    }

    /** Each list is whole. Neither listener may block. */
    void watch(Consumer<List<Device>> onList, Runnable onEnd) {
        var _ = rpc.subscribe(
                        SERVICE + "ListAndWatch",
                        EMPTY,
                        Plugins.Devices.getDefaultInstance(),
                        list -> onList.accept(
                                list.getDevicesList().stream().map(Device::of).toList()))
                .thenRun(onEnd);
    }

    /** Empty if the plugin has no preferences. */
    List<String> preferred(List<String> available, List<String> required, int size)
            throws IOException, InterruptedException {
        if (!options.getHasPreferences()) {
            return List.of();
        }
        var request = Plugins.PreferenceRequest.newBuilder()
                .addContainers(Plugins.PreferenceRequest.Container.newBuilder()
                        .addAllAvailable(available)
                        .addAllRequired(required)
                        .setSize(size));
        return rpc
                .call(
                        SERVICE + "GetPreferredAllocation",
                        request.build(),
                        Plugins.DevicesOfContainers.getDefaultInstance(),
                        QUICK)
                .getContainersList()
                .stream()
                .limit(1)
                .flatMap(container -> container.getIdsList().stream())
                .toList();
    }

    Plugins.Allocation allocate(List<String> ids) throws IOException, InterruptedException {
        var request = Plugins.DevicesOfContainers.newBuilder()
                .addContainers(Plugins.DeviceIds.newBuilder().addAllIds(ids));
        return rpc
                .call(SERVICE + "Allocate", request.build(), Plugins.Allocations.getDefaultInstance(), ALLOCATE)
                .getContainersList()
                .stream()
                .findFirst()
                .orElseThrow(() -> new IOException("no containers return in allocation response"));
    }

    boolean preparesStarts() {
        return options.getPreStartRequired();
    }

    void preStart(List<String> ids) throws IOException, InterruptedException {
        if (options.getPreStartRequired()) {
            rpc.call(
                    SERVICE + "PreStartContainer",
                    Plugins.DeviceIds.newBuilder().addAllIds(ids).build(),
                    EMPTY,
                    PRE_START);
        }
    }

    @Override
    public void close() {
        rpc.close();
    }

    /** A plugin may register a moment before it listens. */
    private static Plugins.Options askOptions(GrpcClient rpc) throws IOException, InterruptedException {
        long end = System.nanoTime() + QUICK.toNanos();
        while (true) {
            try {
                return rpc.call(SERVICE + "GetDevicePluginOptions", EMPTY, Plugins.Options.getDefaultInstance(), QUICK);
            } catch (RpcException e) {
                if (!e.is(Status.Code.UNAVAILABLE) || end - System.nanoTime() < 0) {
                    throw e;
                }
                Thread.sleep(Duration.ofMillis(100));
            }
        }
    }
}

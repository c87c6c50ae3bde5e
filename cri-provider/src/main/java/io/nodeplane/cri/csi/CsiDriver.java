package io.nodeplane.cri.csi;

import static java.util.stream.Collectors.toSet;

import com.google.protobuf.MessageLite;
import io.nodeplane.agent.task.Job;
import io.nodeplane.agent.task.Lazy;
import io.nodeplane.cri.grpc.GrpcClient;
import io.nodeplane.cri.proto.Csi;
import io.nodeplane.cri.proto.Plugins;
import io.nodeplane.cri.volume.VolumeUsage;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Set;

/** The Node service of one driver. */
final class CsiDriver implements AutoCloseable {
    private static final Duration TIMEOUT = Duration.ofMinutes(2);
    private static final Plugins.Empty EMPTY = Plugins.Empty.getDefaultInstance();

    private final String name;
    private final GrpcClient rpc;
    private final Lazy<Set<Csi.Capabilities.Type>> capabilities = new Lazy<>(this::askCapabilities);

    CsiDriver(String name, GrpcClient rpc) {
        this.name = name;
        this.rpc = rpc;
    }

    String name() {
        return name;
    }

    Csi.NodeInfo nodeInfo() throws IOException, InterruptedException {
        return ask("NodeGetInfo", EMPTY, Csi.NodeInfo.getDefaultInstance());
    }

    boolean can(Csi.Capabilities.Type capability) throws IOException, InterruptedException {
        return capabilities.get().contains(capability);
    }

    void stage(Csi.StageRequest request) throws IOException, InterruptedException {
        change("NodeStageVolume", request);
    }

    void unstage(VolumeId id, Path path) throws IOException, InterruptedException {
        change("NodeUnstageVolume", at(id, path));
    }

    void publish(Csi.PublishRequest request) throws IOException, InterruptedException {
        change("NodePublishVolume", request);
    }

    void unpublish(VolumeId id, Path path) throws IOException, InterruptedException {
        change("NodeUnpublishVolume", at(id, path));
    }

    void expand(Csi.ExpandRequest request) throws IOException, InterruptedException {
        change("NodeExpandVolume", request);
    }

    VolumeUsage measure(VolumeId id, Path path) throws IOException, InterruptedException {
        Csi.VolumeStats stats = ask("NodeGetVolumeStats", at(id, path), Csi.VolumeStats.getDefaultInstance());
        return new VolumeUsage(amounts(stats, Csi.VolumeStats.Unit.BYTES), amounts(stats, Csi.VolumeStats.Unit.INODES));
    }

    @Override
    public void close() {
        rpc.close();
    }

    private Set<Csi.Capabilities.Type> askCapabilities() throws IOException, InterruptedException {
        return ask("NodeGetCapabilities", EMPTY, Csi.Capabilities.getDefaultInstance()).getCapabilitiesList().stream()
                .map(capability -> capability.getRpc().getType())
                .collect(toSet());
    }

    /** Never cancelled, or the driver could still be mounting when it is asked to unmount. */
    private void change(String method, MessageLite request) throws IOException, InterruptedException {
        Job.uninterruptibly(() -> ask(method, request, EMPTY));
    }

    private <A extends MessageLite> A ask(String method, MessageLite request, A prototype)
            throws IOException, InterruptedException {
        return rpc.call("csi.v1.Node/" + method, request, prototype, TIMEOUT);
    }

    private static Csi.VolumeAtPath at(VolumeId id, Path path) {
        return Csi.VolumeAtPath.newBuilder()
                .setVolumeId(id.handle())
                .setPath(path.toString())
                .build();
    }

    private static VolumeUsage.Amounts amounts(Csi.VolumeStats stats, Csi.VolumeStats.Unit unit) {
        Csi.VolumeStats.Usage usage = stats.getUsageList().stream()
                .filter(each -> each.getUnit() == unit)
                .findFirst()
                .orElse(Csi.VolumeStats.Usage.getDefaultInstance());
        return new VolumeUsage.Amounts(usage.getTotal(), usage.getAvailable(), usage.getUsed());
    }
}

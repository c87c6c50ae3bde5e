package io.nodeplane.lab.node;

import com.google.errorprone.annotations.FormatMethod;
import com.google.protobuf.MessageLite;
import io.fabric8.kubernetes.api.model.storage.VolumeAttachment;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import io.nodeplane.cri.proto.Csi;
import io.nodeplane.cri.proto.Plugins;
import io.nodeplane.lab.Scratch;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A CSI driver with its registrar and its attacher. Each volume is a folder that it binds, or the block device that the
 * volume's attribute {@code device} names.
 */
public final class TestCsiDriver implements AutoCloseable {
    private static final Plugins.Empty EMPTY = Plugins.Empty.getDefaultInstance();
    private static final String NODE = "csi.v1.Node/";

    private final String name;
    private final Machine machine;
    private final Path disks = Scratch.folder("disks");
    private final PluginSocket socket;
    private final SharedIndexInformer<VolumeAttachment> attacher;

    /** It is not registered until its socket listens. */
    public TestCsiDriver(String name, Machine machine, KubernetesClient api, Csi.Capabilities.Type... capabilities) {
        this.name = name;
        this.machine = machine;
        socket = new PluginSocket(machine, "/var/lib/kubelet/plugins_registry/" + name + ".sock");
        describeItself(List.of(capabilities));
        mountVolumes();
        attacher = api.storage().v1().volumeAttachments().inform(new ResourceEventHandler<>() {
            @Override
            public void onAdd(VolumeAttachment attachment) {
                if (attachment.getSpec().getAttacher().equals(name)) {
                    api.resource(attachment).subresource("status").patch(PatchContext.of(PatchType.JSON_MERGE), """
                            {"status": {"attached": true, "attachmentMetadata": {"lun": "7"}}}""");
                }
            }

            @Override
            public void onUpdate(VolumeAttachment before, VolumeAttachment after) {}

            @Override
            public void onDelete(VolumeAttachment attachment, boolean stateIsUnknown) {}
        });
    }

    public String name() {
        return name;
    }

    public PluginSocket socket() {
        return socket;
    }

    /** Where a volume's files are. */
    public Path disk(String handle) {
        return disks.resolve(handle);
    }

    /** The calls that change something, in order, such as {@code NodeStageVolume}. A call that is repeated stands once. */
    public List<String> changes() {
        List<String> methods = socket.calls().stream()
                .map(PluginSocket.Call::method)
                .filter(method -> method.matches("Node(?!Get).*"))
                .toList();
        return IntStream.range(0, methods.size())
                .filter(i -> i == 0 || !methods.get(i).equals(methods.get(i - 1)))
                .mapToObj(methods::get)
                .toList();
    }

    /** The CSIDriver object, with these fields in its spec. */
    public String object(String spec) {
        return "{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: %s}, spec: {%s}}"
                .formatted(name, spec);
    }

    @Override
    public void close() {
        socket.heal();
        socket.remove();
        attacher.close();
    }

    private void describeItself(List<Csi.Capabilities.Type> capabilities) {
        socket.answer(
                "pluginregistration.Registration/GetInfo",
                EMPTY,
                _ -> Plugins.Info.newBuilder()
                        .setType("CSIPlugin")
                        .setName(name)
                        .addVersions("1.0.0")
                        .build());
        socket.answer(
                "pluginregistration.Registration/NotifyRegistrationStatus",
                Plugins.RegistrationStatus.getDefaultInstance(),
                _ -> EMPTY);
        socket.answer(
                NODE + "NodeGetInfo",
                EMPTY,
                _ -> Csi.NodeInfo.newBuilder()
                        .setNodeId("id-" + machine.name())
                        .setMaxVolumes(20)
                        .setTopology(Csi.NodeInfo.Topology.newBuilder().putSegments(name + "/shelf", "top"))
                        .build());
        socket.answer(
                NODE + "NodeGetCapabilities",
                EMPTY,
                _ -> Csi.Capabilities.newBuilder()
                        .addAllCapabilities(capabilities.stream()
                                .map(type -> Csi.Capabilities.Capability.newBuilder()
                                        .setRpc(Csi.Capabilities.Rpc.newBuilder()
                                                .setType(type))
                                        .build())
                                .toList())
                        .build());
        socket.answer(
                NODE + "NodeGetVolumeStats",
                Csi.VolumeAtPath.getDefaultInstance(),
                _ -> Csi.VolumeStats.newBuilder()
                        .addUsage(Csi.VolumeStats.Usage.newBuilder()
                                .setUnit(Csi.VolumeStats.Unit.BYTES)
                                .setTotal(1000)
                                .setUsed(300)
                                .setAvailable(700))
                        .addUsage(Csi.VolumeStats.Usage.newBuilder()
                                .setUnit(Csi.VolumeStats.Unit.INODES)
                                .setTotal(50)
                                .setUsed(10)
                                .setAvailable(40))
                        .build());
    }

    private void mountVolumes() {
        socket.answer(
                NODE + "NodeStageVolume",
                Csi.StageRequest.getDefaultInstance(),
                request -> request.getCapability().hasBlock()
                        ? EMPTY
                        : run(
                                "mkdir -p %s; mountpoint -q %2$s || mount --bind %1$s %2$s",
                                disk(request.getVolumeId()), request.getStagingPath()));
        socket.answer(
                NODE + "NodeUnstageVolume",
                Csi.VolumeAtPath.getDefaultInstance(),
                request -> run("! mountpoint -q %s || umount %1$s", request.getPath()));
        socket.answer(
                NODE + "NodePublishVolume",
                Csi.PublishRequest.getDefaultInstance(),
                request -> request.getCapability().hasBlock()
                        ? run(
                                "touch %s; mountpoint -q %1$s || mount --bind %2$s %1$s",
                                request.getTargetPath(), request.getVolumeContextOrThrow("device"))
                        : run(
                                "mkdir -p %s %s; mountpoint -q %2$s || mount --bind %3$s %2$s",
                                disk(request.getVolumeId()),
                                request.getTargetPath(),
                                request.getStagingPath().isEmpty()
                                        ? disk(request.getVolumeId())
                                        : request.getStagingPath()));
        socket.answer(
                NODE + "NodeUnpublishVolume",
                Csi.VolumeAtPath.getDefaultInstance(),
                request -> run("! mountpoint -q %s || umount %1$s; rm -df %1$s", request.getPath()));
        socket.answer(NODE + "NodeExpandVolume", Csi.ExpandRequest.getDefaultInstance(), _ -> EMPTY);
    }

    @FormatMethod
    private synchronized MessageLite run(String script, Object... paths) {
        machine.sh(String.format(script, paths));
        return EMPTY;
    }
}

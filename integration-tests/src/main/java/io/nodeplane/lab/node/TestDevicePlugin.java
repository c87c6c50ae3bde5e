package io.nodeplane.lab.node;

import static java.util.stream.Collectors.joining;

import com.google.protobuf.MessageLite;
import io.grpc.stub.StreamObserver;
import io.nodeplane.cri.proto.Plugins;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * A device plugin that prefers its last devices, and asks to be told of each start. A container gets their IDs in the
 * variable {@code DEVICES}, the device file {@code /dev/widget}, and whatever else the test adds.
 */
public final class TestDevicePlugin implements AutoCloseable {
    private static final String FOLDER = "/var/lib/kubelet/device-plugins/";
    private static final String SERVICE = "v1beta1.DevicePlugin/";
    private static final Plugins.Empty EMPTY = Plugins.Empty.getDefaultInstance();

    private final String resource;
    private final Machine machine;
    private final String endpoint;
    private final PluginSocket socket;
    private final Map<String, String> health = new TreeMap<>();
    private Optional<StreamObserver<MessageLite>> watcher = Optional.empty();

    public TestDevicePlugin(String resource, Machine machine, Plugins.Allocation extras, String... ids) {
        this.resource = resource;
        this.machine = machine;
        this.endpoint = resource.replace('/', '-') + ".sock";
        Stream.of(ids).forEach(id -> health.put(id, "Healthy"));
        socket = new PluginSocket(machine, FOLDER + endpoint);
        socket.answer(
                SERVICE + "GetDevicePluginOptions",
                EMPTY,
                _ -> Plugins.Options.newBuilder()
                        .setHasPreferences(true)
                        .setPreStartRequired(true)
                        .build());
        socket.stream(SERVICE + "ListAndWatch", this::watch);
        socket.answer(
                SERVICE + "GetPreferredAllocation",
                Plugins.PreferenceRequest.getDefaultInstance(),
                request -> prefer(request.getContainers(0)));
        socket.answer(
                SERVICE + "Allocate",
                Plugins.DevicesOfContainers.getDefaultInstance(),
                request -> Plugins.Allocations.newBuilder()
                        .addContainers(extras.toBuilder()
                                .putVariables(
                                        "DEVICES",
                                        request.getContainers(0).getIdsList().stream()
                                                .sorted()
                                                .collect(joining(",")))
                                .addDevices(Plugins.Allocation.DeviceFile.newBuilder()
                                        .setHostPath("/dev/zero")
                                        .setContainerPath("/dev/widget")
                                        .setPermissions("r")))
                        .build());
        socket.answer(SERVICE + "PreStartContainer", Plugins.DeviceIds.getDefaultInstance(), _ -> EMPTY);
    }

    public PluginSocket socket() {
        return socket;
    }

    /** Listens and registers, as a plugin does at its start and after the node's agent has restarted. */
    public void register() {
        socket.listen();
        var request = Plugins.RegisterRequest.newBuilder()
                .setVersion("v1beta1")
                .setEndpoint(endpoint)
                .setResource(resource);
        PluginSocket.call(machine, FOLDER + "kubelet.sock", "v1beta1.Registration/Register", request.build(), EMPTY);
    }

    public synchronized void breakDevice(String id) {
        health.put(id, "Unhealthy");
        watcher.ifPresent(this::watch);
    }

    @Override
    public void close() {
        socket.heal();
        socket.remove();
    }

    private synchronized void watch(StreamObserver<MessageLite> stream) {
        watcher = Optional.of(stream);
        Plugins.Devices.Builder list = Plugins.Devices.newBuilder();
        Plugins.Topology firstNode = Plugins.Topology.newBuilder()
                .addNodes(Plugins.Topology.Node.getDefaultInstance())
                .build();
        health.forEach((id, state) -> list.addDevices(
                Plugins.Device.newBuilder().setId(id).setHealth(state).setTopology(firstNode)));
        stream.onNext(list.build());
    }

    private static MessageLite prefer(Plugins.PreferenceRequest.Container request) {
        List<String> ids = Stream.concat(
                        request.getRequiredList().stream(),
                        request.getAvailableList().stream().sorted(Comparator.reverseOrder()))
                .distinct()
                .limit(request.getSize())
                .toList();
        return Plugins.DevicesOfContainers.newBuilder()
                .addContainers(Plugins.DeviceIds.newBuilder().addAllIds(ids))
                .build();
    }
}

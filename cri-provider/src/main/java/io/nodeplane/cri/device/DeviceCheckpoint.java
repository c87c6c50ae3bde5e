package io.nodeplane.cri.device;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.nodeplane.agent.host.SecretFile;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.resource.CpuSet;
import io.nodeplane.agent.spec.GoDump;
import io.nodeplane.cri.allocation.Checkpoints;
import io.nodeplane.cri.proto.Plugins;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The kubelet's {@code kubelet_internal_checkpoint}, written so that a kubelet which returns accepts it.
 *
 * @param registered the healthy devices' IDs, by resource
 */
record DeviceCheckpoint(List<Grant> grants, Map<String, List<String>> registered) {
    static final DeviceCheckpoint EMPTY = new DeviceCheckpoint(List.of(), Map.of());

    private static final int NO_NODE = -1;

    /** The devices are by NUMA node. One that is on several is listed under each. */
    private record Entry(
            @JsonProperty("PodUID") String podUid,
            @JsonProperty("ContainerName") String container,
            @JsonProperty("ResourceName") String resource,
            @JsonProperty("DeviceIDs") SortedMap<Integer, List<String>> devices,
            @JsonProperty("AllocResp") @Nullable String reply) {
        Entry {
            Stream.of(podUid, container, resource, devices).forEach(Objects::requireNonNull);
        }
    }

    private record Data(
            @JsonProperty("PodDeviceEntries") @Nullable List<Entry> entries,
            @JsonProperty("RegisteredDevices") @Nullable SortedMap<String, List<String>> registered) {}

    private record Content(
            @JsonProperty("Data") @Nullable Data data,
            @JsonProperty("Checksum") @Nullable Long checksum) {}

    static DeviceCheckpoint read(Path file) throws IOException {
        Optional<Data> data = Checkpoints.read(file, Content.class).map(Content::data);
        List<Grant> grants = new ArrayList<>();
        for (Entry entry : data.map(Data::entries).orElse(List.of())) {
            try {
                grants.add(new Grant(
                        entry.podUid(),
                        entry.container(),
                        entry.resource(),
                        devicesOf(entry),
                        Optional.of(Plugins.Allocation.parseFrom(bytesOf(entry)))));
            } catch (IOException | IllegalArgumentException _) {
                throw Checkpoints.damaged(file, "the entry of pod " + entry.podUid() + " is not an allocation");
            }
        }
        return new DeviceCheckpoint(
                grants, data.<Map<String, List<String>>>map(Data::registered).orElse(Map.of()));
    }

    /** Leaves out the grants that no plugin has answered for. */
    void write(Path file) throws IOException {
        List<Entry> entries = grants.stream()
                .filter(grant -> grant.reply().isPresent())
                .map(DeviceCheckpoint::entryOf)
                .toList();
        SortedMap<String, List<String>> devices = new TreeMap<>(registered);
        String dump =
                "(checkpoint.checkpointData){PodDeviceEntries:([]checkpoint.PodDevicesEntry)%s RegisteredDevices:(map[string][]string)%s}"
                        .formatted(GoDump.ofList(entries.stream().map(DeviceCheckpoint::dump)), GoDump.ofMap(devices));
        SecretFile.write(
                file, Json.write(new Content(new Data(entries, devices), Integer.toUnsignedLong(GoDump.hash(dump)))));
    }

    private static String dump(Entry entry) {
        return "{PodUID:(string)%s ContainerName:(string)%s ResourceName:(string)%s DeviceIDs:(checkpoint.DevicesPerNUMA)%s AllocResp:%s}"
                .formatted(
                        entry.podUid(),
                        entry.container(),
                        entry.resource(),
                        GoDump.ofMap(entry.devices()),
                        GoDump.ofBytes(bytesOf(entry)));
    }

    private static byte[] bytesOf(Entry entry) {
        return Base64.getDecoder().decode(requireNonNullElse(entry.reply(), ""));
    }

    private static Entry entryOf(Grant grant) {
        SortedMap<Integer, List<String>> byNode = new TreeMap<>();
        for (Device device : grant.devices()) {
            (device.nodes().isEmpty() ? List.of(NO_NODE) : device.nodes().ids())
                    .forEach(node ->
                            byNode.computeIfAbsent(node, _ -> new ArrayList<>()).add(device.id()));
        }
        return new Entry(
                grant.podUid(),
                grant.container(),
                grant.resource(),
                byNode,
                Base64.getEncoder().encodeToString(grant.reply().orElseThrow().toByteArray()));
    }

    private static List<Device> devicesOf(Entry entry) {
        Map<String, CpuSet> nodes = new TreeMap<>();
        entry.devices()
                .forEach((node, ids) -> ids.forEach(
                        id -> nodes.merge(id, node == NO_NODE ? CpuSet.EMPTY : CpuSet.of(node), CpuSet::union)));
        return nodes.entrySet().stream()
                .map(device -> new Device(device.getKey(), true, device.getValue()))
                .toList();
    }
}

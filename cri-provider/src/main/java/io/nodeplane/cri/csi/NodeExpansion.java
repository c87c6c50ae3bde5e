package io.nodeplane.cri.csi;

import io.fabric8.kubernetes.api.model.PersistentVolumeClaimCondition;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaimStatus;
import io.fabric8.kubernetes.api.model.Quantity;
import io.grpc.Status;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.cri.grpc.RpcException;
import io.nodeplane.cri.volume.Claim;
import io.nodeplane.kube.client.ApiClient;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import tools.jackson.databind.node.ObjectNode;

/** Grows a mounted volume once the control plane has grown its disk, and tells the claim how far that is. */
final class NodeExpansion {
    private static final String STORAGE = "storage";
    private static final String PENDING = "FileSystemResizePending";
    private static final String ERROR = "NodeResizeError";
    private static final String IN_PROGRESS = "NodeResizeInProgress";
    private static final Set<String> RESIZE_CONDITIONS = Set.of(PENDING, ERROR, "Resizing", "ControllerResizeError");

    @FunctionalInterface
    interface Call {
        void growTo(long bytes) throws IOException, InterruptedException;
    }

    private final ApiClient api;
    private final Claim first;
    private final AgentEvents.About events;
    private final Call driver;

    /** The size that this node has mounted. Another node may grow a shared volume first, and update the claim. */
    private long sizeHere;

    /** A size that the driver cannot reach, at least while the volume is in use. */
    private long refusedSize;

    NodeExpansion(ApiClient api, Claim claim, AgentEvents.About events, Call driver) {
        this.api = api;
        this.first = claim;
        this.events = events;
        this.driver = driver;
        this.sizeHere = sizeIn(claim.request().getStatus().getCapacity());
    }

    void growIfDue() throws IOException, InterruptedException {
        growIfDue(Claim.read(api, first.request().getMetadata().getNamespace(), first.name()));
    }

    void growIfDue(Claim claim) throws IOException, InterruptedException {
        PersistentVolumeClaimStatus status = claim.request().getStatus();
        long size = sizeIn(claim.volume().getSpec().getCapacity());
        boolean claimWaits = size > sizeIn(status.getCapacity());
        if (size == refusedSize || !(claimWaits ? awaitsTheNode(status) : size > sizeHere && growsOnEachNode(claim))) {
            return;
        }
        if (claimWaits) {
            mark(claim, IN_PROGRESS, status.getConditions());
        }
        String subject = " for volume \"" + claim.volume().getMetadata().getName() + '"';
        try {
            driver.growTo(size);
        } catch (RpcException e) {
            events.warning(
                    "VolumeResizeFailed",
                    "NodeExpandVolume.NodeExpandVolume failed" + subject + " : " + e.getMessage());
            boolean infeasible = Stream.of(
                            Status.Code.INVALID_ARGUMENT, Status.Code.OUT_OF_RANGE, Status.Code.NOT_FOUND)
                    .anyMatch(e::is);
            if (claimWaits && !e.leavesOutcomeUnknown()) {
                mark(claim, infeasible ? "NodeResizeInfeasible" : IN_PROGRESS, withError(status, e));
            }
            if (!infeasible && !e.is(Status.Code.FAILED_PRECONDITION)) {
                throw e;
            }
            refusedSize = size;
            return;
        }
        if (claimWaits) {
            finish(claim);
        }
        sizeHere = size;
        events.normal("FileSystemResizeSuccessful", "MountVolume.NodeExpandVolume succeeded" + subject);
    }

    /** An older resizer sets only the condition. */
    private static boolean awaitsTheNode(PersistentVolumeClaimStatus status) {
        String state = status.getAllocatedResourceStatuses().get(STORAGE);
        return state == null
                ? status.getConditions().stream().anyMatch(condition -> PENDING.equals(condition.getType()))
                : state.equals("NodeResizePending") || state.equals(IN_PROGRESS);
    }

    private static boolean growsOnEachNode(Claim claim) {
        return claim.request().getSpec().getAccessModes().contains("ReadWriteMany")
                && !claim.request()
                        .getMetadata()
                        .getAnnotations()
                        .containsKey("volume.kubernetes.io/node-expansion-not-required");
    }

    private static List<PersistentVolumeClaimCondition> withError(
            PersistentVolumeClaimStatus status, RpcException failure) {
        PersistentVolumeClaimCondition error = new PersistentVolumeClaimCondition();
        error.setType(ERROR);
        error.setStatus("True");
        error.setMessage("failed to expand pvc with " + failure.getMessage());
        return Stream.concat(
                        status.getConditions().stream().filter(other -> !ERROR.equals(other.getType())),
                        Stream.of(error))
                .toList();
    }

    private void mark(Claim claim, String state, List<PersistentVolumeClaimCondition> conditions)
            throws IOException, InterruptedException {
        ObjectNode status = Json.MAPPER.createObjectNode().putPOJO("conditions", conditions);
        status.putObject("allocatedResourceStatuses").put(STORAGE, state);
        patch(claim, status);
    }

    private void finish(Claim claim) throws IOException, InterruptedException {
        ObjectNode status = Json.MAPPER
                .createObjectNode()
                .putPOJO(
                        "conditions",
                        claim.request().getStatus().getConditions().stream()
                                .filter(condition -> !RESIZE_CONDITIONS.contains(condition.getType()))
                                .toList());
        status.putObject("allocatedResourceStatuses").putNull(STORAGE);
        status.putObject("capacity")
                .putPOJO(STORAGE, claim.volume().getSpec().getCapacity().get(STORAGE));
        patch(claim, status);
    }

    private void patch(Claim claim, ObjectNode status) throws IOException, InterruptedException {
        api.merge(claim.path() + "/status", Json.MAPPER.createObjectNode().set("status", status));
    }

    private static long sizeIn(Map<String, Quantity> capacity) {
        return ResourceList.of(capacity).get(STORAGE);
    }
}

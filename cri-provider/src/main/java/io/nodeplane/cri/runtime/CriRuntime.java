package io.nodeplane.cri.runtime;

import static io.nodeplane.cri.runtime.CriCalls.text;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import io.grpc.Status;
import io.nodeplane.agent.json.Json;
import io.nodeplane.cri.grpc.RpcException;
import io.nodeplane.cri.proto.Cri;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** Sandboxes and containers over CRI. */
public final class CriRuntime implements ContainerRuntime {
    private static final Cri.Empty EMPTY = Cri.Empty.getDefaultInstance();
    private static final Cri.Text TEXT = Cri.Text.getDefaultInstance();

    /** The timeout for queries whose callers can do without the answer. */
    private static final Duration SHORT_TIMEOUT = Duration.ofSeconds(10);

    private final CriCalls cri;
    private volatile String name = "";

    public CriRuntime(CriCalls cri) {
        this.cri = cri;
    }

    @Override
    public String name() throws IOException, InterruptedException {
        if (name.isEmpty()) {
            name = cri.call("Version", EMPTY, Cri.Version.getDefaultInstance()).getRuntimeName();
        }
        return name;
    }

    @Override
    public PodState observe(String podUid, PodState known) throws IOException, InterruptedException {
        Map<String, String> label = Map.of(Labels.POD_UID, podUid);
        List<Sandbox> sandboxes = new ArrayList<>();
        for (Cri.Sandboxes.Item listed : listSandboxes(label, cri.timeout())) {
            boolean ready = listed.getState() == Cri.SandboxState.READY;
            Optional<Sandbox> same = known.sandboxes().stream()
                    .filter(old -> old.id().equals(listed.getId()) && old.ready() == ready)
                    .findFirst();
            sandboxes.add(same.isPresent() ? same.get() : inspect(listed));
        }
        List<ContainerAttempt> attempts = new ArrayList<>();
        for (Cri.Containers.Item listed : listContainers(label, cri.timeout())) {
            Optional<ContainerAttempt> same = known.attempts().stream()
                    .filter(old -> old.id().equals(listed.getId()) && old.state() == listed.getState())
                    .findFirst();
            (same.isPresent() ? same : inspect(listed)).ifPresent(attempts::add);
        }
        return new PodState(sandboxes, attempts);
    }

    @Override
    public void runSandbox(Cri.SandboxConfig config, String handler) throws IOException, InterruptedException {
        var request = Cri.RunSandboxRequest.newBuilder().setConfig(config).setRuntimeHandler(handler);
        cri.call("RunPodSandbox", request.build(), EMPTY, cri.timeout().multipliedBy(2));
    }

    @Override
    public void stopSandbox(String id) throws IOException, InterruptedException {
        cri.callIgnoringNotFound("StopPodSandbox", text(id), cri.timeout());
    }

    @Override
    public void removeSandbox(String id) throws IOException, InterruptedException {
        cri.callIgnoringNotFound("RemovePodSandbox", text(id), cri.timeout());
    }

    @Override
    public String create(String sandboxId, Cri.SandboxConfig sandbox, Cri.ContainerConfig config)
            throws IOException, InterruptedException {
        var request = Cri.CreateContainerRequest.newBuilder()
                .setSandboxId(sandboxId)
                .setSandboxConfig(sandbox)
                .setConfig(config);
        return cri.call("CreateContainer", request.build(), TEXT).getValue();
    }

    @Override
    public void start(String id) throws IOException, InterruptedException {
        cri.call("StartContainer", text(id), EMPTY);
    }

    @Override
    public void stop(String id, Duration grace) throws IOException, InterruptedException {
        var request =
                Cri.StopContainerRequest.newBuilder().setId(id).setTimeoutSeconds(Math.ceilDiv(grace.toMillis(), 1000));
        cri.callIgnoringNotFound("StopContainer", request.build(), cri.timeout().plus(grace));
    }

    @Override
    public void remove(String id) throws IOException, InterruptedException {
        cri.callIgnoringNotFound("RemoveContainer", text(id), cri.timeout());
    }

    @Override
    public void resize(String id, Cri.Resources resources) throws IOException, InterruptedException {
        var request = Cri.UpdateResourcesRequest.newBuilder().setId(id).setResources(resources);
        cri.call("UpdateContainerResources", request.build(), EMPTY);
    }

    @Override
    public Optional<Cri.ExecSyncReply> execute(String id, List<String> command, Duration timeout)
            throws IOException, InterruptedException {
        var request = Cri.ExecSyncRequest.newBuilder()
                .setId(id)
                .addAllCommand(command)
                .setTimeoutSeconds(timeout.toSeconds());
        Duration deadline = timeout.isZero() ? timeout : timeout.plus(cri.timeout());
        var reply = Cri.ExecSyncReply.getDefaultInstance();
        return cri.callTolerating(Status.Code.DEADLINE_EXCEEDED, "ExecSync", request.build(), reply, deadline);
    }

    /** Returns the stream's URL, which can be used once. */
    public URI exec(Cri.ExecRequest request) throws IOException, InterruptedException {
        return URI.create(cri.call("Exec", request, TEXT).getValue());
    }

    public URI attach(Cri.AttachRequest request) throws IOException, InterruptedException {
        return URI.create(cri.call("Attach", request, TEXT).getValue());
    }

    public URI portForward(Cri.PortForwardRequest request) throws IOException, InterruptedException {
        return URI.create(cri.call("PortForward", request, TEXT).getValue());
    }

    public void reopenLog(String id) throws IOException, InterruptedException {
        cri.call("ReopenContainerLog", text(id), EMPTY);
    }

    /** Empty if the runtime does not say, as containerd before 2.0 does not. */
    public Optional<Boolean> usesSystemd() throws RpcException, InterruptedException {
        var reply = Cri.RuntimeConfig.getDefaultInstance();
        return cri.callTolerating(Status.Code.UNIMPLEMENTED, "RuntimeConfig", EMPTY, reply, SHORT_TIMEOUT)
                .filter(Cri.RuntimeConfig::hasLinux)
                .map(config -> config.getLinux().getCgroupDriver() == Cri.RuntimeConfig.CgroupDriver.SYSTEMD);
    }

    /** From the config that containerd 1 prints for debugging. Empty for a runtime that prints no such thing. */
    public Optional<Boolean> configuredForSystemd() throws IOException, InterruptedException {
        var verbose = Cri.StatusRequest.newBuilder().setVerbose(true).build();
        String config = cri.call("Status", verbose, Cri.StatusReply.getDefaultInstance(), SHORT_TIMEOUT)
                .getInfoOrDefault("config", "{}");
        JsonNode containerd = Json.MAPPER.readTree(config).path("containerd");
        JsonNode usual = containerd
                .path("runtimes")
                .path(containerd.path("defaultRuntimeName").asString(""));
        return usual.isMissingNode()
                ? Optional.empty()
                : Optional.of(usual.at("/options/SystemdCgroup").asBoolean(false));
    }

    @Override
    public Map<String, Cri.ContainerStats> stats() throws IOException, InterruptedException {
        return cri
                .call("ListContainerStats", EMPTY, Cri.AllContainerStats.getDefaultInstance(), SHORT_TIMEOUT)
                .getItemsList()
                .stream()
                .collect(toMap(each -> each.getId().getValue(), each -> each));
    }

    public void setPodCidrs(List<String> ranges) throws IOException, InterruptedException {
        var config = Cri.PodCidrRequest.Config.newBuilder().setPodCidr(text(String.join(",", ranges)));
        var request = Cri.PodCidrRequest.newBuilder().setConfig(config);
        cri.call("UpdateRuntimeConfig", request.build(), EMPTY);
    }

    List<Cri.Sandboxes.Item> listSandboxes(Map<String, String> labels, Duration timeout)
            throws IOException, InterruptedException {
        var request = Cri.ListSandboxesRequest.newBuilder()
                .setFilter(Cri.ListSandboxesRequest.Filter.newBuilder().putAllLabels(labels));
        return cri.call("ListPodSandbox", request.build(), Cri.Sandboxes.getDefaultInstance(), timeout)
                .getItemsList();
    }

    List<Cri.Containers.Item> listContainers(Map<String, String> labels, Duration timeout)
            throws IOException, InterruptedException {
        var request = Cri.ListContainersRequest.newBuilder()
                .setFilter(Cri.ListContainersRequest.Filter.newBuilder().putAllLabels(labels));
        return cri.call("ListContainers", request.build(), Cri.Containers.getDefaultInstance(), timeout)
                .getItemsList();
    }

    private Sandbox inspect(Cri.Sandboxes.Item listed) throws IOException, InterruptedException {
        int attempt = listed.getMetadata().getAttempt();
        if (listed.getState() != Cri.SandboxState.READY) {
            return new Sandbox(listed.getId(), attempt, false, time(listed.getCreatedAt()), List.of());
        }
        var status = cri.call("PodSandboxStatus", text(listed.getId()), Cri.SandboxStatusReply.getDefaultInstance())
                .getStatus();
        List<String> ips = Stream.concat(
                        Stream.of(status.getNetwork().getIp()),
                        status.getNetwork().getAdditionalIpsList().stream().map(Cri.Text::getValue))
                .filter(ip -> !ip.isEmpty())
                .toList();
        return new Sandbox(
                listed.getId(), attempt, status.getState() == Cri.SandboxState.READY, time(status.getCreatedAt()), ips);
    }

    /** Empty if the container was removed after it was listed. */
    private Optional<ContainerAttempt> inspect(Cri.Containers.Item listed) throws IOException, InterruptedException {
        var reply = Cri.ContainerStatusReply.getDefaultInstance();
        return cri.callTolerating(Status.Code.NOT_FOUND, "ContainerStatus", text(listed.getId()), reply, cri.timeout())
                .map(found -> attemptOf(listed, found.getStatus()));
    }

    private static ContainerAttempt attemptOf(Cri.Containers.Item listed, Cri.ContainerStatusReply.Status status) {
        String messagePath = status.getAnnotationsOrDefault(Labels.MESSAGE_PATH, "");
        return new ContainerAttempt(
                listed.getId(),
                listed.getSandboxId(),
                status.getMetadata().getName(),
                status.getMetadata().getAttempt(),
                status.getState(),
                time(status.getStartedAt()),
                new ContainerAttempt.Exit(
                        time(status.getFinishedAt()), status.getExitCode(), status.getReason(), status.getMessage()),
                status.getImage().getValue(),
                status.getImageRef(),
                status.getAnnotationsMap(),
                new ContainerAttempt.Setup(
                        status.getMountsList().reversed().stream()
                                .filter(mount -> mount.getContainerPath().equals(messagePath))
                                .map(Cri.Mount::getHostPath)
                                .findFirst()
                                .orElse(""),
                        status.getMountsList().stream()
                                .filter(Cri.Mount::getRecursiveReadOnly)
                                .map(Cri.Mount::getContainerPath)
                                .collect(toSet()),
                        Optional.of(status.getUser())
                                .filter(Cri.ContainerUser::hasLinux)
                                .map(Cri.ContainerUser::getLinux)));
    }

    private static Instant time(long nanos) {
        return Instant.ofEpochSecond(0, Math.max(0, nanos));
    }
}

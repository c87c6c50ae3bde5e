package io.nodeplane.cri.container;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerPort;
import io.nodeplane.agent.admission.RuntimeFeatures;
import io.nodeplane.agent.admission.Sysctls;
import io.nodeplane.agent.admission.UnsupportedFields;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.api.ConfigData;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.downward.DownwardApi;
import io.nodeplane.agent.downward.Expansion;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.KernelFiles;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.projection.Environment;
import io.nodeplane.agent.projection.ServiceLink;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Origin;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.runtime.Labels;
import io.nodeplane.cri.volume.MountedVolume;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** Builds the config of a sandbox or a container, and writes the files that it mounts. */
public record RuntimeConfigs(
        AgentSettings.PodDefaults defaults,
        PodFolders folders,
        ContainerLimits limits,
        RuntimeHandlers handlers,
        UserNamespaces userNamespaces,
        Supplier<Collection<ServiceLink>> services,
        AgentEvents events) {

    /**
     * One attempt to run a container.
     *
     * @param crashes how many short-lived attempts came before it
     * @param target the ID of the container whose processes it sees
     */
    public record Attempt(
            PodContainer podContainer, int number, int crashes, Cri.Image image, Optional<String> target) {}

    public Cri.SandboxConfig sandbox(NodePod pod, int attempt) throws IOException, InterruptedException {
        Directories.make(folders.of(pod.uid()), 0750);
        PodDns names = new PodDns(pod, defaults);
        String resolvConf = defaults.resolvConf().isPresent()
                ? new String(Files.readAllBytes(defaults.resolvConf().get()), UTF_8)
                : "";
        var linux = Cri.SandboxConfig.Linux.newBuilder()
                .setCgroupParent(limits.cgroups().parentFor(pod))
                .setResources(limits.ofSandbox(pod))
                .setOverhead(limits.ofOverhead(pod))
                .setSecurity(security(pod).ofSandbox());
        pod.security()
                .getSysctls()
                .forEach(sysctl -> linux.putSysctls(Sysctls.dotted(sysctl.getName()), sysctl.getValue()));
        return Cri.SandboxConfig.newBuilder()
                .setMetadata(Cri.SandboxMetadata.newBuilder()
                        .setName(pod.name())
                        .setNamespace(pod.namespace())
                        .setUid(pod.uid())
                        .setAttempt(attempt))
                .setHostname(pod.usesHostNetwork() ? "" : names.nodename())
                .setLogDirectory(folders.logs(pod).toString())
                .setDns(names.dns(resolvConf, events.about(pod)))
                .addAllPortMappings(
                        pod.ports().map(RuntimeConfigs::mapping).distinct().toList())
                .putAllLabels(pod.metadata().getLabels())
                .putAllLabels(labels(pod))
                .putAllAnnotations(pod.metadata().getAnnotations())
                .putAnnotations(Origin.ANNOTATION, pod.origin().toString())
                .setLinux(linux)
                .build();
    }

    public Cri.ContainerConfig container(
            Attempt attempt, DownwardApi self, ConfigData configData, Map<String, MountedVolume> volumes)
            throws IOException, InterruptedException {
        NodePod pod = self.pod();
        PodContainer podContainer = attempt.podContainer();
        Container spec = podContainer.spec();
        List<String> unsupported = UnsupportedFields.in(pod, podContainer, handlers.all());
        if (!unsupported.isEmpty()) {
            throw new IOException(UnsupportedFields.explain(unsupported));
        }
        Map<String, String> variables = new Environment(self, configData, services.get()).of(podContainer);
        var config = Cri.ContainerConfig.newBuilder()
                .setMetadata(Cri.ContainerMetadata.newBuilder()
                        .setName(podContainer.name())
                        .setAttempt(attempt.number()))
                .setImage(Cri.ImageSpec.newBuilder()
                        .setImage(attempt.image().getId())
                        .setUserSpecifiedImage(spec.getImage()))
                .addAllCommand(Expansion.expand(spec.getCommand(), variables))
                .addAllArgs(Expansion.expand(spec.getArgs(), variables))
                .setWorkingDir(requireNonNullElse(spec.getWorkingDir(), ""))
                .putAllLabels(labels(pod))
                .putLabels(Labels.CONTAINER_NAME, podContainer.name())
                .putAllAnnotations(annotations(pod, attempt))
                .setLogPath(folders.logs(pod)
                        .relativize(folders.log(pod, podContainer.name(), attempt.number()))
                        .toString())
                .setStdin(Boolean.TRUE.equals(spec.getStdin()))
                .setStdinOnce(Boolean.TRUE.equals(spec.getStdinOnce()))
                .setTty(Boolean.TRUE.equals(spec.getTty()))
                .setLinux(Cri.ContainerConfig.Linux.newBuilder()
                        .setResources(limits.of(pod, podContainer))
                        .setSecurity(security(pod).of(podContainer, attempt.image(), attempt.target())));
        variables.forEach((name, value) ->
                config.addVariables(Cri.Variable.newBuilder().setName(name).setValue(value)));
        ContainerMounts mounts = new ContainerMounts(folders, pod, podContainer);
        boolean recursive =
                mounts.askForRecursion() && handlers.offer(pod, RuntimeFeatures.Handler::recursiveReadOnlyMounts);
        config.addAllMounts(mounts.ofVolumes(volumes, variables, recursive)).addAllDevices(mounts.devices(volumes));
        mounts.hosts(new PodDns(pod, defaults)
                        .hostsFile(self.podIps(), pod.usesHostNetwork() ? KernelFiles.text(Path.of("/etc/hosts")) : ""))
                .ifPresent(config::addMounts);
        mounts.terminationMessage(attempt.number()).ifPresent(config::addMounts);
        ContainerMounts.makeNestedMountPoints(config.getMountsList());
        Cri.Namespaces.User user =
                config.getLinux().getSecurity().getNamespaces().getUser();
        for (int i = 0; i < config.getMountsCount(); i++) {
            config.setMounts(
                    i,
                    config.getMounts(i).toBuilder()
                            .addAllUidMappings(user.getUidsList())
                            .addAllGidMappings(user.getGidsList()));
        }
        return config.build();
    }

    private SecurityContexts security(NodePod pod) throws IOException, InterruptedException {
        Optional<Cri.IdMapping> ids = Optional.empty();
        if (Boolean.FALSE.equals(pod.spec().getHostUsers())) {
            if (!handlers.offer(pod, RuntimeFeatures.Handler::userNamespaces)) {
                throw new IOException("the pod's runtime handler does not support user namespaces");
            }
            ids = Optional.of(userNamespaces.of(pod.uid()));
        }
        return new SecurityContexts(pod, ids, defaults.seccompDefault(), folders.seccompProfiles());
    }

    private static Map<String, String> labels(NodePod pod) {
        return Map.of(Labels.POD_NAME, pod.name(), Labels.POD_NAMESPACE, pod.namespace(), Labels.POD_UID, pod.uid());
    }

    private static Map<String, String> annotations(NodePod pod, Attempt attempt) {
        PodContainer podContainer = attempt.podContainer();
        Map<String, String> annotations = new HashMap<>(Map.of(
                Labels.HASH, podContainer.hash(),
                Labels.RESTART_COUNT, Integer.toString(attempt.number()),
                Labels.CRASHES, Integer.toString(attempt.crashes()),
                Labels.MESSAGE_PATH, requireNonNullElse(podContainer.spec().getTerminationMessagePath(), ""),
                Labels.MESSAGE_POLICY, requireNonNullElse(podContainer.spec().getTerminationMessagePolicy(), ""),
                Labels.GRACE, Long.toString(pod.grace().toSeconds())));
        if (podContainer.hooks().getPreStop() != null) {
            annotations.put(Labels.PRE_STOP, Json.write(podContainer.hooks().getPreStop()));
        }
        if (!podContainer.spec().getPorts().isEmpty()) {
            annotations.put(Labels.PORTS, Json.write(podContainer.spec().getPorts()));
        }
        return annotations;
    }

    private static Cri.PortMapping mapping(ContainerPort port) {
        return Cri.PortMapping.newBuilder()
                .setProtocol(
                        switch (port.getProtocol()) {
                            case "UDP" -> Cri.PortMapping.Protocol.UDP;
                            case "SCTP" -> Cri.PortMapping.Protocol.SCTP;
                            default -> Cri.PortMapping.Protocol.TCP;
                        })
                .setContainerPort(port.getContainerPort())
                .setHostPort(requireNonNullElse(port.getHostPort(), 0))
                .setHostIp(requireNonNullElse(port.getHostIP(), ""))
                .build();
    }
}

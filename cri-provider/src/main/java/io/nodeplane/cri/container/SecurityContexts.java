package io.nodeplane.cri.container;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.AppArmorProfile;
import io.fabric8.kubernetes.api.model.Capabilities;
import io.fabric8.kubernetes.api.model.PodSecurityContext;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.SELinuxOptions;
import io.fabric8.kubernetes.api.model.SeccompProfile;
import io.fabric8.kubernetes.api.model.SecurityContext;
import io.nodeplane.agent.host.Machine;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.cri.proto.Cri;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A pod's and a container's security context, as the runtime takes them. The container's values win. */
record SecurityContexts(
        NodePod pod, Optional<Cri.IdMapping> userNamespace, boolean seccompDefault, Path seccompProfiles) {
    /** The paths to mask in a container. The runtime masks none unless told to. */
    private static final List<String> MASKED = Stream.concat(
                    Stream.of(
                            "/proc/asound",
                            "/proc/acpi",
                            "/proc/interrupts",
                            "/proc/kcore",
                            "/proc/keys",
                            "/proc/latency_stats",
                            "/proc/timer_list",
                            "/proc/timer_stats",
                            "/proc/sched_debug",
                            "/proc/scsi",
                            "/sys/firmware",
                            "/sys/devices/virtual/powercap"),
                    IntStream.iterate(
                                    0,
                                    cpu -> Files.exists(Path.of("/sys/devices/system/cpu/cpu" + cpu)),
                                    cpu -> cpu + 1)
                            .mapToObj("/sys/devices/system/cpu/cpu%d/thermal_throttle"::formatted)
                            .filter(path -> Files.exists(Path.of(path))))
            .toList();

    private static final List<String> READ_ONLY =
            List.of("/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger");

    Cri.SandboxSecurity ofSandbox() {
        PodSecurityContext context = pod.security();
        var security = Cri.SandboxSecurity.newBuilder()
                .setNamespaces(namespaces())
                .addAllSupplementalGroups(groups())
                .setSupplementalGroupsPolicy(groupsPolicy())
                .setPrivileged(pod.containers().stream()
                        .anyMatch(podContainer ->
                                Boolean.TRUE.equals(podContainer.security().getPrivileged())))
                .setSeccomp(Cri.Profile.newBuilder().setType(Cri.Profile.Type.RUNTIME_DEFAULT));
        if (context.getRunAsUser() != null) {
            security.setRunAsUser(number(context.getRunAsUser()));
            Optional.ofNullable(context.getRunAsGroup())
                    .map(SecurityContexts::number)
                    .ifPresent(security::setRunAsGroup);
        }
        Optional.ofNullable(context.getSeLinuxOptions())
                .map(SecurityContexts::selinux)
                .ifPresent(security::setSelinux);
        return security.build();
    }

    /** The target is the ID of the container whose processes an ephemeral one sees. */
    Cri.ContainerSecurity of(PodContainer podContainer, Cri.Image image, Optional<String> target) throws IOException {
        SecurityContext own = podContainer.security();
        PodSecurityContext shared = pod.security();
        Cri.Namespaces.Builder namespaces = namespaces();
        target.ifPresent(id -> namespaces.setPid(Cri.Namespaces.Mode.TARGET).setTargetId(id));
        boolean unmasked = "Unmasked".equals(own.getProcMount()) && userNamespace.isPresent();
        var security = Cri.ContainerSecurity.newBuilder()
                .setNamespaces(namespaces)
                .addAllSupplementalGroups(groups())
                .setSupplementalGroupsPolicy(groupsPolicy())
                .setPrivileged(Boolean.TRUE.equals(own.getPrivileged()))
                .setReadonlyRootfs(Boolean.TRUE.equals(own.getReadOnlyRootFilesystem()))
                .setNoNewPrivs(Boolean.FALSE.equals(own.getAllowPrivilegeEscalation()))
                .addAllMaskedPaths(unmasked ? List.of() : MASKED)
                .addAllReadonlyPaths(unmasked ? List.of() : READ_ONLY)
                .setSeccomp(seccomp(either(own.getSeccompProfile(), shared.getSeccompProfile())));
        Optional<Long> user = either(own.getRunAsUser(), shared.getRunAsUser());
        if (either(own.getRunAsNonRoot(), shared.getRunAsNonRoot()).orElse(false)) {
            requireNonRoot(user, image);
        }
        if (user.isEmpty() && !image.hasUid() && !image.getUsername().isEmpty()) {
            security.setRunAsUsername(image.getUsername());
        } else {
            security.setRunAsUser(number(user.orElse(image.getUid().getValue())));
        }
        either(own.getRunAsGroup(), shared.getRunAsGroup())
                .map(SecurityContexts::number)
                .ifPresent(security::setRunAsGroup);
        either(own.getSeLinuxOptions(), shared.getSeLinuxOptions())
                .map(SecurityContexts::selinux)
                .ifPresent(security::setSelinux);
        if (own.getCapabilities() != null) {
            Capabilities capabilities = own.getCapabilities();
            security.setCapabilities(Cri.ContainerSecurity.Capabilities.newBuilder()
                    .addAllAdded(capabilities.getAdd())
                    .addAllDropped(capabilities.getDrop()));
        }
        appArmor(podContainer).ifPresent(security::setApparmor);
        return security.build();
    }

    private static void requireNonRoot(Optional<Long> user, Cri.Image image) throws IOException {
        if (user.isPresent() && user.get() == 0) {
            throw new IOException("container's runAsUser breaks non-root policy");
        }
        if (user.isEmpty() && !image.hasUid() && !image.getUsername().isEmpty()) {
            throw new IOException("container has runAsNonRoot and image has non-numeric user (" + image.getUsername()
                    + "), cannot verify user is non-root");
        }
        if (user.isEmpty() && image.getUid().getValue() == 0) {
            throw new IOException("container has runAsNonRoot and image will run as root");
        }
    }

    /** The PID mode must be set even when it is the usual one, since the protocol's default shares the pod's. */
    private Cri.Namespaces.Builder namespaces() {
        PodSpec spec = pod.spec();
        Cri.Namespaces.Mode pid = Boolean.TRUE.equals(spec.getShareProcessNamespace())
                ? Cri.Namespaces.Mode.POD
                : Cri.Namespaces.Mode.CONTAINER;
        Cri.Namespaces.Builder namespaces = Cri.Namespaces.newBuilder();
        userNamespace.ifPresent(ids -> namespaces.setUser(Cri.Namespaces.User.newBuilder()
                .setMode(Cri.Namespaces.Mode.POD)
                .addUids(ids)
                .addGids(ids)));
        return namespaces
                .setNetwork(pod.usesHostNetwork() ? Cri.Namespaces.Mode.NODE : Cri.Namespaces.Mode.POD)
                .setIpc(Boolean.TRUE.equals(spec.getHostIPC()) ? Cri.Namespaces.Mode.NODE : Cri.Namespaces.Mode.POD)
                .setPid(Boolean.TRUE.equals(spec.getHostPID()) ? Cri.Namespaces.Mode.NODE : pid);
    }

    private Cri.SupplementalGroupsPolicy groupsPolicy() {
        return "Strict".equals(pod.security().getSupplementalGroupsPolicy())
                ? Cri.SupplementalGroupsPolicy.STRICT
                : Cri.SupplementalGroupsPolicy.MERGE;
    }

    private List<Long> groups() {
        return Stream.concat(
                        Stream.ofNullable(pod.security().getFsGroup()), pod.security().getSupplementalGroups().stream())
                .toList();
    }

    private Cri.Profile seccomp(Optional<SeccompProfile> asked) throws IOException {
        String type = asked.map(SeccompProfile::getType).orElse(seccompDefault ? "RuntimeDefault" : "Unconfined");
        Optional<Path> file =
                asked.map(SeccompProfile::getLocalhostProfile).map(name -> Path.of(seccompProfiles.toString(), name));
        return profile(type, file.map(Path::toString).orElse(""));
    }

    /** The container's AppArmor profile, from its security context or the older annotation. */
    private Optional<Cri.Profile> appArmor(PodContainer podContainer) throws IOException {
        String annotation = pod.metadata()
                .getAnnotations()
                .getOrDefault("container.apparmor.security.beta.kubernetes.io/" + podContainer.name(), "");
        AppArmorProfile annotated = switch (annotation) {
            case "" -> null;
            case "runtime/default" -> new AppArmorProfile(null, "RuntimeDefault");
            case "unconfined" -> new AppArmorProfile(null, "Unconfined");
            default -> new AppArmorProfile(annotation.replaceFirst("^localhost/", ""), "Localhost");
        };
        Optional<AppArmorProfile> asked = either(podContainer.security().getAppArmorProfile(), annotated)
                .or(() -> Optional.ofNullable(pod.security().getAppArmorProfile()));
        if (asked.isEmpty()) {
            return Optional.empty();
        }
        if (!"Unconfined".equals(asked.get().getType()) && !Machine.hasAppArmor()) {
            throw new IOException("cannot enforce AppArmor: it is not enabled on the host");
        }
        return Optional.of(
                profile(asked.get().getType(), requireNonNullElse(asked.get().getLocalhostProfile(), "")));
    }

    private static Cri.Profile profile(String type, String localName) throws IOException {
        return Cri.Profile.newBuilder()
                .setLocalhostRef(localName)
                .setType(
                        switch (type) {
                            case "RuntimeDefault" -> Cri.Profile.Type.RUNTIME_DEFAULT;
                            case "Unconfined" -> Cri.Profile.Type.UNCONFINED;
                            case "Localhost" -> Cri.Profile.Type.LOCALHOST;
                            default -> throw new IOException("unknown type of security profile: " + type);
                        })
                .build();
    }

    private static Cri.SeLinux selinux(SELinuxOptions options) {
        return Cri.SeLinux.newBuilder()
                .setUser(requireNonNullElse(options.getUser(), ""))
                .setRole(requireNonNullElse(options.getRole(), ""))
                .setType(requireNonNullElse(options.getType(), ""))
                .setLevel(requireNonNullElse(options.getLevel(), ""))
                .build();
    }

    private static Cri.Int64 number(long value) {
        return Cri.Int64.newBuilder().setValue(value).build();
    }

    private static <T> Optional<T> either(@Nullable T first, @Nullable T second) {
        return Optional.ofNullable(first != null ? first : second);
    }
}

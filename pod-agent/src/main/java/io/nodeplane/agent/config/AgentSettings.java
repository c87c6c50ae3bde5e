package io.nodeplane.agent.config;

import io.fabric8.kubernetes.api.model.Taint;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.resource.ResourceList;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.http.HttpRequest;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * All that the operator has decided, in one part for each of the agent's jobs.
 *
 * @param configz the body of {@code /configz}
 */
public record AgentSettings(
        Identity node,
        Provider provider,
        Endpoint runtime,
        PodFolders folders,
        StaticPods staticPods,
        PodDefaults pods,
        Limits limits,
        Logs logs,
        Images images,
        Eviction eviction,
        List<ShutdownGroup> shutdown,
        Serving serving,
        Certificates certificates,
        String configz) {

    /** Reads the file and checks every value. It changes nothing on the host. */
    public static AgentSettings read(AgentFlags flags, Consumer<String> warnings) throws IOException {
        return new AgentSettingsReader(flags, new ConfigFile(flags, warnings)).read();
    }

    /** The settings for the Node object. */
    public record Identity(
            String name,
            List<InetAddress> ips,
            boolean register,
            Map<String, String> labels,
            List<Taint> taints,
            String providerId,
            boolean externalCloudProvider,
            Duration checkPeriod,
            Duration reportPeriod,
            Duration lease,
            int mostImages,
            int eventsPerSecond,
            int eventBurst) {}

    /**
     * What runs the pods.
     *
     * @param nodes the names of this process's Nodes. Only a simulation has several
     * @param secondNode whether the machine has a kubelet too
     * @param capacity the amounts that replace the machine's own
     */
    public record Provider(
            String name, Optional<Path> jar, List<String> nodes, boolean secondNode, ResourceList capacity) {
        public static final String CRI = "cri";
        public static final String SIMULATED = "simulated";

        /** Whether the agent stands in the kubelet's place. Any other Node is virtual: it is tainted, and is no machine's own. */
        public boolean replacesTheKubelet() {
            return name.equals(CRI) && !secondNode;
        }
    }

    /** The container runtime's sockets, which are usually one. */
    public record Endpoint(Path socket, Path imageSocket, Duration timeout) {}

    /** The sources of static pods. The request is for {@code staticPodURL}, with its headers. */
    public record StaticPods(
            Optional<Path> path, Duration pathPeriod, Optional<HttpRequest> request, Duration urlPeriod) {}

    /** The settings that apply to every pod. */
    public record PodDefaults(
            String clusterDomain,
            List<String> clusterDns,
            Optional<Path> resolvConf,
            List<String> unsafeSysctls,
            boolean seccompDefault,
            long idsPerPod,
            Duration resyncPeriod,
            Duration volumeStatsPeriod) {}

    /**
     * Capacity and cgroups.
     *
     * @param podPids zero for no limit
     */
    public record Limits(
            int maxPods,
            int podsPerCore,
            ResourceList reserved,
            boolean systemd,
            List<String> cgroupRoot,
            boolean perQos,
            boolean enforceAllocatable,
            boolean cpuQuota,
            long podPids,
            boolean killWholeContainer,
            List<ReservedCgroup> reservedCgroups,
            Placement placement) {}

    /** A cgroup of the host's own programs, and what it is held to. */
    public record ReservedCgroup(String field, String path, ResourceList limits) {}

    /** At a shutdown, pods of this priority and up to the next group's get this long. Groups are in ascending order. */
    public record ShutdownGroup(int priority, Duration grace) {}

    /** Log rotation. {@code mostFiles} includes the live file. */
    public record Logs(long largestFile, int mostFiles, Duration period) {}

    /** Image pulls and garbage collection. An {@code oldest} of zero means no age limit. */
    public record Images(
            int parallelPulls,
            Duration youngest,
            Duration oldest,
            int highPercent,
            int lowPercent,
            List<String> keep,
            List<CredentialProvider> credentialProviders) {}

    /** When pods are evicted. */
    public record Eviction(List<Threshold> thresholds, Duration softGrace, Duration linger, boolean storageLimits) {}

    /** The ports, and who may use the secure one. */
    public record Serving(
            Optional<InetSocketAddress> health,
            Optional<InetSocketAddress> secure,
            Optional<InetSocketAddress> readOnly,
            boolean debugging,
            boolean systemLogs,
            List<String> protocols,
            List<String> ciphers,
            Optional<Path> clientAuthority,
            boolean anonymous,
            Optional<Duration> tokenLifetime,
            boolean reviewAccess,
            Duration allowedLifetime,
            Duration deniedLifetime) {}

    /** The node's own keys. The serving pair is empty unless the operator supplies it. */
    public record Certificates(
            Path folder,
            boolean rotateClient,
            boolean requestServing,
            Optional<Path> servingCertificate,
            Optional<Path> servingKey) {}
}

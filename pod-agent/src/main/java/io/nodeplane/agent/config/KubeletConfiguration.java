package io.nodeplane.agent.config;

import com.fasterxml.jackson.annotation.JsonAutoDetect;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import io.fabric8.kubernetes.api.model.Taint;
import io.nodeplane.document.GoDuration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The fields of the file that we honour, with the kubelet's defaults.
 *
 * <p>Generated files spell a default as Go's zero value, so a period of zero also means the default.
 */
@JsonAutoDetect(fieldVisibility = JsonAutoDetect.Visibility.ANY)
@JsonInclude(JsonInclude.Include.NON_NULL)
final class KubeletConfiguration implements IgnoredFields {
    static final String KIND = "KubeletConfiguration";
    static final String API_VERSION = "kubelet.config.k8s.io/v1beta1";

    String kind = KIND;
    String apiVersion = API_VERSION;
    Map<String, Boolean> featureGates = Map.of();
    String containerRuntimeEndpoint = "unix:///run/containerd/containerd.sock";
    String imageServiceEndpoint = "";
    GoDuration runtimeRequestTimeout = GoDuration.parse("2m");

    boolean registerNode = true;
    List<Taint> registerWithTaints = List.of();
    String providerID = "";
    GoDuration nodeStatusUpdateFrequency = GoDuration.parse("10s");
    GoDuration nodeStatusReportFrequency = GoDuration.parse("5m");
    int nodeLeaseDurationSeconds = 40;
    int nodeStatusMaxImages = 50;
    int eventRecordQPS = 50;
    int eventBurst = 100;

    String staticPodPath = "";
    String staticPodURL = "";

    /** These headers may hold a password, so {@code /configz} leaves them out. */
    @JsonProperty(access = JsonProperty.Access.WRITE_ONLY)
    Map<String, List<String>> staticPodURLHeader = Map.of();

    GoDuration fileCheckFrequency = GoDuration.parse("20s");
    GoDuration httpCheckFrequency = GoDuration.parse("20s");
    GoDuration syncFrequency = GoDuration.parse("1m");

    int maxPods = 110;
    int podsPerCore;
    String clusterDomain = "";
    List<String> clusterDNS = List.of();
    String resolvConf = "/etc/resolv.conf";
    List<String> allowedUnsafeSysctls = List.of();
    boolean seccompDefault;
    UserNamespaces userNamespaces = new UserNamespaces();
    GoDuration volumeStatsAggPeriod = GoDuration.parse("1m");

    String cgroupDriver = "cgroupfs";
    String cgroupRoot = "";
    boolean cgroupsPerQOS = true;
    List<String> enforceNodeAllocatable = List.of("pods");
    Map<String, String> kubeReserved = Map.of();
    Map<String, String> systemReserved = Map.of();
    boolean cpuCFSQuota = true;
    long podPidsLimit = -1;
    boolean singleProcessOOMKill;
    String kubeReservedCgroup = "";
    String systemReservedCgroup = "";

    String cpuManagerPolicy = "none";
    Map<String, String> cpuManagerPolicyOptions = Map.of();
    GoDuration cpuManagerReconcilePeriod = GoDuration.parse("10s");
    String reservedSystemCPUs = "";
    String memoryManagerPolicy = "None";
    List<MemoryReservation> reservedMemory = List.of();
    String topologyManagerPolicy = "none";
    String topologyManagerScope = "container";
    Map<String, String> topologyManagerPolicyOptions = Map.of();

    GoDuration shutdownGracePeriod = GoDuration.ZERO;
    GoDuration shutdownGracePeriodCriticalPods = GoDuration.ZERO;
    List<PriorityGrace> shutdownGracePeriodByPodPriority = List.of();

    String podLogsDir = "/var/log/pods";
    String containerLogMaxSize = "10Mi";
    int containerLogMaxFiles = 5;
    GoDuration containerLogMonitorInterval = GoDuration.parse("10s");

    boolean serializeImagePulls = true;
    int maxParallelImagePulls;
    GoDuration imageMinimumGCAge = GoDuration.parse("2m");
    GoDuration imageMaximumGCAge = GoDuration.ZERO;
    int imageGCHighThresholdPercent = 85;
    int imageGCLowThresholdPercent = 80;

    /** Images that are never garbage collected. The kubelet has no such field. */
    List<String> imageKeepList = List.of();

    @Nullable
    Map<String, String> evictionHard;

    Map<String, String> evictionSoft = Map.of();
    Map<String, GoDuration> evictionSoftGracePeriod = Map.of();
    Map<String, String> evictionMinimumReclaim = Map.of();
    boolean mergeDefaultEvictionSettings;
    int evictionMaxPodGracePeriod;
    GoDuration evictionPressureTransitionPeriod = GoDuration.parse("5m");
    boolean localStorageCapacityIsolation = true;

    boolean enableServer = true;
    boolean enableDebuggingHandlers = true;
    boolean enableSystemLogHandler = true;
    int readOnlyPort;
    String address = "0.0.0.0";
    int port = 10250;
    String healthzBindAddress = "127.0.0.1";
    int healthzPort = 10248;
    String tlsCertFile = "";
    String tlsPrivateKeyFile = "";
    String tlsMinVersion = "";
    List<String> tlsCipherSuites = List.of();
    boolean rotateCertificates;
    boolean serverTLSBootstrap;
    Authentication authentication = new Authentication();
    Authorization authorization = new Authorization();

    static final class MemoryReservation {
        public int numaNode;
        public Map<String, String> limits = Map.of();
    }

    static final class PriorityGrace {
        public int priority;
        public int shutdownGracePeriodSeconds;
    }

    static final class UserNamespaces {
        public long idsPerPod = 65_536;
    }

    static final class Authentication {
        public X509 x509 = new X509();
        public Webhook webhook = new Webhook();
        public Anonymous anonymous = new Anonymous();

        static final class X509 {
            public String clientCAFile = "";
        }

        static final class Webhook {
            public boolean enabled = true;
            public GoDuration cacheTTL = GoDuration.parse("2m");
        }

        static final class Anonymous {
            public boolean enabled;
        }
    }

    static final class Authorization {
        public String mode = "Webhook";
        public Reviews webhook = new Reviews();

        static final class Reviews {
            public GoDuration cacheAuthorizedTTL = GoDuration.parse("5m");
            public GoDuration cacheUnauthorizedTTL = GoDuration.parse("30s");
        }
    }
}

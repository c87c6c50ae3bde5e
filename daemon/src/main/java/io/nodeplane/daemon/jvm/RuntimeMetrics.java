package io.nodeplane.daemon.jvm;

import io.prometheus.metrics.core.metrics.Info;
import io.prometheus.metrics.instrumentation.jvm.JvmBufferPoolMetrics;
import io.prometheus.metrics.instrumentation.jvm.JvmClassLoadingMetrics;
import io.prometheus.metrics.instrumentation.jvm.JvmCompilationMetrics;
import io.prometheus.metrics.instrumentation.jvm.JvmGarbageCollectorMetrics;
import io.prometheus.metrics.instrumentation.jvm.JvmMemoryMetrics;
import io.prometheus.metrics.instrumentation.jvm.JvmMemoryPoolAllocationMetrics;
import io.prometheus.metrics.instrumentation.jvm.JvmNativeMemoryMetrics;
import io.prometheus.metrics.instrumentation.jvm.JvmRuntimeInfoMetric;
import io.prometheus.metrics.instrumentation.jvm.JvmThreadsMetrics;
import io.prometheus.metrics.instrumentation.jvm.ProcessMetrics;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.lang.management.ManagementFactory;

/** The {@code process_*} and {@code jvm_*} metrics, and the version. */
public final class RuntimeMetrics {
    private RuntimeMetrics() {}

    /** The version is nodeplane's own. Alerts compare {@code git_version} with the control plane's, so that names Kubernetes'. */
    public static void register(PrometheusRegistry registry, String version) {
        Info.builder()
                .name("kubernetes_build_info")
                .help("The Kubernetes release that this one behaves as")
                .labelNames("git_version", "major", "minor", "platform")
                .register(registry)
                .addLabelValues(
                        kubernetesVersion(version),
                        "1",
                        "34",
                        "linux/" + System.getProperty("os.arch", "").replace("aarch64", "arm64"));
        JvmThreadsMetrics.builder().register(registry);
        JvmBufferPoolMetrics.builder().register(registry);
        JvmClassLoadingMetrics.builder().register(registry);
        JvmCompilationMetrics.builder().register(registry);
        JvmGarbageCollectorMetrics.builder().register(registry);
        JvmMemoryPoolAllocationMetrics.builder().register(registry);
        JvmMemoryMetrics.builder().register(registry);
        JvmRuntimeInfoMetric.builder().register(registry);
        ProcessMetrics.builder().register(registry);
        // Without NativeMemoryTracking these metrics are empty, and finding that out would start a JMX server.
        if (ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
                .anyMatch(option -> option.contains("NativeMemoryTracking"))) {
            JvmNativeMemoryMetrics.builder().register(registry);
        }
    }

    /** Such as {@code v1.34.0+nodeplane.0.1.0}. */
    public static String kubernetesVersion(String version) {
        return "v1.34.0+nodeplane." + version.substring(1);
    }
}

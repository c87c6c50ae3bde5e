package io.nodeplane.cri.stats;

import io.nodeplane.agent.summary.Summary;
import io.nodeplane.cri.volume.MeasuredVolume;
import io.nodeplane.cri.volume.VolumeUsage;
import io.nodeplane.cri.worker.PodWorker;
import io.nodeplane.kube.metric.Meters;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;

/** How full the pods' claims are, as they were last measured. */
public final class VolumeMetrics {
    private VolumeMetrics() {}

    public static void register(PrometheusRegistry registry, Supplier<List<PodWorker>> pods) {
        Map<String, ToLongFunction<VolumeUsage>> series = Map.of(
                "kubelet_volume_stats_capacity_bytes", usage -> usage.bytes().total(),
                "kubelet_volume_stats_available_bytes", usage -> usage.bytes().available(),
                "kubelet_volume_stats_used_bytes", usage -> usage.bytes().used(),
                "kubelet_volume_stats_inodes", usage -> usage.inodes().total(),
                "kubelet_volume_stats_inodes_free", usage -> usage.inodes().available(),
                "kubelet_volume_stats_inodes_used", usage -> usage.inodes().used());
        series.forEach((name, figure) -> new Meters(registry)
                .gauge(
                        name,
                        "As the volume of a claim last reported it",
                        sample -> byClaim(pods.get())
                                .forEach((claim, usage) -> sample.call(
                                        (double) figure.applyAsLong(usage), claim.namespace(), claim.name())),
                        "namespace",
                        "persistentvolumeclaim"));
    }

    static Summary.VolumeStats summarise(MeasuredVolume volume, String namespace) {
        VolumeUsage.Amounts bytes = volume.usage().bytes();
        VolumeUsage.Amounts inodes = volume.usage().inodes();
        return new Summary.VolumeStats(
                volume.name(),
                volume.claim()
                        .map(name -> new Summary.ClaimReference(name, namespace))
                        .orElse(null),
                new Summary.Filesystem(
                        volume.time().toString(),
                        bytes.available(),
                        bytes.total(),
                        bytes.used(),
                        inodes.available(),
                        inodes.total(),
                        inodes.used()));
    }

    /** Several pods may share a claim. */
    private static Map<Summary.ClaimReference, VolumeUsage> byClaim(List<PodWorker> pods) {
        Map<Summary.ClaimReference, VolumeUsage> usage = new HashMap<>();
        pods.stream()
                .filter(PodWorker::isActive)
                .forEach(pod -> pod.measuredVolumes()
                        .forEach(volume -> volume.claim()
                                .ifPresent(name -> usage.put(
                                        new Summary.ClaimReference(
                                                name, pod.report().pod().namespace()),
                                        volume.usage()))));
        return usage;
    }
}

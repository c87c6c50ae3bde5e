package io.nodeplane.cri.doctor;

import io.fabric8.kubernetes.api.model.Volume;
import io.nodeplane.agent.admission.RuntimeFeatures;
import io.nodeplane.agent.admission.UnsupportedFields;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.cri.volume.VolumePlugins;
import io.nodeplane.kube.client.ApiClient;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** What would keep the agent from running one of a kubelet's pods. */
public final class Takeover {
    private Takeover() {}

    /** The fields that it lacks, those of the pod's PersistentVolumes too. */
    public static List<String> obstaclesTo(NodePod pod, RuntimeFeatures runtime, ApiClient api)
            throws InterruptedException {
        List<String> fields = new ArrayList<>(UnsupportedFields.in(pod, runtime));
        for (Volume volume : pod.mountedVolumes().toList()) {
            try {
                VolumePlugins.unsupportedBehind(pod, volume, api).ifPresent(fields::add);
            } catch (IOException _) {
                // A claim that is missing or unbound holds the pod up under a kubelet too.
            }
        }
        return fields;
    }
}

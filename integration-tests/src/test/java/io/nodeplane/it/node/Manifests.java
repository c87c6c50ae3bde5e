package io.nodeplane.it.node;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.Toleration;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.api.model.batch.v1.Job;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.node.Documents;
import io.nodeplane.lab.node.Image;
import io.nodeplane.lab.node.LabNode;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** Turns the tests' short YAML into API objects, filling in what no test cares about. */
final class Manifests {
    private Manifests() {}

    /** A pod from the YAML of its spec. Containers run the BusyBox image, and get a second to stop. */
    static Pod pod(String namespace, String name, String spec) {
        return new PodBuilder()
                .withNewMetadata()
                .withNamespace(namespace)
                .withName(name)
                .addToLabels("app", name)
                .endMetadata()
                .withSpec(withDefaults(Documents.parse(spec, PodSpec.class)))
                .build();
    }

    /** The objects of a YAML stream. Their pods get the same defaults, and go to the node. */
    static List<HasMetadata> objects(String yaml, LabNode node) {
        List<HasMetadata> objects = Stream.of(yaml.split("(?m)^---\n"))
                .map(document -> Documents.parse(document, HasMetadata.class))
                .toList();
        objects.stream().flatMap(Manifests::podSpecOf).forEach(spec -> pin(withDefaults(spec), node));
        return objects;
    }

    /** Leaves the scheduler only this node. */
    static void pin(PodSpec spec, LabNode node) {
        spec.getNodeSelector().put("kubernetes.io/hostname", node.name());
        spec.getTolerations().add(new Toleration("NoSchedule", Site.TAINT, "Exists", null, null));
    }

    /** Puts a static pod into the node's manifest folder. */
    static Path writeStatic(LabNode node, Pod pod) {
        return Scratch.write(
                node.agent().manifests().resolve(pod.getMetadata().getName() + ".yaml"), Documents.yaml(pod));
    }

    private static Stream<PodSpec> podSpecOf(HasMetadata object) {
        return switch (object) {
            case Pod pod -> Stream.of(pod.getSpec());
            case Deployment deployment ->
                Stream.of(deployment.getSpec().getTemplate().getSpec());
            case DaemonSet set -> Stream.of(set.getSpec().getTemplate().getSpec());
            case Job job -> Stream.of(job.getSpec().getTemplate().getSpec());
            default -> Stream.empty();
        };
    }

    private static PodSpec withDefaults(PodSpec spec) {
        spec.setTerminationGracePeriodSeconds(requireNonNullElse(spec.getTerminationGracePeriodSeconds(), 1L));
        Stream.concat(spec.getInitContainers().stream(), spec.getContainers().stream())
                .forEach(container -> container.setImage(requireNonNullElse(container.getImage(), Image.BUSYBOX)));
        return spec;
    }
}

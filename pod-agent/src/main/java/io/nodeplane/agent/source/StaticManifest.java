package io.nodeplane.agent.source;

import static io.nodeplane.document.Unset.or;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Toleration;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.json.UnknownFields;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Origin;
import io.nodeplane.document.Document;
import io.nodeplane.document.DocumentException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import tools.jackson.databind.JsonNode;

/** Makes pods of manifests that no API server has seen, so it does the server's part: checks, defaults and a UID. */
public record StaticManifest(String nodeName, Origin origin, List<String> unsafeSysctls) {
    private static final int MOST_WARNINGS = 20;

    public List<NodePod> read(List<Document> documents, Consumer<String> warnings) throws DocumentException {
        List<NodePod> pods = new ArrayList<>();
        for (Document document : documents) {
            if (document.text("kind").equals("PodList") || document.text("kind").equals("List")) {
                for (Document item : document.items("items")) {
                    pods.add(pod(item, or(item.text("kind"), "Pod"), warnings));
                }
            } else {
                pods.add(pod(document, document.text("kind"), warnings));
            }
        }
        return pods;
    }

    private NodePod pod(Document document, String kind, Consumer<String> warnings) throws DocumentException {
        document.require(kind.equals("Pod"), "kind", "must be Pod");
        Pod pod = document.bind(Pod.class);
        if (pod.getMetadata() == null || pod.getSpec() == null) {
            throw document.problem("a Pod needs metadata and a spec");
        }
        BiConsumer<String, String> warn = (path, problem) ->
                warnings.accept(String.valueOf(document.problem(path, problem).getMessage()));
        UnknownFields.removeFrom(Json.copy(pod, Pod.class)).stream()
                .limit(MOST_WARNINGS)
                .forEach(path -> warn.accept(path, "unknown field, ignored"));
        String ownUid = requireNonNullElse(pod.getMetadata().getUid(), "");
        if (!ownUid.isEmpty() && !PodFolders.isUid(ownUid)) {
            warn.accept("metadata.uid", "ignored, as it must be letters, digits and dashes");
            ownUid = "";
        }
        // Hash before applying defaults, so that a later release with more defaults still finds its pods running.
        String hash = hash(bound(pod));
        var _ = UnknownFields.removeFrom(pod);
        ObjectMeta metadata = pod.getMetadata();
        metadata.setUid(or(ownUid, hash));
        metadata.getAnnotations().put(Origin.ANNOTATION, origin.toString());
        metadata.getAnnotations().put(NodePod.HASH_ANNOTATION, metadata.getUid());
        if (origin == Origin.FILE) {
            Toleration stopAll = new Toleration();
            stopAll.setOperator("Exists");
            stopAll.setEffect("NoExecute");
            pod.getSpec().getTolerations().add(stopAll);
        }
        ManifestChecks.check(document, NodePod.of(pod, origin), unsafeSysctls);
        PodDefaults.apply(pod.getSpec());
        return NodePod.of(pod, origin).formerlyKnownAs(firstReleaseUid(document).orElse(hash));
    }

    /** Ties the pod to this node, and drops what only an API server sets. */
    private Pod bound(Pod pod) {
        ObjectMeta written = pod.getMetadata();
        ObjectMeta metadata = new ObjectMeta();
        metadata.setName(requireNonNullElse(written.getName(), "") + "-" + nodeName);
        metadata.setNamespace(or(written.getNamespace(), "default"));
        metadata.setLabels(new TreeMap<>(written.getLabels()));
        metadata.setAnnotations(new TreeMap<>(written.getAnnotations()));
        metadata.getAnnotations().remove(NodePod.MIRROR_ANNOTATION);
        pod.setMetadata(metadata);
        pod.setStatus(null);
        pod.getSpec().setNodeName(nodeName);
        return pod;
    }

    /** The UID that the first release gave this pod. Empty if that release could not read the manifest. */
    private Optional<String> firstReleaseUid(Document document) {
        try {
            return Optional.of(hash(bound(document.bindAsDecimal(Pod.class))));
        } catch (DocumentException _) {
            return Optional.empty();
        }
    }

    /** Hashes the content alone, so that a comment, a reformatting or a new file name restarts nothing. */
    private String hash(Pod pod) {
        String content = origin + canonical(Json.copy(pod, JsonNode.class));
        return UUID.nameUUIDFromBytes(content.getBytes(UTF_8)).toString().replace("-", "");
    }

    private static String canonical(JsonNode value) {
        if (value.isObject()) {
            return value.propertyStream()
                    .map(field -> Json.write(field.getKey()) + canonical(field.getValue()))
                    .sorted()
                    .collect(joining(",", "{", "}"));
        }
        return value.isArray()
                ? value.valueStream().map(StaticManifest::canonical).collect(joining(",", "[", "]"))
                : value.toString();
    }
}

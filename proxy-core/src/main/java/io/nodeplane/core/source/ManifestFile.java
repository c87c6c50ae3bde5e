package io.nodeplane.core.source;

import static io.nodeplane.document.Unset.or;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.document.Document;
import io.nodeplane.document.DocumentException;
import io.nodeplane.document.UnfinishedFileException;
import io.nodeplane.document.YamlFile;
import java.nio.file.Path;
import java.text.Normalizer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/**
 * The last valid version of each object in one file.
 *
 * <p>A file that does not parse keeps its last content. In one that does, a bad object keeps its own last version, and
 * the others are updated.
 */
final class ManifestFile {
    /** Identifies an object across files and versions. */
    record Key(String kind, ObjectName name) {}

    private static final Pattern MISSPELT_KIND =
            Pattern.compile("(?i)\\W*(service|endpoint|endpointslice|node|list)s?\\W*");

    /** An unfinished file is logged only after this many reads. An ordinary save is over long before that. */
    private static final int PATIENT_READINGS = 20;

    private final Path file;
    private final String nodeName;
    private final Consumer<String> complaints;
    private Map<Key, List<ClusterEvent>> objects = Map.of();

    private boolean hasUnknownContent;
    private long unfinishedReadings;

    ManifestFile(Path file, String nodeName, Consumer<String> complaints) {
        this.file = file;
        this.nodeName = nodeName;
        this.complaints = complaints;
    }

    /** The objects of all the files. Where two define the same one, the earlier file counts. */
    static Map<Key, List<ClusterEvent>> merge(Collection<ManifestFile> files, Consumer<String> complaints) {
        Map<Key, List<ClusterEvent>> merged = new LinkedHashMap<>();
        for (ManifestFile each : files) {
            each.objects.forEach((key, events) -> {
                if (merged.putIfAbsent(key, events) != null) {
                    complaints.accept(each.file + ": " + key.kind() + " " + key.name()
                            + " is also in an earlier file; that one counts");
                }
            });
        }
        return merged;
    }

    /** The events that declare each object. */
    Map<Key, List<ClusterEvent>> objects() {
        return objects;
    }

    /** Whether something in the file is broken and has no good version that we know of. */
    boolean hasUnknownContent() {
        return hasUnknownContent;
    }

    /** Whether the file was being written at the last read, and so must be read again. */
    boolean isUnfinished() {
        return unfinishedReadings > 0;
    }

    void reload() {
        Map<Key, List<ClusterEvent>> read = new LinkedHashMap<>();
        boolean wasUnknown = hasUnknownContent;
        hasUnknownContent = false;
        try {
            for (Document document : YamlFile.read(file)) {
                add(document, document.text("kind"), read);
            }
            objects = read;
            unfinishedReadings = 0;
        } catch (DocumentException e) {
            hasUnknownContent = wasUnknown || objects.isEmpty();
            unfinishedReadings = e instanceof UnfinishedFileException ? unfinishedReadings + 1 : 0;
            if (unfinishedReadings == 0 || unfinishedReadings == PATIENT_READINGS) {
                complaints.accept(e.getMessage()
                        + (objects.isEmpty() ? "; the file is not used" : "; its last good content stays in force"));
            }
        }
    }

    private void add(Document document, String kind, Map<Key, List<ClusterEvent>> read) throws DocumentException {
        if (!document.isMapping() || kind.isEmpty()) {
            throw document.problem("expected a Kubernetes object, with a kind");
        }
        switch (kind) {
            case "Service" -> addObject(document, kind, ServiceObject.class, read);
            case "EndpointSlice" -> addObject(document, kind, SliceObject.class, read);
            case "Endpoints" -> addObject(document, kind, EndpointsObject.class, read);
            case "ServiceCIDR" -> addObject(document, kind, ServiceCidrObject.class, read);
            case "Node" -> {
                if (document.text("metadata.name").equals(nodeName)) {
                    addObject(document, kind, NodeObject.class, read);
                }
            }
            case "List", "ServiceList", "EndpointSliceList", "EndpointsList", "NodeList", "ServiceCIDRList" -> {
                // The API server leaves the kind out of a typed list's items.
                String implied = kind.substring(0, kind.length() - "List".length());
                for (Document item : document.items("items")) {
                    add(item, or(item.text("kind"), implied), read);
                }
            }
            default -> {
                // Ignoring a misspelt kind would delete the object because of a typo.
                if (MISSPELT_KIND
                        .matcher(Normalizer.normalize(kind, Normalizer.Form.NFKC))
                        .matches()) {
                    throw document.problem(
                            "kind", '"' + kind + "\" must be spelt Service, EndpointSlice, Endpoints, Node or List");
                }
                complaints.accept(document.problem("kind", kind + " is not one that a proxy reads")
                                .getMessage() + "; ignored");
            }
        }
    }

    private void addObject(
            Document document, String kind, Class<? extends ApiObject> type, Map<Key, List<ClusterEvent>> read)
            throws DocumentException {
        if (document.text("metadata.name").isEmpty()) {
            throw document.problem("metadata.name", "is missing");
        }
        Key key = new Key(
                kind,
                new ObjectName(or(document.text("metadata.namespace"), "default"), document.text("metadata.name")));
        if (read.containsKey(key)) {
            complaints.accept(document.problem(kind + " " + key.name() + " is defined twice")
                            .getMessage() + "; the first one counts");
            return;
        }
        try {
            read.put(key, convert(document, type));
        } catch (DocumentException e) {
            List<ClusterEvent> lastGood = objects.get(key);
            hasUnknownContent |= lastGood == null;
            if (lastGood != null) {
                read.put(key, lastGood);
            }
            complaints.accept(e.getMessage() + "; " + kind + " " + key.name()
                    + (lastGood == null ? " is not used" : " keeps its last good content"));
        }
    }

    private static List<ClusterEvent> convert(Document document, Class<? extends ApiObject> type)
            throws DocumentException {
        ApiObject object = document.bind(type);
        if (object instanceof SliceObject
                && object.label(SliceObject.SERVICE_NAME_LABEL).isEmpty()) {
            throw document.problem(
                    "metadata.labels", "needs " + SliceObject.SERVICE_NAME_LABEL + " to name the slice's Service");
        }
        List<DocumentException> problems = new ArrayList<>();
        List<ClusterEvent> events = object.toEvents(new FieldReader((path, problem) -> {
            if (problems.isEmpty()) {
                problems.add(document.problem(path, problem));
            }
        }));
        if (!problems.isEmpty()) {
            throw problems.getFirst();
        }
        return events;
    }
}

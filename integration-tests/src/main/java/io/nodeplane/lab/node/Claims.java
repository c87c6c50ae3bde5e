package io.nodeplane.lab.node;

/** Manifests of claims that are bound at once. */
public final class Claims {
    private Claims() {}

    /** A claim, and its PersistentVolume {@code NAMESPACE-NAME}, with these fields in the latter's spec. */
    public static String of(String namespace, String name, String volumeMode, String fields) {
        return """
                apiVersion: v1
                kind: PersistentVolume
                metadata: {name: %1$s-%2$s}
                spec: {%3$s, capacity: {storage: 1Gi}, claimRef: {namespace: %1$s, name: %2$s}, %4$s}
                ---
                apiVersion: v1
                kind: PersistentVolumeClaim
                metadata: {name: %2$s}
                spec: {%3$s, resources: {requests: {storage: 1Gi}}, volumeName: %1$s-%2$s}
                """.formatted(
                        namespace,
                        name,
                        "accessModes: [ReadWriteOnce], storageClassName: lab, volumeMode: " + volumeMode,
                        fields);
    }

    /** The volume's handle is the claim's name. */
    public static String onDriver(String namespace, String name, String driver) {
        return of(namespace, name, "Filesystem", "csi: {driver: %s, volumeHandle: %s}".formatted(driver, name));
    }

    /** The spec of a pod that mounts the claim at {@code /data}. */
    public static String user(String claim) {
        return """
                volumes: [{name: data, persistentVolumeClaim: {claimName: %s}}]
                containers: [{name: main, volumeMounts: [{name: data, mountPath: /data}]}]
                """.formatted(claim);
    }
}

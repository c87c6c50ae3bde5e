package io.nodeplane.kube.informer;

/** Names an object among those of its kind. The namespace is empty for a kind that has none. */
public record ObjectKey(String namespace, String name) {
    @Override
    public String toString() {
        return namespace.isEmpty() ? name : namespace + "/" + name;
    }
}

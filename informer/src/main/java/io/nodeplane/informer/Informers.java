package io.nodeplane.informer;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.dsl.Informable;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Makes informers that list in pages, keep no objects, and never give up. */
public final class Informers {
    private static final long PAGE_SIZE = 500;

    private Informers() {}

    /**
     * An informer that has not started. Of the earlier version in an update, and of a delete that a relist finds, its
     * handlers get only the name.
     *
     * @param blank makes an object of the kind, with no field set
     * @param failures hears of each list or watch that has failed and will be retried
     */
    public static <T extends HasMetadata> SharedIndexInformer<T> of(
            Informable<T> resources, Supplier<T> blank, Consumer<Throwable> failures) {
        SharedIndexInformer<T> informer = resources.withLimit(PAGE_SIZE).runnableInformer(0);
        informer.itemStore(new VersionStore<>(blank));
        // Without this the informer gives up for good, at the first failure during start-up and at some later ones.
        informer.exceptionHandler((_, failure) -> {
            failures.accept(failure);
            return true;
        });
        return informer;
    }
}

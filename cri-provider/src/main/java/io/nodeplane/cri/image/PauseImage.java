package io.nodeplane.cri.image;

import static java.util.Comparator.comparingLong;

import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.runtime.ImageStore;
import io.nodeplane.cri.runtime.RuntimeSnapshot;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/**
 * Finds the image that the runtime makes sandboxes from. If it is removed and cannot be pulled again, no pod starts.
 * containerd pins one that it has pulled itself, but not one that was imported.
 */
final class PauseImage {
    private final ImageStore store;
    /** Remembered, as the last sandbox that shows it may be removed. */
    private Optional<String> name = Optional.empty();

    PauseImage(ImageStore store) {
        this.store = store;
    }

    /** The pause image's ID. Until the runtime has named that image, the IDs of all images with the customary name. */
    List<String> among(List<Cri.Image> images, RuntimeSnapshot snapshot) throws IOException, InterruptedException {
        Optional<String> told = store.configuredPauseImage();
        Optional<Cri.Sandboxes.Item> newest =
                snapshot.sandboxes().stream().max(comparingLong(Cri.Sandboxes.Item::getCreatedAt));
        if (told.isEmpty() && newest.isPresent()) {
            told = store.imageOfSandbox(newest.get().getId());
        }
        name = told.or(() -> name);
        List<Cri.Image> found = name.isPresent()
                ? store.find(name.get()).stream().toList()
                : images.stream().filter(PauseImage::hasTheCustomaryName).toList();
        return found.stream().map(Cri.Image::getId).toList();
    }

    private static boolean hasTheCustomaryName(Cri.Image image) {
        return image.getTagsList().stream()
                .anyMatch(tag -> tag.substring(tag.lastIndexOf('/') + 1).contains("pause"));
    }
}

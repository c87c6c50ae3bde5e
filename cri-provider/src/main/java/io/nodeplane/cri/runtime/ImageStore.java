package io.nodeplane.cri.runtime;

import io.nodeplane.agent.json.Json;
import io.nodeplane.cri.grpc.RpcException;
import io.nodeplane.cri.proto.Cri;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import tools.jackson.databind.JsonNode;

/** The runtime's images. */
public record ImageStore(CriCalls cri) {
    private static final Cri.Empty EMPTY = Cri.Empty.getDefaultInstance();

    public List<Cri.Image> list() throws IOException, InterruptedException {
        return cri.call("ListImages", EMPTY, Cri.Images.getDefaultInstance()).getItemsList();
    }

    /** Finds an image by name or ID. */
    public Optional<Cri.Image> find(String image) throws IOException, InterruptedException {
        return find(spec(image));
    }

    public Optional<Cri.Image> find(Cri.ImageSpec image) throws IOException, InterruptedException {
        return cri.call("ImageStatus", request(image), Cri.Images.getDefaultInstance()).getItemsList().stream()
                .findFirst();
    }

    /** Returns the image's ID. It has no deadline, as a large image on a slow link takes what it takes. */
    public String pull(Cri.ImageSpec image, Optional<Cri.Login> login, Cri.SandboxConfig sandbox)
            throws IOException, InterruptedException {
        var request = Cri.PullRequest.newBuilder().setImage(image).setSandboxConfig(sandbox);
        login.ifPresent(request::setLogin);
        return cri.call("PullImage", request.build(), Cri.Text.getDefaultInstance(), Duration.ZERO)
                .getValue();
    }

    public void remove(String id) throws IOException, InterruptedException {
        cri.callIgnoringNotFound("RemoveImage", request(spec(id)), cri.timeout());
    }

    public Cri.FilesystemUsage filesystem() throws IOException, InterruptedException {
        return cri.call("ImageFsInfo", EMPTY, Cri.Filesystems.getDefaultInstance()).getItemsList().stream()
                .findFirst()
                .orElseThrow(() -> new IOException("the runtime names no file system for its images"));
    }

    /** A folder on the images' disk. */
    public Path folder() throws IOException, InterruptedException {
        return Path.of(filesystem().getMountPoint().getValue());
    }

    /** The pause image from the runtime's config. containerd reports it up to version 1.7. */
    public Optional<String> configuredPauseImage() throws IOException, InterruptedException {
        var request = Cri.StatusRequest.newBuilder().setVerbose(true).build();
        var reply = cri.call("Status", request, Cri.StatusReply.getDefaultInstance());
        return fieldOf(reply.getInfoOrDefault("config", "{}"), "sandboxImage");
    }

    /** Empty if the runtime does not say, or the sandbox has just gone. */
    public Optional<String> imageOfSandbox(String id) throws IOException, InterruptedException {
        var request =
                Cri.SandboxStatusRequest.newBuilder().setId(id).setVerbose(true).build();
        try {
            var reply = cri.call("PodSandboxStatus", request, Cri.SandboxStatusReply.getDefaultInstance());
            return fieldOf(reply.getInfoOrDefault("info", "{}"), "image");
        } catch (RpcException _) {
            return Optional.empty();
        }
    }

    private static Optional<String> fieldOf(String json, String field) throws IOException {
        return Optional.of(Json.read(json, JsonNode.class).path(field).asString(""))
                .filter(text -> !text.isEmpty());
    }

    private static Cri.ImageRequest request(Cri.ImageSpec image) {
        return Cri.ImageRequest.newBuilder().setImage(image).build();
    }

    private static Cri.ImageSpec spec(String image) {
        return Cri.ImageSpec.newBuilder().setImage(image).build();
    }
}

package io.nodeplane.agent.config;

import static io.nodeplane.agent.config.KubeletConfiguration.API_VERSION;
import static io.nodeplane.agent.config.KubeletConfiguration.KIND;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.fabric8.kubernetes.api.model.Quantity;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.document.Document;
import io.nodeplane.document.GoDuration;
import io.nodeplane.document.YamlFile;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.regex.Pattern;

/** The fields as the file, its drop-ins and the flags set them, and checks that blame a wrong value on its source. */
final class ConfigFile {
    /** The periods for which zero makes sense. In a file it means the default all the same. */
    private static final Pattern MAY_BE_ZERO =
            Pattern.compile(".*TTL|imageMinimumGCAge|evictionPressureTransitionPeriod");

    /** One source of fields. A relative path in it is relative to the folder. */
    private record Layer(Document document, Path folder, boolean isFlag) {}

    final KubeletConfiguration fields;

    /** A later layer overrides an earlier one. */
    private final List<Layer> layers = new ArrayList<>();

    private final Consumer<String> warnings;
    private final Document mainFile;
    private Document merged = Document.ofField("the defaults", "kind", KIND);

    ConfigFile(AgentFlags flags, Consumer<String> warnings) throws IOException {
        this.warnings = warnings;
        layers.add(new Layer(merged, Path.of("").toAbsolutePath(), false));
        if (!flags.configFile().isEmpty()) {
            addFile(Path.of(flags.configFile()));
        }
        mainFile = merged;
        if (!merged.has("evictionHard")) {
            merged = merged.patchedBy(Document.ofField("the defaults", "evictionHard", Thresholds.DEFAULTS));
        }
        if (!flags.configDir().isEmpty()) {
            for (Path dropIn : dropInsOf(Path.of(flags.configDir()))) {
                addFile(dropIn);
            }
        }
        for (KubeletFlag.Given given : flags.others()) {
            addFlag(given);
        }
        fields = merged.bind(KubeletConfiguration.class);
    }

    /** The kubelet fills in its defaults before it looks at drop-ins and flags. */
    boolean isSetInTheMainFile(String field) {
        return mainFile.has(field);
    }

    boolean isSetByAFlag(String field) {
        return sourceOf(field).isFlag();
    }

    boolean isSet(String field) {
        return merged.has(field);
    }

    void warn(String field, String problem) {
        warnings.accept(String.valueOf(wrong(field, problem).getMessage()));
    }

    IOException wrong(String field, String problem) {
        return sourceOf(field).document().problem(field, problem);
    }

    void require(boolean holds, String field, String problem) throws IOException {
        if (!holds) {
            throw wrong(field, problem);
        }
    }

    int within(int least, int most, int value, String field) throws IOException {
        require(
                value >= least && value <= most,
                field,
                "must be " + (most == Integer.MAX_VALUE ? "at least " + least : "from " + least + " to " + most));
        return value;
    }

    Duration period(Function<KubeletConfiguration, GoDuration> getter, String field) throws IOException {
        GoDuration given = getter.apply(fields);
        boolean meansZero = isSetByAFlag(field) && MAY_BE_ZERO.matcher(field).matches();
        Duration period = (meansZero ? given : given.orIfZero(getter.apply(new KubeletConfiguration()))).value();
        require(!period.isNegative(), field, "must not be negative");
        return period;
    }

    Optional<Path> path(String text, String field) {
        return text.isEmpty()
                ? Optional.empty()
                : Optional.of(sourceOf(field).folder().resolve(text).normalize());
    }

    Optional<Path> readable(String text, String field) throws IOException {
        Optional<Path> file = path(text, field);
        require(file.stream().allMatch(Files::isReadable), field, "cannot read " + text + "; check the path");
        return file;
    }

    long quantity(String resource, String text, String field) throws IOException {
        try {
            long amount = ResourceList.amountOf(resource, Quantity.parse(text));
            require(amount >= 0, field, "must not be negative");
            return amount;
        } catch (IllegalArgumentException | ArithmeticException _) {
            throw wrong(field, '"' + text + "\" is not a quantity such as 100Mi");
        }
    }

    InetAddress address(String text, String field) throws IOException {
        try {
            return InetAddress.ofLiteral(text);
        } catch (IllegalArgumentException _) {
            throw wrong(field, '"' + text + "\" is not an IP address");
        }
    }

    private Layer sourceOf(String field) {
        return layers.reversed().stream()
                .filter(layer -> layer.document().has(field))
                .findFirst()
                .orElse(layers.getFirst());
    }

    /** The drop-in files, including those in subfolders, sorted by name. */
    private static List<Path> dropInsOf(Path folder) throws IOException {
        if (!Files.isDirectory(folder)) {
            throw new IOException("--config-dir: " + folder + " is not a directory; check the path");
        }
        List<Path> files = new ArrayList<>();
        for (Path entry : Directories.list(folder)) {
            if (Files.isDirectory(entry, NOFOLLOW_LINKS)) {
                files.addAll(dropInsOf(entry));
            } else if (Directories.nameOf(entry).endsWith(".conf")) {
                files.add(entry);
            }
        }
        return files;
    }

    private void addFile(Path file) throws IOException {
        Document document = YamlFile.readOne(file);
        document.require(document.text("kind").equals(KIND), "kind", "must be " + KIND);
        document.require(document.text("apiVersion").equals(API_VERSION), "apiVersion", "must be " + API_VERSION);
        add(new Layer(document, file.toAbsolutePath().resolveSibling(""), false));
        IgnoredFields.setIn(document).forEach(field -> warn(field, "not supported, ignored"));
    }

    private void addFlag(KubeletFlag.Given given) throws IOException {
        KubeletFlag flag = given.flag();
        if (flag.field().isEmpty()) {
            warnings.accept(flag.name() + ": not supported, ignored");
            return;
        }
        // A flag replaces a map whole, where a drop-in adds to it.
        merged = merged.patchedBy(Document.ofField(flag.name(), flag.field(), null));
        add(new Layer(flag.toDocument(given.values()), Path.of("").toAbsolutePath(), true));
    }

    private void add(Layer layer) throws IOException {
        var _ = layer.document().bindStrictly(KubeletConfiguration.class, warnings);
        layers.add(layer);
        merged = merged.patchedBy(layer.document());
    }
}
